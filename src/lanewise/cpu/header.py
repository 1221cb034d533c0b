"""Serves the system call that lanewise.h makes for a program on the CPU."""

import errno
import math
import struct
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lanewise.cpu.linux.calls import handler_of
from lanewise.cpu.linux.files import fail
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.tasks import Thread
from lanewise.model.sampling import LEVELS, Sampling

SYSTEM_CALL = 0x4C57
MOST_NESTED = 256
_LABEL_BYTES = 256


class Call(IntEnum):
    """Programs' binaries use these numbers."""

    PRESENT = 0
    REGION_BEGIN = 1
    REGION_END = 2
    LOOP_BEGIN = 3
    LOOP_END = 4
    SAMPLING_LEVEL = 5
    SAMPLING_NUM = 6


class Mark(NamedTuple):
    """A thread's loops nest properly. Regions are as the program gives them."""

    kind: Call  # the beginning or the end of a region or a loop
    label: str
    factor: float = 1.0  # of a loop: finite, and at least 1


def serve_header(linux: Linux, sampling: Sampling, on_mark: Callable[[Thread, Mark], None]) -> None:
    loops: WeakKeyDictionary[Thread, list[Mark]] = WeakKeyDictionary()
    answers: dict[int, int] = {
        Call.PRESENT: 0,
        Call.SAMPLING_LEVEL: LEVELS.index(sampling.level),
        Call.SAMPLING_NUM: 1 if sampling.level == "no" else sampling.num,
    }

    def serve(thread: Thread, call: int, label: int, factor_bits: int) -> int:
        within = loops.setdefault(thread, [])
        if call in (Call.REGION_BEGIN, Call.REGION_END):
            on_mark(thread, Mark(Call(call), _label(thread, label)))
        elif call == Call.LOOP_BEGIN:
            (factor,) = struct.unpack("<f", struct.pack("<I", factor_bits % 2**32))
            mark = Mark(Call.LOOP_BEGIN, _label(thread, label), factor)
            if problem := _problem(mark, within):
                linux.end_early("fault", f"setSamplingFactor({mark.label!r}): {problem}")
            else:
                within.append(mark)
                on_mark(thread, mark)
        elif call == Call.LOOP_END:
            if within:  # A forked child has not seen it begin.
                on_mark(thread, within.pop()._replace(kind=Call.LOOP_END))
        elif call not in answers:
            fail(errno.ENOSYS)
        return answers.get(call, 0)

    linux.reserved[SYSTEM_CALL] = handler_of(serve)


def _label(thread: Thread, address: int) -> str:
    text = thread.image.space.read_string(address, _LABEL_BYTES).decode(errors="replace")
    return text if text.isprintable() else ascii(text)


def _problem(mark: Mark, within: list[Mark]) -> str:
    if not 1 <= mark.factor < math.inf:
        return f"the factor is {mark.factor:g}, but must be finite and at least 1"
    if len(within) == MOST_NESTED:
        return f"marks are nested over {MOST_NESTED} deep. Leave their blocks by other means than longjmp"
    if math.prod(each.factor for each in (mark, *within)) > 1e9:
        return "the factors of a nest come to more than 10^9. Take larger samples"
    return ""
