import pytest

from lanewise.timing.memory.protocol import CACHE_RULES, DIRECTORY_RULES, Protocol
from tests.coherence.shadow import Violation
from tests.coherence.tester import Trial, rule_names, trials


def test_random_hierarchies_keep_the_invariants():
    _, hierarchies, fired = trials(30_000)
    assert hierarchies >= 10
    assert len(fired) > 0.8 * len(rule_names())


@pytest.mark.thorough
def test_a_longer_run_fires_every_rule():
    assert trials(500_000)[2].keys() == rule_names()


def test_a_seed_repeats_exactly():
    one, other = Trial(3), Trial(3)
    one.run()
    other.run()
    assert one.shadow.fired == other.shadow.fired


def planted(row, old, new):
    """The protocol, with a change to the row that starts so."""

    def changed(table):
        rows = [" ".join(line.split()) for line in table.splitlines()]
        return "\n".join(each.replace(old, new, 1) if each.startswith(row) else each for each in rows)

    return Protocol(changed(CACHE_RULES), changed(DIRECTORY_RULES))


@pytest.mark.parametrize(
    ("row", "old", "new", "invariant"),
    [
        pytest.param("write |", "invalidate", "", "single writer", id="a store leaves the sharers alone"),
        pytest.param("O M | downgrade", "changes", "", "latest value", id="a downgrade forgets the dirty data"),
        pytest.param("O M N | evict", "changes", "", "latest value", id="an eviction forgets it"),
        pytest.param("O M | share", "ack | O", "ack | S", "latest value", id="an owner forgets that it is one"),
        pytest.param("S E | evict", "put", "", "latest value", id="the directory misses an eviction"),
        pytest.param("S E | invalidate", "leave", "", "directory agreement", id="a probe stops at the middle level"),
        pytest.param("I IS IM IN |", "| ack", "|", "progress", id="a probe that crosses a put gets no answer"),
    ],
)
def test_a_planted_bug_is_caught(row, old, new, invariant):
    with pytest.raises(Violation, match=f"^{invariant}"):
        trials(100_000, protocol=planted(row, old, new))
