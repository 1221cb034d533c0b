"""Oclgrind's options and output. docs/oclgrind.md says what differs."""
