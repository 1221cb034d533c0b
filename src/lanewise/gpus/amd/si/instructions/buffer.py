"""Global and private memory, through buffer resources."""

from functools import partial

from lanewise.semantics import effects
from lanewise.semantics.effects import ACTIVE, LANE, Access, SetVector, Space
from lanewise.semantics.instruction import Timing
from lanewise.gpus.amd.si.formats import Format
from lanewise.gpus.amd.si.instructions import atomics
from lanewise.gpus.amd.si.instructions.control import no_effect
from lanewise.gpus.amd.si.operands import B96, B128, OperandType, Words, from_words, to_words
from lanewise.gpus.amd.si.places import Buffer, Update
from lanewise.gpus.amd.si.table import mtbuf, mubuf, typed
from lanewise.semantics.values import I8, I16, U8, U16, U32, U64, Int, Value, assemble

WIDTHS: tuple[OperandType, ...] = (U32, U64, B96, B128)


def deliver(kind: OperandType, at: Buffer, words: list[U32]) -> object:
    """A load can go to LDS instead of registers, or add a word that says that nothing failed."""
    wave = at.wave
    if wave.flags["lds"]:
        address = (wave.m0 & 0xFFFF) + at.offset + LANE * 4
        wave.do(Access(Space.LOCAL, address, U32(0), 4, words, traced=False))
    if wave.flags["tfe"]:
        wave.do(SetVector(effects.register_of(0) + len(words), U32(0), ACTIVE))
    return from_words(kind, words)


def load(kind: OperandType, at: Buffer) -> object:
    return deliver(kind, at, at.access(kind.bits // 8))


def load_narrow(kind: type[Int], at: Buffer) -> object:
    return deliver(U32, at, [U32(assemble(kind, at.access(kind.bits // 8)))])


def store(size: int, at: Buffer, value: Value | Words) -> None:
    at.access(size, to_words(value))


for number, (name, narrow) in enumerate({"ubyte": U8, "sbyte": I8, "ushort": U16, "sshort": I16}.items(), 0x08):
    mubuf.add(number, f"buffer_load_{name}", typed(partial(load_narrow, narrow), Buffer, returns=U32))

mubuf.add(0x18, "buffer_store_byte", typed(partial(store, 1), Buffer, U32, returns=None), Timing.STORE)
mubuf.add(0x1A, "buffer_store_short", typed(partial(store, 2), Buffer, U32, returns=None), Timing.STORE)

for number, suffix, kind in zip((0x0C, 0x0D, 0x0F, 0x0E), ("", "x2", "x3", "x4"), WIDTHS, strict=True):
    mubuf.add(number, f"buffer_load_dword{suffix}", typed(partial(load, kind), Buffer, returns=kind))
    meaning = typed(partial(store, kind.bits // 8), Buffer, kind, returns=None)
    mubuf.add(number + 0x10, f"buffer_store_dword{suffix}", meaning, Timing.STORE)


def load_formatted(kind: OperandType, at: Buffer) -> object:
    return deliver(kind, at, Format(at).load()[: kind.bits // 32])


def store_formatted(at: Buffer, value: Value | Words) -> None:
    Format(at).store(to_words(value))


for declare, stem in ((mubuf, "buffer"), (mtbuf, "tbuffer")):
    for number, kind in enumerate(WIDTHS):
        suffix = "xyzw"[: number + 1]
        declare.add(number, f"{stem}_load_format_{suffix}", typed(partial(load_formatted, kind), Buffer, returns=kind))
        meaning = typed(store_formatted, Buffer, kind, returns=None)
        declare.add(number + 4, f"{stem}_store_format_{suffix}", meaning, Timing.STORE)


def atomic(update: Update, kind: type[Int], at: Buffer, value: Value | Words) -> Int:
    return assemble(kind, at.access(kind.bits // 8, to_words(value), update))


ATOMICS = {
    0x30: ("swap", "swap", "b"), 0x31: ("cmpswap", "cmpswap", "b"), 0x32: ("add", "add", "u"),
    0x33: ("sub", "sub", "u"), 0x35: ("smin", "min", "i"), 0x36: ("umin", "min", "u"), 0x37: ("smax", "max", "i"),
    0x38: ("umax", "max", "u"), 0x39: ("and", "and", "b"), 0x3A: ("or", "or", "b"), 0x3B: ("xor", "xor", "b"),
    0x3C: ("inc", "inc", "u"), 0x3D: ("dec", "dec", "u"), 0x3E: ("fcmpswap", "cmpswap", "f"),
    0x3F: ("fmin", "min", "f"), 0x40: ("fmax", "max", "f"),
}  # fmt: skip

for number, (name, operation, letter) in ATOMICS.items():
    for wide, (bits, two) in enumerate(((U32, U64), (U64, B128))):
        updating = partial(atomic, atomics.update(operation, atomics.TYPES[letter][wide]), bits)
        meaning = typed(updating, Buffer, two if operation == "cmpswap" else bits, returns=bits)
        mubuf.add(number + 0x20 * wide, f"buffer_atomic_{name}{'_x2' * wide}", meaning, Timing.ATOMIC)

mubuf.add(0x70, "buffer_wbinvl1_sc", typed(no_effect, returns=None), Timing.VECTOR_INVALIDATE)
mubuf.add(0x71, "buffer_wbinvl1", typed(no_effect, returns=None), Timing.VECTOR_INVALIDATE)
