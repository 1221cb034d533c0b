"""A device's memory: allocations, their addresses, and snapshots of them."""
