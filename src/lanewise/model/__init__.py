"""Launches, results, counters and errors, and the small tools that every other package uses."""
