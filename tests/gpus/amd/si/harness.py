"""Runs a few instructions on many wavefronts, from a state that the test chooses, and gives back the state after them.

LLVM assembles the instructions between a prologue that loads the state and an epilogue that stores it, and the kernel
runs through `lanewise.run`. Whatever a test does not set is random, so a stray write shows.
"""

import re
from collections import defaultdict
from functools import cache

import numpy as np
import pytest

import lanewise
from lanewise.compiler import Program
from lanewise.compiler.job import from_text

LANES = 64
LANE = np.arange(LANES)
CELLS = (LANE * 37 + 5) % LANES  # a different number for each lane, out of order
ALL_LANES = 2**LANES - 1
BYTES = 2048  # of LDS, and of global memory, for each wavefront
RESOURCE = "s[28:31]"  # its base counts from the start of the wavefront's global memory

# The MODE register.
KEEP_INPUTS = {32: 1 << 4, 64: 1 << 6}
KEEP_RESULTS = {32: 1 << 5, 64: 1 << 7}
DX10_CLAMP, IEEE = 1 << 8, 1 << 9
DEFAULT_MODE = 0xF0 | DX10_CLAMP | IEEE

_SCALARS, _VECTORS = 32, 12
_SPECIAL = {
    "vcc": (32, 2), "vcc_lo": (32, 1), "vcc_hi": (33, 1), "exec": (34, 2), "exec_lo": (34, 1), "exec_hi": (35, 1),
    "scc": (36, 1), "m0": (37, 1), "mode": (38, 1),
}  # fmt: skip
_WAVEFRONT = np.dtype(
    [("s", "u4", LANES), ("v", "u4", (_VECTORS, LANES)), ("lds", "u1", BYTES), ("memory", "u1", BYTES)]
)

_MACROS = rf"""
.macro transfer_vectors instruction
  .irp n, {", ".join(map(str, range(_VECTORS)))}
    \instruction v\n, v20, s[80:83], 0 offen offset:256+256*\n
  .endr
.endm

.macro prologue sets_mode
  s_mov_b64 s[84:85], s[0:1]
  s_mov_b64 s[86:87], s[2:3]
  s_load_dwordx2 s[80:81], s[4:5], 0
  s_mul_i32 s6, s6, {_WAVEFRONT.itemsize}
  s_waitcnt 0
  s_add_u32 s80, s80, s6
  s_addc_u32 s81, s81, 0
  s_mov_b32 s82, {_WAVEFRONT.itemsize}
  s_mov_b32 s83, 0x27000
  s_mov_b32 s88, {_WAVEFRONT.fields["lds"][1]}
  s_mov_b32 m0, -1
  v_lshlrev_b32 v20, 2, v0
  v_lshlrev_b32 v21, 5, v0
  .irp offset, 0, 8, 16, 24
    buffer_load_dwordx2 v[22:23], v21, s[80:83], s88 offen offset:\offset
    s_waitcnt 0
    ds_write_b64 v21, v[22:23] offset:\offset
  .endr
  transfer_vectors buffer_load_dword
  s_load_dwordx16 s[0:15], s[80:81], 0
  s_load_dwordx16 s[16:31], s[80:81], 16
  s_load_dwordx16 s[32:47], s[80:81], 32
  s_waitcnt 0
  s_add_u32 s90, s80, {_WAVEFRONT.fields["memory"][1]}
  s_addc_u32 s91, s81, 0
  s_add_u32 s28, s28, s90
  s_addc_u32 s29, s29, s91
  s_mov_b64 vcc, s[32:33]
  s_mov_b64 exec, s[34:35]
  s_cmp_lg_u32 s36, 0
  s_mov_b32 m0, s37
  .if \sets_mode
    s_setreg_b32 hwreg(HW_REG_MODE), s38
  .endif
.endm

.macro epilogue
  s_waitcnt 0
  s_mov_b64 s[32:33], vcc
  s_mov_b64 s[34:35], exec
  s_cselect_b32 s36, 1, 0
  s_mov_b32 s37, m0
  s_getreg_b32 s38, hwreg(HW_REG_MODE)
  s_sub_u32 s28, s28, s90
  s_subb_u32 s29, s29, s91
  s_mov_b64 exec, -1
  transfer_vectors buffer_store_dword
  buffer_load_dword v22, v20, s[80:83], 0 offen
  s_waitcnt 0
  s_mov_b32 m0, 0
.Lscalar\@:
  s_movrels_b32 s89, s0
  v_writelane_b32 v22, s89, m0
  s_add_u32 m0, m0, 1
  s_cmp_lg_u32 m0, 39
  s_cbranch_scc1 .Lscalar\@
  buffer_store_dword v22, v20, s[80:83], 0 offen
  s_mov_b32 m0, -1
  .irp offset, 0, 8, 16, 24
    ds_read_b64 v[22:23], v21 offset:\offset
    s_waitcnt 0
    buffer_store_dwordx2 v[22:23], v21, s[80:83], s88 offen offset:\offset
  .endr
  s_endpgm
.endm
"""
SCRATCH = "s[84:87]"  # the resource for private memory, of which each lane has PRIVATE_BYTES
PRIVATE_BYTES = 64


