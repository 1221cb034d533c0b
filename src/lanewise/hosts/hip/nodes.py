"""The calls that add, change and ask about the nodes of a graph."""

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from itertools import accumulate
from typing import Any

from lanewise.hosts.hip import arrays, copies, modules, pools
from lanewise.hosts.hip.commands import Streams, Work
from lanewise.hosts.hip.errors import invalid, require
from lanewise.hosts.hip.graphs import Executable, Graph, Node, Replay, nodes_in
from lanewise.hosts.hip.launches import KernelWork, plan, threads_of
from lanewise.hosts.hip.modules import Function
from lanewise.hosts.hip.objects import Thread
from lanewise.hosts.hip.streams import Event, EventRecord, EventWait, HostFunction
from lanewise.hosts.hip.table import C, Out, Record, call
from lanewise.memory.host import round_up

Describe = Callable[..., Work]
"""Takes the thread, and the arguments that say what a node is to do."""

_OF_MEMORY = "hipGraphNodeTypeMemAlloc", "hipGraphNodeTypeMemFree"


# The shape


def _give_nodes(nodes: Sequence[Node], places: Out | None, count: Out) -> None:
    if places:
        room = min(count.get(), len(nodes))
        places.channel.write_words(places.address, *(node.handle for node in nodes[:room]))
    count.set(room if places else len(nodes))


@call("hipGraphGetNodes")
def all_nodes(thread: Thread, graph: Graph, places: Out | None, count: Out) -> None:
    _give_nodes(graph.nodes, places, count)


@call("hipGraphGetRootNodes")
def root_nodes(thread: Thread, graph: Graph, places: Out | None, count: Out) -> None:
    _give_nodes([node for node in graph.nodes if not node.after], places, count)


@call("hipGraphNodeGetType")
def node_kind(thread: Thread, node: Node, kind: Out) -> None:
    kind.set(C.numbers[node.work.kind])


@call("hipGraphNodeGetDependencies")
def earlier_nodes(thread: Thread, node: Node, places: Out | None, count: Out) -> None:
    _give_nodes(node.after, places, count)


@call("hipGraphNodeGetDependentNodes")
def later_nodes(thread: Thread, node: Node, places: Out | None, count: Out) -> None:
    _give_nodes([each for each in node.graph.nodes if node in each.after], places, count)


@call("hipGraphGetEdges")
def edges(thread: Thread, graph: Graph, earlier: Out | None, later: Out | None, count: Out) -> None:
    require(bool(earlier) == bool(later), "only one of the two lists is a null pointer")
    _give_nodes([each for node in graph.nodes for each in node.after], earlier, count)
    _give_nodes([node for node in graph.nodes for _ in node.after], later, count)


@call("hipGraphNodeFindInClone")
def twin_of(thread: Thread, found: Out, node: Node, clone: Graph) -> None:
    require(clone.twins.get(node) in clone.nodes, "the graph has no clone of that node")
    found.set(clone.twins[node].handle)


def _pairs(thread: Thread, graph: Graph, earlier: Out | None, later: Out | None, count: int) -> list[tuple[Node, Node]]:
    return list(zip(nodes_in(thread, graph, earlier, count), nodes_in(thread, graph, later, count), strict=True))


@call("hipGraphAddDependencies")
def add_edges(thread: Thread, graph: Graph, earlier: Out | None, later: Out | None, count: int) -> None:
    for first, second in _pairs(thread, graph, earlier, later, count):
        require(first is not second and first not in second.after, "the graph has that edge, or it is a loop")
        second.after.append(first)


@call("hipGraphRemoveDependencies")
def remove_edges(thread: Thread, graph: Graph, earlier: Out | None, later: Out | None, count: int) -> None:
    for first, second in _pairs(thread, graph, earlier, later, count):
        require(first in second.after, "the graph has no such edge")
        second.after.remove(first)


@call("hipGraphDestroyNode")
def destroy_node(thread: Thread, node: Node) -> None:
    graph, process = node.graph, thread.process
    require(node.work.kind not in _OF_MEMORY, "a node that allocates or frees must stay", "hipErrorNotSupported")
    graph.nodes.remove(node)
    captured = (ends for capture in process.part(Streams).captures for ends in capture.ends.values())
    for nodes in (*(each.after for each in graph.nodes), *captured):
        nodes[:] = [each for each in nodes if each is not node]
    node.destroy(process)
    with thread.simulator.engines.between_launches(thread):
        node.work.drop(process)


# What nodes do


def _work(thread: Thread, describe: Describe, arguments: Sequence[Any], old: Work | None = None) -> Work:
    work = describe(thread, *arguments)
    work.is_blocking = False
    require(not old or old.kind == work.kind, f"the node is no {work.kind}")
    return work


