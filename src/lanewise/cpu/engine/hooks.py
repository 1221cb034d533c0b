"""What Unicorn calls as it runs, in native code: a hook in Python would take twenty times as long as the guest."""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import unicorn

from lanewise.cpu.engine.internals import FUNCTIONS
from lanewise.cpu.engine.memory import EXECUTE, PAGE, READ, ROW, WRITE
from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.engine.trace import NO_ACCESS
from lanewise.semantics.facts import Facts
from lanewise.semantics.native.builder import Builder, Record, Variable
from lanewise.semantics.native.library import library, version_of
from lanewise.semantics.values import U8, U32, U64, Bool, first_of, select

Generator = Callable[[str], str]
"""From a function's name to its LLVM IR."""

MISS, SERVE, INTERRUPT, BAD_ACCESS = range(len(Stop) + 1, len(Stop) + 5)
"""The stops that only the processor sees."""

BUCKETS = 1 << 16
HOST_BITS = 48
"""A physical address is the host's. Above these bits it has the offset of memory that does not start on a host page."""

_NEEDS = {
    READ: (unicorn.UC_MEM_READ, unicorn.UC_MEM_READ_UNMAPPED, unicorn.UC_MEM_READ_PROT),
    WRITE: (unicorn.UC_MEM_WRITE, unicorn.UC_MEM_WRITE_UNMAPPED, unicorn.UC_MEM_WRITE_PROT),
}

_STATE = (
    "stop",
    "executed",
    "limit",
    "cycle",  # the time-stamp counter as the batch started
    "clock_reads",
    "core",
    "attention",  # the bits `1 << Stop` of the entries that may only start a batch
    "entry",  # of the block that is running
    "end",  # of Unicorn's translation, which may hold several blocks
    "address",  # after MISS, the block's; after BAD_ACCESS, its own or its page's
    "detail",  # and its size, or the protection that was needed; after INTERRUPT, the number
    "trace",  # where the next record goes
    "trace_end",
    "record",
    "access",  # how many of the record's addresses are behind us
    "buckets",
    "cuts",  # a byte for each bucket: whether it may have a cut
    "regions",
    "region_count",
    "hints",  # by a hash of the host's page, the region that it last lay in
    "fills",
    "probing",  # an instruction that faulted is run again, uncounted and with nothing writable
    "uc_emu_start",
    "uc_emu_stop",
    "uc_reg_read",
    *FUNCTIONS,
    "pc_register",
    "address_mask",
    "register",  # the latest that was read
)


class State(ctypes.Structure):
    """All that the hooks of a processor share."""

    _fields_ = tuple((name, ctypes.c_uint64) for name in _STATE)


ENTRY = (
    "next",  # in its bucket
    "address",
    "span",  # the bytes from there to the end of Unicorn's translation
    "size",
    "instructions",
    "number",
    "accesses",
    "before",  # the Stop that comes before it, or 0
    "served",  # whether Unicorn must not run it
    "checked",  # how many of its bytes could change unannounced
    "host",  # where they are
    "original",  # and a copy
    "prefetches",  # whether its first instruction does, of which Unicorn says nothing. Then this is the address:
    "base",  # Unicorn's number for a register, or 0
    "base_factor",
    "index",
    "index_factor",
    "displacement",
)
"""What native code knows of a block. There follows an `access_key` for each access, and then the greatest number."""


def access_key(pc: int, stores: bool) -> int:
    return pc * 2 + stores


def bucket_of(address: int) -> int:
    return address % BUCKETS


def layout(names: tuple[str, ...]) -> np.dtype[np.void]:
    return np.dtype([(name, np.uint64) for name in names])


