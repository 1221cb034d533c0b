"""Global and private memory, through buffer resources."""

from functools import partial

from lanewise.gpus.amd.formats import Format
from lanewise.gpus.amd.meaning import typed, vmem
from lanewise.gpus.amd.meanings import atomics
from lanewise.gpus.amd.meanings.control import no_effect
from lanewise.gpus.amd.operands import B96, B128, OperandType, Words, from_words, to_words
from lanewise.gpus.amd.places import Buffer, Update
from lanewise.semantics import effects
from lanewise.semantics.effects import ACTIVE, LANE, Access, SetVector, Space
from lanewise.semantics.instruction import Timing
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


for name, narrow in {"ubyte": U8, "sbyte": I8, "ushort": U16, "sshort": I16}.items():
    vmem.add(f"buffer_load_{name}", typed(partial(load_narrow, narrow), Buffer, returns=U32))

vmem.add("buffer_store_byte", typed(partial(store, 1), Buffer, U32, returns=None), Timing.STORE)
vmem.add("buffer_store_short", typed(partial(store, 2), Buffer, U32, returns=None), Timing.STORE)

for suffix, kind in zip(("", "x2", "x3", "x4"), WIDTHS, strict=True):
    vmem.add(f"buffer_load_dword{suffix}", typed(partial(load, kind), Buffer, returns=kind))
    meaning = typed(partial(store, kind.bits // 8), Buffer, kind, returns=None)
    vmem.add(f"buffer_store_dword{suffix}", meaning, Timing.STORE)


def load_formatted(kind: OperandType, at: Buffer) -> object:
    return deliver(kind, at, Format(at).load()[: kind.bits // 32])


def store_formatted(at: Buffer, value: Value | Words) -> None:
    Format(at).store(to_words(value))


for stem in ("buffer", "tbuffer"):
    for kind in WIDTHS:
        suffix = "xyzw"[: kind.bits // 32]
        vmem.add(f"{stem}_load_format_{suffix}", typed(partial(load_formatted, kind), Buffer, returns=kind))
        vmem.add(f"{stem}_store_format_{suffix}", typed(store_formatted, Buffer, kind, returns=None), Timing.STORE)


def atomic(update: Update, kind: type[Int], at: Buffer, value: Value | Words) -> Int:
    return assemble(kind, at.access(kind.bits // 8, to_words(value), update))


ATOMICS = {
    "swap": ("swap", "b"), "cmpswap": ("cmpswap", "b"), "add": ("add", "u"), "sub": ("sub", "u"),
    "smin": ("min", "i"), "umin": ("min", "u"), "smax": ("max", "i"), "umax": ("max", "u"), "and": ("and", "b"),
    "or": ("or", "b"), "xor": ("xor", "b"), "inc": ("inc", "u"), "dec": ("dec", "u"), "fcmpswap": ("cmpswap", "f"),
    "fmin": ("min", "f"), "fmax": ("max", "f"),
}  # fmt: skip

for name, (operation, letter) in ATOMICS.items():
    for wide, (bits, two) in enumerate(((U32, U64), (U64, B128))):
        updating = partial(atomic, atomics.update(operation, atomics.TYPES[letter][wide]), bits)
        meaning = typed(updating, Buffer, two if operation == "cmpswap" else bits, returns=bits)
        vmem.add(f"buffer_atomic_{name}{'_x2' * wide}", meaning, Timing.ATOMIC)

vmem.add("buffer_wbinvl1_sc", typed(no_effect, returns=None), Timing.VECTOR_INVALIDATE)
vmem.add("buffer_wbinvl1", typed(no_effect, returns=None), Timing.VECTOR_INVALIDATE)
