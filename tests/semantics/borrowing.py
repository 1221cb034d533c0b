"""Gives an instruction of Southern Islands other effects, to try those that no family has yet."""

from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace

from lanewise.gpus.amd.si import family
from lanewise.model import cache
from lanewise.semantics.effects import ACTIVE, SetVector, vector
from lanewise.semantics.instruction import Timing
from lanewise.semantics.values import U32

BORROWED = "v_nop"
_VERSION = cache.key(*(path.read_text() for path in sorted(Path(__file__).parent.glob("*.py"))))


def v(number):
    return vector(U32(number))


def writes(first, words):
    return [SetVector(U32(number), word, ACTIVE) for number, word in enumerate(words, first)]


@contextmanager
def meaning(form, effects, timing=Timing.VECTOR):
    def decode(*place):
        operation = usual.decode(*place)
        if not operation.mnemonic.startswith(BORROWED):
            return operation
        return replace(operation, form=f"{form} {_VERSION}", effects=lambda: effects, timing=timing)

    usual = family.ARCHITECTURE
    with patch.object(family, "ARCHITECTURE", replace(usual, decode=decode)):
        yield
