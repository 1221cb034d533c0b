"""Branch predictors: which way a conditional branch is guessed to go."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr, u8

from lanewise.machines.cpu import Branches


@mypyc_attr(allow_interpreted_subclasses=True)
class Predictor:
    """Each hardware thread has its own. `shape` is the machine's `cpu.branches`."""

    def __init__(self, shape: Branches) -> None:
        self.shape = shape

    def predict(self, address: i64) -> bool:
        """Whether the branch will be taken. Wrong paths ask too."""
        raise NotImplementedError("it has no method predict(self, address)")

    def update(self, address: i64, taken: bool) -> None:
        """Follows each prediction on the right path at once."""


@final
class Perfect(Predictor):
    """It is never asked, as fetch then follows the trace. So it knows targets too."""


@final
class Taken(Predictor):
    def predict(self, address: i64) -> bool:
        return True


@final
class NotTaken(Predictor):
    def predict(self, address: i64) -> bool:
        return False


@final
class Counters:
    """Two-bit saturating counters, which start as a weak yes. An index wraps around."""

    def __init__(self, count: int) -> None:
        self._counts: Final = vec[u8]([2] * count)
        self._mask: i64 = count - 1

    def says(self, index: i64) -> bool:
        index &= self._mask
        return self._counts[index] >= 2

    def learn(self, index: i64, outcome: bool) -> None:
        index &= self._mask
        self._counts[index] = u8(min(max(i64(self._counts[index]) + 2 * i64(outcome) - 1, 0), 3))


@final
class Bimodal(Predictor):
    """Guesses that a branch goes the way that it has mostly gone."""

    def __init__(self, shape: Branches) -> None:
        super().__init__(shape)
        self._counters: Final = Counters(shape.bimodal_counters)

    def predict(self, address: i64) -> bool:
        return self._counters.says(address)

    def update(self, address: i64, taken: bool) -> None:
        self._counters.learn(address, taken)


@final
class TwoLevel(Predictor):
    """The address picks a history of outcomes and a table, and the history picks a counter in that table."""

    def __init__(self, shape: Branches) -> None:
        super().__init__(shape)
        self._histories: Final = vec[i64]([0] * shape.histories)
        self._bits: i64 = shape.history_bits
        self._counters: Final = Counters(shape.pattern_tables << shape.history_bits)

    def predict(self, address: i64) -> bool:
        return self._counters.says(address << self._bits | self._histories[address & (len(self._histories) - 1)])

    def update(self, address: i64, taken: bool) -> None:
        own = address & (len(self._histories) - 1)
        self._counters.learn(address << self._bits | self._histories[own], taken)
        self._histories[own] = (self._histories[own] << 1 | i64(taken)) & ((1 << self._bits) - 1)


@final
class Combined(Predictor):
    """Follows bimodal or two-level, whichever has been right about a branch when they differed."""

    def __init__(self, shape: Branches) -> None:
        super().__init__(shape)
        self._bimodal: Final = Bimodal(shape)
        self._two_level: Final = TwoLevel(shape)
        self._prefers_two_level: Final = Counters(shape.choice_counters)

    def predict(self, address: i64) -> bool:
        if self._prefers_two_level.says(address):
            return self._two_level.predict(address)
        return self._bimodal.predict(address)

    def update(self, address: i64, taken: bool) -> None:
        guess = self._two_level.predict(address)
        if guess != self._bimodal.predict(address):
            self._prefers_two_level.learn(address, guess == taken)
        self._bimodal.update(address, taken)
        self._two_level.update(address, taken)


PREDICTORS: Final[dict[str, type[Predictor]]] = {
    "perfect": Perfect,
    "taken": Taken,
    "not_taken": NotTaken,
    "bimodal": Bimodal,
    "two_level": TwoLevel,
    "combined": Combined,
}
