"""Lanewise: a GPU simulator for OpenCL."""
