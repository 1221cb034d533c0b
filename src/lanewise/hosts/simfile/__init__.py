"""Oclgrind's `.sim` files: one launch of one kernel, with its arguments. docs/reference/sim-files.md has the format."""

from lanewise.hosts.simfile.simulation import Simulation, load

__all__ = ["Simulation", "load"]
