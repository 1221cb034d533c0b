"""Runs test suites that others wrote on Lanewise, and judges the targets of docs/validation/conformance.md."""
