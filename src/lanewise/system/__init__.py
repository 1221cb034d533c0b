"""Builds a machine, and runs launches on it."""
