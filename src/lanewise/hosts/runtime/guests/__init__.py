"""OpenCL for programs on the simulated CPU: the same runtime, in their time. See docs/reference/cpu-host.md."""
