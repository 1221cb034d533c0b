"""Looks on while the clock runs, for the viewer. It changes nothing that the model does."""
