"""Times the further runs of a launch, each once, on caches that are as warm as the launch found them."""

from lanewise.compiler.marks import plan
from lanewise.emulator.dispatch import Dispatch
from lanewise.machines import Machine
from lanewise.model.counters import Counters
from lanewise.model.result import Estimate
from lanewise.sampling.marks.extrapolation import extrapolated
from lanewise.sampling.marks.intervals import estimate_of
from lanewise.sampling.marks.reruns import SAMPLE, WHOLE, Reruns
from lanewise.sampling.marks.trials import Cuts
from lanewise.timing.gpu import Gpu

_WARM = 0.05  # of a cold run's reads from DRAM, which earlier launches must have saved to be of account
_SWEPT = 32  # times what the caches hold. A run that reads more gains nothing from what it finds there.


class Timings:
    def __init__(self, reruns: Reruns) -> None:
        self.reruns = reruns
        self.error = 0.0  # of the cycles, from not knowing which lines the caches held
        self.dispatches: dict[plan.Purpose, Dispatch] = {}
        self._warmth = 0.0
        self._known: dict[object, Counters] = {}

    def warm_like(self, sample: Counters) -> None:
        """The device's own caches will not do, since earlier launches may have skipped the same iterations."""
        cold = self.of(SAMPLE, {})
        saved = 1 - sample.dram_read_bytes / cold.dram_read_bytes if cold.dram_read_bytes else 0
        self._warmth = saved if saved > _WARM else 0

    def of(self, purpose: plan.Purpose, cuts: Cuts) -> Counters:
        if (key := (purpose, *cuts.items())) not in self._known:
            self._known[key] = self.on(self.reruns.device.gpu.machine, purpose, cuts)
        return self._known[key]

    def on(self, machine: Machine, purpose: plan.Purpose, cuts: Cuts) -> Counters:
        """A run is warm if it follows itself. A launch that found only some of its data lies between the two."""
        self.dispatches[purpose], cold = self.reruns.time(purpose, cuts, gpu := Gpu(machine))
        if not self._warmth or cold.dram_read_bytes > _SWEPT * gpu.memory.layout.last_level_bytes:
            return cold
        warm = self.reruns.time(purpose, cuts, gpu)[1]
        self.error = max(self.error, abs(cold.cycles / warm.cycles - 1) * min(self._warmth, 1 - self._warmth))
        return extrapolated([cold, warm], [1 - self._warmth, self._warmth])[0]

    def whole(self) -> tuple[Dispatch, Counters, Estimate]:
        """It is exact if the caches were cold."""
        counters = self.of(WHOLE, {})
        estimate = estimate_of(counters, [], self.error, 0) if self._warmth else None
        return self.dispatches[WHOLE], counters, estimate or Estimate(counters.cycles, counters.cycles, 0)
