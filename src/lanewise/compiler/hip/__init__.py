"""From HIP to host code with its device code inside."""
