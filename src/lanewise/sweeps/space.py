"""What a sweep varies, and the points that this makes."""

import csv
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from math import isfinite, prod
from numbers import Integral, Real
from random import Random

from lanewise.model.errors import InputError
from lanewise.model.launch import Size

MAX_POINTS = 20_000
MACHINE, BUILD_OPTIONS, LOCAL_SIZE, DEFINE = "machine", "build_options", "local_size", "define."
"""The keys that are no field of a machine."""

Value = int | float | str
Point = dict[str, Value]

_RANGE = re.compile(r"(-?[0-9]{1,18}) *\.\. *(-?[0-9]{1,18})(?: *: *(x?)([0-9]{1,18}))?", re.IGNORECASE)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_LOCAL_SIZE = re.compile(r"[0-9]{1,9}(x[0-9]{1,9}){0,2}")


def parse_axis(text: str) -> tuple[str, list[object]]:
    """KEY=A,B,C. A value may be a range, or be in double quotes if it has a comma."""
    key, equals, listed = text.partition("=")
    if not equals or not listed.strip():
        raise InputError(f"--vary: {text[:100]!r} has no values. Write KEY=A,B,C, as in gpu.compute_units=8,16,32.")
    try:
        (words,) = csv.reader([listed.strip()], skipinitialspace=True, strict=True)
    except csv.Error:
        raise InputError(
            f'--vary: {text[:100]!r} is no list. Write A,B,C on one line, and "A,B" for a comma.'
        ) from None
    values = (value for word in words for value in _expanded(word.strip()))
    return key, list(islice(values, MAX_POINTS + 1))


def _expanded(word: str) -> Iterable[object]:
    if not (match := _RANGE.fullmatch(word)):
        return [word]
    first, last, multiplies, step = int(match[1]), int(match[2]), bool(match[3]), int(match[4] or 1)
    if first > last or step < 1 + multiplies or (multiplies and first < 1):
        raise InputError(f"--vary: the range {word} does not rise to its end. Write 1..8, 8..32:4 or 1..64:x2.")
    if multiplies:
        return [value for power in range(64) if (value := first * step**power) <= last]
    return range(first, last + 1, step)


def is_field(key: str) -> bool:
    return key not in (MACHINE, BUILD_OPTIONS, LOCAL_SIZE) and not key.startswith(DEFINE)


def local_size_of(point: Point) -> Size | None:
    if LOCAL_SIZE not in point:
        return None
    x, y, z = [*map(int, str(point[LOCAL_SIZE]).split("x")), 1, 1][:3]
    return x, y, z


def label(point: Point) -> str:
    return " ".join(f"{key}={value}" for key, value in point.items())


class Space:
    """A grid. Keys that go together make one of its dimensions."""

    def __init__(self, vary: Iterable[tuple[str, object]], together: Iterable[Sequence[str]] = ()) -> None:
        self.axes: dict[str, list[Value]] = {}
        for given, values in vary:
            if (key := _key(given)) in self.axes:
                raise InputError(f"{key} is varied twice. Give all of its values at once.")
            self.axes[key] = _values(key, values)
        if not self.axes:
            raise InputError("The sweep varies nothing. Name a key and its values, such as gpu.compute_units.")
        groups: dict[str, tuple[str, ...]] = {key: (key,) for key in self.axes}
        for keys in together:
            named = [self._varied(key) for key in keys]
            group = tuple(key for key in self.axes if any(key in groups[each] for each in named))
            if len({len(self.axes[key]) for key in group}) > 1:
                counts = " and ".join(f"{key} has {len(self.axes[key])}" for key in group)
                raise InputError(f"Keys that go together need as many values as each other, but {counts}.")
            groups |= dict.fromkeys(group, group)
        self.dimensions = {
            group: list(dict.fromkeys(zip(*(self.axes[key] for key in group), strict=True)))
            for group in dict.fromkeys(groups.values())
        }

    def _varied(self, given: str) -> str:
        if (key := _key(given)) not in self.axes:
            raise InputError(f"{key} cannot go together with others, as it is not among {', '.join(self.axes)}.")
        return key

    def points(self, random: int | None = None, seed: int = 0) -> list[Point]:
        """In the grid's order. A larger sample with the same seed contains the smaller one."""
        if not isinstance(seed, Integral) or not (random is None or (isinstance(random, Integral) and random > 0)):
            raise InputError(f"A sample needs a number of points and a whole seed, not {random!r} and {seed!r}.")
        size = prod(map(len, self.dimensions.values()))
        count = size if random is None else min(random, size)
        if count > MAX_POINTS:
            raise InputError(
                f"The sweep has {count:,} points, and the limit is {MAX_POINTS:,}. Vary less, or take a random sample."
            )
        generator, chosen = Random(int(seed)), set(range(size) if count == size else ())
        while len(chosen) < count:
            chosen.add(generator.randrange(size))
        return [self._point(number) for number in sorted(chosen)]

    def _point(self, number: int) -> Point:
        values: Point = {}
        for keys, steps in reversed(self.dimensions.items()):
            number, step = divmod(number, len(steps))
            values |= zip(keys, steps[step], strict=True)
        return {key: values[key] for key in self.axes}


def _key(given: object) -> str:
    text = given.strip() if isinstance(given, str) else ""
    if not text or not text.isprintable():
        raise InputError(f"{given!r} cannot be varied. Name a field of the machine, such as gpu.compute_units.")
    if text.lower().startswith(DEFINE):
        if not text[len(DEFINE) :].isidentifier():
            raise InputError(f"{text[:100]} names no macro. Write define.TILE for -DTILE.")
        return DEFINE + text[len(DEFINE) :]
    own = text.lower().replace("-", "_")
    return MACHINE if own == "preset" else text.lower() if is_field(own) else own


def _values(key: str, given: object) -> list[Value]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{key} needs a list of values, not {given!r}.")
    values = [_value(key, value) for value in islice(given, MAX_POINTS + 1)]
    if not 1 <= len(values) <= MAX_POINTS:
        raise InputError(f"{key} needs from 1 to {MAX_POINTS:,} values.")
    return sorted(values, key=str) if isinstance(given, set | frozenset) else values


def _value(key: str, given: object) -> Value:
    """The same however it was spelled, in Python or on the command line, as it names the point's file."""
    if isinstance(given, list | tuple):
        text = ("x" if key == LOCAL_SIZE else " ").join(map(str, given))
    elif isinstance(given, bool):
        text = str(given).lower()
    elif isinstance(given, str | os.PathLike | Integral) or (isinstance(given, Real) and isfinite(given)):
        text = str(given).strip()
    else:
        raise InputError(f"{key} cannot be {given!r}. Give numbers or text.")
    if key == LOCAL_SIZE and not _LOCAL_SIZE.fullmatch(text := text.lower().replace(" ", "")):
        raise InputError(f"{key} cannot be {given!r}. Give up to three whole numbers, as in 64 or 16x16.")
    if not text.isprintable():
        raise InputError(f"{key} cannot be {given!r}. A value is one line of text.")
    if not text and key != BUILD_OPTIONS and not key.startswith(DEFINE):
        raise InputError(f"{key} has an empty value. Remove it, or the comma that makes it.")
    if _NUMBER.fullmatch(text) and str(number := float(text) if "." in text else int(text)) == text:
        return number
    return text
