"""Buffers as text, byte for byte as Oclgrind prints them."""

from typing import TextIO

import numpy as np

from lanewise.hosts.simfile.elements import Array, Element

_CHUNK = 1 << 13  # elements that are formatted at a time


def write_dump(stream: TextIO, name: str, values: Array, element: Element) -> None:
    stream.write(f"\nArgument '{name}': {values.nbytes} bytes\n")
    for first in range(0, len(values), _CHUNK):
        conversion, items = _printable(values[first : first + _CHUNK], element)
        fields: list[object] = [None] * (2 * len(items))
        fields[0::2] = range(first, first + len(items))
        fields[1::2] = items
        stream.write(f"  {name.replace('%', '%%')}[%d] = {conversion}\n" * len(items) % tuple(fields))
    stream.write("\n")


def _printable(values: Array, element: Element) -> tuple[str, list[object]]:
    """A printf conversion, and the items for it."""
    digits = 2 * values.itemsize
    if not element.is_real:
        if not element.hex:
            return "%d", values.tolist()
        promoted = values.astype(np.int32) if values.itemsize == 1 else values  # So a char of -1 is 0xffffffff.
        return f"0x%0{digits}x", promoted.view(f"u{promoted.itemsize}").tolist()

    negative_nans = np.flatnonzero(np.isnan(values) & np.signbit(values)).tolist()
    if not negative_nans and not element.hex:
        return "%g", values.tolist()
    texts = [f"{value:g}" for value in values.tolist()]
    for index in negative_nans:
        texts[index] = "-nan"
    return "%s", [f"0x{text:0>{digits}}" if element.hex else text for text in texts]
