"""The text of a call of printf, by section 6.12.13 of the OpenCL 1.2 specification and, beneath it, C99."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from lanewise.model.conversions import Conversion, conversions_in, parse

MAX_FIELD = 1 << 16
"""The largest width or precision."""

_MAX_PROBLEMS = 10
_LENGTHS = {"hh": 1, "h": 2, "hl": 4, "": 4} | dict.fromkeys(["l", "ll", "z", "j", "t", "L"], 8)
_FLOATS = {2: "e", 4: "f", 8: "d"}


class _MisuseError(Exception):
    """Completes a sentence that starts with the conversion."""


@lru_cache(maxsize=1024)
def argument_letters(template: bytes) -> str:
    """The conversion that each argument is for, or * for a width or a precision."""
    return "".join("*" * each.stars + each.letter for each in conversions_in(template))


class Formatter:
    """A conversion that C leaves undefined is printed as it stands, and noted in `problems`."""

    def __init__(self, string_at: Callable[[int], bytes | None]) -> None:
        self.problems: list[str] = []
        self._string_at = string_at

    def pieces(self, call: Sequence[memoryview]) -> Iterator[bytes]:
        """`call` has the bytes of each argument, starting with the format's address."""
        arguments = iter(call)
        template = self._string_at(int.from_bytes(next(arguments, b""), "little"))
        if template is None:
            self._note("the format of a printf is not a string.")
        for part in parse(template or b""):
            if isinstance(part, bytes):
                yield part
                continue
            try:
                yield self._convert(part, arguments).encode("latin-1")
            except _MisuseError as error:
                self._note(f"in printf({repr(template)[1:][:80]}), {part.text} {error}")
                yield part.text.encode()

    def _note(self, problem: str) -> None:
        if problem not in self.problems and len(self.problems) < _MAX_PROBLEMS:
            self.problems.append(problem)

    def _convert(self, conversion: Conversion, arguments: Iterator[memoryview]) -> str:
        letter, flags = conversion.letter, conversion.flags
        if not letter or (conversion.count and letter in "csp"):
            raise _MisuseError("is not a conversion. Write %% for a percent sign.")
        width = _field(conversion.width, arguments)
        precision = -1 if conversion.precision is None else _field(conversion.precision, arguments)
        value = _next(arguments)
        if max(abs(width), precision) > MAX_FIELD:
            raise _MisuseError(f"has a width or precision above the limit of {MAX_FIELD}.")
        if width < 0:
            flags, width = flags + "-", -width

        if letter in "csp":
            text = self._text(letter, int.from_bytes(value, "little"), precision)
            return _pad("", text, flags, width, zeros=False)
        if letter in "diouxX":
            # As in C, a scalar is cut to its length modifier. A vector's elements need no promotion.
            size = _LENGTHS[conversion.length] if conversion.length or not conversion.count else 8
            numbers = (int.from_bytes(e[:size], "little", signed=letter in "di") for e in _elements(conversion, value))
            return ",".join(_integer(number, letter, flags, width, precision) for number in numbers)
        elements = _elements(conversion, value)
        if len(elements[0]) not in _FLOATS:
            raise _MisuseError("is not given a floating-point value.")
        floats = (struct.unpack(_FLOATS[len(element)], element)[0] for element in elements)
        return ",".join(_float(number, letter, flags, width, precision) for number in floats)

    def _text(self, letter: str, value: int, precision: int) -> str:
        if letter == "c":
            return chr(value & 0xFF)
        if letter == "p":
            return hex(value) if value else "(nil)"
        string = self._string_at(value) if value else b"(null)"
        if string is None:
            raise _MisuseError("is not given a string. Pass a literal.")
        return (string if precision < 0 else string[:precision]).decode("latin-1")


def _next(arguments: Iterator[memoryview]) -> memoryview:
    value = next(arguments, None)
    if not value:
        raise _MisuseError("has no argument that can be printed.")
    return value


def _field(text: str, arguments: Iterator[memoryview]) -> int:
    return int.from_bytes(_next(arguments)[:4], "little", signed=True) if text == "*" else int(text or 0)


def _elements(conversion: Conversion, value: memoryview) -> list[memoryview]:
    count = int(conversion.count or 1)
    size, left_over = divmod(len(value), count)
    allowed = (_LENGTHS[conversion.length],) if conversion.count and conversion.length else (1, 2, 4, 8)
    if left_over or size not in allowed:
        raise _MisuseError("does not match the size of its argument.")
    return [value[at : at + size] for at in range(0, len(value), size)]


def _pad(prefix: str, digits: str, flags: str, width: int, zeros: bool) -> str:
    if "-" in flags:
        return (prefix + digits).ljust(width)
    if zeros and "0" in flags:
        return prefix + digits.rjust(width - len(prefix), "0")
    return (prefix + digits).rjust(width)


def _sign(negative: bool, flags: str) -> str:
    return "-" if negative else "+" if "+" in flags else " " if " " in flags else ""


def _integer(number: int, letter: str, flags: str, width: int, precision: int) -> str:
    digits = format(abs(number), letter if letter in "oxX" else "d") if number or precision else ""
    digits = digits.rjust(precision, "0")
    prefix = _sign(number < 0, flags) if letter in "di" else ""
    if "#" in flags and letter == "o" and not digits.startswith("0"):
        digits = "0" + digits
    elif "#" in flags and letter in "xX" and number:
        prefix = "0" + letter
    return _pad(prefix, digits, flags, width, zeros=precision < 0)


def _float(number: float, letter: str, flags: str, width: int, precision: int) -> str:
    prefix, finite = _sign(math.copysign(1, number) < 0, flags), math.isfinite(number)
    if not finite:
        digits = str(abs(number))
    elif letter in "aA":
        prefix, digits = prefix + "0x", _hexadecimal(abs(number), precision, "#" in flags)
    else:
        digits = f"%{'#' * ('#' in flags)}.*{letter}" % (6 if precision < 0 else precision, abs(number))
    text = _pad(prefix, digits, flags, width, zeros=finite)
    return text.upper() if letter.isupper() else text


def _hexadecimal(number: float, precision: int, keep_point: bool) -> str:
    significand, exponent = number.hex().removeprefix("0x").split("p")
    whole, fraction = significand.split(".")
    fraction = fraction.rstrip("0")
    if 0 <= precision < len(fraction):
        kept = round(math.ldexp(float.fromhex(significand), 4 * precision))  # exact, and ties go to even
        digits = f"{kept:0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    fraction = fraction.ljust(precision, "0")
    return f"{whole}{'.' * bool(fraction or keep_point)}{fraction}p{exponent}"
