from lanewise.timing.memory.replacement import Replacement
from lanewise.timing.scheduling import Scheduler


class YoungestFirst(Scheduler):
    def rank(self, wavefront):
        return -wavefront.launched


class MostRecentlyUsed(Replacement):
    def __init__(self, sets, ways):
        super().__init__(sets, ways)
        self.latest = [0] * sets

    def filled(self, set_index, way):
        self.latest[set_index] = way

    hit = filled

    def victim(self, set_index):
        return self.latest[set_index]
