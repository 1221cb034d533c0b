"""Runs the threads of one address space, a batch at a time."""

import ctypes
import random

import unicorn
from unicorn import x86_const

from lanewise.cpu.engine import faults, hooks, internals
from lanewise.cpu.engine.code import Code
from lanewise.cpu.engine.context import Context, Core, Saved
from lanewise.cpu.engine.cpuid import cpuid
from lanewise.cpu.engine.hosted import is_hosted, stubs
from lanewise.cpu.engine.library import function_address, register_number
from lanewise.cpu.engine.memory import EXECUTE, PAGE, AddressSpace, Region, host_address, zeros
from lanewise.cpu.engine.routines import ARITHMETIC_FLAGS, SIMD_ERROR, X87_ERROR
from lanewise.cpu.engine.stops import Fault, Stop
from lanewise.cpu.engine.trace import BATCH_WORDS, END
from lanewise.cpu.kinds import Cpu
from lanewise.cpu.x86.uops import Block, Instruction, Order

_STOPS = {int(stop): stop for stop in Stop}
_AT_PAUSES, _AT_ALL = 1 << Stop.PAUSE, 1 << Stop.PAUSE | 1 << Stop.ORDERED
_FILLS_BETWEEN_FLUSHES = 20_000  # Unicorn's TLB grows to fit only as it is flushed
_EVERYWHERE = 1, 0
_THUMB = 1 << 5
_CARRY = 1
_LONGEST_BLOCK = 512  # instructions, in Unicorn


