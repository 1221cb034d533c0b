"""The Mini ISA: twelve opcodes, for teaching. docs/mini-isa.md defines it."""
