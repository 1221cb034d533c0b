"""The host's side of what AMD's device library asks for: printf, the message of an assert, and memory for malloc.

The layouts are those of that library's hostcall_impl.cl, services.cl and cprintf.cl.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from lanewise.gpus.abi import Services
from lanewise.memory.host import allocate, round_up
from lanewise.memory.layout import PAGE
from lanewise.memory.space import DeviceMemory
from lanewise.model.errors import ServiceError

MAX_PACKETS = 1 << 16  # A wavefront holds one at a time, and no machine holds so many wavefronts.
MAX_MESSAGE_BYTES = 1 << 20
BUFFERED_BYTES = 64 << 20

# The buffer starts with the addresses of the headers, the payloads and the doorbell, two stacks, and an index mask.
_BUFFER = struct.Struct("<6Q")
_READY_STACK = 4  # in words
_DOORBELL, _MAILBOX_POINTER, _MAILBOX, _HEADERS = 64, 80, 128, 192  # The library interrupts only if there is a mailbox.
_HEADER = np.dtype([("next", "<u8"), ("lanes", "<u8"), ("service", "<u4"), ("is_waiting", "<u4")])
_LANES, _SLOT_WORDS = 64, 8
_PRINT, _MEMORY = 2, 3
_OTHER_SERVICES = {1: "to call a function of the host", 4: "to report for AddressSanitizer"}
_BEGINS, _ENDS, _LENGTH_SHIFT, _ID_SHIFT = 1, 2, 5, 8  # in the first word of a piece of a message
_TO_ERRORS, _IS_HASHED, _SIZE_SHIFT = 1, 2, 2  # in the first word of a message or a record
_HASHED_FORMAT = re.compile(r"0:0:([0-9a-f]{1,16}),(.*)", re.DOTALL)
_DAMAGED = "it has damaged the buffer through which it calls the host"


class Hostcalls:
    """A wavefront takes a packet from one stack, fills it, puts it on the other, interrupts, and awaits the answer."""

    def __init__(self, memory: DeviceMemory, wavefronts: int, services: Services) -> None:
        packets = min(1 << wavefronts.bit_length(), MAX_PACKETS)
        payloads = round_up(_HEADERS + packets * _HEADER.itemsize, PAGE)
        block = allocate(payloads + packets * _LANES * _SLOT_WORDS * 8)
        self.address = at = memory.map(block, "the hostcall buffer", writable=True, internal=True)
        self._services, self._words = services, block.view("<u8")
        self._headers = np.ndarray(packets, _HEADER, block, _HEADERS)
        self._payloads = self._words[payloads // 8 :].reshape(packets, _LANES, _SLOT_WORDS)
        self._messages: dict[int, bytearray] = {}
        self._ids = count()
        # A stack ends at 0, so a packet's number has a tag above it.
        self._headers["next"][:-1] = np.arange(packets + 1, 2 * packets)
        _BUFFER.pack_into(block.data, 0, at + _HEADERS, at + payloads, at + _DOORBELL, packets, 0, packets - 1)
        self._words[_MAILBOX_POINTER // 8] = at + _MAILBOX

    def serve(self) -> None:
        for packet in reversed(self._take_ready()):
            _, lanes, service, _ = self._headers[packet].item()
            for lane in (lane for lane in range(_LANES) if lanes >> lane & 1):
                slot = self._payloads[packet, lane]
                slot[0] = self._answer(service, slot.tobytes())
            self._headers["is_waiting"][packet] = 0

    def _take_ready(self) -> list[int]:
        top, self._words[_READY_STACK], ready = int(self._words[_READY_STACK]), 0, list[int]()
        while top:
            if len(ready) == len(self._headers):
                raise ServiceError(_DAMAGED)
            ready.append(top % len(self._headers))
            top = int(self._headers["next"][ready[-1]])
        return ready

    def _answer(self, service: int, slot: bytes) -> int:
        first, second = struct.unpack_from("<QQ", slot)
        if service == _PRINT:
            return self._add_to_message(first, slot[8:])
        if service != _MEMORY:
            wish = _OTHER_SERVICES.get(service, f"for the host's service {service}")
            raise ServiceError(f"it asks {wish}, which is not simulated")
        if not first:
            return self._services.allocate(second)
        self._services.free(first)
        return int(first)

    def _add_to_message(self, descriptor: int, content: bytes) -> int:
        """Gives the descriptor for the next piece or, after the last, what printf returns."""
        number = descriptor >> _ID_SHIFT
        if descriptor & _BEGINS:
            self._messages[number := next(self._ids)] = bytearray()
        if (message := self._messages.get(number)) is None:
            raise ServiceError(_DAMAGED)
        message += content[: 8 * (descriptor >> _LENGTH_SHIFT & 7)]
        if len(message) > MAX_MESSAGE_BYTES:
            raise ServiceError(f"a call of printf has more than {MAX_MESSAGE_BYTES >> 20} MiB of arguments")
        if not descriptor & _ENDS:
            return number << _ID_SHIFT
        del self._messages[number]
        return self._services.print(bytes(message[8:]), bool(int.from_bytes(message[:1]) & _TO_ERRORS))


def hashed_formats(formats: Iterable[str]) -> dict[int, bytes]:
    """Those that a build with -mprintf-kind=buffered lists in its metadata."""
    return {int(found[1], 16): found[2].encode() for found in map(_HASHED_FORMAT.fullmatch, formats) if found}


class BufferedPrintf:
    """Two words say how much of it is used, and how much there is. Records follow."""

    def __init__(self, memory: DeviceMemory, formats: dict[int, bytes], services: Services) -> None:
        self._formats, self._services, self._block = formats, services, allocate(BUFFERED_BYTES)
        self.address = memory.map(self._block, "the printf buffer", writable=True, internal=True)
        struct.pack_into("<II", self._block.data, 0, 0, BUFFERED_BYTES)

    def drain(self) -> None:
        (used,) = struct.unpack_from("<I", self._block.data)
        longest = 0
        for control, record in _records(self._block[8:][:used].tobytes()):
            longest = max(longest, control >> _SIZE_SHIFT)
            if control & _IS_HASHED:
                template = self._formats.get(int.from_bytes(record[:8], "little"), b"")
                record = template.ljust(round_up(len(template) + 1, 8), b"\0") + record[8:]
            self._services.print(record, bool(control & _TO_ERRORS))
        if 8 + used + longest > BUFFERED_BYTES:
            self._services.warn(f"the printf buffer of {BUFFERED_BYTES >> 20} MiB is full, and later text is lost.")


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    """A launch that stops early can leave one all zeros."""
    at = 0
    while at < len(content):
        control = int.from_bytes(content[at : at + 4], "little")
        if (size := control >> _SIZE_SHIFT) > 4:
            yield control, content[at + 4 : at + size]
        at += max(size, 4)
