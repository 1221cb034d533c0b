"""Linux as a program sees it: processes, threads, files, signals and time, on an emulated processor."""
