"""What a network is made of. docs/reference/networks.md describes its TOML form."""

from typing import Annotated

from msgspec import Meta, Struct, field

MAX_NODES = 4096  # end nodes, and again switches and buses
MAX_LINKS = 32_768
CROSSBAR = "<crossbar>"  # the switch in the middle of one; no user's node can have this name
PATTERNS = "uniform", "neighbour", "tornado", "transpose", "complement", "permutation", "hotspot"  # of test traffic

Name = Annotated[str, Meta(pattern=r"\A[^\x00-\x20\x7f-\x9f<>]+\Z", max_length=100)]
Latency = Annotated[int, Meta(ge=1, le=10_000)]
Bytes = Annotated[int, Meta(ge=1, le=1 << 30)]
VirtualChannels = Annotated[int, Meta(ge=1, le=16)]


class _Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A link takes what it leaves out from the nodes at its ends, and they take it from the network."""


class Node(_Table, frozen=True):
    name: Name
    bytes_per_cycle: Bytes | None = None  # the most that one of its ports carries
    input_buffer_bytes: Bytes | None = None
    output_buffer_bytes: Bytes | None = None


class EndNode(Node, frozen=True):
    switch: Name | None = None  # its place on a ring, mesh or torus


class Bus(Node, frozen=True):
    lanes: Annotated[int, Meta(ge=1, le=1024)] = 1


class Link(_Table, frozen=True):
    """A link with a bus at one end is a port of that bus."""

    source: Name = field(name="from")
    destination: Name = field(name="to")
    one_way: bool = False
    name: Name | None = None
    latency: Latency | None = None
    bytes_per_cycle: Bytes | None = None
    virtual_channels: VirtualChannels | None = None
    input_buffer_bytes: Bytes | None = None  # of each virtual channel, at the end that receives
    output_buffer_bytes: Bytes | None = None  # and at the end that sends


class Route(_Table, frozen=True):
    at: Name
    to: Name | tuple[Name, ...]  # end nodes
    via: Name  # a neighbour of `at`, or a node on the same bus
    virtual_channel: Annotated[int, Meta(ge=0, le=15)] = 0


class Network(_Table, frozen=True):
    topology: str = "crossbar"  # or "ideal", "graph", "ring", "ring 8", "mesh", "mesh 4x4", "torus", "torus 4x4"
    latency: Latency = 1  # of a link, or across a crossbar or an ideal network
    bytes_per_cycle: Bytes = 64
    virtual_channels: VirtualChannels | None = None  # by default, as many as the topology needs
    input_buffer_bytes: Bytes | None = None  # by default, enough to keep a link busy
    output_buffer_bytes: Bytes | None = None
    packet_bytes: Bytes | None = None  # by default, a message travels whole
    store_and_forward: bool = False
    end_nodes: Annotated[tuple[EndNode, ...], Meta(max_length=MAX_NODES)] = ()
    switches: Annotated[tuple[Node, ...], Meta(max_length=MAX_NODES)] = ()
    buses: Annotated[tuple[Bus, ...], Meta(max_length=MAX_NODES)] = ()
    links: Annotated[tuple[Link, ...], Meta(max_length=MAX_LINKS)] = ()
    routes: tuple[Route, ...] = ()

    @property
    def kind(self) -> str:
        return self.topology.partition(" ")[0]

    @property
    def size(self) -> tuple[int, ...]:
        """Switches in each dimension of a ring, mesh or torus, if they are given."""
        return tuple(int(each) for each in self.topology.partition(" ")[2].split("x") if each)


class Vertex(Struct, frozen=True):
    """A node of a network that has been spelt out."""

    name: str
    kind: str  # end, switch or bus
    position: tuple[int, ...] = ()
    lanes: int = 0
