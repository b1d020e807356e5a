"""Loop-level profiling and GPU offload advice for unmodified binaries."""
