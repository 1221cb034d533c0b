"""Runs machine code on the host, and owns every value that a kernel computes."""
