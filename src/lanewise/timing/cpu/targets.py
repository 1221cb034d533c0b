"""Where fetch goes after a branch: the predictor, the branch target buffer and the return stack together."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.machines.cpu import Branches
from lanewise.timing.cpu.predictors import Perfect, Predictor
from lanewise.timing.cpu.steps import CALL, CONDITIONAL, INDIRECT_CALL, INDIRECT_JUMP, RETURN, Step

UNKNOWN: Final = -1


@final
class Table:
    """A set-associative table of values by address. Each set is kept with the latest used first."""

    def __init__(self, sets: i64, ways: i64) -> None:
        self.reads: i64 = 0
        self.hits: i64 = 0
        self.writes: i64 = 0
        self._mask = sets - 1
        self._ways = ways
        self._keys: Final = vec[i64]([UNKNOWN] * (sets * ways))
        self._values: Final = vec[i64]([UNKNOWN] * (sets * ways))

    def get(self, address: i64) -> i64:
        self.reads += 1
        first = (address & self._mask) * self._ways
        place = self._place(first, address)
        value = self._values[place]
        if self._keys[place] != address or value == UNKNOWN:
            return UNKNOWN
        self.hits += 1
        if place != first:
            self._put_first(first, place, address, value)
        return value

    def put(self, address: i64, value: i64) -> None:
        self.writes += 1
        first = (address & self._mask) * self._ways
        self._put_first(first, self._place(first, address), address, value)

    def _place(self, first: i64, address: i64) -> i64:
        """Its own, or else the last."""
        place = first
        while self._keys[place] != address and place + 1 < first + self._ways:
            place += 1
        return place

    def _put_first(self, first: i64, place: i64, address: i64, value: i64) -> None:
        while place > first:
            self._keys[place] = self._keys[place - 1]
            self._values[place] = self._values[place - 1]
            place -= 1
        self._keys[first] = address
        self._values[first] = value


@final
class Guesser:
    def __init__(self, shape: Branches, predictor: Predictor) -> None:
        self.is_perfect = isinstance(predictor, Perfect)
        self.is_late = False  # whether the last guess had to wait for decode to work out the target
        self.targets: Final = Table(shape.btb_sets, shape.btb_ways)
        self.returns_top: i64 = 0
        self._returns: Final = vec[i64]([0] * shape.return_stack)  # a ring, so that a deep call overwrites the oldest
        self._predictor: Final = predictor
        self._known_target: i64 = UNKNOWN

    def guess(self, branch: Step) -> i64:
        flow = branch.flow
        self.is_late = False
        self._known_target = UNKNOWN
        if flow == CONDITIONAL:
            if not self._predictor.predict(branch.address):
                return branch.following
        elif flow == RETURN:
            target = self._returns[self.returns_top]
            self.returns_top = (self.returns_top if self.returns_top else len(self._returns)) - 1
            return target
        elif flow in (CALL, INDIRECT_CALL) and branch.target != branch.following:  # or it only reads the pc
            self.returns_top = (self.returns_top + 1) % len(self._returns)
            self._returns[self.returns_top] = branch.following
        self._known_target = self.targets.get(branch.address)
        if self._known_target != UNKNOWN:
            return self._known_target
        if flow in (INDIRECT_JUMP, INDIRECT_CALL):
            return branch.following
        self.is_late = True
        return branch.target

    def learn(self, branch: Step, actual: i64) -> None:
        """Follows the guess for the same branch."""
        if branch.flow == CONDITIONAL:
            self._predictor.update(branch.address, actual != branch.following)
            if actual == branch.following:
                return
        if actual != self._known_target and branch.flow != RETURN:
            self.targets.put(branch.address, actual)
