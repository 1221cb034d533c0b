"""Command queues and events, as the device's streams and events. `system/paces.py` says when a command runs."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from lanewise.hosts.opencl.api.contexts import Context, Resource, as_given, checked_properties
from lanewise.hosts.opencl.api.platform import OUT_OF_ORDER, PROFILING, Device, since_1_2
from lanewise.hosts.opencl.entry import (
    Address,
    Answers,
    Bool,
    Function,
    Properties,
    counted,
    decoding,
    entry,
    list_of,
    query,
    register,
    uint,
)
from lanewise.hosts.opencl.objects import Thread
from lanewise.hosts.opencl.status import ApiError, Status, require, require_value
from lanewise.hosts.runtime.races import Call, Races, Touch
from lanewise.model.result import Result
from lanewise.system import streams
from lanewise.system.streams import COMPLETE, SUBMITTED, Launch, Stream

RANGE, TASK, MARKER, USER_COMMAND, BARRIER = 0x11F0, 0x11F1, 0x11FE, 0x1204, 0x1205
_PROPERTIES, _ON_DEVICE = 0x1093, 4 | 8


class Work(NamedTuple):
    """What a command will do."""

    action: Callable[[Thread], int] | None = None  # returns its cost
    uses: Sequence[Resource] = ()
    blocking: bool = False
    prepare: Callable[[], int] | None = None  # called once the command is known to be valid, for the call's result
    launch: Launch | None = None  # which follows the action
    conclude: Callable[[Thread, Result], None] = lambda *_: None  # after the launch
    # The rest is for finding races, and these two are called after the action and the launch.
    touches: Callable[[Races], Sequence[Touch]] = lambda _: ()
    reserves: Callable[[Races], Sequence[Touch]] | None = None  # what the program must leave alone, if not those


_NO_WORK = Work()


class Event(Resource, streams.Event[Thread]):
    noun, invalid = "event", Status.INVALID_EVENT

    def __init__(self, context: Context, command: int, queue: "Queue | None" = None, work: Work = _NO_WORK) -> None:
        Resource.__init__(self, context, *filter(None, [queue]))
        streams.Event.__init__(self, work.action is not None, work.launch)
        self.queue = queue
        self.command = command
        self.work = work
        self.callbacks: list[tuple[int, int, int]] = []  # status, function, data
        self.call = Call("")  # if races are looked for
        if not queue:
            self.status = SUBMITTED

    def show_status(self, thread: Thread) -> None:
        """The program is about to learn it."""
        if self.status <= COMPLETE:
            thread.sees_finished([self.operation])

    def before_callback(self, thread: Thread) -> None:
        thread.function = "the event's callback"
        self.show_status(thread)

    def submitted(self, thread: Thread) -> None:
        if self.operation:
            for held in self.work.uses:
                held.used_by(self.operation)

    def start(self, thread: Thread) -> int:
        cost = self.work.action(thread) if self.work.action else 0
        if not self.launch:
            self._look_for_races(thread, self.work)
        return cost

    def conclude(self, thread: Thread, result: Result) -> None:
        self.work.conclude(thread, result)
        self._look_for_races(thread, self.work)

    def failure(self, thread: Thread, error: Exception | None) -> int:
        assert self.queue
        status = Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        if error:
            self.queue.failure = failure = thread.as_api_error(error)
            self.context.report(thread, failure.reason)
            status = failure.status
        self._look_for_races(thread, _NO_WORK)
        return status

    def advance(self, thread: Thread, status: int) -> None:
        self.status = status
        if self.callbacks:
            due = [callback for callback in self.callbacks if status <= callback[0]]
            self.callbacks = [callback for callback in self.callbacks if status > callback[0]]
            for wanted, function, data in sorted(due, key=lambda callback: -callback[0]):
                thread.post((function, self.handle, status if status < COMPLETE else wanted, data), self)

    def retire(self, thread: Thread) -> None:
        thread.process.listened_for.discard(self)
        thread.process.notify()
        work, self.work, self.launch = self.work, _NO_WORK, None
        for held in (*work.uses, self) if self.queue else ():
            held.drop(thread)

    def _look_for_races(self, thread: Thread, work: Work) -> None:
        if (races := thread.process.races) and (operation := self.operation) and not operation.number:
            races.finish(operation, self.call, touches := work.touches(races))
            if not work.blocking:
                reserved = work.reserves(races) if work.reserves else touches
                races.watch(thread.channel, thread.function, operation, self.call, reserved)


class Queue(Resource):
    noun, invalid = "command queue", Status.INVALID_COMMAND_QUEUE

    def __init__(self, thread: Thread, context: Context, device: Device, properties: int) -> None:
        require(device in context.devices, Status.INVALID_DEVICE, "the device is not in the context")
        _check_properties(properties)
        super().__init__(context)
        self.device = device
        self.properties = properties
        self.stream = Stream(thread.process.submitter, is_in_order=not properties & OUT_OF_ORDER)
        self.failure: ApiError | None = None  # of a command, until a blocking call has returned it
        races = thread.process.races
        self._number = next(races.queues) if races else 0
        self._commands = count(1)

    def submit(
        self, thread: Thread, command: int, work: Work, wait_list: Sequence[Event], event_address: Address = 0
    ) -> Event:
        event = Event(self.context, command, self, work)
        for held in (event, *work.uses):
            held.hold()
            held.used_on(self.device)
        if event_address:
            thread.channel.write_words(event_address, thread.publish(event))
        kernel = work.launch.kernel.name if work.launch else ""
        if self._number:
            event.call = Call(thread.function, f"as command {next(self._commands)} of queue {self._number}", kernel)
        if command == BARRIER:
            self.stream.wait(thread, event, wait_list)
        elif command == MARKER and not wait_list:
            self.stream.record(thread, event)
        else:
            self.stream.submit(thread, event, wait_list, name=(command, kernel))
        thread.pace()
        return event

    def end(self, thread: Thread) -> None:
        self.stream.close()

    def raise_failure(self) -> None:
        failure, self.failure = self.failure, None
        if failure:
            raise failure


def hasten(thread: Thread, event: streams.Event[Thread]) -> None:
    """The program waits for it, or asks after it and may do so until it has finished."""
    if event.status > COMPLETE:
        thread.hasten(lambda: event.status <= COMPLETE)


def wait_for(thread: Thread, events: Sequence[streams.Event[Thread]]) -> None:
    for event in events:

        def done(event: streams.Event[Thread] = event) -> bool:
            return event.status <= COMPLETE

        idle = "the program is waiting for a user event that clSetUserEventStatus has not set yet."
        require(thread.wait_for_commands(done, idle), Status.OUT_OF_RESOURCES, "the wait was interrupted")
    thread.has = "waited"
    thread.sees_finished(event.operation for event in events)


def check_succeeded(events: Iterable[Event]) -> None:
    failed = [event for event in events if event.status < COMPLETE]
    for event in failed:
        if event.queue:
            event.queue.failure = None  # The program is told now.
    require(not failed, Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event that was waited for has failed")


def command(name: str, kind: int) -> Callable[[Function], Function]:
    """Implements a clEnqueue... call with a function that returns its `Work`, and leaves off the events."""
    read_wait_list = list_of(Event, Status.INVALID_EVENT_WAIT_LIST, Status.INVALID_EVENT_WAIT_LIST).decode

    def decorate(function: Function) -> Function:
        plan, own = decoding(function)

        def handler(thread: Thread, raw: Sequence[int]) -> int:
            queue = thread.process.find(Queue, raw[0])
            wait_list = read_wait_list(thread, raw[own], raw[own + 1])
            work: Work = plan(thread, raw)
            queue.check_context(*wait_list, *work.uses)
            result = work.prepare() if work.prepare else 0
            event = queue.submit(thread, kind, work, wait_list, raw[own + 2])
            if work.blocking:
                wait_for(thread, [event])
                queue.raise_failure()
                check_succeeded([event])
            return result

        register(name, handler, own + 3)
        return function

    return decorate


def _check_properties(properties: int) -> None:
    require_value(not properties & ~(OUT_OF_ORDER | PROFILING), f"{properties:#x} are not properties of a queue")


@entry("clCreateCommandQueue")
def create_queue(thread: Thread, context: Context, device: Device, properties: int) -> Queue:
    return Queue(thread, context, device, properties)


@entry("clCreateCommandQueueWithProperties")
def create_queue_with_properties(thread: Thread, context: Context, device: Device, properties: Properties) -> Queue:
    bits = checked_properties(properties, [_PROPERTIES], Status.INVALID_VALUE).get(_PROPERTIES, 0)
    require(not bits & _ON_DEVICE, Status.INVALID_QUEUE_PROPERTIES, "the device has no queues of its own")
    return Queue(thread, context, device, bits).made_with(properties)


counted(Queue, "CommandQueue")


@query("clGetCommandQueueInfo")
def queue_info(thread: Thread, queue: Queue) -> Answers:
    def size() -> int:
        raise ApiError(Status.INVALID_COMMAND_QUEUE, "only a queue on the device has a size", excused=True)

    return {
        0x1090: queue.context,  # CL_QUEUE_CONTEXT
        0x1091: queue.device,  # DEVICE
        0x1092: uint(queue.references),  # REFERENCE_COUNT
        _PROPERTIES: queue.properties,
        **since_1_2(thread, {0x1094: size, 0x1095: None, 0x1098: as_given(queue.properties_given)}),  # DEVICE_DEFAULT
    }


@entry("clSetCommandQueueProperty")
def set_queue_property(thread: Thread, queue: Queue, properties: int, enable: Bool, old: Address) -> None:
    _check_properties(properties)
    thread.channel.write_words(old, queue.properties)
    queue.submit(thread, BARRIER, Work(), ())
    queue.properties = queue.properties | properties if enable else queue.properties & ~properties
    queue.stream.is_in_order = not queue.properties & OUT_OF_ORDER


@entry("clFlush")
def flush(thread: Thread, queue: Queue) -> None:
    """Every command has been submitted already."""


@entry("clFinish")
def finish(thread: Thread, queue: Queue) -> None:
    submitted = list(queue.stream.operations.submitted if queue.stream.operations else ())
    wait_for(thread, list(queue.stream.unfinished))
    thread.sees_finished(submitted)
    queue.raise_failure()
