"""Loops that a kernel's author marks with setSamplingFactor. docs/reference/marks.md is the manual."""
