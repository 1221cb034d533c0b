"""Our own sections of a code object, as text for the assembler."""

import re

from msgspec import json

from lanewise.model.codeobject import LANGUAGE_SECTION


def section_directives(section: str, content: object) -> list[str]:
    return [f".pushsection {section}", f".ascii {c_string(json.encode(content))}", ".popsection"]


def section_in_ir(section: str, content: object) -> str:
    """Lines to add to a module."""
    escaped = (line.replace("\\", r"\5C").replace('"', r"\22") for line in section_directives(section, content))
    return "".join(f'\nmodule asm "{line}"' for line in escaped) + "\n"


def language_in_ir(name: str) -> str:
    return section_in_ir(LANGUAGE_SECTION, {"name": name})


def c_string(content: bytes) -> str:
    """A literal that both the preprocessor and the assembler read back as these bytes."""
    return '"' + re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], content).decode() + '"'
