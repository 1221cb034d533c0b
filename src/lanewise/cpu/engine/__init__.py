"""A processor and its memory, which know nothing of an operating system."""
