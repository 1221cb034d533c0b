from lanewise.timing.memory.replacement import Replacement


class Lip(Replacement):
    """LRU insertion: a new line is the next to be evicted, unless it is hit first."""

    def __init__(self, sets, ways):
        super().__init__(sets, ways)
        self.order = [list(range(ways)) for _ in range(sets)]  # the next victim comes first

    def filled(self, set_index, way):
        self.order[set_index].remove(way)
        self.order[set_index].insert(0, way)

    def hit(self, set_index, way):
        self.order[set_index].remove(way)
        self.order[set_index].append(way)

    def victim(self, set_index):
        return self.order[set_index][0]
