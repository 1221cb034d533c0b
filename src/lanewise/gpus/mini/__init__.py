"""The Mini ISA: twelve opcodes, for teaching. docs/reference/mini-isa.md defines it."""
