"""x86 instructions as micro-operations, for timing. Their values are Unicorn's affair."""
