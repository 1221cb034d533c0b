"""Checks an instruction against a row of a table: its assembly with types for operands, and its meaning in NumPy.

    "v_addc_u32 u32, vcc = u32, u32, vcc": lambda a, b, carry: (a + b + carry, a + b + carry >= 2**32)

Destinations stand left of `=`. A type becomes a register of the instruction's own kind, unless it says otherwise, as
`s.u32` and `m0.u32` do. `mask` is a lane mask in scalar registers. Operands in brackets are not written in assembly,
and `old` is what the first destination held.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lanewise.gpus.amd.si.family import DECODER
from tests.gpus.amd.si import harness
from tests.gpus.amd.si.harness import KEEP_INPUTS, KEEP_RESULTS, LANES, State, assert_same, bits_of, execute, unsigned
from tests.gpus.amd.si.operands import decoded, flushed, samples, width

_OPERAND = re.compile(r"\b(?:(\w+)\.)?([fiu](?:16|32|64)|mask|vcc|exec|scc|old|lane|ieee|dx10_clamp|mode)\b")
_MASKS = ("mask", "vcc", "exec")


@dataclass
class Meaning:
    function: Callable
    flushes_inputs: bool | None = None  # of denormals; None leaves it to the mode
    flushes_results: bool | None = None
    ulps: int = 0
    only: Callable | None = None  # the sources for which the result is specified


def always_flushing(function, **traits):
    return Meaning(function, flushes_inputs=True, flushes_results=True, **traits)


def never_flushing(function, **traits):
    return Meaning(function, flushes_inputs=False, flushes_results=False, **traits)


class Row:
    def __init__(self, text, meaning):
        self.meaning = meaning if isinstance(meaning, Meaning) else Meaning(meaning)
        self.is_vector = text.startswith("v_")
        self.destinations, self.sources = [], []
        left, right = text.split("=")
        left = _OPERAND.sub(lambda match: self._place(match, self.destinations), left)
        right = _OPERAND.sub(lambda match: self._place(match, self.sources), right)
        left, right = (re.sub(r" \[.*\]", "", side).strip() for side in (left, right))
        self.code = f"{left}{',' * (' ' in left and bool(right))} {right}".strip()

    def _place(self, match, operands):
        file, kind = match[1] or ("v" if self.is_vector else "s"), match[2]
        first = 2 * (len(self.destinations) + len(self.sources))
        if kind == "old":
            name, kind = self.destinations[0]
        elif kind == "mask":
            name = f"s[{first}:{first + 1}]"
        elif not kind[1].isdigit() or kind == "dx10_clamp":
            name = kind
        elif file in ("s", "v"):
            name = f"{file}[{first}:{first + 1}]" if width(kind) == 64 else f"{file}{first}"
        else:
            name = file
        operands.append((name, kind))
        return name

    def initial_state(self):
        state = State(128 if self.is_vector else 1600)
        numbers = [(name, kind) for name, kind in self.sources if _is_number(kind)]
        shape = (len(state), LANES if self.is_vector else 1)
        for (name, kind), bits in zip(numbers, samples([kind for _, kind in numbers], shape), strict=True):
            if kind == "f16":
                bits = bits | state[name] & 0xFFFF0000
            state[name] = bits[:, : state[name].shape[1]]
        # Every mode, once all pairs of edges have had the usual one.
        modes = np.random.default_rng(0).permutation(len(state) * 3 // 4) % 64 << 4
        state.wavefronts["s"][-len(modes) :, 38] = modes
        return state

    def _read(self, state, name, kind):
        if kind in _MASKS:
            return bits_of(state[name]).astype(int)
        if kind in ("ieee", "dx10_clamp"):
            return state["mode"] & getattr(harness, kind.upper()) != 0
        if not _is_number(kind):
            return (harness.LANE if kind == "lane" else state[name]).astype(object)
        value = decoded(kind, state[name])
        return _by_mode(value, state["mode"], KEEP_INPUTS, self.meaning.flushes_inputs) if kind[0] == "f" else value

    def _bits(self, state, kind, value, found):
        """Takes what was found wherever it is as good as the reference."""
        if kind[0] != "f":
            return unsigned(value)
        value = np.asarray(value).astype(f"f{width(kind) // 8}")
        value = _by_mode(value, state["mode"], KEEP_RESULTS, self.meaning.flushes_results)
        bits = unsigned(value)
        is_close = (np.maximum(bits, found) - np.minimum(bits, found) <= self.meaning.ulps) & np.isfinite(value)
        return np.where(np.where(np.isnan(value), np.isnan(decoded(kind, found)), is_close), found, bits)

    def check(self):
        __tracebackhide__ = True
        before = self.initial_state()
        after, expected = execute(self.code, before), before.copy()
        with np.errstate(all="ignore"):
            sources = np.broadcast_arrays(*(self._read(before, name, kind) for name, kind in self.sources))
            results = self.meaning.function(*sources)
            specified = self.meaning.only(*sources) if self.meaning.only else True
            results = results if isinstance(results, tuple) else [results] * len(self.destinations)
            for (name, kind), value in zip(self.destinations, results, strict=True):
                if kind in _MASKS:
                    expected[name] = harness.mask_of(np.asarray(value, bool) & before.active)
                    continue
                bits = np.where(specified, self._bits(before, kind, value, after[name]), after[name])
                expected[name] = np.where(before.active, bits, before[name]) if self.is_vector else bits
        shown = [name for name, kind in self.sources if kind not in ("lane", "ieee", "dx10_clamp")]
        assert_same(after, expected, {name: before[name] for name in shown})


def _is_number(kind):
    return kind[1:].isdigit()


def _by_mode(value, mode, keeping_bits, flushes):
    if value.dtype == np.float16:  # no mode flushes halves
        return value
    return flushed(value, mode & keeping_bits[8 * value.itemsize] != 0 if flushes is None else not flushes)


def in_both_encodings(rows):
    """Adds the 64-bit encoding of each instruction that has two. Its masks can be in any scalar registers."""
    short = {opcode.name for opcode in DECODER.opcodes() if opcode.encoding != "VOP3" and not opcode.literal}
    return rows | {
        text.replace(" ", "_e64 ", 1).replace("vcc", "mask"): meaning
        for text, meaning in rows.items()
        if text.split()[0] in short
    }


def table(rows):
    """Parametrizes a test over `code` and `row`."""
    return harness.each({row.code: row for row in map(Row, rows, rows.values())}, "code, row")
