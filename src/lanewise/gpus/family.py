"""What a GPU family provides."""

from collections.abc import Callable
from typing import Any, NamedTuple

from lanewise.gpus.abi import Abi
from lanewise.gpus.architecture import Architecture
from lanewise.gpus.core import CoreModel
from lanewise.gpus.target import Target
from lanewise.gpus.vocabulary import Vocabulary
from lanewise.semantics.operation import Decode


class Family(NamedTuple):
    title: str
    decode: Decode
    architecture: Callable[[Any], Architecture]  # from the family's subclass of `Gpu`; the same object for equal ones
    abi: type[Abi]
    core: Callable[[Any], CoreModel]  # likewise
    vocabulary: Vocabulary
    target: Target | None = None  # unless it has no compiler, and its machine code is its source
