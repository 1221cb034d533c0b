"""Branches, calls, waits and the hardware registers."""

from collections.abc import Callable
from functools import partial

from lanewise.gpus.amd import registers
from lanewise.gpus.amd.meaning import flow, salu, typed
from lanewise.gpus.amd.wave import Wave
from lanewise.semantics import effects
from lanewise.semantics.effects import ALWAYS, CLOCK, NEXT_ADDRESS, Branch, Halt, Interrupt, Jump, SetSkipping, Stop
from lanewise.semantics.instruction import Timing
from lanewise.semantics.values import U32, U64, Bool, first_of, select

CONDITIONS: dict[str, Callable[[Wave], Bool]] = {
    "s_branch": lambda wave: ALWAYS,
    "s_cbranch_scc0": lambda wave: ~wave.scc,
    "s_cbranch_scc1": lambda wave: wave.scc,
    "s_cbranch_vccz": lambda wave: wave.vcc == 0,
    "s_cbranch_vccnz": lambda wave: wave.vcc != 0,
    "s_cbranch_execz": lambda wave: wave.exec == 0,
    "s_cbranch_execnz": lambda wave: wave.exec != 0,
    # No hardware debugger is attached.
    "s_cbranch_cdbgsys": lambda wave: ~ALWAYS,
    "s_cbranch_cdbguser": lambda wave: ~ALWAYS,
    "s_cbranch_cdbgsys_or_user": lambda wave: ~ALWAYS,
    "s_cbranch_cdbgsys_and_user": lambda wave: ~ALWAYS,
}


def branch(condition: Callable[[Wave], Bool], wave: Wave) -> None:
    wave.do(Branch(condition(wave)))


for name, condition in CONDITIONS.items():
    flow.add(name, typed(partial(branch, condition), Wave, returns=None), Timing.BRANCH, syntax="branch")


@salu()
def s_getpc_b64() -> U64:
    return NEXT_ADDRESS


@salu(Timing.BRANCH)
def s_setpc_b64(address: U64, wave: Wave) -> None:
    wave.do(Jump(address))


@salu(Timing.BRANCH)
def s_swappc_b64(address: U64, wave: Wave) -> U64:
    wave.do(Jump(address))
    return NEXT_ADDRESS


salu.add("s_rfe_b64", s_setpc_b64, Timing.BRANCH)


def fork(mask: U64, target: U64, wave: Wave) -> Bool:
    """Runs the smaller side first, and keeps the other on a stack in the scalar registers. True if it branches now."""
    passing, failing = wave.exec & mask, wave.exec & ~mask
    divergent = (passing != 0) & (failing != 0)
    taken = (failing == 0) | (passing != 0) & (failing.count_ones() >= passing.count_ones())
    top = (wave.mode >> registers.BRANCH_STACK) * 4
    wave.set_scalar(select(divergent, top, registers.DISCARD), select(taken, failing, passing))
    wave.set_scalar(select(divergent, top + 2, registers.DISCARD), select(taken, NEXT_ADDRESS, target))
    wave.set_scalar(registers.MODE, wave.mode + (U32(divergent) << registers.BRANCH_STACK))
    wave.set_exec(select(taken, passing, failing))
    return taken


@salu(Timing.BRANCH)
def s_cbranch_g_fork(mask: U64, target: U64, wave: Wave) -> None:
    wave.do(Jump(select(fork(mask, target, wave), target, NEXT_ADDRESS)))


@salu(Timing.BRANCH, syntax="branch")
def s_cbranch_i_fork(mask: U64, distance: U64, wave: Wave) -> None:
    wave.do(Branch(fork(mask, NEXT_ADDRESS + distance, wave)))


@salu(Timing.BRANCH)
def s_cbranch_join(depth_before_fork: U32, wave: Wave) -> None:
    joined = wave.mode >> registers.BRANCH_STACK == depth_before_fork
    mode = wave.mode - (U32(~joined) << registers.BRANCH_STACK)
    top = (mode >> registers.BRANCH_STACK) * 4
    wave.set_scalar(registers.MODE, mode)
    wave.set_exec(select(joined, wave.exec, effects.scalar(U64, top)))
    wave.do(Jump(select(joined, NEXT_ADDRESS, effects.scalar(U64, top + 2))))


