"""An out-of-order x86 multicore, which reads the traces of a guest's threads. See docs/reference/cpu-timing.md."""