def _place_of(executable: Executable, node: Node) -> int:
    require(node in executable.replay.places, "the node is not one that the executable graph was made from")
    return executable.replay.places[node]


def _node(adding: str, changing: str = "") -> Callable[[Describe], Describe]:
    """Implements hipGraphAdd`adding`, hipGraph`changing` and hipGraphExec`changing`."""

    def decorate(describe: Describe) -> Describe:
        def add(thread: Thread, made: Out, graph: Graph, after: Out | None, count: int, *rest: Any) -> None:
            earlier = nodes_in(thread, graph, after, count)
            made.set(Node(thread, graph, _work(thread, describe, rest), earlier).handle)

        def change(thread: Thread, node: Node, *rest: Any) -> None:
            node.work = _work(thread, describe, rest, node.work)

        def change_executable(thread: Thread, executable: Executable, node: Node, *rest: Any) -> None:
            works, place = executable.replay.works, _place_of(executable, node)
            works[place] = _work(thread, describe, rest, works[place])

        calls: dict[str, Any] = {f"hipGraphAdd{adding}": add}
        calls |= {f"hipGraph{changing}": change, f"hipGraphExec{changing}": change_executable} if changing else {}
        described = list(signature(describe).parameters.values())[1:]
        renamed = [Parameter(f"_{each.name}", each.kind, annotation=each.annotation) for each in described]
        for name, function in calls.items():
            own = signature(function)
            function.__signature__ = own.replace(parameters=[*own.parameters.values()][:-1] + renamed)
            call(name)(function)
        return describe

    return decorate


_node("MemcpyNode", "MemcpyNodeSetParams")(arrays.copy_slices)
_node("MemcpyNode1D", "MemcpyNodeSetParams1D")(copies.copy)
_node("MemcpyNodeToSymbol", "MemcpyNodeSetParamsToSymbol")(modules.copy_to_symbol)
_node("MemcpyNodeFromSymbol", "MemcpyNodeSetParamsFromSymbol")(modules.copy_from_symbol)
_node("MemAllocNode")(pools.allocation_in_graph)
_node("MemFreeNode")(pools.release)


@_node("EmptyNode")
def _nothing(thread: Thread) -> Work:
    return Work()


@_node("KernelNode", "KernelNodeSetParams")
def _kernel(thread: Thread, given: Record) -> Work:
    grid, block = ((each.x, each.y, each.z) for each in (given.gridDim, given.blockDim))
    function = Function.find(thread, given.func, "void*")
    return plan(thread, function, threads_of(grid, block), block, given.sharedMemBytes, given.kernelParams, given.extra)


@_node("MemsetNode", "MemsetNodeSetParams")
def _fill(thread: Thread, given: Record) -> Work:
    require(given.elementSize in (1, 2, 4), f"an element has 1, 2 or 4 bytes, not {given.elementSize}")
    extent = given.width * given.elementSize, given.height, 1
    return copies.fill_of(copies.place_at(thread, given.dst, given.pitch), given.value, given.elementSize, extent)


@_node("HostNode", "HostNodeSetParams")
def _host_function(thread: Thread, given: Record) -> Work:
    thread.process.expects_callbacks = True
    return HostFunction(given.fn, given.userData)


@_node("ChildGraphNode")
def _child(thread: Thread, child: Graph) -> Work:
    return Replay(child)


@_node("EventRecordNode", "EventRecordNodeSetEvent")
def _record(thread: Thread, event: Event) -> Work:
    return EventRecord(event)


@_node("EventWaitNode", "EventWaitNodeSetEvent")
def _wait(thread: Thread, event: Event) -> Work:
    return EventWait(event)


@call("hipGraphKernelNodeGetParams")
def launch_of(thread: Thread, node: Node, given: Out) -> None:
    """The program gets a copy of the arguments, which lasts until it asks this node again."""
    if not isinstance(work := node.work, KernelWork):
        raise invalid("the node launches no kernel")
    channel, ndrange = thread.channel, work.launch.ndrange
    values = [value.ljust(round_up(len(value), 16), b"\0") for value in work.values]
    *offsets, size = accumulate(map(len, values), initial=round_up(8 * len(values) + 8, 16))
    if node.lent:
        channel.free(node.lent)
    node.lent = channel.allocate(size)
    require(node.lent, "the program has no memory for the arguments", "hipErrorOutOfMemory")
    if values:
        channel.write_words(node.lent, *(node.lent + offset for offset in offsets))
        channel.write(node.lent + offsets[0], b"".join(values))
    stubs = (stub for stub, each in thread.process.symbols.items() if each is work.function)
    given.set(
        func=next(stubs, work.function.handle),
        blockDim=ndrange.local_size,
        gridDim=ndrange.groups,
        kernelParams=node.lent,
        sharedMemBytes=ndrange.dynamic_local_bytes,
    )