@flow(Timing.END)
def s_endpgm(wave: Wave) -> None:
    wave.do(Stop(Halt.END, ALWAYS))


@flow(Timing.BARRIER)
def s_barrier(wave: Wave) -> None:
    wave.do(Stop(Halt.BARRIER, ALWAYS))


@flow(trap="the wavefront killed itself")
def s_setkill(on: U32, wave: Wave) -> None:
    wave.trap(on.bit(0))


HALTED = "the wavefront halted, and no debugger is there to resume it"


@flow(trap=HALTED)
def s_sethalt(on: U32, wave: Wave) -> None:
    wave.trap(on.bit(0))


@flow(trap=HALTED, syntax="message")
def s_sendmsghalt(message: U32, wave: Wave) -> None:
    wave.trap()


@flow(trap="the kernel trapped")
def s_trap(number: U32, wave: Wave) -> None:
    wave.trap()


@flow(syntax="message")
def s_sendmsg(message: U32, wave: Wave) -> None:
    """The other messages change no value."""
    if wave.flags.get("interrupt"):
        wave.do(Interrupt())


def no_effect(*operands: object) -> None:
    """Changes no value. The timing model may still care."""


flow.add("s_nop", typed(no_effect, U32, returns=None), Timing.NOP)
flow.add("s_waitcnt", typed(no_effect, U32, returns=None), Timing.WAIT, syntax="counts")
flow.add("s_sleep", typed(no_effect, U32, returns=None), Timing.SLEEP)
flow.add("s_setprio", typed(no_effect, U32, returns=None))
flow.add("s_icache_inv", typed(no_effect, returns=None), Timing.INSTRUCTION_INVALIDATE)
flow.add("s_incperflevel", typed(no_effect, U32, returns=None))
flow.add("s_decperflevel", typed(no_effect, U32, returns=None))
flow.add("s_ttracedata", typed(no_effect, returns=None))


def set_mode(mode: U32, wave: Wave) -> None:
    wave.set_scalar(registers.MODE, mode)
    if not wave.generation.is_rdna:
        wave.do(SetSkipping(mode.bit(registers.VSKIP)))


@salu()
def s_setvskip(a: U32, bit: U32, wave: Wave) -> None:
    set_mode(wave.mode & ~(1 << registers.VSKIP) | U32(a.bit(bit)) << registers.VSKIP, wave)


def hardware_field(which: U32) -> tuple[U32, U32, U32]:
    """The register's number, the field's lowest bit, and its mask."""
    low = which.field(6, 5)
    return which & 63, low, U32(-1) >> 31 - which.field(11, 5) << low


@salu(syntax="hwreg")
def s_getreg_b32(which: U32, wave: Wave) -> U32:
    """Registers that describe the wavefront's place on the chip read as zero, so that values never depend on it."""
    number, low, mask = hardware_field(which)
    status = U32(wave.scc) | U32(wave.exec == 0) << 9 | U32(wave.vcc == 0) << 10
    trap_status = effects.scalar(U32, registers.TRAP_STATUS)
    whole = first_of((number == 1, wave.mode), (number == 2, status), (number == 3, trap_status), otherwise=U32(0))
    return ((U32(CLOCK) & 0xFFFFF if wave.flags["clock"] else whole) & mask) >> low


ROUNDING = "a rounding mode other than to nearest is not simulated"


@salu(Timing.SCALAR_SLOW, syntax="hwreg", trap=ROUNDING)
def s_setreg_b32(which: U32, value: U32, wave: Wave) -> None:
    number, low, mask = hardware_field(which)

    def updated(register: int, old: U32) -> U32:
        return select(number == register, old & ~mask | value << low & mask, old)

    mode = updated(1, wave.mode)
    set_mode(mode, wave)
    wave.set_scalar(registers.TRAP_STATUS, updated(3, effects.scalar(U32, registers.TRAP_STATUS)))
    if not wave.flags.get("directed"):
        wave.trap(mode & registers.ROUNDING_BITS != 0)


salu.add("s_setreg_imm32_b32", s_setreg_b32, Timing.SCALAR_SLOW, syntax="hwreg", trap=ROUNDING, literal=1)
