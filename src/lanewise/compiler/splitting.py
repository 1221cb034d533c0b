"""Splits build options into words. Quotes group as in a shell, except where they are part of a macro's C tokens."""

import re
import shlex

from lanewise.model.errors import BuildError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
# A word that starts with a quote is a shell's, in which a backslash between single quotes is no escape.
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+(?!\S)""", re.DOTALL)
_DEFINITION = re.compile(rf"""(?P<name>-D\s*[^\s='"\\]+=)(?P<body>(?:{_QUOTED}|\\.|[^\s'"\\])*+)(?!\S)""", re.DOTALL)
_WRAPPED = re.compile(r""""(?:\\.|[^"\\])*"|'(?=[^']{2})[^']*[\s"][^']*'""", re.DOTALL)
_SPACE = re.compile(r"\s*")


def split(text: str) -> list[str]:
    if "\0" in text:
        raise BuildError("The build options contain a NUL character. Remove it.")
    words, at = [], 0
    while (at := _after_spaces(text, at)) < len(text):
        if found := _DEFINITION.match(text, at):
            words.append(found["name"] + _tokens(found["body"]))
        elif found := _SHELL_WORD.match(text, at):
            words.append("".join(shlex.split(found[0])))
        else:
            raise BuildError(f"The build option {text[at:]!r} has no closing quotation mark, or ends in a backslash.")
        at = found.end()
    return words


def _after_spaces(text: str, at: int) -> int:
    return found.end() if (found := _SPACE.match(text, at)) else at


def _tokens(body: str) -> str:
    """Quotes around it all only hold it together, as on other platforms, unless they make a character constant."""
    if _WRAPPED.fullmatch(body) and not re.fullmatch(r"'\\.'", body):
        return "".join(shlex.split(body))
    return re.sub(rf"({_QUOTED})|\\(.)", lambda found: found[1] or found[2], body, flags=re.DOTALL)
