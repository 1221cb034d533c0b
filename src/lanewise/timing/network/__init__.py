"""What carries messages between caches."""
