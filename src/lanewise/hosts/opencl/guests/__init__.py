"""OpenCL for programs on the simulated CPU: the same runtime, in their time. docs/cpu-host.md is the manual."""
