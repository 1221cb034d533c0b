"""Drives random accesses through random hierarchies, and checks the protocol's invariants at every step.

    uv run python -m tests.coherence.tester --accesses 10000000

A seed decides a hierarchy and its accesses, so `--seed N --accesses 1` repeats a failure.
"""

import argparse
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import reduce
from itertools import count
from operator import add
from random import Random

from lanewise.machines.printing import to_toml
from lanewise.timing.clock import Clock
from lanewise.timing.memory.hierarchy import Hierarchy
from lanewise.timing.memory.protocol import Protocol
from lanewise.timing.ports import ATOMIC, COHERENT_READ, PARTS, READ, WRITE
from lanewise.timing.probe import Probe
from tests.coherence.hierarchies import LINE_SIZES, PAGE_BYTES, random_machine
from tests.coherence.shadow import WORD_BYTES, Shadow, Violation

ROUNDS, ROUND_ACCESSES = 8, 250
SHARE = 100_000  # accesses that one process takes at a time
PATIENCE = 1_000_000  # cycles for a round


class Trial:
    """One hierarchy. Rounds of accesses alternate with rests, in which the directories are checked."""

    def __init__(self, seed, protocol=None):
        self._random = random = Random(seed)
        self._clock = Clock()
        self.machine = random_machine(random)
        self._memory = Hierarchy(self.machine, self._clock, protocol)
        self.shadow = Shadow(self._memory)
        self.answered = self._sent = self._quota = 0
        self._entries = list(dict.fromkeys(point for each in self._memory.entries.values() for point in each[:2]))
        span = max(LINE_SIZES) * random.choice([1, 2, 6])
        self._words = [page * PAGE_BYTES + offset for page in (0, 5) for offset in range(0, span, WORD_BYTES)]
        self._kinds = [READ, WRITE] * random.choice([1, 8]) + [READ] * random.choice([0, 8]) + [COHERENT_READ, ATOMIC]

    def run(self):
        random = self._random
        for _ in range(ROUNDS):
            self._quota += ROUND_ACCESSES
            for entry in self._entries * random.choice([1, 1, 3]):
                self._send_next(entry)
            self._run_until_idle()
        self._memory.end_launch()
        self._run_until_idle()
        for word in self._words:  # No write may have been lost.
            self._send(self._entries[0], COHERENT_READ, word)
        self._run_until_idle()

    def _send_next(self, entry):
        if self._sent < self._quota:
            self._send(entry, self._random.choice(self._kinds), self._random.choice(self._words))

    def _send(self, entry, kind, word):
        def answered(probe, now):
            self.answered += 1
            self._send_next(entry)

        line_bytes = entry.line_bytes
        probe = Probe(answered)
        probe.kind, probe.address = kind, word & -line_bytes
        probe.parts = (1 << WORD_BYTES * PARTS // line_bytes) - 1 << word % line_bytes * PARTS // line_bytes
        self._sent += 1
        entry.send(probe, self._clock.now + self._random.choice([0, 0, 3, 20]))

    def _run_until_idle(self):
        clock = self._clock
        deadline = clock.now + PATIENCE
        while not clock.is_idle() and clock.now < deadline:
            clock.run(deadline, 500)
            if self._sent < self._quota:
                self._random.choice(self._entries).invalidate(clock.now)
        if self.answered != self._sent or not clock.is_idle():
            waiting = [f"{part.name}: {text}" for part in self._memory.components() if (text := part.waiting_for())]
            raise Violation("\n".join([f"progress: {self.answered} answers to {self._sent} accesses", *waiting]))
        self.shadow.check_at_rest()


def trials(accesses, first_seed=0, protocol=None):
    """Returns how many accesses and hierarchies it tried, and how often each rule fired."""
    done, seed, fired = 0, first_seed, Counter()
    while done < accesses:
        trial = Trial(seed, protocol)
        try:
            trial.run()
        except Exception as error:
            error.add_note(f"with seed {seed}, after {done + trial.answered} accesses, on this machine:")
            error.add_note("[entries" + to_toml(trial.machine).partition("[entries")[2])
            raise
        done += trial.answered
        seed += 1
        fired += trial.shadow.fired
    return done, seed - first_seed, fired


def rule_names():
    return {rule.name for rule in Protocol().rules if rule is not None}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--accesses", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0, help="of the first hierarchy")
    options = parser.parse_args()
    shares = [min(SHARE, options.accesses - done) for done in range(0, options.accesses, SHARE)]
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(trials, shares, count(options.seed, SHARE // (ROUNDS * ROUND_ACCESSES))))
    accesses, hierarchies, fired = (reduce(add, column) for column in zip(*results, strict=True))
    seconds = os.times().children_user
    print(f"{accesses:,} accesses on {hierarchies:,} hierarchies broke no invariant, in {seconds:.0f} CPU seconds.")
    print(f"{len(fired)} of {len(rule_names())} rules fired. The rarest:", fired.most_common()[:-6:-1])
    print("Never fired:", ", ".join(sorted(rule_names() - fired.keys())) or "none")


if __name__ == "__main__":
    main()
