"""The GPU pass: CUDA through CUPTI, OpenCL through event profiling, and the host on the same clock."""
