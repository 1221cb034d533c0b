"""An out-of-order x86 multicore, which reads the traces of a guest's threads. docs/cpu-timing.md is the manual."""