def _kernel_text(name, code, descriptor):
    instructions = code.replace(";", "\n")
    return f"""
.text
.p2align 8
.type {name},@function
{name}:
  prologue {int(not descriptor)}
  {instructions}
  epilogue
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_user_sgpr_private_segment_buffer 1
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size {BYTES}
  .amdhsa_private_segment_fixed_size {PRIVATE_BYTES}
  .amdhsa_next_free_vgpr 24
  .amdhsa_next_free_sgpr 92
  {descriptor}
.end_amdhsa_kernel
"""


def _metadata(name):
    return f"""
  - {{.name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .wavefront_size: 64,
     .group_segment_fixed_size: {BYTES}, .private_segment_fixed_size: {PRIVATE_BYTES}, .sgpr_count: 94, .vgpr_count: 24,
     .max_flat_workgroup_size: 64, .args: [{{.name: state, .offset: 0, .size: 8, .value_kind: global_buffer}}]}}"""


@cache
def _assembled(codes, descriptor=""):
    names = {code: f"test{number}" for number, code in enumerate(codes)}
    kernels = "".join(_kernel_text(name, code, descriptor) for code, name in names.items())
    metadata = "amdhsa.version: [1, 2]\namdhsa.kernels:" + "".join(map(_metadata, names.values()))
    text = f"{_MACROS}{kernels}.amdgpu_metadata\n---\n{metadata}\n...\n.end_amdgpu_metadata\n"
    program = Program(from_text("assembly", text, "test.s"))
    return {code: program[name] for code, name in names.items()}


DECLARED = defaultdict(list)
"""The code of each test module. It is assembled in one go, which is far quicker than test by test."""


def each(cases, names="code"):
    """Parametrizes a test over pieces of code, or over a dict from code to further parameters. `;` ends a line."""
    cases = [cases] if isinstance(cases, str) else cases
    rows = list(cases.items() if isinstance(cases, dict) else cases)

    def declare(test):
        DECLARED[test.__module__] += cases
        ids = [" ".join(code.split())[:70] for code in cases]
        return pytest.mark.parametrize(names, rows, ids=ids)(test)

    return declare


def execute(code, before, **descriptor):
    """With `descriptor` fields, such as ieee_mode=0, the mode comes from them and not from the state."""
    fields = "\n".join(f".amdhsa_{field} {value}" for field, value in descriptor.items())
    batch = next((codes for codes in DECLARED.values() if code in codes and not fields), [code])
    after = before.copy()
    kernel = _assembled(tuple(batch), fields)[code]
    lanewise.run(kernel, LANES * len(after), LANES, after.wavefronts.view(np.uint8), threads=1, max_seconds=60)
    return after


def bits_of(mask):
    """From a mask for each wavefront to a bool for each lane."""
    return (np.asarray(mask, np.uint64).reshape(-1, 1) >> LANE.astype(np.uint64) & 1).astype(bool)


def mask_of(lanes):
    return (lanes.astype(np.uint64) << LANE.astype(np.uint64)).sum(axis=-1, keepdims=True)


def unsigned(value):
    """The bits of floats, and the low 64 bits of integers of any size."""
    value = np.asarray(value)
    if value.dtype.kind == "f":
        return value.view(f"u{value.itemsize}").astype(np.uint64)
    return np.asarray(value & ALL_LANES if value.dtype == object else value).astype(np.uint64)


