"""Turns values into machine code for this host."""
