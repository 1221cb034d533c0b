"""The native code behind the instructions that the host runs for the guest. `hosted.py` says how that works."""

from functools import cache

import llvmlite.binding as llvm
import unicorn

from lanewise.cpu.engine import internals as at
from lanewise.cpu.engine.hooks import BUCKETS, Generator, Hook, compiled, layout
from lanewise.cpu.engine.internals import FXSAVE_BYTES, MXCSR_FLAGS, MXCSR_IN_IMAGE, MXCSR_MASKS, X87_BYTES
from lanewise.cpu.engine.memory import PAGE, READ, WRITE
from lanewise.semantics.native.builder import Record, Variable
from lanewise.semantics.values import U8, U32, U64, Bool, minimum, select

INVALID_OPCODE, PROTECTION, X87_ERROR, SIMD_ERROR = 6, 13, 16, 19

ARITHMETIC_FLAGS = 0x8D5

ALIGNED, SIZE_SHIFT = 8, 4
"""An access is described by READ, WRITE and ALIGNED, and its size above them."""

NODE = ("byte", "sibling", "child", "stub", "sets_flags")
"""A tree has the bytes of each instruction that has a stub. Only the leaves have one."""

_UNDERFLOW = 0x10
_POINTERS_IN_IMAGE = 8
_CLOBBERS = ",".join(f"~{{{name}}}" for name in ("memory", *(f"xmm{number}" for number in range(16))))


class Routine(Hook):
    """A stub calls it with a value, Unicorn's registers, two more values, and where the stub will return to."""

    def __init__(self, name: str) -> None:
        super().__init__(name, 5)
        self.value, self.registers, self.address, self.detail, self.caller = self.arguments
        self.use(self.registers)

    def use(self, registers: U64) -> None:
        self.registers = registers
        self.spare = Record(self, layout(at.SPARE_WORDS), registers + at.SPARE)
        self.state = Record(self, self.state.layout, self.spare["state"])

    def unicorn(self, function: str, *arguments: U64 | int) -> U64:
        return self.call_address(self.state[function], *map(U64.of, arguments))

    def raise_if(self, condition: Bool, exception: U64 | int) -> None:
        with self.when(condition):
            self.unicorn("raise_exception_ra", self.registers, exception, self.caller)

    def room(self, size: int) -> U64:
        return self.result(U64, f"ptrtoint ptr {self.reserve(f'[{size} x i8]')} to i64")

    def host(self, mnemonic: str, address: U64) -> None:
        self.lines.append(f'call void asm sideeffect "{mnemonic} ($0)", "r,{_CLOBBERS}"({self.typed(address)})')

    def host_mxcsr(self) -> U32:
        self.host("stmxcsr", place := self.room(4))
        return self.load(U32, place)

    def set_host_mxcsr(self, value: U32) -> None:
        self.store(place := self.room(4), value)
        self.host("ldmxcsr", place)

    def mxcsr(self) -> U32:
        """The guest's. Its flags gather in the host's, where every exception stays masked."""
        return self.now(self.load(U32, self.registers + at.MXCSR) | self.host_mxcsr() & MXCSR_FLAGS)

    def set_mxcsr(self, value: U32) -> None:
        self.store(self.registers + at.MXCSR, value)
        self.spare["traps"] = U64(~value & MXCSR_MASKS) >> 7
        self.set_host_mxcsr(value | MXCSR_MASKS)

    def load_x87(self, source: U64) -> None:
        """It leaves the host's MXCSR to be set."""
        self.copy(image := self.room(FXSAVE_BYTES), source, U64(X87_BYTES))
        self.store(image + MXCSR_IN_IMAGE, U32(MXCSR_MASKS))
        self.host("fxrstor64", image)
        self.spare["x87_words"] = self.load(U64, image)

    def store_x87(self, target: U64) -> None:
        self.host("fxsave64", image := self.room(FXSAVE_BYTES))
        self.copy(target, image, U64(X87_BYTES))
        self.clear(target + _POINTERS_IN_IMAGE - 2, U64(18))  # The host's opcode and addresses are a stub's.
        self.store(target + _POINTERS_IN_IMAGE, self.spare["x87_pc"])
        self.store(target + MXCSR_IN_IMAGE, U64(self.mxcsr()) | 0xFFFF << 32)  # and the bits that MXCSR has