class Processor(Core):
    def __init__(self, cpu: Cpu, space: AddressSpace, traced: bool = False) -> None:
        super().__init__(cpu, space)
        self.cores = 1
        self.code = Code(cpu, space)
        self._pc = register_number(cpu.family, "pc" if cpu.family != "x86" else "rip" if cpu.word == 8 else "eip")
        self._hints = zeros(8 * hooks.BUCKETS)
        self._cut_buckets = zeros(hooks.BUCKETS)
        self._state = hooks.State(
            buckets=host_address(self.code.buckets),
            hints=host_address(self._hints),
            cuts=host_address(self._cut_buckets),
            **{name: function_address(name) for name in ("uc_emu_start", "uc_emu_stop", "uc_reg_read")},
            **{name: function_address(f"{name}_x86_64") for name in internals.FUNCTIONS},
            pc_register=self._pc,
            address_mask=2 ** min(8 * cpu.word, hooks.HOST_BITS) - 1,
        )
        self._state_address = ctypes.addressof(self._state)
        self._version = -1
        self._cuts: set[int] = set()
        self._stale_tlb = False
        self._tracing = 0
        self._random = random.Random(0)
        self._hook(unicorn.UC_HOOK_BLOCK, hooks.translation)
        self._hook(unicorn.UC_HOOK_INTR, hooks.interrupt)
        if self.unicorn.mirrored:
            self._hook(unicorn.UC_HOOK_MEM_INVALID, hooks.invalid)
        else:
            self._hook(unicorn.UC_HOOK_TLB_FILL, hooks.fill)
            self._hook(unicorn.UC_HOOK_MEM_INVALID, hooks.invalid, (0, PAGE - 1))  # It slows every store in its range.
            self._hook(unicorn.UC_HOOK_INSN, hooks.system_call, instruction=x86_const.UC_X86_INS_SYSCALL)
        self.see_memory()
        self._reset()
        self._at_start = self.unicorn.save()
        space.on_change.append(self._forget)
        self.traced = traced

    @property
    def traced(self) -> bool:
        return bool(self._tracing)

    @traced.setter
    def traced(self, wanted: bool) -> None:
        if wanted == self.traced:
            return
        if wanted:
            self._tracing = self._hook(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, hooks.access)
        else:
            self.unicorn.unhook(self._tracing)
            self._tracing = 0
        self.code.forget(0, 2**64)
        self.unicorn.forget_translations()
        self._stale_tlb = True

    def context(self, like: Context | None = None) -> Context:
        if like:
            return Context(self, like.save(), dict(like.segments))
        context = Context(self, Saved(self.unicorn.save(), 0), {})
        context.restore(Saved(self._at_start, 0))
        return context

    def close(self) -> None:
        if self._forget in self.space.on_change:
            self.space.on_change.remove(self._forget)
        self.unicorn.close()

    def describe(self, fault: Fault) -> str:
        return faults.describe(self.cpu, self.space, fault)

    def see_memory(self) -> None:
        state = self._state
        if self._version != self.space.version:
            self._version = self.space.version
            state.regions, state.region_count = self.space.table.buffer_info()[0], len(self.space.regions)
            self.unicorn.reach(self.space)
        if self._stale_tlb or state.fills > _FILLS_BETWEEN_FLUSHES:
            self.unicorn.flush_tlb()
            self._stale_tlb, state.fills = False, 0

    def run(self, context: Context, limit: int, cycle: int, ordered: bool, exact: bool) -> Stop:
        self.switch_to(context)
        state, context.fault = self._state, None
        state.executed, state.attention = 0, _AT_ALL if ordered else _AT_PAUSES
        state.cycle, state.clock_reads, state.core = cycle, 0, context.number
        state.trace = context.trace_address if self._tracing else 0
        state.trace_end = context.trace_address + 8 * (BATCH_WORDS - 2)
        if exact and self.cpu.family == "x86":
            stop = self._run_exactly(context, limit)
        else:
            stop = self._run(context, max(limit, 1))
        context.executed, context.clock_reads = state.executed, state.clock_reads
        if self._tracing:
            end = (state.trace - context.trace_address) // 8
            context.trace[end], context.trace[end + 1] = END, context.pc if context.pc < 2**63 else -1
            state.trace = 0  # Unicorn calls the hooks between batches too, as when it loads a segment register.
        return stop

    def _run(self, context: Context, limit: int) -> Stop:
        state = self._state
        state.limit = limit
        while True:
            state.stop = state.entry = 0
            error = self.unicorn.start(context.pc, self._state_address)
            if state.entry or not self.unicorn.mirrored:  # At a MIPS exception, Unicorn loses the pc.
                context.pc = self.unicorn.read(self._pc)
            if self.cpu.family == "arm" and context["cpsr"] & _THUMB:
                context.pc |= 1
            why = state.stop
            if why in _STOPS:
                return _STOPS[why]
            if why == hooks.MISS:
                self._decode(state.address, state.detail, context.pc != state.address)
            elif why == hooks.INTERRUPT and state.detail == faults.SYSTEM_CALLS[self.cpu.family]:
                return Stop.SYSTEM_CALL
            elif why == hooks.SERVE and (instruction := self._running().instructions[0]).order == Order.SERVED:
                self._serve(context, instruction)
            elif why or error:
                fault = self._fault(context, why)
                if why != hooks.BAD_ACCESS or not self._has_grown(fault.address):
                    context.fault = fault
                    return Stop.FAULT

    def _has_grown(self, address: int) -> bool:
        """Whether a file that is mapped there has, since we last looked."""
        region, version = self.space.region_at(address), self.space.version
        if region and region.source:
            self.space.follow(region.source.identity)
            self.see_memory()
        return self.space.version != version

    def _run_exactly(self, context: Context, limit: int) -> Stop:
        state, stop = self._state, Stop.QUANTUM
        while stop == Stop.QUANTUM and (left := limit - state.executed) > 0:
            before = state.executed
            if left <= _LONGEST_BLOCK and (address := self.code.instruction_after(context.pc, left)):
                self._cut(address)
                self.code.forget(address, address + 1)
            stop = self._run(context, before + max(left - _LONGEST_BLOCK, 1))
            if state.executed == before:  # the trace is full
                break
        return stop

    def _hook(
        self, kind: int, hook: hooks.Generator, within: tuple[int, int] = _EVERYWHERE, instruction: int = 0
    ) -> int:
        return self.unicorn.hook(kind, hooks.addresses()[hook], self._state_address, within, instruction)

    def _running(self) -> Block:
        return self.code.of_entry(self._state.entry)

    def _decode(self, address: int, span: int, thumb: bool) -> None:
        if self.code.has_entry(address, span):  # it has been rewritten, and perhaps not by this processor
            self.code.changed()
            self.unicorn.forget_translations_of(address, address + 1)
        block = self.code.enter(address, span, thumb, self._cuts, self.traced)
        if hosted := list(filter(is_hosted, block.instructions)):
            for instruction in hosted:
                stubs().learn(self.cpu, self.space.read(instruction.address, instruction.size, 0))
            self.unicorn.forget_translations_of(address, address + 1)  # It may be from before they had stubs.
        if block.size < span and self.cpu.family == "x86":
            self._cut(address + block.size)

    def _cut(self, address: int) -> None:
        if address not in self._cuts and self.space.fetch(address, 1):
            self._cuts.add(address)
            self._cut_buckets[hooks.bucket_of(address)] = 1
            self._hook(unicorn.UC_HOOK_CODE, hooks.cut, (address, address))
            self.unicorn.forget_translations_of(address, address + 1)

    def _forget(self, region: Region) -> None:
        if region.protection & EXECUTE:
            self.see_memory()
            if (end := self.space.reachable_end(region)) > region.start:
                self.unicorn.forget_translations_of(region.start, end)
            self.code.forget(region.start, region.end)
        self._stale_tlb = True

    def _serve(self, context: Context, instruction: Instruction) -> None:
        mnemonic, _, operand = instruction.text.partition(" ")
        if mnemonic == "cpuid":
            results = cpuid(context["eax"], context["ecx"], context.number, self.cores)
            values = dict(zip(("eax", "ebx", "ecx", "edx"), results, strict=True))
        else:
            values = {operand: self._random.getrandbits(64), "eflags": context["eflags"] & ~ARITHMETIC_FLAGS | _CARRY}
        for name, value in values.items():
            if self.cpu.word == 8 and name != "eflags" and (name[0] == "e" or name[-1] == "d"):
                context["r" + name[1:].removesuffix("d")] = value % 2**32  # Unicorn would keep the high half
            else:
                context[name] = value
        context.pc += instruction.size

    def _fault(self, context: Context, why: int) -> Fault:
        state = self._state
        number = state.detail if why == hooks.INTERRUPT else None
        if why == hooks.BAD_ACCESS and state.detail == EXECUTE:
            return faults.bad_access(self.space, EXECUTE, max(state.address, context.pc & ~1), context.pc)
        if not state.entry:
            return faults.exception(self.cpu, number, context.pc)
        block = self._running()
        if number is not None and self.cpu.family == "mips":
            context.pc = faults.mips_culprit(self.cpu, self.space, block, number)
        elif why == hooks.BAD_ACCESS and self.unicorn.mirrored:
            context.pc = state.register | context.pc & 1
        self._take_back(context, block)
        if why == hooks.BAD_ACCESS:
            access, address = state.detail, state.address if self.unicorn.mirrored else self._probe(context, block)
            return faults.bad_access(self.space, access, address, context.pc)
        if why == hooks.SERVE:
            return faults.refusal(block.instructions[0])
        if number is not None and self.cpu.family == "x86":
            self.unicorn.forget_exception()
            if number in (X87_ERROR, SIMD_ERROR):
                return faults.floating(context.unmasked_flags(number == X87_ERROR), context.pc)
        return faults.exception(self.cpu, number, context.pc)

    def _take_back(self, context: Context, block: Block) -> None:
        """A block is counted and traced as it starts, but this one has stopped part of the way."""
        state, pc = self._state, context.pc & ~(self.cpu.family == "arm")
        done = sum(instruction.address < pc for instruction in block.instructions)
        state.executed -= len(block.instructions) - done
        if state.trace:
            state.trace = state.record
            if done:
                start = self.code.first(block, done)
                context.trace[(state.record - context.trace_address) // 8] = start.number
                state.trace += 8 * (1 + start.accesses)

    def _probe(self, context: Context, block: Block) -> int:
        """The address of a bad access. The TLB's hook hears only of its page, but another hook hears the rest."""
        if any(is_hosted(each) for each in block.instructions if each.address == context.pc):
            return int(max(self._state.address, self.unicorn.spare.touched))
        state, saved = self._state, context.save()
        page, trace = state.address, state.trace
        state.probing, state.stop, state.limit, state.trace, state.entry = 1, 0, 0, 0, 0
        self.unicorn.flush_tlb()
        self.unicorn.start(context.pc, self._state_address)
        state.probing, state.trace, self._stale_tlb = 0, trace, True
        context.restore(saved)
        return int(page + state.address % PAGE)
