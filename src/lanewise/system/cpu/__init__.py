"""The CPU as an OpenCL device, alone or fused with the GPU."""