def start(name: str) -> str:
    """(engine, registers, pc, state) -> Unicorn's error. The host's x87 and MXCSR are the guest's for so long."""
    code = Routine(name)
    engine, _, pc, state, _ = code.arguments
    code.spare["state"] = state
    code.use(code.registers)
    code.spare["traced"] = code.state["trace"]
    code.host("fxsave64", ours := code.room(FXSAVE_BYTES))
    code.load_x87(code.registers + at.spare("x87"))
    code.set_mxcsr(code.load(U32, code.registers + at.MXCSR))
    error = code.unicorn("uc_emu_start", engine, pc, 0, 0, 0)
    code.store_x87(code.registers + at.spare("x87"))
    code.store(code.registers + at.MXCSR, code.load(U32, code.registers + at.spare("x87") + MXCSR_IN_IMAGE))
    code.host("fxrstor64", ours)
    return code.finish(error)


def translate(name: str) -> str:
    """(translation, cpu, Unicorn's own function, the two trees): turns one instruction into a call of its stub."""
    code = Routine(name)
    translation, cpu, original, trees, _ = code.arguments
    code.use(code.load(U64, cpu + at.CPU_REGISTERS))
    pc = code.load(U64, translation + at.NEXT_PC)

    def pass_on_if(condition: Bool) -> None:
        with code.when(condition):
            code.leave(code.call_address(original, translation, cpu))

    pass_on_if(code.state.address == 0)
    root = code.load(U64, trees + U64(code.load(U32, translation + at.IS_64_BIT)) * 8)
    found, end = Variable(code, root), Variable(code, pc)

    def node() -> Record:
        return Record(code, layout(NODE), found.get())

    with code.loop() as at_leaf:
        byte = code.now(code.unicorn("cpu_ldub_code", code.registers, end.get()) & 0xFF)
        end.set(end.get() + 1)
        found.set(node()["child"])
        with code.loop() as exit_if:
            pass_on_if(found.get() == 0)
            exit_if(node()["byte"] == byte)
            found.set(node()["sibling"])
        at_leaf(node()["stub"] != 0)

    # Only Unicorn's own function calls the hook of a cut, so here a cut has to start a translation.
    is_cut = code.load(U8, code.state["cuts"] + (pc & BUCKETS - 1)) != 0
    with code.when(is_cut & (code.load(U32, translation + at.TRANSLATED) > 1)):
        code.store(translation + at.ENDING, U32(at.TOO_MANY))
        code.leave(0)

    engine = code.load(U64, translation + at.ENGINE)
    tcg = code.load(U64, engine + at.ENGINE_TCG)
    values = pc, code.registers, U64(code.load(U32, translation + at.KNOWN_KIND))
    temporaries = [code.now(tcg + code.unicorn("tcg_const_i64", tcg, value)) for value in values]
    hook, arguments = code.room(8 * at.HOOK_WORDS), code.room(8 * len(values))
    code.store(hook, U32(unicorn.UC_HOOK_CODE))
    code.store(hook + at.HOOK_CALLBACK, node()["stub"])
    for number, temporary in enumerate(temporaries):
        code.store(arguments + 8 * number, temporary)
    code.unicorn("uc_add_inline_hook", engine, hook, arguments, len(values))
    for temporary in temporaries:
        code.unicorn("tcg_temp_free_internal", tcg, temporary)

    with code.when(node()["sets_flags"] != 0):
        code.store(translation + at.KNOWN_KIND, U32(at.KIND_PLAIN))
        code.store(translation + at.KIND_UNSAVED, U8(1))
    is_full = end.get() - code.load(U64, translation + at.FIRST_PC) >= at.LONGEST_TRANSLATION
    with code.when(is_full | (code.load(U32, translation + at.MAY_GO_ON) == 0)):
        code.store(translation + at.ENDING, U32(at.TOO_MANY))
    code.store(translation + at.NEXT_PC, end.get())
    return code.finish(0)


def locate(name: str) -> str:
    """(pc, address, access) -> where the host has an operand. It faults as the access would, and traces it."""
    code = Routine(name)
    address, access, spare = code.address, code.detail, code.spare
    size, writes = access >> SIZE_SHIFT, access & WRITE != 0

    def probe(address: U64, size: U64) -> U64:
        return code.unicorn("probe_access", code.registers, address, size, U64(writes), at.MMU_INDEX, code.caller)

    code.raise_if((access & ALIGNED != 0) & (address & 15 != 0), PROTECTION)
    spare["touched"] = address
    on_page = code.now(minimum(size, PAGE - (address & PAGE - 1)))
    first = probe(address, on_page)
    with code.when(code.state["trace"] != 0):
        for need in (READ, WRITE):
            with code.when(access & need != 0):
                code.record_access(code.value * 2 + (need == WRITE), lambda: address)
    with code.when(on_page < size):
        second = probe(address + on_page, size - on_page)
        with code.when(second != first + on_page):
            buffer = code.registers + at.spare("buffer")
            code.copy(buffer, first, on_page)
            code.copy(buffer + on_page, second, size - on_page)
            spare["split"], spare["first"], spare["second"] = select(writes, on_page, 0), first, second
            spare["size"] = size
            code.leave(buffer)
    return code.finish(first)


