"""Caches and DRAM."""
