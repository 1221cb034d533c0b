"""The words between an argument's `<` and `>`."""

import re

from msgspec import Struct

from lanewise.hosts.simfile.elements import TYPES, type_of
from lanewise.hosts.simfile.syntax import Mistake, quoted

_FLAGS = ("noinit", "null", "dump", "hex", "ro", "wo")
_SETTINGS = {"size": "size=BYTES", "fill": "fill=VALUE", "range": "range=START:STEP:END"}
_SETTINGS |= {"image": "image=WIDTHxHEIGHT", "format": "format=ORDER:TYPE", "sampler": "sampler=MODE:MODE"}
_EXCLUSIVE = (("null", "fill", "range", "noinit", "sampler"), ("null", "size"), ("null", "dump"), ("ro", "wo"))
_MAX_LENGTH = 4096


class Header(Struct, frozen=True):
    type: str | None
    size: int | None
    fill: str | None
    range: str | None
    flags: frozenset[str]
    image: str | None
    format: str | None
    sampler: str | None

    @property
    def lists_values(self) -> bool:
        return not (self.fill or self.range or self.sampler or self.flags & {"noinit", "null"})


def parse_header(text: str) -> Header:
    if not text.endswith(">"):
        raise Mistake("has no '>' at the end of its header. Add one.")
    text = " ".join(text[1:-1].split(maxsplit=_MAX_LENGTH)).lower()
    if len(text) > _MAX_LENGTH:
        raise Mistake(f"has a header of more than {_MAX_LENGTH} characters. Put its values after the '>'.")
    words: dict[str, str] = {}
    for word in re.sub(" ?([=:]) ?", r"\1", text).split():
        key, _, value = word.partition("=")
        if key in _SETTINGS:
            if not value:
                raise Mistake(f"has no value for {key}. Write {_SETTINGS[key]}.")
            if words.setdefault(key, value) != value:
                raise Mistake(f"has two values for {key}, {quoted(words[key])} and {quoted(value)}. Keep one.")
        elif word in _FLAGS:
            words[word] = ""
        elif type_name := type_of(word):
            if words.setdefault("type", type_name) != type_name:
                raise Mistake(f"has two types, {words['type']} and {type_name}. Keep one.")
        else:
            raise _unknown(word)
    for group in _EXCLUSIVE:
        if len(present := [key for key in group if key in words]) > 1:
            raise Mistake(f"has both {present[0]} and {present[1]}, which exclude each other. Keep one.")
    flags = frozenset(words.keys() & _FLAGS)
    settings = {key: words.get(key) for key in _SETTINGS if key != "size"}
    return Header(type=words.get("type"), size=_bytes(words.get("size")), flags=flags, **settings)


def _bytes(size: str | None) -> int | None:
    if size is not None and not re.fullmatch(r"\+?[0-9]+", size):
        raise Mistake(f"has the size {quoted(size)}. Write the number of bytes in decimal digits.")
    return None if size is None else int(size)


def _unknown(word: str) -> Mistake:
    from difflib import get_close_matches

    known = [*TYPES, *_SETTINGS, *_FLAGS]
    nearest = get_close_matches(word.partition("=")[0], known, n=1)
    advice = f"Did you mean {_SETTINGS.get(nearest[0], nearest[0])}?" if nearest else f"Use: {', '.join(known)}."
    return Mistake(f"has the unknown word {quoted(word)} in its header. {advice}")
