"""Loop-level profiling and GPU offload advice for unmodified binaries."""

__version__ = "0.1.0"
