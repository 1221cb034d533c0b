from lanewise.machines.dram import Gddr5
from lanewise.system.cpu.splits import Split
from lanewise.timing.cpu.predictors import Predictor
from lanewise.timing.memory.prefetching import Prefetcher
from lanewise.timing.memory.replacement import Replacement
from lanewise.timing.scheduling import Scheduler

calls = set()


class LongestReady(Scheduler):
    def rank(self, wavefront):
        calls.add("rank")
        return wavefront.ready_at + wavefront.last_issue - wavefront.launched


class MostRecentlyUsed(Replacement):
    def __init__(self, sets, ways):
        super().__init__(sets, ways)
        self.latest = [0] * sets

    def filled(self, set_index, way):
        calls.add("filled")
        self.latest[set_index] = way

    hit = filled

    def victim(self, set_index):
        return self.latest[set_index]


class NextLines(Prefetcher):
    def predict(self, line, hit):
        calls.add("prefetch")
        return [] if hit else [line + step + 1 for step in range(self.degree)]


class Hot(Gddr5):
    t_refi = 950


class LastOutcome(Predictor):
    def __init__(self, shape):
        super().__init__(shape)
        self.outcomes = {}

    def predict(self, address):
        calls.add("predict")
        return self.outcomes.get(address, False)

    def update(self, address, taken):
        self.outcomes[address] = taken


class SpareTheTail(Split):
    def kept_for_cpu(self):
        calls.add("split")
        return 4

    def cpu_takes_more(self, left, pace):
        return left > self.groups // 2
