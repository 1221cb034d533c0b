"""The timing of the Mini core: one SM, which docs/mini.md describes."""
