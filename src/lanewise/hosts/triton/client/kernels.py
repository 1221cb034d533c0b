"""What the simulator needs of a compiled kernel and of its arguments."""

import linecache
import os
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import triton
from triton.backends.driver import decompose_descriptor, expand_signature
from triton.runtime.cache import get_cache_manager

from lanewise.hosts.triton.client.tensors import Storages, own_memory
from lanewise.hosts.triton.messages import Compiled, Source, Tensor
from lanewise.model.errors import InputError

_LONGEST_FILE_NAME = 150  # in Triton's cache
_FILE = re.compile(r'!DIFile\(filename: "([^"]*)", directory: "([^"]*)"')
_SCRATCH = (("the scratch memory", "*i8"), ("the profiler's memory", "*i8"))  # Every kernel takes these last.
_FLOATS = {"fp16": "<e", "fp32": "<f", "f32": "<f", "fp64": "<d"}


class Signature:
    """Tuples and tensor descriptors are several parameters of the machine code, and a constexpr is none."""

    def __init__(self, source: Any) -> None:
        self._kinds = tuple(source.signature.values())
        named = (each for name, kind in source.signature.items() for each in _parameters(str(name), kind))
        self.parameters = [*named, *_SCRATCH]

    def pack(self, kernel: str, values: Sequence[Any], scratch: Any, storages: Storages) -> list[Tensor | bytes]:
        if len(values) != len(self._kinds):
            raise InputError(f"Kernel {kernel} takes {len(self._kinds)} arguments, but {len(values)} are given.")
        flat = zip(self.parameters, [*_values(self._kinds, values), scratch, None], strict=True)
        return [_packed(f"Kernel {kernel}: {name}", kind, value, storages) for (name, kind), value in flat]

    def follow_addresses(self, arguments: list[Tensor | bytes], storages: Storages) -> dict[int, Tensor]:
        """Makes tensors of the arguments that are addresses, and finds those in tensors of 64-bit integers."""
        stored: dict[int, Tensor] = {}
        for number, ((_, kind), argument) in enumerate(zip(self.parameters, arguments, strict=True)):
            holds_words = kind.endswith(("i64", "u64"))
            if isinstance(argument, bytes) and (holds_words or kind.startswith("*")):
                arguments[number] = storages.pointed_to(np.frombuffer(argument, np.uint64)).get(0, argument)
            elif isinstance(argument, Tensor) and holds_words and argument.size:
                words = np.frombuffer(own_memory(argument.start, argument.size), np.uint64, argument.size // 8)
                stored |= {argument.start + 8 * index: each for index, each in storages.pointed_to(words).items()}
        return stored


def _parameters(name: str, kind: Any) -> Iterator[tuple[str, str]]:
    if isinstance(kind, tuple):
        for number, part in enumerate(kind):
            yield from _parameters(f"{name}[{number}]", part)
    elif kind.startswith("tensordesc"):
        yield from ((name, part) for part in expand_signature([kind], None, ""))
    elif kind != "constexpr":
        yield name, kind


def _values(kind: Any, value: Any) -> Iterator[Any]:
    if isinstance(kind, tuple):
        for pair in zip(kind, value, strict=True):
            yield from _values(*pair)
    elif kind.startswith("tensordesc"):
        yield from decompose_descriptor(value)
    elif kind != "constexpr":
        yield value


def _packed(name: str, kind: str, value: Any, storages: Storages) -> Tensor | bytes:
    if kind.startswith("*"):
        is_address = value is None or isinstance(value, int)
        return _number("u64", value or 0) if is_address else storages.tensor(value, name)
    return _number(kind, value)


def _number(kind: str, value: Any) -> bytes:
    if kind == "bf16":  # Triton's own launcher does not round either.
        return _number("fp32", value)[2:]
    if kind in _FLOATS:
        try:
            return struct.pack(_FLOATS[kind], value)
        except OverflowError:
            return struct.pack(_FLOATS[kind], value * float("inf"))
    size = max(int(kind[1:]) // 8, 1)
    return (int(value) % (1 << 8 * size)).to_bytes(size, "little")


def compiled(source: Any, metadata: Any, signature: Signature) -> Compiled:
    cache = get_cache_manager(metadata.hash)
    binary, ir = (cache.get_file(f"{source.name[:_LONGEST_FILE_NAME]}.{suffix}") for suffix in ("hsaco", "llir"))
    text = Path(ir).read_text() if ir else ""
    paths = {str(Path(_unescaped(folder), _unescaped(name))) for name, folder in _FILE.findall(text)}
    paths |= {source_file(source)} - {""}
    sources = {
        os.path.normpath(path): Source(_shown(Path(path)), "".join(linecache.getlines(path)))
        for path in sorted(paths)
        if not Path(path).is_relative_to(Path(triton.__file__).parent)
    }
    names = tuple(name for name, _ in signature.parameters)
    return Compiled(metadata.name, Path(binary).read_bytes(), text, names, metadata.shared, sources)


def source_file(source: Any) -> str:
    """Empty for a kernel that was given as IR."""
    return getattr(getattr(source, "fn", None), "file_name", "")


def _unescaped(text: str) -> str:
    return os.fsdecode(re.sub(rb"\\([0-9A-F]{2})", lambda code: bytes([int(code[1], 16)]), text.encode()))


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
