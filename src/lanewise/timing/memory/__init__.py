"""Caches, their coherence protocol, and DRAM."""
