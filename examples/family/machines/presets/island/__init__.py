"""The fields and the boards of Island."""
