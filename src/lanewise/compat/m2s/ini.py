"""Multi2Sim's INI files. A key that nothing reads draws a warning, so that none is silently without effect."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher, get_close_matches
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lanewise.machines.fields import accepted, field_of
from lanewise.machines.rules import MIB
from lanewise.model.errors import InputError
from lanewise.model.files import decode_text, read_bytes
from lanewise.report.phrases import printable

MAX_FILE_BYTES = 16 * MIB
MAX_WARNINGS = 1000
UNKNOWN = "Multi2Sim has no such"
_SLIP_LETTERS = 3  # that one spelling has and the other lacks
_INTEGER = re.compile(r"\+?(?:0[xX](?P<hex>[0-9a-fA-F]{1,16})|(?P<digits>[0-9]{1,19})(?P<suffix>[kKmMgG]?))")
_FACTORS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "K": 10**3, "M": 10**6, "G": 10**9}
_TRUTHS = {"true": True, "t": True, "on": True, "false": False, "f": False, "off": False}

Sections = Mapping[str, Mapping[str, object]]


def to_ini(sections: Sections) -> str:
    return "".join(
        f"[ {name} ]\n" + "".join(f"{key} = {value}\n" for key, value in values.items()) + "\n"
        for name, values in sections.items()
    )


def commented(text: str) -> str:
    return "".join(f"; {line}".rstrip() + "\n" for line in text.splitlines())


def ratio(part: float, whole: float, style: str = ".4g") -> str:
    return format(part / whole if whole else 0, style)


def to_integer(text: str) -> int | None:
    """As Multi2Sim reads one: 0x is hexadecimal, a leading 0 is octal, k is 1024 and K is 1000."""
    if not (match := _INTEGER.fullmatch(text)):
        return None
    if match["hex"]:
        return int(match["hex"], 16)
    is_octal = match["digits"].startswith("0")
    if is_octal and set(match["digits"]) & set("89"):
        return None
    return int(match["digits"], 8 if is_octal else 10) * _FACTORS[match["suffix"]]


class Setting(NamedTuple):
    key: str
    value: str
    line: int


class Term(NamedTuple):
    """What a file calls a part of the machine, and where, as FILE:LINE."""

    theirs: str
    line: str = ""


class Section:
    """Keys are asked for in any letter case. One without a default is required."""

    def __init__(self, file: "IniFile", name: str, line: int) -> None:
        self.file = file
        self.name = name
        self.line = line
        self.settings: dict[str, Setting] = {}
        self.asked: dict[str, str] = {}  # each key that was looked for, in its proper spelling

    def has(self, key: str) -> bool:
        return key.lower() in self.settings

    def spelling(self, *keys: str) -> str:
        """Of several names for one key, the one that is used."""
        used = [key for key in keys if self.has(key)]
        if len(used) > 1:
            raise self.error(used[1], f"is another name for {used[0]}, which is given too. Remove one.")
        return (used or keys)[0]

    def term(self, key: str = "") -> Term:
        setting = self.settings.get(key.lower())
        line = setting.line if setting else self.line
        return Term(printable(f"[{self.name}] {key}".rstrip()), f"{self.file.name}:{line}" if line else "")

    def place(self, key: str = "") -> str:
        theirs, line = self.term(key)
        return f"{line or self.file.name}: {theirs}"

    def stands_for(self, ours: str, key: str = "", wording: str = "{}") -> None:
        """Has a message about the machine name this section, or its key, in place of our words."""
        theirs, line = self.term(key)
        self.file.terms[ours] = Term(wording.format(theirs), line)

    def error(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.place(key)} {problem}")

    def text(self, key: str, default: str | None = None) -> str:
        self.asked[key.lower()] = key
        if (setting := self.settings.get(key.lower())) and (setting.value or default == ""):
            return setting.value
        if setting:
            raise self.error(key, "has no value. Give one.")
        if default is None:
            unknown = [each.key for name, each in self.settings.items() if name not in self.asked]
            slip = _most_like(key, unknown)
            raise self.error("", f"lacks {key}. " + (f"Is {printable(slip)} meant to be it?" if slip else "Add it."))
        return default

    def integer(self, key: str, default: int | None = None, least: int = 1, most: int = 1 << 30) -> int:
        text = self.text(key, None if default is None else str(default))
        number = to_integer(text)
        if number is None or not least <= number <= most:
            raise self.error(key, f"cannot be {printable(text)!r}. Give a whole number from {least} to {most}.")
        return number

    def choice(self, key: str, choices: Iterable[str], default: str | None = None) -> str:
        text, spellings = self.text(key, default), {choice.lower(): choice for choice in choices}
        if text.lower() not in spellings:
            raise self.error(key, f"cannot be {printable(text)!r}. Give one of {', '.join(spellings.values())}.")
        return spellings[text.lower()]

    def flag(self, key: str, default: bool) -> bool:
        return _TRUTHS[self.choice(key, _TRUTHS, str(default))]

    def as_field(self, key: str, field: str, value: object) -> object:
        """Checks what a key makes of a machine's field, so that an error can name the key's line."""
        rules = field_of(field)
        assert rules
        result, wanted = accepted(value, rules)
        if result is None:
            text = setting.value if (setting := self.settings.get(key.lower())) else "its default"
            if to_integer(text) == value:
                raise self.error(key, f"cannot be {text}. Give {wanted}.")
            made = f'With the other keys it makes {value} of "{rules.rule.meaning}", which must be {wanted}'
            raise self.error(key, f"cannot be {printable(text)}. {made}.")
        return result

    def warn(self, key: str, problem: str) -> None:
        self.file.warn(self.place(key), key, problem)

    def ignore(self, reason: str, *keys: str) -> None:
        """Warns of those of the keys that are given."""
        for key in keys:
            self.asked[key.lower()] = key
            if self.has(key):
                self.warn(key, f"has no effect: {reason}.")

    def ignore_all(self, reason: str) -> None:
        """Warns of the section, and of whichever of its keys have not been read."""
        keys = [setting.key for name, setting in self.settings.items() if name not in self.asked]
        self.asked |= {key.lower(): key for key in keys}
        listed = f" ({', '.join(map(printable, keys))})" if keys else ""
        self.file.warn(self.place(), self.name, f"has no effect{listed}: {reason}.")


def _most_like(key: str, others: Iterable[str]) -> str:
    """The one that differs only by a slip of the hand, if there is one."""
    spellings = {other[:100].lower(): other for other in islice(others, 100)}
    # Up to version 4.0, the units for floating point began with Fp.
    key = re.sub("^fp", "float", key[:100].lower())
    for match in get_close_matches(key, spellings, cutoff=0.8):
        # Keys share long beginnings and ends, so a ratio alone would take one unit or buffer for another.
        shared = sum(block.size for block in SequenceMatcher(None, key, match).get_matching_blocks())
        if len(key) + len(match) - 2 * shared <= _SLIP_LETTERS:
            return spellings[match]
    return ""


class IniFile:
    def __init__(self, name: str, text: str = "") -> None:
        self.name = name
        self.sections: dict[str, Section] = {}
        self._warnings: dict[tuple[str, str], list[str]] = {}  # the places of each
        self.terms: dict[str, Term] = {}  # by our words: a dotted key, a name, or a network's buffer
        self._claimed: set[str] = set()
        section = None
        for number, whole_line in enumerate(re.split(r"\r\n?|\n", text), 1):
            line = whole_line.strip()
            if line.startswith("["):
                section = self._open(_uncommented(line), number)
            elif line and line[0] not in ";#":
                self._add(section, line, number)

    @classmethod
    def read(cls, path: Path) -> "IniFile":
        return cls(str(path), decode_text(read_bytes(path, MAX_FILE_BYTES), path))

    def section(self, *names: str) -> Section:
        """By any of its names. One that is absent is empty."""
        found = [self.sections[name.lower()] for name in names if name.lower() in self.sections]
        if len(found) > 1:
            raise found[1].error("", f"is another name for [{found[0].name}], which is given too. Join them.")
        self._claimed.update(name.lower() for name in names)
        return found[0] if found else Section(self, names[0], 0)

    def matching(self, pattern: str) -> Iterator[tuple[Section, re.Match[str]]]:
        expression = re.compile(pattern, re.IGNORECASE)
        for key, section in self.sections.items():
            if match := expression.fullmatch(section.name):
                self._claimed.add(key)
                yield section, match

    def named(self, kind: str) -> dict[str, Section]:
        """Each `[kind NAME]`, by its name in lower case."""
        return {match[1].lower(): section for section, match in self.matching(f"{kind} (.+)")}

    def warn(self, place: str, key: str, problem: str) -> None:
        self._warnings.setdefault((key.lower(), problem), []).append(place)
        if len(self._warnings) > MAX_WARNINGS:
            raise InputError(f"{place} {problem} That makes over {MAX_WARNINGS} warnings. Is this the right file?")

    def warnings(self) -> list[str]:
        """For when all has been read. A warning that holds for several sections is given once."""
        for key, section in self.sections.items():
            if key not in self._claimed:
                section.ignore_all(f"{UNKNOWN} section in this kind of file")
            for name, setting in section.settings.items():
                if name not in section.asked:
                    meant = _most_like(name, section.asked.values())
                    hint = f" Did you mean {meant}?" if meant else ""
                    section.warn(setting.key, f"has no effect: {UNKNOWN} key here.{hint}")
        return [
            f"{first} {problem}" + f" The same holds for {len(others)} more." * bool(others)
            for (_, problem), (first, *others) in self._warnings.items()
        ]

    def _open(self, line: str, number: int) -> Section:
        name = " ".join(line[1:-1].split())
        if not line.endswith("]") or not name or not name.isprintable():
            raise InputError(f"{self.name}:{number}: {printable(line)!r} is no section. Write [ Name ].")
        if earlier := self.sections.get(name.lower()):
            raise InputError(f"{self.name}:{number}: [{printable(name)}] is also on line {earlier.line}. Join them.")
        section = self.sections[name.lower()] = Section(self, name, number)
        return section

    def _add(self, section: Section | None, line: str, number: int) -> None:
        key, equals, value = (part.strip() for part in line.partition("="))
        if not (key and equals):
            raise InputError(f"{self.name}:{number}: {printable(line)!r} is neither a [ Section ] nor Key = value.")
        if section is None:
            raise InputError(f"{self.name}:{number}: {printable(key)} is in no section. Put a [ Section ] above it.")
        if earlier := section.settings.get(key.lower()):
            raise InputError(f"{self.name}:{number}: {printable(key)} is also on line {earlier.line}. Remove one.")
        # What a program is given may have any character in it.
        is_literal = section.name.lower().startswith("context ")
        section.settings[key.lower()] = Setting(key, value if is_literal else _uncommented(value), number)


def _uncommented(text: str) -> str:
    return re.split("[;#]", text, maxsplit=1)[0].rstrip()
