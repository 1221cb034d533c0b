"""Runs a launch and lists each instruction that it executes."""

import time
from collections import deque
from collections.abc import Callable

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.running import Halted
from lanewise.emulator.state import Status
from lanewise.emulator.stepping import Stepper
from lanewise.emulator.trace import BATCH_WORDS, SCATTERED
from lanewise.isa.disassembler import spell
from lanewise.limits import Limits


class Listing:
    def __init__(self, dispatch: Dispatch, limits: Limits, write: Callable[[str], object]) -> None:
        self.dispatch = dispatch
        self.stepper = Stepper(dispatch, 1)
        self._limits = limits
        self._write = write
        self._executed = 0
        self._wavefront = 0
        self._started = time.perf_counter()

    def execute(self) -> Halted | None:
        try:
            for group in range(self.dispatch.ndrange.group_count):
                if halted := self._run_group(group):
                    return halted
        except KeyboardInterrupt:
            return Halted("interrupted", self.stepper, self._wavefront)
        return None

    def _run_group(self, group: int) -> Halted | None:
        stepper, limits = self.stepper, self._limits
        ready, waiting = deque(range(stepper.start_group(0, group))), deque[int]()
        while ready:
            self._wavefront = wavefront = ready.popleft()
            if limits.instructions is not None:
                if self._executed >= limits.instructions:
                    return Halted("max-instructions", stepper, wavefront)
                stepper.state["limit"] = min(BATCH_WORDS, limits.instructions - self._executed)
            if limits.seconds is not None and time.perf_counter() - self._started > limits.seconds:
                return Halted("max-seconds", stepper, wavefront)
            faulted = stepper.advance(wavefront, self._executed)
            self._list_batch(group, wavefront)
            if faulted:
                return Halted("fault", stepper, wavefront)
            status = stepper.wavefronts[wavefront]["status"]
            if status != Status.ENDED:
                (waiting if status == Status.AT_BARRIER else ready).append(wavefront)
            if not ready:
                ready, waiting = waiting, ready
        return None

    def _list_batch(self, group: int, wavefront: int) -> None:
        dispatch, trace, at = self.dispatch, self.stepper.trace, wavefront * BATCH_WORDS
        who = f"({','.join(map(str, dispatch.group_id(group)))}) w{wavefront}"
        rows = []
        while (index := trace[at]) >= 0:
            operation = dispatch.executable.operations[index]
            row = f"{who} {trace[at + 1] % 2**64:016x} {operation.address:06x}: {spell(operation)}"
            at += 2
            for _ in range(dispatch.instructions[index].accesses):
                if trace[at + 1] == SCATTERED:
                    addresses = [trace[at + 2 + lane] for lane in range(dispatch.lanes) if trace[at] >> lane & 1]
                    row += f"  [{' '.join(f'{address % 2**64:#x}' for address in addresses)}]"
                elif trace[at]:
                    row += f"  [{trace[at + 2] % 2**64:#x}{f' + {trace[at + 1]} * lane' if trace[at + 1] else ''}]"
                at += 2 + (dispatch.lanes if trace[at + 1] == SCATTERED else 1)
            rows.append(row + "\n")
        self._executed += len(rows)
        self._write("".join(rows))
