"""What a hardware thread has used so far, as a vector that can be subtracted and scaled."""

import numpy as np
from numpy.typing import NDArray

from lanewise.timing.cpu.steps import CAUSES, IDLE
from lanewise.timing.cpu.thread import HardwareThread

Usage = NDArray[np.int64]
"""The slots by cause, with the instructions in the place of the idle ones, which are last."""

INSTRUCTIONS = IDLE


def no_usage() -> Usage:
    return np.zeros(CAUSES, np.int64)


def usage_of(hardware: HardwareThread, now: int) -> Usage:
    usage = np.array(list(hardware.slots), np.int64)
    usage[hardware.cause] += max(now - hardware.accounted, 0) * hardware.width
    usage[INSTRUCTIONS] = hardware.instructions
    return usage
