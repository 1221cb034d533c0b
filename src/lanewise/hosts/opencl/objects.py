"""A process that uses the API, its threads, and the objects that it has handles to."""

from collections import deque
from typing import ClassVar, Literal, TypeVar

from lanewise.hosts.opencl.simulator import Simulator
from lanewise.hosts.opencl.status import ApiError, Status, require
from lanewise.hosts.runtime import processes
from lanewise.hosts.runtime.directory import Directory
from lanewise.hosts.runtime.processes import Callback
from lanewise.hosts.runtime.races import Advice
from lanewise.hosts.transport.channel import Channel, DisconnectedError
from lanewise.hosts.transport.protocol import ROOT_HANDLES, WORD
from lanewise.model.text import an

_HANDLES_AT_ONCE = 4096
_ADVICE = Advice(
    "Put the first one's event in the other's wait list, or wait for it with clFinish or clWaitForEvents.",
    "Wait for the command first, with clFinish, clWaitForEvents or a blocking call.",
)

AnyObject = TypeVar("AnyObject", bound="Object")


class Object:
    """It lives while the program has a reference to it, or another object holds it."""

    noun: ClassVar[str]
    invalid: ClassVar[Status]  # the status for a handle that should be to one of these, but is not

    def __init__(self, *parents: "Object") -> None:
        self.handle = 0
        self.references = 0
        self.destructors: list[Callback] = []
        self._holders = 0
        self._parents = parents
        for parent in parents:
            parent.hold()

    def hold(self) -> None:
        self._holders += 1

    def drop(self, thread: "Thread") -> None:
        self._holders -= 1
        self._end_if_unused(thread)

    def release(self, thread: "Thread") -> None:
        require(self.references, self.invalid, f"the {self.noun} is released more often than it was retained")
        self.references -= 1
        if self.destructors and not self.references:
            thread.process.listened_for.add(self)
        self._end_if_unused(thread)

    def end(self, thread: "Thread") -> None:
        """Gives back what the object has besides its parents."""

    def before_callback(self, thread: "Thread") -> None:
        """Of one that was posted about it."""

    def after_callback(self, thread: "Thread") -> None:
        self.drop(thread)

    def _end_if_unused(self, thread: "Thread") -> None:
        if not self.references and not self._holders:
            thread.process.retire(self)
            self.end(thread)
            for function, data in reversed(self.destructors):
                thread.post((function, self.handle, data))
            for parent in self._parents:
                parent.drop(thread)


class Process(processes.Process):
    simulator: Simulator

    def __init__(self, simulator: Simulator, channel: Channel, root_handles: int, dispatch_table: int) -> None:
        super().__init__(simulator, channel, _ADVICE)
        self.objects: dict[int, Object] = {}
        self.roots: list[Object] = []  # the platform, then its devices
        self.allocated_bytes = 0
        self.exposed: dict[Object, None] = {}  # the memory objects whose addresses kernels may have stored
        self.shared = Directory[Object]()  # its SVM allocations
        self.patience = {"posted": 0.1, "waited": 1.0}  # seconds, for `Thread.settle`
        self._root_handles = root_handles
        self._dispatch_table = dispatch_table
        self._free_handles: deque[int] = deque()

    def add_root(self, root: Object, channel: Channel) -> None:
        assert len(self.roots) < ROOT_HANDLES
        root.handle, root.references = self._root_handles + WORD.size * len(self.roots), 1
        channel.write_words(root.handle, self._dispatch_table)
        self.objects[root.handle] = root
        self.roots.append(root)

    def publish(self, created: Object, channel: Channel) -> int:
        """Gives the program the first reference. A loader expects a handle to point to the dispatch table's address."""
        # A handle is used again only after thousands of others, so that a stale one is almost always refused.
        if len(self._free_handles) < _HANDLES_AT_ONCE // 2:
            first = channel.allocate(_HANDLES_AT_ONCE * WORD.size)
            require(first, Status.OUT_OF_HOST_MEMORY, "the program has no memory left for handles")
            channel.write_words(first, *[self._dispatch_table] * _HANDLES_AT_ONCE)
            channel.confirm()
            self._free_handles.extendleft(range(first, first + _HANDLES_AT_ONCE * WORD.size, WORD.size))
        created.handle, created.references = self._free_handles.popleft(), 1
        self.objects[created.handle] = created
        return created.handle

    def retire(self, ended: Object) -> None:
        self.listened_for.discard(ended)
        if self.objects.pop(ended.handle, None):
            self._free_handles.append(ended.handle)

    def find(self, kind: type[AnyObject], handle: int, invalid: Status | None = None) -> AnyObject:
        found = self.objects.get(handle)
        if not isinstance(found, kind):
            given = f"a handle to {an(found.noun)}" if found else f"{handle:#x}" if handle else "NULL"
            stale = ", which is no handle or has been released" if handle and not found else ""
            raise ApiError(invalid or kind.invalid, f"{an(kind.noun)} is needed, not {given}{stale}")
        return found


class Thread(processes.Thread):
    process: Process
    simulator: Simulator
    has: Literal["posted", "waited"] | None = None  # in this call: a callback, or for an event

    def publish(self, created: Object) -> int:
        return self.process.publish(created, self.channel)

    def post(self, callback: Callback, subject: Object | None = None) -> None:
        """The subject stays alive until the callback has returned."""
        self.has = self.has or "posted"
        if subject:
            subject.hold()
        self.call_back_later(callback, subject)

    def settle(self) -> None:
        """Programs count on callbacks having run when a call returns, though the specification does not promise it.

        Others hold a lock that their callbacks take, and so are waited for only once.
        """
        super().settle()
        process, reason, self.has = self.process, self.has, None
        if (
            reason
            and not self.serves_callbacks
            and not self.wait(lambda: not process.callbacks, process.patience[reason])
        ):
            process.patience[reason] = 0

    def as_api_error(self, error: Exception) -> ApiError:
        """Whatever has gone wrong, the program must get an answer, if it is still there."""
        if isinstance(error, DisconnectedError):
            raise error
        if isinstance(error, ApiError):
            return error
        if isinstance(error, MemoryError):
            self.simulator.owner.note_failure("this computer had too little free memory for Lanewise.")
            return ApiError(Status.OUT_OF_HOST_MEMORY, "this computer has too little free memory")
        self.simulator.fail(error)
        return ApiError(Status.OUT_OF_RESOURCES, str(error), excused=True)
