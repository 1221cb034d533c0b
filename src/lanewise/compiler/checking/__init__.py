"""Builds for checking: a kernel's IR is rewritten before any optimisation, while it still says what the source said."""
