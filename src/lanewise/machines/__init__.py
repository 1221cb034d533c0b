"""A machine is data: one validated schema, filled from a preset, a TOML file and settings."""

from lanewise.machines.catalogue import PRESETS
from lanewise.machines.loading import load_machine
from lanewise.machines.schema import Machine

__all__ = ["PRESETS", "Machine", "load_machine"]