def write_split(name: str) -> str:
    code = Routine(name)
    spare, buffer = code.spare, code.registers + at.spare("buffer")
    code.copy(spare["first"], buffer, spare["split"])
    code.copy(spare["second"], buffer + spare["split"], spare["size"] - spare["split"])
    spare["split"] = 0
    return code.finish(0)


def fault(name: str) -> str:
    """(detail: the exception)"""
    code = Routine(name)
    code.raise_if(Bool(True), code.detail)
    return code.finish(0)


def flags(name: str) -> str:
    """(address: their kind, as the translator knew it)"""
    code = Routine(name)
    kind = select(
        code.address == at.KIND_IN_REGISTERS, U64(code.load(U32, code.registers + at.FLAGS_KIND)), code.address
    )
    code.spare["flags"] = code.unicorn("cpu_cc_compute_all", code.registers, kind) & ARITHMETIC_FLAGS
    return code.finish(code.value)


def begin_trial(name: str) -> str:
    """With an exception unmasked, an instruction is first tried, to see which flags it alone raises."""
    code = Routine(name)
    code.store(code.registers + at.MXCSR, mxcsr := code.mxcsr())
    # An unmasked underflow traps even where the result is exact. Flushing to zero flags just those results.
    flushing = select(code.spare["traps"] & _UNDERFLOW != 0, U32(at.FLUSH_TO_ZERO), 0)
    code.set_host_mxcsr(mxcsr & ~MXCSR_FLAGS | MXCSR_MASKS | flushing)
    return code.finish(code.value)


def end_trial(name: str) -> str:
    code = Routine(name)
    raised, traps = code.now(code.host_mxcsr() & MXCSR_FLAGS), code.now(U32(code.spare["traps"]))
    # A trap on the operands comes before any result, and so before the flags of results.
    raised = code.now(select(raised & traps & 7 != 0, raised & 7, raised))
    code.set_mxcsr(code.load(U32, code.registers + at.MXCSR) | raised)
    code.raise_if(raised & traps != 0, SIMD_ERROR)
    return code.finish(code.value)


def rdtsc(name: str) -> str:
    """(detail: whether it gives the core too). Programs spin on it, so it must not cost a return to Python."""
    code = Routine(name)
    state, (rax, rcx, rdx) = code.state, (code.registers + 8 * number for number in range(3))
    cycle = code.now(state["cycle"] + state["executed"] - 1)
    state["clock_reads"] += 1
    code.store(rax, cycle & 0xFFFF_FFFF)
    code.store(rdx, cycle >> 32)
    with code.when(code.detail != 0):
        code.store(rcx, state["core"])
    return code.finish(0)


def ldmxcsr(name: str) -> str:
    code = Routine(name)
    value = code.load(U32, code.value)
    code.raise_if(value > 0xFFFF, PROTECTION)
    code.set_mxcsr(value)
    return code.finish(0)


def stmxcsr(name: str) -> str:
    code = Routine(name)
    code.store(code.value, code.mxcsr())
    return code.finish(0)


def fxsave(name: str) -> str:
    """(image, detail: the count of XMM registers)"""
    code = Routine(name)
    code.store_x87(code.value)
    with code.count(code.detail) as number:
        code.copy(code.value + X87_BYTES + number * 16, code.registers + at.XMM + number * at.XMM_STRIDE, U64(16))
    return code.finish(0)


def fxrstor(name: str) -> str:
    code = Routine(name)
    mxcsr = code.load(U32, code.value + MXCSR_IN_IMAGE)
    code.raise_if(mxcsr > 0xFFFF, PROTECTION)
    code.load_x87(code.value)
    code.set_mxcsr(mxcsr)
    code.spare["x87_pc"] = code.load(U64, code.value + _POINTERS_IN_IMAGE)
    with code.count(code.detail) as number:
        code.copy(code.registers + at.XMM + number * at.XMM_STRIDE, code.value + X87_BYTES + number * 16, U64(16))
    return code.finish(0)


@cache
def addresses() -> dict[Generator, int]:
    llvm.initialize_native_asmparser()
    every = start, translate, locate, write_split, fault, flags, begin_trial, end_trial
    return compiled(*every, rdtsc, ldmxcsr, stmxcsr, fxsave, fxrstor)
