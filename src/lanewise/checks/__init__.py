"""Reads the emulator's trace and says what a kernel did wrong. It never touches a value."""
