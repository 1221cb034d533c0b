"""The OpenCL runtime. A program loads a thin library, which forwards each call to this package in another process."""
