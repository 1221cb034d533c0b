"""Runs test suites that others wrote on Lanewise, and judges the targets of docs/conformance.md."""
