"""One run of a command over a .sim file or a program: how it launches kernels, and what it reports."""
