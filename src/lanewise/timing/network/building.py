"""Builds a network from its description."""

from collections.abc import Sequence

from lanewise.errors import InputError
from lanewise.machines.networks import Network
from lanewise.timing.clock import Clock
from lanewise.timing.network.interconnect import Interconnect
from lanewise.timing.network.unbuffered import Crossbar, Ideal


def build_network(
    name: str,
    clock: Clock,
    network: Network,
    end_nodes: Sequence[str],
    largest_message_bytes: int,
    senders: Sequence[Sequence[int]] | None = None,
) -> Interconnect:
    """End nodes are numbered in the order given. `senders` has those that must reach each: by default, all."""
    if network.kind == "ideal":
        return Ideal(name, clock, list(end_nodes), network.latency)
    if network.kind == "crossbar":
        return Crossbar(name, clock, list(end_nodes), network.latency, [network.bytes_per_cycle] * len(end_nodes))
    raise InputError(f"network {name}: a {network.kind} cannot be simulated yet.")
