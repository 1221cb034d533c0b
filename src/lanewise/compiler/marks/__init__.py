"""Loops that a kernel's author marks with setSamplingFactor. docs/marks.md is the manual."""
