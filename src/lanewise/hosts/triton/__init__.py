"""Triton kernels. `client/` runs in the user's script, and `service.py` beside the simulator."""
