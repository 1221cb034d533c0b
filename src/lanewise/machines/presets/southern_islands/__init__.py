"""The fields and the boards of Southern Islands."""
