"""Random kernels without undefined behaviour, on which every way of running a kernel must agree."""
