"""What a machine file can set."""

from typing import Annotated

from lanewise.machines.presets.southern_islands.fields import SouthernIslands
from lanewise.machines.rules import Number


class Island(SouthernIslands, frozen=True):
    float_delay: Annotated[int, Number("extra cycles for floating-point arithmetic", 0, 10_000)]


GPU = Island
