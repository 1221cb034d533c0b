"""Builds a program again, from its IR, for the CPU device."""
