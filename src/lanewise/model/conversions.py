"""The conversions in a format of printf, by C99 and by section 6.12.13 of the OpenCL 1.2 specification."""

import re
from functools import lru_cache

from msgspec import Struct

_CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>\*|\d{0,9})(?:\.(?P<precision>\*|\d{0,9}))?"
    r"(?:v(?P<count>16|[2348]))?(?P<length>hh|hl|h|ll|[lzjtL]|)(?P<letter>[diouxXfFeEgGaAcsp%]?)",
    re.ASCII,
)


class Conversion(Struct, frozen=True):
    text: str
    flags: str
    width: str
    precision: str | None
    count: str | None
    length: str
    letter: str

    @property
    def stars(self) -> int:
        """The arguments that come before its value."""
        return [self.width, self.precision].count("*")


@lru_cache(maxsize=1024)
def parse(template: bytes) -> list[bytes | Conversion]:
    parts: list[bytes | Conversion] = []
    end = 0
    for match in _CONVERSION.finditer(template.decode("latin-1")):
        parts.append(template[end : match.start()])
        parts.append(b"%" if match["letter"] == "%" else Conversion(match[0], **match.groupdict()))
        end = match.end()
    return [part for part in [*parts, template[end:]] if part]


def conversions_in(template: bytes) -> list[Conversion]:
    """Those that take a value."""
    return [part for part in parse(template) if isinstance(part, Conversion) and part.letter]
