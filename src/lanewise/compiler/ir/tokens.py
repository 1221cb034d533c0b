"""Tokens, and the edits that need no more than those."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from lanewise.model.errors import BuildError

NAME = r'(?:[-\w$.]+|"[^"\n]*")'
_TOKEN = re.compile(rf'([%@!#$]{NAME}|c?"[^"\n]*"|[-+\w$.]+|;.*|\S)')
_REFERENCE = re.compile(rf'([%@]{NAME}|"[^"\n]*")')  # or a string, in which nothing is one
_CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}
_VALUED = {"align", "section", "partition", "code_model", "gc", "cc"}
_Item = TypeVar("_Item")


class UnreadableError(BuildError):
    def __init__(self, problem: str, text: str) -> None:
        super().__init__(f"LLVM IR has {problem} in `{text.strip()[:200]}`. Give it as LLVM 22 prints it.")


class Tokens:
    """A place in one statement. The token after the last is empty."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._parts = _TOKEN.split(text)  # Space and tokens alternate.
        self.all = self._parts[1::2]
        if self.all and self.all[-1][0] == ";":
            self.all.pop()
        self.all.append("")
        self.at = 0
        self.next = self.all[0]

    def take(self) -> str:
        if not (token := self.next):
            raise UnreadableError("an early end", self.text)
        self.at += 1
        self.next = self.all[self.at]
        return token

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise UnreadableError(f"`{self.next}` for `{token}`", self.text)

    def skip(self) -> None:
        """A token, or all that a bracket encloses."""
        if closing := _CLOSING.get(self.take()):
            while not self.accept(closing):
                self.skip()

    def phrase(self) -> str:
        """A word and what belongs to it, such as `align 4`, `byref(%struct.a)`, `"key"="value"` or `!{!1}`."""
        start, first = self.at, self.next
        self.skip()
        is_joined = self.next in _CLOSING and not self._parts[2 * self.at] and first != ","
        if is_joined or first in _VALUED or self.accept("="):
            self.skip()
        return self.since(start)

    def until(self, *ends: str) -> str:
        start = self.at
        while self.next and self.next not in ends:
            self.skip()
        return self.since(start)

    def listed(self, read: Callable[[], _Item]) -> list[_Item]:
        """What stands between the commas of the bracket that comes next."""
        if not (closing := _CLOSING.get(self.take())):
            raise UnreadableError("no list", self.text)
        items: list[_Item] = []
        while not self.accept(closing):
            if items:
                self.expect(",")
            items.append(read())
        return items

    def rest(self) -> tuple[list[str], dict[str, str]]:
        """The phrases that are left, and the metadata attached after them, such as `{"!dbg": "!7"}`."""
        phrases, attachments = [], {}
        while self.next:
            if self.next[0] == "!":
                kind = self.take()
                attachments[kind] = self.phrase()
            elif not self.accept(","):
                phrases.append(self.phrase())
        return phrases, attachments

    def since(self, start: int) -> str:
        return "".join(self._parts[2 * start + 1 : 2 * self.at])

    def edited(self, changes: Mapping[tuple[int, int], str]) -> str:
        """The text with others for these ranges of tokens. What is removed takes one of its spaces along."""
        parts = self._parts.copy()
        for (start, end), text in changes.items():
            parts[2 * start + 1 : 2 * end] = [text] + [""] * (2 * (end - start - 1))
            if not text:
                parts[2 * end if parts[2 * end] else 2 * start] = ""
        return "".join(parts)


class Statement:
    """Its text is all that it is. A subclass's attributes are parsed from that when one of them is first read."""

    __slots__ = ("__dict__", "name", "text")  # so that `__dict__` has only what was parsed
    _is_parsed = False

    def __init__(self, text: str, name: str = "") -> None:
        self.text = text
        self.name = name  # with its sign and any quotes

    def __str__(self) -> str:
        return self.text

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if self._is_parsed:
                raise AttributeError(name)
            self._parse(Tokens(self.text))
            self._is_parsed = True
            return getattr(self, name)

    def _parse(self, tokens: Tokens) -> None:
        pass

    @property
    def symbol(self) -> str:
        return unquote(self.name[1:])

    @cached_property
    def references(self) -> list[str]:
        """The names that it mentions, apart from its own."""
        return references(self.text)[self.text.startswith(self.name or "\n") :]

    def edit(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.__dict__.clear()

    def substitute(self, values: Mapping[str, str]) -> None:
        self.edit(substituted(self.text, values))

    def reword(self, words: Mapping[str, str]) -> None:
        """Replaces each phrase that begins with one of these keywords."""
        if any(map(self.text.__contains__, words)):
            tokens, changes = Tokens(self.text), {}
            while tokens.next:
                if (word := tokens.next) in words:
                    start, _ = tokens.at, tokens.phrase()
                    changes[start, tokens.at] = words[word]
                else:
                    tokens.take()
            self.edit(tokens.edited(changes))

    def drop(self, *keywords: str) -> None:
        self.reword(dict.fromkeys(keywords, ""))


def references(text: str) -> list[str]:
    """The names of values, blocks, types and globals."""
    return [name for name in _REFERENCE.findall(text) if name[0] != '"']


def substituted(text: str, values: Mapping[str, str]) -> str:
    parts = _REFERENCE.split(text)
    parts[1::2] = [values.get(name, name) for name in parts[1::2]]
    return "".join(parts)


def suffixed(name: str, suffix: str) -> str:
    return f'{name[:-1]}{suffix}"' if name.endswith('"') else f'{name[0]}"{name[1:]}{suffix}"'


def unquote(text: str) -> str:
    """What a string or a quoted name stands for."""
    unescaped = re.sub(
        rb"\\([0-9A-F]{2}|\\)",
        lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]),
        text.strip('"').encode(),
    )
    return unescaped.decode(errors="replace")
