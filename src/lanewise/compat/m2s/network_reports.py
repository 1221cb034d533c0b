"""A network's counters and routes, under Multi2Sim's names."""

from collections import Counter, defaultdict
from itertools import permutations
from typing import TYPE_CHECKING

from lanewise.compat.m2s.ini import Sections, ratio
from lanewise.model.counters import NetworkCounters, NodeCounters

if TYPE_CHECKING:
    from lanewise.timing.network.standalone import Bench


def network_totals(name: str, network: NetworkCounters, cycles: int) -> Sections:
    values = {
        "Transfers": network.messages,
        "AverageMessageSize": ratio(network.bytes, network.messages, ".2f"),
        "TransferredBytes": network.bytes,
        "AverageLatency": ratio(network.latency_cycles, network.messages, ".4f"),
        "Cycles": cycles,
    }
    return {f"Network.{name}": values}


def network_report(name: str, network: NetworkCounters, cycles: int) -> Sections:
    """Where the two versions name a section or a key differently, it has both."""
    sections = dict(network_totals(name, network, cycles))
    sections[f"Network.{name}.General"] = sections[f"Network.{name}"]
    buffers: dict[str, dict[str, object]] = defaultdict(dict)  # of each node
    counts: Counter[tuple[str, str]] = Counter()

    def add_buffer(node: str, side: str, byte_cycles: int) -> str:
        buffer = f"{side}_buf_{counts[node, side]}"
        counts[node, side] += 1
        buffers[node][f"{buffer}.ByteOccupancy"] = ratio(byte_cycles, cycles, ".2f")
        return f"<{node}.{buffer}>"

    for link in network.links:
        source = add_buffer(link.source, "out", link.output_byte_cycles)
        destination = add_buffer(link.destination, "in", link.input_byte_cycles)
        sections[f"Network.{name}.Link.link_{source}_{destination}"] = {
            "Name": link.name,
            "Bandwidth": link.bytes_per_cycle,
            "Config.Bandwidth": link.bytes_per_cycle,
            "TransferredPackets": link.packets,
            "TransferredMessages": link.packets,
            "TransferredBytes": link.bytes,
            "BusyCycles": link.busy_cycles,
            "BytesPerCycle": ratio(link.bytes, cycles, ".4f"),
            "Utilization": ratio(link.bytes, cycles * link.bytes_per_cycle, ".4f"),
        }
    for node in network.nodes:
        sections[f"Network.{name}.Node.{node.name}"] = _node(node, cycles) | buffers[node.name]
    return sections


def _node(node: NodeCounters, cycles: int) -> dict[str, object]:
    values: dict[str, object] = {}
    for done, doing, packets, size in (
        ("Sent", "Send", node.sent_packets, node.sent_bytes),
        ("Received", "Receive", node.received_packets, node.received_bytes),
    ):
        values |= {f"{done}Bytes": size, f"{done}Packets": packets, f"{done}Messages": packets}
        values[f"{doing}Rate"] = ratio(size, cycles, ".4f")
    if node.lanes:
        values |= {"Lanes": node.lanes, "BusyCycles": node.busy_cycles}
    return values


def routing_table(name: str, bench: "Bench") -> Sections:
    """In the form that --net-config reads."""
    routes = {}
    for source, destination in permutations(range(len(bench.end_nodes)), 2):
        at = bench.end_nodes[source]
        for node, channel in bench.route(source, destination):
            routes[f"{at}.to.{bench.end_nodes[destination]}"] = f"{node}:{channel}" if channel else node
            at = node
    return {f"Network.{name}.Routes": routes}