class Hook(Builder):
    """The first argument is always Unicorn, and the last the state."""

    def __init__(self, name: str, arguments: int) -> None:
        super().__init__(name, arguments, 1, 1)
        self.state = Record(self, layout(_STATE), self.arguments[-1])

    def integer(self, argument: int) -> U64:
        """One that C passes in 32 bits."""
        return U64(U32(self.arguments[argument]))

    def need(self, kind: U64) -> U64:
        """The protection that one of Unicorn's kinds of access needs."""
        cases = [(kind == each, U64(need)) for need, kinds in _NEEDS.items() for each in kinds]
        return self.now(first_of(*cases, otherwise=U64(EXECUTE)))

    def leave_if(self, condition: Bool) -> None:
        with self.when(condition):
            self.leave(0)

    def stop(self, why: U64 | int) -> None:
        self.state["stop"] = why
        self.call_address(self.state["uc_emu_stop"], self.arguments[0])
        self.leave(0)

    def stop_if(self, condition: Bool, why: U64 | int) -> None:
        with self.when(condition):
            self.stop(why)

    def entry_at(self, address: U64) -> Record:
        return Record(self, layout(ENTRY), address)

    def register(self, number: U64) -> U64:
        self.state["register"] = 0
        with self.when(number != 0):
            self.call_address(self.state["uc_reg_read"], self.arguments[0], number, self.state.address_of("register"))
        return self.state["register"]

    def region(self, index: U64) -> Record:
        return Record(self, layout(ROW), self.now(self.state["regions"] + index * (8 * len(ROW))))

    def guest_address(self, physical: U64) -> U64:
        host = self.now((physical & (1 << HOST_BITS) - 1) + (physical >> HOST_BITS))
        hint = self.now(self.state["hints"] + (host // PAGE & BUCKETS - 1) * 8)
        index = Variable(self, self.load(U64, hint))
        with self.loop() as exit_if:
            index.set(select(index.get() < self.state["region_count"], index.get(), 0))
            region = self.region(index.get())
            exit_if(host - region["host"] < region["end"] - region["start"])
            index.set(index.get() + 1)
        self.store(hint, index.get())
        region = self.region(index.get())
        return host - region["host"] + region["start"]

    def record_access(self, key: U64, address: Callable[[], U64]) -> None:
        """Fills in the running block's record, if that expects such an access."""
        state = self.state
        keys, index = state["entry"] + 8 * len(ENTRY), Variable(self, state["access"])
        with self.block() as give_up_if:
            with self.loop() as exit_if:
                expected = self.load(U64, keys + index.get() * 8)
                give_up_if(expected > key)
                index.set(index.get() + 1)
                exit_if(expected == key)
            state["access"] = index.get()
            self.store(state["record"] + index.get() * 8, address())

    def find(self, address: U64, span: U64) -> Record:
        def miss_if(condition: Bool) -> None:
            with self.when(condition):
                self.state["address"], self.state["detail"] = address, span
                self.stop(MISS)

        found = Variable(self, self.load(U64, self.state["buckets"] + (address & BUCKETS - 1) * 8))
        with self.loop() as exit_if:
            entry = self.entry_at(found.get())
            miss_if(entry.address == 0)
            exit_if((entry["address"] == address) & (entry["span"] == span))
            found.set(entry["next"])
        entry = self.entry_at(found.get())
        with self.count(entry["checked"]) as byte:
            miss_if(self.load(U8, entry["host"] + byte) != self.load(U8, entry["original"] + byte))
        return entry

    def enter(self, address: U64, span: U64) -> None:
        state = self.state
        executed = state["executed"]
        with self.when(executed >= state["limit"]):
            self.leave_if(state["probing"] != 0)
            self.stop(Stop.QUANTUM)
        entry = self.find(address, span)
        before = entry["before"]
        with self.when(before != 0):
            self.stop_if(state["attention"].bit(before) & (executed != 0), before)
        record = state["trace"]
        with self.when(record != 0):
            accesses = entry["accesses"]
            following = self.now(record + 8 + accesses * 8)
            self.stop_if(following > state["trace_end"], Stop.QUANTUM)
            self.store(record, entry["number"])
            with self.count(accesses) as access:
                self.lines.append(f"store volatile i64 {NO_ACCESS}, {self.pointer(record + 8 + access * 8)}")
            with self.when(entry["prefetches"] != 0):
                base, index = (self.register(entry[term]) * entry[f"{term}_factor"] for term in ("base", "index"))
                self.store(record + 8, base + index + entry["displacement"] & state["address_mask"])
            state["record"], state["trace"], state["access"] = record, following, 0
        state["executed"] = executed + entry["instructions"]
        state["entry"] = entry.address
        self.stop_if(entry["served"] != 0, SERVE)


def translation(name: str) -> str:
    """(address, size): one of Unicorn's translations starts."""
    code = Hook(name, 4)
    code.leave_if(code.state["stop"] != 0)
    code.state["end"] = code.arguments[1] + code.integer(2)
    code.enter(code.arguments[1], code.integer(2))
    return code.finish(0)


def cut(name: str) -> str:
    """(address, size): an instruction at which we start a block, though Unicorn may not."""
    code = Hook(name, 4)
    code.leave_if(code.state["entry"] == 0)
    address, running = code.arguments[1], code.entry_at(code.state["entry"])
    code.leave_if(address != running["address"] + running["size"])
    code.enter(address, code.state["end"] - address)
    return code.finish(0)


def access(name: str) -> str:
    """(kind, physical address, size, value). Unicorn splits wide accesses, and only the first part of each is kept."""
    code = Hook(name, 6)
    state = code.state
    code.leave_if(state["trace"] == 0)
    key = code.now(code.register(state["pc_register"]) * 2 + U64(code.integer(1) == unicorn.UC_MEM_WRITE))
    code.record_access(key, lambda: code.guest_address(code.arguments[2]))
    return code.finish(0)


def fill(name: str) -> str:
    """(page, kind, entry) -> whether it may be accessed: Unicorn's TLB lacks a page."""
    code = Hook(name, 5)
    state, page, kind, result = code.state, code.arguments[1], code.integer(2), code.arguments[3]
    need = code.need(kind)
    state["fills"] += 1
    probing = state["probing"] != 0
    with code.when(probing & (page == state["address"]) & (need == state["detail"])):
        code.store(result, U64(0))  # a physical page that Unicorn lacks
        code.store(result + 8, U32(need))
        code.leave(1)
    low, high = Variable(code, U64(0)), Variable(code, state["region_count"])
    with code.loop() as exit_if:
        exit_if(low.get() >= high.get())
        middle = code.now((low.get() + high.get()) >> 1)
        region = code.region(middle)
        below, above = page < region["start"], page >= region["end"]
        with code.when(~below & ~above):
            protection = region["protection"] & ~select(probing, U64(WRITE), 0)
            exit_if(protection & need == 0)
            skew = region["host"] & PAGE - 1
            code.store(result, region["host"] - skew + (page - region["start"]) | skew << HOST_BITS)
            code.store(result + 8, U32(protection))
            code.leave(1)
        high.set(select(below, middle, high.get()))
        low.set(select(below, low.get(), middle + 1))
    state["address"], state["detail"], state["stop"] = page, need, BAD_ACCESS
    return code.finish(0)


def invalid(name: str) -> str:
    """(kind, physical address, size, value) -> whether to go on: Unicorn itself has found an access to be bad."""
    code = Hook(name, 6)
    state, kind = code.state, code.integer(1)
    code.leave_if(state["stop"] != 0)
    state["address"], state["detail"], state["stop"] = code.arguments[2], code.need(kind), BAD_ACCESS
    code.register(state["pc_register"])
    return code.finish(0)


def interrupt(name: str) -> str:
    """(number)"""
    code = Hook(name, 3)
    code.state["detail"] = code.integer(1)
    code.stop(INTERRUPT)
    return code.finish(0)


def system_call(name: str) -> str:
    code = Hook(name, 2)
    code.stop(Stop.SYSTEM_CALL)
    return code.finish(0)


def _generate(hook: Generator, name: str, _width: int) -> tuple[str, Facts]:
    return hook(name), Facts()


def compiled(*every: Generator) -> dict[Generator, int]:
    """The address of each."""
    generators = {hook.__name__: partial(_generate, hook) for hook in every}
    functions = library().functions(version_of(Path(__file__).parent), generators)
    return {hook: functions[hook.__name__].address for hook in every}


@cache
def addresses() -> dict[Generator, int]:
    return compiled(translation, cut, access, fill, invalid, interrupt, system_call)
