"""What RDNA3 calls things. Its first level of caches is L0."""

from collections.abc import Mapping
from typing import ClassVar

from lanewise.gpus.vocabulary import Vocabulary


class Rdna3Vocabulary(Vocabulary):
    cause_forms: ClassVar[Mapping[str, tuple[str, str]]] = {
        **Vocabulary.cause_forms,
        "simd_busy": ("simd busy", "waiting for an arithmetic result, or for the SIMD to finish a slow instruction"),
    }
    resource_forms: ClassVar[Mapping[str, str]] = {
        **Vocabulary.resource_forms,
        **{f"{kind}_l1": f"{kind} L0" for kind in ("vector", "scalar", "instruction")},
        "array_l1": "L1",
    }
    is_pipelined = True
