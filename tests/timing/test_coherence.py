"""What the protocol does for a few accesses. tests/coherence/ checks its invariants under millions."""

import numpy as np
import pytest

from lanewise.timing.clock import NEVER
from lanewise.timing.memory.protocol import STATES
from lanewise.timing.ports import ATOMIC, COHERENT_READ, READ, WRITE
from tests.timing.bench import BELOW, LOOKUP, Bench
from tests.timing.harness import compiled, time

HOP, L1, L2 = 7, 2, 20
KINDS = {"r": READ, "w": WRITE, "a": ATOMIC, "v": COHERENT_READ}


class System(Bench):
    """Three private caches above a shared one. Every message between them takes HOP cycles."""

    def __init__(self, protocol="moesi", network=None, **l2):
        super().__init__()
        first = {"shared_by": 1, "latency": L1, "protocol": protocol, "below": ["l2"]}
        second = {"size_bytes": 1024, "latency": L2, "protocol": protocol, "network": "n", "below": ["main"], **l2}
        networks = {"n": network or {"topology": "ideal", "latency": HOP}}
        self.hierarchy(3, {"l1": first, "l2": second}, networks=networks)

    def play(self, accesses, address=0):
        """Such as "r0 w1": unit 0 reads, and then unit 1 writes. Returns the last one's latency."""
        for kind, unit in accesses.split():
            (latency,) = self.latencies(self.units[int(unit)], address, kind=KINDS[kind])
        return latency

    def states(self, address=0):
        lines = [unit.lines.find(address) for unit in self.units]
        return "".join(STATES[line.state] if line else "I" for line in lines)

    def total(self, counter):
        return sum(getattr(unit.counters(), counter) for unit in self.units)


@pytest.mark.parametrize(
    ("accesses", "moesi", "nmoesi"),
    [
        ("r0", "EII", "EII"),
        ("r0 w0", "MII", "MII"),
        ("r0 r1", "SSI", "SSI"),
        ("a0 r1 r2", "OSS", "OSS"),
        ("a0 r1 w0", "MII", "MII"),
        ("r0 r1 r2 w1", "IMI", "INI"),
        ("w0 w1", "IMI", "NNI"),
        ("w0 w1 r2", "IOS", "NNN"),
        ("w0 w1 v2", "IOS", "IIE"),
        ("w0 w1 a0", "MII", "MII"),
    ],
)
def test_the_states_after_some_accesses(accesses, moesi, nmoesi):
    for protocol, states in (("moesi", moesi), ("nmoesi", nmoesi)):
        system = System(protocol)
        system.play(accesses)
        assert system.states() == states


@pytest.mark.parametrize(
    ("accesses", "peers", "latency"),
    [
        pytest.param("r0 r0", True, L1, id="a hit"),
        pytest.param("r0 w0", True, L1, id="a store to an exclusive line"),
        pytest.param("r0", True, L1 + HOP + L2 + BELOW + HOP, id="from memory"),
        pytest.param("r0 r1 r2", True, L1 + HOP + L2 + HOP, id="from the directory"),
        pytest.param("w0 r1", True, L1 + HOP + L2 + HOP + L1 + HOP, id="three hops from an owner"),
        pytest.param("w0 r1", False, L1 + HOP + L2 + HOP + L1 + HOP + HOP, id="four without peer transfers"),
        pytest.param("r0 r1 w0", True, L1 + HOP + L2 + HOP + L1 + HOP + HOP, id="an upgrade"),
    ],
)
def test_unloaded_latency_is_the_sum_of_the_hops(accesses, peers, latency):
    assert System(peer_transfers=peers).play(accesses) == latency


def test_an_upgrade_moves_no_data_and_a_peer_transfer_spares_the_directory():
    system = System()
    system.play("w0 r1")
    assert (system.total("peer_transfers"), system.total("write_backs"), system.total("coherence_bytes")) == (1, 0, 64)
    system.play("w0")
    assert (system.total("upgrades"), system.total("invalidations"), system.total("coherence_bytes")) == (1, 1, 64)
    assert system.caches["l2"].counters().coherence_bytes == 64


def test_peers_without_a_route_go_through_their_directory():
    links = [f"l1[{number}] <-> l2" for number in range(3)]
    system = System(network={"links": links})
    system.play("w0 r1")
    assert (system.states(), system.total("peer_transfers"), system.total("write_backs")) == ("SSI", 0, 1)


def test_an_eviction_below_takes_the_line_from_above_and_writes_it_back():
    system = System(size_bytes=64, ways=1)
    system.play("w0")
    system.play("r1", address=64)
    assert (system.states(), system.total("invalidations")) == ("III", 1)
    assert system.asked == [(READ, 0), (READ, 64), (WRITE, 0)]


def test_parts_of_a_longer_line_have_their_own_owners():
    system = Bench()
    first, second = {"shared_by": 1, "line_bytes": 32, "below": ["l2"]}, {"below": ["main"]}
    units = system.hierarchy(2, {"l1": first, "l2": second})
    system.latencies(units, 0, 32, kind=WRITE)
    assert system.latencies(units, 0, 32, kind=WRITE) == [LOOKUP, LOOKUP]
    assert system.asked == [(READ, 0)]


def test_requests_that_meet_at_the_directory_are_retried():
    system = System()
    system.play("w0")
    system.latencies(system.units[1:], 0, 0, kind=WRITE)
    assert system.caches["l2"].counters().retries == 1


def test_coherence_messages_take_ports_too():
    system = System()
    system.play("r0 r1 r2 w0")
    # Four requests, a grant from memory, the peer transfer's two reports, and two answers to invalidations.
    assert system.caches["l2"].lookups == 4 + 1 + 2 + 2


def test_the_end_of_a_launch_merges_noncoherent_lines():
    system = System("nmoesi")
    system.play("w0 w1 r2")
    system.memory.end_launch()
    system.clock.run(NEVER, 10**9)
    assert (system.states(), system.total("write_backs")) == ("III", 2)


def test_main_memory_keeps_a_directory_for_several_caches_and_no_data():
    system = Bench()
    memory = {"dram": {"standard": "fixed", "channels": 1}, "directory_lines": 1, "directory_ways": 1}
    units = system.hierarchy(3, {"l1": {"shared_by": 1, "below": ["main"]}}, memories={"main": memory})
    ((channel,),) = system.memory.channels.values()
    for unit in units:
        system.latencies(unit, 0)
    assert channel.reads == 2  # the second reader has it from the first
    system.latencies(units[0], 64)
    assert [unit.lines.find(0) for unit in units] == [None] * 3


FALSE_SHARING = """
kernel void k(global volatile int *words) {
  for (int turn = 0; turn < 20; turn++) words[get_group_id(0)] = turn;
}
"""


def test_nmoesi_spares_a_kernel_the_cost_of_false_sharing():
    def timed(protocol):
        settings = {"gpu.compute_units": 4, "memory.protocol": protocol}
        return time(compiled(FALSE_SHARING, "k"), np.zeros(4, np.int32), groups=4, settings=settings)

    moesi, nmoesi = timed("moesi").caches["vector_l1"], timed("nmoesi").caches["vector_l1"]
    assert moesi.invalidations >= 3 and moesi.noncoherent_writes == 0
    assert (nmoesi.invalidations, nmoesi.noncoherent_writes, nmoesi.write_backs) == (0, 80, 4)
