"""How the device's addresses are laid out.

The 48 bits of address are divided into windows of 4 GiB, named by the high half of an address, and each window has a
region in a table. So native code finds an address's allocation with one look-up. An allocation usually has a window to
itself, and an overrun lands in a gap instead of in the next one.

A window may instead be divided into slots, each with a region of its own. Small allocations share windows in this way
once there are many of them, and a large one takes consecutive windows, in slots of 2 GiB.
"""

from typing import Final

from lanewise.memory.host import record
from lanewise.model.words import signed

WINDOW_BITS: Final = 32
WINDOW_BYTES: Final = 1 << WINDOW_BITS
LOW_HALF: Final = WINDOW_BYTES - 1
WINDOWS: Final = 1 << 16  # a buffer resource has 48 bits of address
SPACING: Final = 8  # windows: more than any 32-bit index into words can cross
PAGE: Final = 4096
"""Hardware lets an overrun pass within about a page, and working programs have them. So we report it and go on."""

REGION = record(
    "window",  # the high half of its addresses
    "start",  # the low half of its first address
    "size",
    "writable_size",  # in a divided window, the most that any slot's counts for
    "margin",  # an access this close to it is suppressed and noted, where any other miss is a fault
    "host",
    "skew",  # what the trace adds to its addresses
    "slots",  # of a divided window: where their regions are, plus the base-2 logarithm of a slot's size
)
SLOT_BITS_MASK: Final = REGION.itemsize - 1
SKEW_COUNT: Final = WINDOWS * REGION.itemsize  # where a word follows the table, and counts the skews that are not 0
# Native code adds twice the margin to a size, in 32 bits.
LARGEST_SLOT_BITS: Final = 31
MOST_MARGIN: Final = 1 << 29

PRIVATE_WINDOW: Final = 8
PRIVATE_START: Final = 1 << 30
PRIVATE_ADDRESS: Final = PRIVATE_WINDOW << WINDOW_BITS | PRIVATE_START
MAX_PRIVATE_BYTES: Final = 2 << 30  # over all resident wavefronts

# A generic pointer to local or private memory is an offset in one of these windows.
LOCAL_APERTURE: Final = 0x4000
PRIVATE_APERTURE: Final = 0x5000

ALLOCATED_WINDOWS: Final = range(PRIVATE_WINDOW + SPACING, 0x4000 - SPACING)
HOSTS_WINDOWS: Final = range(0x7000, 0x7FFD)
"""Where Linux maps a program's memory. An allocation may be asked for here too. All the rest belong to the checks."""

_NEAR_NULL = 1 << 34  # as far as an index into words reaches


def region(address: int, size: int, host: int, margin: int, writable: bool = True, skew: int = 0) -> tuple[int, ...]:
    """The fields of a `REGION`."""
    return address >> WINDOW_BITS, address & LOW_HALF, size, size * writable, margin, host, skew % 2**64, 0


def window_of(address: int) -> int:
    return address >> WINDOW_BITS


def address_in(window: int, low: int = 0) -> int:
    return window << WINDOW_BITS | low


def windows_of(address: int, size: int) -> range:
    return range(window_of(address), window_of(address + max(size - 1, 0)) + 1)


def is_near_null(address: int) -> bool:
    return min(address % 2**64, -address % address_in(WINDOWS)) < _NEAR_NULL


def looks_like_hosts(address: int) -> bool:
    """Whether it is where Linux puts a program's variables, heap, mappings or stack."""
    return 0x5555 <= window_of(address) < 0x5700 or HOSTS_WINDOWS.start <= window_of(address) < 0x8000


def is_private(address: int) -> bool:
    """The window that follows counts too, since a negative offset of 32 bits leads there."""
    return window_of(address) in (PRIVATE_WINDOW, PRIVATE_WINDOW + 1)


def private_offset(address: int, lanes: int) -> int:
    """Within a work-item's own private memory. The lanes' words are interleaved."""
    row, within = divmod(signed(address - PRIVATE_ADDRESS), 4 * lanes)
    return 4 * row + within % 4
