"""Graphs: work that is captured from streams or added by hand (see nodes.py), and then launched any number of times."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

from lanewise.hosts.hip.commands import NOTHING, After, Command, Queue, Stream, Streams, Work
from lanewise.hosts.hip.errors import HipError, invalid, require, require_flags
from lanewise.hosts.hip.objects import Handle, Process, Thread
from lanewise.hosts.hip.table import C, Out, call
from lanewise.hosts.runtime.races import Call


class Node(Handle):
    noun = "graph node"

    def __init__(self, thread: Thread, graph: "Graph", work: Work, after: Iterable["Node"]) -> None:
        super().__init__(thread.process)
        self.graph, self.work, self.after = graph, work, list(dict.fromkeys(after))
        self.call = Call(thread.function, stack=thread.stack())  # that made it
        self.lent = 0  # the address of what the program has been told of it
        work.hold()
        graph.nodes.append(self)


class Graph(Handle):
    noun = "graph"

    def __init__(self, process: Process) -> None:
        super().__init__(process)
        self.nodes: list[Node] = []
        self.twins: dict[Node, Node] = {}  # by the nodes of the graph that it is a clone of

    def destroy(self, process: Process) -> None:
        super().destroy(process)
        while self.nodes:
            (node := self.nodes.pop()).destroy(process)
            node.work.drop(process)


class Replay(Work):
    """A graph as it was at one time. Its branches may overlap."""

    kind = "hipGraphNodeTypeGraph"

    def __init__(self, graph: Graph) -> None:
        try:
            nodes = list(TopologicalSorter({node: node.after for node in graph.nodes}).static_order())
        except CycleError:
            raise invalid("the graph's nodes wait for each other in a circle") from None
        self.places = {node: place for place, node in enumerate(nodes)}
        self.works = [node.work for node in nodes]
        self.after = [[self.places[each] for each in node.after] for node in nodes]
        self._calls = [node.call for node in nodes]

    def verify(self) -> None:
        for work in self.works:
            work.verify()

    def hold(self) -> None:
        for work in self.works:
            work.hold()

    def drop(self, process: Process) -> None:
        for work in self.works:
            work.drop(process)

    def submit(self, thread: Thread, queue: Queue, after: After, call: Call) -> Command:
        first = NOTHING.submit(thread, queue, after, call)
        is_chain = all(place - 1 in earlier for place, earlier in enumerate(self.after) if place)
        lanes = queue if is_chain else Queue(thread.process.submitter, is_in_order=False)
        commands: list[Command] = []
        for work, earlier, origin in zip(self.works, self.after, self._calls, strict=True):
            kernel = work.launch.kernel.info.title if work.launch else ""
            made = origin._replace(detail=f"in a graph {call.detail}", kernel=kernel)
            commands.append(work.again().submit(thread, lanes, [commands[at] for at in earlier] or [first], made))
        last = NOTHING.submit(thread, queue, commands or [first], call)
        if not is_chain:
            last.when_finished(thread, lambda _: lanes.close())
        return last


class Executable(Handle):
    noun = "executable graph"

    def __init__(self, process: Process, graph: Graph) -> None:
        self.replay = Replay(graph)
        self.replay.hold()
        super().__init__(process)

    def destroy(self, process: Process) -> None:
        if self.handle in process.objects:
            super().destroy(process)
            self.replay.drop(process)


# Capture


class Capture:
    def __init__(self, thread: Thread, origin: Stream, mode: str) -> None:
        self.thread, self.origin, self.mode = thread, origin, mode
        self.graph = Graph(thread.process)
        self.ends: dict[Stream, list[Node]] = {}  # for each stream, the nodes that its next is to follow
        self.is_open, self.is_spoilt = True, False
        self.join(origin, [])
        thread.process.part(Streams).captures.append(self)

    def add(self, thread: Thread, stream: Stream, work: Work) -> None:
        require(not self.is_spoilt, "an earlier call has spoilt the capture", "hipErrorStreamCaptureInvalidated")
        work.is_blocking = False
        self.ends[stream] = [Node(thread, self.graph, work, self.ends[stream])]

    def join(self, stream: Stream, nodes: Sequence[Node]) -> None:
        if stream.is_null:
            raise self.spoil("hipErrorStreamCaptureImplicit", "the null stream cannot take part in a capture")
        if stream.capture not in (None, self):
            raise self.spoil("hipErrorStreamCaptureMerge", "the stream is part of another capture")
        stream.capture, self.ends[stream] = self, [*self.ends.get(stream, ()), *nodes]

    def leave(self, process: Process, stream: Stream) -> None:
        """The stream is being destroyed."""
        if stream is self.origin:
            self.close(process)
            self.graph.destroy(process)
        stream.capture = None

    def close(self, process: Process) -> None:
        self.is_open = False
        process.part(Streams).captures.remove(self)
        for stream in self.ends:
            stream.capture = None

    def forbids(self, thread: Thread) -> bool:
        """Whether that thread may make no call that acts at once."""
        is_global = self.mode == thread.capture_mode == "hipStreamCaptureModeGlobal"
        return is_global or (thread is self.thread and self.mode != "hipStreamCaptureModeRelaxed")

    def spoil(self, error: str, reason: str) -> HipError:
        self.is_spoilt = True
        return HipError(error, reason)

    @property
    def is_joined(self) -> bool:
        """Whether the first stream follows the ends of all the others."""
        reached, waiting = set(), list(self.ends[self.origin])
        while waiting:
            if (node := waiting.pop()) not in reached:
                reached.add(node)
                waiting += node.after
        return all(node in reached for ends in self.ends.values() for node in ends)


@call("hipStreamBeginCapture")
def begin_capture(thread: Thread, stream: Stream, mode: str) -> None:
    require(not stream.is_null, "the null stream cannot be captured", "hipErrorStreamCaptureUnsupported")
    require(not stream.capture, "the stream is being captured already", "hipErrorIllegalState")
    Capture(thread, stream, mode)


def _capture_of(stream: Stream) -> Capture:
    if not isinstance(stream.capture, Capture):
        raise HipError("hipErrorIllegalState", "the stream is not being captured")
    return stream.capture


@call("hipStreamEndCapture")
def end_capture(thread: Thread, stream: Stream, graph: Out) -> None:
    capture = _capture_of(stream)
    require(capture.origin is stream, "the capture began in another stream", "hipErrorStreamCaptureUnmatched")
    is_allowed = thread is capture.thread or capture.mode == "hipStreamCaptureModeRelaxed"
    require(is_allowed, "another thread began the capture", "hipErrorStreamCaptureWrongThread")
    capture.close(thread.process)
    is_good = not capture.is_spoilt and capture.is_joined
    graph.set(capture.graph.handle * is_good)
    if not is_good:
        _destroy(thread, capture.graph)
        require(not capture.is_spoilt, "an earlier call has spoilt the capture", "hipErrorStreamCaptureInvalidated")
        raise HipError("hipErrorStreamCaptureUnjoined", "the first stream has not waited for all that the others did")


@call("hipStreamIsCapturing", "hipStreamGetCaptureInfo", "hipStreamGetCaptureInfo_v2")
def capture_status(
    thread: Thread, stream: Stream, status: Out, number: Out | None = None, graph: Out | None = None,
    ends: Out | None = None, count: Out | None = None,
) -> None:  # fmt: skip
    require(count or not ends, "the nodes are asked for without their count")
    capture = stream.capture if isinstance(stream.capture, Capture) else None
    is_implied = stream.is_null and any(each.capture for each in stream.partners(thread.process))
    require(
        not is_implied, "a stream that the null stream waits for is being captured", "hipErrorStreamCaptureImplicit"
    )
    status.set(
        C.numbers[
            f"hipStreamCaptureStatus{'None' if not capture else 'Invalidated' if capture.is_spoilt else 'Active'}"
        ]
    )
    if not capture:
        return
    for place, value in (
        (number, capture.graph.handle),
        (graph, capture.graph.handle),
        (count, len(capture.ends[stream])),
    ):
        if place:
            place.set(value)
    if ends:
        handles = b"".join(node.handle.to_bytes(8, "little") for node in capture.ends[stream])
        ends.set(thread.process.address_of(thread.channel, handles) if handles else 0)


def nodes_in(thread: Thread, graph: Graph, listed: Out | None, count: int) -> list[Node]:
    require(listed or not count, "the list of nodes is a null pointer")
    nodes = [Node.find(thread, handle) for handle in (listed.items(count) if listed else ())]
    require(all(node.graph is graph for node in nodes), "a node belongs to another graph")
    return nodes


@call("hipStreamUpdateCaptureDependencies")
def change_ends(thread: Thread, stream: Stream, listed: Out | None, count: int, flags: int) -> None:
    require_flags(flags, C.hipStreamSetCaptureDependencies)
    capture = _capture_of(stream)
    capture.ends[stream] = [*([] if flags else capture.ends[stream]), *nodes_in(thread, capture.graph, listed, count)]


@call("hipThreadExchangeStreamCaptureMode")
def exchange_capture_mode(thread: Thread, mode: Out) -> None:
    old, thread.capture_mode = thread.capture_mode, thread.process.column.name_of("hipStreamCaptureMode", mode.get())
    mode.set(C.numbers[old])


# Whole graphs


@call("hipGraphCreate")
def create_graph(thread: Thread, graph: Out, flags: int) -> None:
    require_flags(flags, 0)
    graph.set(Graph(thread.process).handle)


@call("hipGraphClone")
def clone_graph(thread: Thread, made: Out, graph: Graph) -> None:
    clone = Graph(thread.process)
    clone.twins = twins = {node: Node(thread, clone, node.work, ()) for node in graph.nodes}
    for node, twin in twins.items():
        twin.after, twin.call = [twins[each] for each in node.after], node.call
    made.set(clone.handle)


def _destroy(thread: Thread, owner: Graph | Executable) -> None:
    with thread.simulator.engines.between_launches(thread):
        owner.destroy(thread.process)


@call("hipGraphDestroy", survives=True)
def destroy_graph(thread: Thread, graph: Graph) -> None:
    _destroy(thread, graph)


# Executable graphs


@call("hipGraphInstantiate")
def instantiate(thread: Thread, made: Out, graph: Graph, culprit: int = 0, log: int = 0, room: int = 0) -> None:
    made.set(Executable(thread.process, graph).handle)


@call("hipGraphInstantiateWithFlags")
def instantiate_with_flags(thread: Thread, made: Out, graph: Graph, flags: int) -> None:
    require_flags(flags, C.hipGraphInstantiateFlagAutoFreeOnLaunch | C.hipGraphInstantiateFlagUseNodePriority)
    instantiate(thread, made, graph)


@call("hipGraphExecUpdate")
def update(thread: Thread, executable: Executable, graph: Graph, culprit: Out, result: Out) -> None:
    old, new = executable.replay, Replay(graph)
    is_retyped = [each.kind for each in old.works] != [each.kind for each in new.works]
    verdict = "ErrorTopologyChanged" if old.after != new.after else "ErrorNodeTypeChanged" if is_retyped else "Success"
    culprit.set(0)
    result.set(C.numbers[f"hipGraphExecUpdate{verdict}"])
    if verdict != "Success":
        raise HipError("hipErrorGraphExecUpdateFailure", "the graph has another shape", excused=True)
    new.hold()
    _destroy(thread, executable)
    executable.replay, thread.process.objects[executable.handle] = new, executable


@call("hipGraphUpload")
def upload(thread: Thread, executable: Executable, stream: Stream) -> None:
    """A graph needs nothing on the device."""
    stream.submit(thread, NOTHING)


@call("hipGraphLaunch")
def launch_graph(thread: Thread, executable: Executable, stream: Stream) -> None:
    executable.replay.verify()
    stream.submit(thread, executable.replay, is_last=True)


@call("hipGraphExecDestroy", survives=True)
def destroy_executable(thread: Thread, executable: Executable) -> None:
    _destroy(thread, executable)