@cache
def _noise(count):
    return np.random.default_rng(count).integers(0, 256, count * _WAVEFRONT.itemsize, np.uint8)


class State:
    """Some wavefronts. `state["v[2:3]"]` has a row for each and a column for each lane; a scalar has one column.

    The first half have every lane active. The others have random lanes, except that the last has none.
    """

    def __init__(self, count=16, **registers):
        self.wavefronts = _noise(count).copy().view(_WAVEFRONT)
        self["scc"] &= 1
        self["exec"] = np.where(np.arange(count)[:, None] < count // 2, np.uint64(ALL_LANES), self["exec"])
        self.wavefronts["s"][-1, 34:36] = 0
        self.update({"m0": -1, "mode": DEFAULT_MODE, "s[28:29]": 0, "s30": BYTES, "s31": 0x27000} | registers)

    def __len__(self):
        return len(self.wavefronts)

    def copy(self):
        copy = object.__new__(State)
        copy.wavefronts = self.wavefronts.view(np.uint8).copy().view(_WAVEFRONT)
        return copy

    def update(self, registers):
        for name, value in registers.items():
            self[name] = value
        return self

    def but(self, **registers):
        return self.copy().update(registers)

    @property
    def active(self):
        return bits_of(self["exec"])

    def _words(self, name):
        if name in _SPECIAL:
            file, (first, count) = "s", _SPECIAL[name]
        else:
            file, numbers = name[0], [int(number) for number in re.findall(r"\d+", name)]
            first, count = numbers[0], numbers[-1] - numbers[0] + 1
        registers = self.wavefronts["v"] if file == "v" else self.wavefronts["s"][..., None]
        return [registers[:, first + word] for word in range(count)]

    def __getitem__(self, name):
        return sum(word.astype(np.uint64) << 32 * number for number, word in enumerate(self._words(name)))

    def __setitem__(self, name, value):
        for number, word in enumerate(self._words(name)):
            word[...] = unsigned(value) >> 32 * number & 0xFFFFFFFF

    def write(self, name, value):
        """As a vector instruction does: in the active lanes."""
        self[name] = np.where(self.active, unsigned(value), self[name])
        return self

    def load(self, space, address, size=4):
        rows, address = np.arange(len(self))[:, None], np.asarray(address).astype(int)
        content = self.wavefronts[space]
        return sum(content[rows, address + byte].astype(np.uint64) << 8 * byte for byte in range(size))

    def store(self, space, address, value, size=4, where=None):
        """In the active lanes, unless `where` names others."""
        where = self.active if where is None else where
        rows, address, value, where = np.broadcast_arrays(
            np.arange(len(self))[:, None], np.asarray(address).astype(int), unsigned(value), where
        )
        for byte in range(size):
            self.wavefronts[space][rows[where], address[where] + byte] = value[where] >> 8 * byte & 0xFF
        return self


def assert_same(actual, expected, inputs=None):
    """`inputs` names the values to show beside the first difference."""
    __tracebackhide__ = True
    if actual.wavefronts.tobytes() == expected.wavefronts.tobytes():
        return
    names = [*(f"v{n}" for n in range(_VECTORS)), *(f"s{n}" for n in range(_SCALARS)), *_SPECIAL]
    pairs = {name: (actual[name], expected[name]) for name in names}
    pairs |= {f"{space} byte": (actual.wavefronts[space], expected.wavefronts[space]) for space in ("lds", "memory")}
    for name, (found, wanted) in pairs.items():
        if len(wrong := np.argwhere(found != wanted)):
            row, column = wrong[0]
            shown = {"exec": expected["exec"], "mode": expected["mode"]} | (inputs or {})
            lane = column
            if name in ("vcc", "exec"):
                lane = bits_of(found[row] ^ wanted[row]).argmax()
            given = ", ".join(f"{key} = {value[row, lane % value.shape[1]]:#x}" for key, value in shown.items())
            pytest.fail(
                f"{name}[{column}] of wavefront {row} is {found[row, column]:#x}, not {wanted[row, column]:#x} "
                f"({len(wrong)} differ), with {given}"
            )
    pytest.fail("the unused words of the state changed")
