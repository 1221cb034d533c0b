"""What a GPU family provides."""

from collections.abc import Callable
from typing import NamedTuple

from lanewise.gpus.abi import Abi
from lanewise.gpus.architecture import Architecture
from lanewise.gpus.core import CoreModel
from lanewise.gpus.target import Target
from lanewise.gpus.vocabulary import Vocabulary
from lanewise.machines.schema import Gpu
from lanewise.semantics.operation import Decode


class Family(NamedTuple):
    title: str
    decode: Decode
    architecture: Callable[[Gpu], Architecture]  # It gives equal GPUs the same object.
    abi: type[Abi]
    core: Callable[[Gpu], CoreModel]  # likewise
    vocabulary: Vocabulary
    target: Target | None = None  # unless it has no compiler, and its machine code is its source
