"""Oclgrind's options and output. docs/reference/oclgrind.md says what differs."""
