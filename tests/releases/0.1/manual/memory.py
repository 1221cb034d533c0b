from lanewise.timing.memory.prefetching import Prefetcher


class NextLines(Prefetcher):
    def predict(self, line, hit):
        return [] if hit else [line + step + 1 for step in range(self.degree)]
