"""Launches without timing."""

from collections.abc import Callable, Sequence
from functools import cached_property
from time import perf_counter

import numpy as np

from lanewise.compiler import Kernel
from lanewise.emulator import cores
from lanewise.emulator.running import Run
from lanewise.model.errors import InputError
from lanewise.model.launch import Argument, NDRange
from lanewise.model.result import Result
from lanewise.system.launcher import Launcher
from lanewise.system.tally import Tally, counts_of

MAX_THREADS = 1024


class Emulating(Launcher):
    @cached_property
    def _cores(self) -> int:
        return len(cores.available())

    def _run_on_gpu(
        self,
        kernel: Kernel,
        ndrange: NDRange,
        arguments: Sequence[Argument],
        threads: int | None,
        list_to: Callable[[str], object] | None,
    ) -> Result:
        loaded = self.load(kernel, ndrange)
        if threads is None:
            # The order of atomics, and the point at which a count runs out, repeat only on one thread.
            alone = loaded.executable.has_global_atomics or self.limits.instructions is not None
            threads = 1 if alone else self._cores
        elif not isinstance(threads, int | np.integer) or not 1 <= threads <= MAX_THREADS:
            raise InputError(f"The number of threads must be from 1 to {MAX_THREADS}, not {threads!r}.")
        if loaded.prints:
            threads = 1  # or they would decide what is printed before a fault, and what fits the buffer
        started = perf_counter()
        with loaded.launched(ndrange, arguments, self.print_to) as dispatch:
            if list_to is not None:
                from lanewise.emulator.listing import Listing

                dispatch.observers.append(Listing(dispatch, list_to))
            self.begin(dispatch)
            if dispatch.observers:
                from lanewise.emulator.turns import Turns

                run: Run | Turns = Turns(dispatch, self.limits)
            else:
                run = Run(dispatch, int(threads), self.limits)
            run.execute(self.progress)
            heading = self.heading(dispatch, run.workers, run.halted, started)
            tally = Tally(dispatch, counts_of(run.workers))
        return self.end(Result(**heading, **tally.totals(), lines=tally.lines()))
