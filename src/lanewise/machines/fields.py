"""The schema as a flat table of dotted keys, and the checks that values must pass."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any

from msgspec import Struct

from lanewise.errors import InputError
from lanewise.machines.rules import Number, Policy
from lanewise.machines.schema import Machine

Value = int | float | str

# Each field has its own bounds. These bound the products, which decide how much host memory a simulation takes.
MAX_WAVEFRONTS = 16_384
MAX_IN_FLIGHT = 32_768
MAX_CACHE_LINES = 1 << 22
MAX_MSHRS = 1 << 20


class Field(Struct, frozen=True):
    kind: type
    rule: Number | Policy


def _members(section: type) -> dict[str, Any]:
    return {
        name: hint for base in reversed(section.__mro__) for name, hint in getattr(base, "__annotations__", {}).items()
    }


def _fields(section: type, prefix: str) -> Iterator[tuple[str, Field]]:
    for name, hint in _members(section).items():
        if hasattr(hint, "__metadata__"):
            yield prefix + name, Field(hint.__origin__, hint.__metadata__[0])
        elif issubclass(hint, Struct):
            yield from _fields(hint, f"{prefix}{name}.")


FIELDS = dict(_fields(Machine, ""))


def values_of(machine: Machine) -> dict[str, Value]:
    return {key: attrgetter(key)(machine) for key in FIELDS}


def machine_of(name: str, values: Mapping[str, Value]) -> Machine:
    """Joins values that have each been `checked`, unless they contradict each other."""
    machine: Machine = _section(Machine, "", {"name": name, **values})
    for problem in _contradictions(machine):
        raise InputError(f"machine {name}: {problem}")
    return machine


def _section(section: type, prefix: str, values: Mapping[str, Value]) -> Any:
    return section(
        **{
            name: values[prefix + name] if prefix + name in values else _section(hint, f"{prefix}{name}.", values)
            for name, hint in _members(section).items()
        }
    )


def nearest(word: str, choices: Iterable[str]) -> str:
    """The most similar choice. A key without its sections, such as `clock_mhz`, finds its full form."""
    from difflib import SequenceMatcher

    def similarity(choice: str) -> float:
        parts = choice.split(".")
        return max(SequenceMatcher(None, word[:100], ".".join(parts[first:])).ratio() for first in range(len(parts)))

    return max(choices, key=similarity)


def checked(key: str, value: object, place: str) -> Value:
    """The value as the field's type. Numbers may come as text."""
    if key not in FIELDS:
        raise InputError(
            f"{place}: a machine has no field {key[:100]!r}. Did you mean {nearest(key, FIELDS)}? "
            "`lanewise machines hd7970` lists them all."
        )
    kind, rule = FIELDS[key].kind, FIELDS[key].rule
    if isinstance(rule, Policy):
        accepted: Value | None = _policy(value, rule)
        wanted = f"{', '.join(rule.names)}, or your own class as FILE.py:CLASS"
    else:
        accepted = _number(value, kind, rule)
        noun = "a power of two" if rule.power_of_two else "a whole number" if kind is int else "a number"
        wanted = f"{noun} from {rule.least} to {rule.most}"
    if accepted is None:
        raise InputError(f"{place}: {key} cannot be {_shown(value)}. Give {wanted}.")
    return accepted


def _shown(value: object) -> str:
    return "so large" if isinstance(value, int) and value.bit_length() > 64 else reprlib.repr(value)


def _policy(value: object, rule: Policy) -> str | None:
    if not isinstance(value, str) or not value.isprintable():
        return None
    if ":" in value:
        return value
    name = value.lower().replace("-", "_")
    return name if name in rule.names else None


def _number(value: Any, kind: type, rule: Number) -> int | float | None:
    try:
        number = float(int(value, 16) if isinstance(value, str) and value.lower().startswith("0x") else value)
    except (TypeError, ValueError, OverflowError):
        return None
    if isinstance(value, bool) or not rule.least <= number <= rule.most:
        return None
    if kind is float:
        return number
    if not number.is_integer() or (rule.power_of_two and int(number).bit_count() != 1):
        return None
    return int(number)


def _contradictions(machine: Machine) -> Iterator[str]:
    gpu, memory = machine.gpu, machine.memory
    if memory.interleave_bytes < memory.line_bytes:
        yield f"memory.interleave_bytes would split a line. Raise it to memory.line_bytes ({memory.line_bytes})."
    levels = {"vector_l1": memory.vector_l1, "scalar_l1": memory.scalar_l1, "instruction_l1": memory.instruction_l1}
    caches = [(name, cache, -(-gpu.compute_units // cache.shared_by)) for name, cache in levels.items()]
    lines = mshrs = 0
    for name, cache, copies in [*caches, ("l2", memory.l2, memory.l2.banks)]:
        set_bytes = cache.ways * memory.line_bytes
        if cache.size_bytes % set_bytes:
            yield (
                f"memory.{name}.size_bytes ({cache.size_bytes}) is not a whole number of sets. "
                f"Make it a multiple of memory.{name}.ways times memory.line_bytes ({set_bytes})."
            )
        lines += copies * cache.size_bytes // memory.line_bytes
        mshrs += copies * cache.mshrs
    pools = gpu.compute_units * gpu.wavefront_pools
    for total, most, what, keys in (
        (pools * gpu.wavefronts_per_pool, MAX_WAVEFRONTS, "wavefronts", "gpu.wavefronts_per_pool"),
        (pools * gpu.vector_memory.in_flight, MAX_IN_FLIGHT, "accesses in flight", "gpu.vector_memory.in_flight"),
        (lines, MAX_CACHE_LINES, "cache lines", "the caches' size_bytes"),
        (mshrs, MAX_MSHRS, "MSHRs", "the caches' mshrs"),
    ):
        if total > most:
            yield f"it has {total} {what} in all, and the limit is {most}. Lower gpu.compute_units or {keys}."
