"""What CDNA3 calls things."""

from collections.abc import Mapping
from typing import ClassVar

from lanewise.gpus.vocabulary import Vocabulary


class Cdna3Vocabulary(Vocabulary):
    cause_forms: ClassVar[Mapping[str, tuple[str, str]]] = {
        **Vocabulary.cause_forms,
        "simd_busy": ("simd busy", "the SIMD or its matrix pipe is still working on a slow instruction"),
    }
    slow_arithmetic = "divisions, roots and other transcendentals here: try the native_ functions"
