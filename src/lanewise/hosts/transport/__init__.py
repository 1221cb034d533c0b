"""Carries calls between a program and the simulator, whatever the API."""
