"""Instruction sets as tables, and the code objects that hold their programs."""
