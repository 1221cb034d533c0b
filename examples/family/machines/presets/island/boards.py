"""Every value, with its source."""

from lanewise.machines.presets import ASSUMED, Preset, section
from lanewise.machines.presets.southern_islands import boards

_OWN = section("gpu", family=("island", ASSUMED), float_delay=(0, ASSUMED))
PRESETS = {"isle": Preset("A made-up board", boards.PRESETS["hd7970"].values | _OWN)}
