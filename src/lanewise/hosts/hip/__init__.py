"""The HIP runtime."""
