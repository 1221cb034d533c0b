"""Command queues, and how their commands come to run.

A command runs as soon as nothing holds it back, on the thread that made that so: the one that enqueued it, set a user
event, or finished the command before it. So a run repeats exactly, and finished commands never pile up. For a
program on the simulated CPU, the device takes the command over instead (guests/engines.py).
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from itertools import count
from typing import NamedTuple

from lanewise.hosts.opencl.api.contexts import Context, Resource, checked_properties
from lanewise.hosts.opencl.api.platform import OUT_OF_ORDER, PROFILING, Device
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
from lanewise.hosts.opencl.races import Call, Races, Touch
from lanewise.hosts.opencl.status import ApiError, Status, require, require_value
from lanewise.system.ordering import Operation, Stream

COMPLETE, RUNNING, SUBMITTED, QUEUED = range(4)
RANGE, TASK, MARKER, USER_COMMAND, BARRIER = 0x11F0, 0x11F1, 0x11FE, 0x1204, 0x1205
_PROPERTIES, _ON_DEVICE = 0x1093, 4 | 8


class Work(NamedTuple):
    """What a command will do."""

    action: Callable[[Thread], int] | None = None  # returns its cost
    uses: Sequence[Resource] = ()
    blocking: bool = False
    prepare: Callable[[], int] | None = None  # called once the command is known to be valid, for the call's result
    # The rest is for finding races, and these two are called after the action.
    touches: Callable[[Races], Sequence[Touch]] = lambda _: ()
    reserves: Callable[[Races], Sequence[Touch]] | None = None  # what the program must leave alone, if not those
    kernel: str = ""


class Event(Resource):
    noun, invalid = "event", Status.INVALID_EVENT

    def __init__(self, context: Context, command: int, queue: "Queue | None" = None) -> None:
        super().__init__(context, *filter(None, [queue]))
        self.queue = queue
        self.command = command
        self.status = QUEUED if queue else SUBMITTED
        self.times: list[int] = []  # when it was queued, submitted, started and ended
        self.callbacks: list[tuple[int, int, int]] = []  # status, function, data
        self.work = Work()
        self.awaited = 0
        self.follows_all = False  # the commands before it in its queue
        self.doomed = False  # an event in its wait list has failed
        self.followers: list[tuple[Event, bool]] = []  # and whether each fails with this one
        self.operation: Operation | None = None  # with `call`, if races are looked for
        self.call = Call("")

    def show_status(self, thread: Thread) -> None:
        """The program is about to learn it."""
        if self.status <= COMPLETE:
            thread.sees_finished([self.operation])

    def follow(self, earlier: "Event", fails_with_it: bool) -> None:
        if earlier.status > COMPLETE:
            earlier.followers.append((self, fails_with_it))
            self.awaited += 1
        elif earlier.status < COMPLETE:
            self.doomed |= fails_with_it

    def advance(self, thread: Thread, status: int) -> None:
        self.status = status
        if self.callbacks:
            due = [callback for callback in self.callbacks if status <= callback[0]]
            self.callbacks = [callback for callback in self.callbacks if status > callback[0]]
            for wanted, function, data in sorted(due, key=lambda callback: -callback[0]):
                thread.post((function, self.handle, status if status < COMPLETE else wanted, data), self)

    def finish(self, thread: Thread, status: int) -> list["Event"]:
        """Returns the commands that were waiting only for this."""
        self.advance(thread, status)
        thread.process.notify()
        followers, self.followers, ready = self.followers, [], []
        for follower, fails_with_it in followers:
            follower.doomed |= fails_with_it and status < COMPLETE
            follower.awaited -= 1
            if not follower.awaited:
                ready.append(follower)
        return ready


class Queue(Resource):
    noun, invalid = "command queue", Status.INVALID_COMMAND_QUEUE

    def __init__(self, thread: Thread, context: Context, device: Device, properties: int) -> None:
        require(device in context.devices, Status.INVALID_DEVICE, "the device is not in the context")
        _check_properties(properties)
        super().__init__(context)
        self.device = device
        self.properties = properties
        self.unfinished: dict[Event, None] = {}  # in order
        self.barrier: Event | None = None  # what every later command follows
        self.failure: ApiError | None = None  # of a command, until a blocking call has returned it
        races = thread.process.races
        self.stream: Stream | None = Stream(races.order) if races else None
        self._number = next(races.queues) if races else 0
        self._commands = count(1)

    def submit(
        self, thread: Thread, command: int, work: Work, wait_list: Sequence[Event], event_address: Address = 0
    ) -> Event:
        event = Event(self.context, command, self)
        event.work, event.times = work, [thread.simulator.now()]
        for held in (event, *work.uses):
            held.hold()
            held.used_on(self.device)
        if event_address:
            thread.channel.write_words(event_address, thread.publish(event))
        for earlier in wait_list:
            event.follow(earlier, fails_with_it=True)
        event.follows_all = not self.properties & OUT_OF_ORDER or (command in (MARKER, BARRIER) and not wait_list)
        if event.follows_all:
            for earlier in reversed(self.unfinished):
                event.follow(earlier, fails_with_it=False)
                if earlier.follows_all:
                    break
        elif self.barrier:
            event.follow(self.barrier, fails_with_it=False)
        if command == BARRIER or not self.properties & OUT_OF_ORDER:
            self.barrier = event
        if self.stream:
            event.call = Call(
                thread.function, f"as command {next(self._commands)} of queue {self._number}", work.kernel
            )
            after, name = filter(None, (each.operation for each in wait_list)), (command, work.kernel)
            event.operation = self.stream.submit(name, after, event.follows_all, holds_back=self.barrier is event)
            for held in work.uses:
                held.used_by(event.operation)
        self.unfinished[event] = None
        if not event.awaited:
            execute(thread, [event])
        return event

    def raise_failure(self) -> None:
        failure, self.failure = self.failure, None
        if failure:
            raise failure


def execute(thread: Thread, commands: Iterable[Event]) -> None:
    """Runs the commands, and all those that become ready through them."""
    ready = deque(commands)
    while ready:
        if not thread.hands_over(event := ready.popleft()):
            ready += carry_out(thread, event)


def carry_out(thread: Thread, event: Event) -> list[Event]:
    """Returns the commands that were waiting only for this one."""
    queue, work, event.work = event.queue, event.work, Work()
    assert queue
    status = Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST if event.doomed else _perform(thread, event, work)
    if status != Status.SUCCESS:
        _look_for_races(thread, event, Work())
    del queue.unfinished[event]
    if queue.barrier is event:
        queue.barrier = None
    ready = event.finish(thread, status)
    for held in (*work.uses, event):
        held.drop(thread)
    return ready


def _perform(thread: Thread, event: Event, work: Work) -> Status:
    assert event.queue
    event.advance(thread, RUNNING)
    simulator = thread.simulator
    try:
        with thread.using_device() if work.action else nullcontext():
            start = simulator.now()
            cost = work.action(thread) if work.action else 0
            _look_for_races(thread, event, work)
            thread.wait_for_costs()
            end = simulator.now()
    except Exception as error:
        event.queue.failure = failure = thread.as_api_error(error)
        event.context.report(thread, failure.reason)
        return failure.status
    # Meanwhile, another thread may have advanced the clock by making an object from a host pointer.
    event.times += [start, end - cost if simulator.timed else start, end]
    return Status.SUCCESS


def _look_for_races(thread: Thread, event: Event, work: Work) -> None:
    if (races := thread.process.races) and (operation := event.operation) and not operation.number:
        races.finish(operation, event.call, touches := work.touches(races))
        if not work.blocking:
            reserved = work.reserves(races) if work.reserves else touches
            races.watch(thread.channel, thread.function, operation, event.call, reserved)


def wait_for(thread: Thread, events: Sequence[Event]) -> None:
    simulator, owner = thread.simulator, thread.simulator.owner
    interruptions, said = owner.interruptions, False
    for event in events:

        def done(event: Event = event) -> bool:
            require(owner.interruptions == interruptions, Status.OUT_OF_RESOURCES, "the wait was interrupted")
            return event.status <= COMPLETE

        while not thread.wait(done, thread.silent_seconds):
            if not said and not any(_is_running(each) for each in thread.process.objects.values()):
                simulator.say("the program is waiting for a user event that clSetUserEventStatus has not set yet.")
                said = True
    thread.has = "waited"
    thread.sees_finished(event.operation for event in events)


def _is_running(queue: object) -> bool:
    return isinstance(queue, Queue) and any(event.status == RUNNING for event in queue.unfinished)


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
    return Queue(thread, context, device, bits)


counted(Queue, "CommandQueue")


@query("clGetCommandQueueInfo")
def queue_info(thread: Thread, queue: Queue) -> Answers:
    return {
        0x1090: queue.context,  # CL_QUEUE_CONTEXT
        0x1091: queue.device,  # DEVICE
        0x1092: uint(queue.references),  # REFERENCE_COUNT
        _PROPERTIES: queue.properties,
    }


@entry("clSetCommandQueueProperty")
def set_queue_property(thread: Thread, queue: Queue, properties: int, enable: Bool, old: Address) -> None:
    _check_properties(properties)
    thread.channel.write_words(old, queue.properties)
    queue.submit(thread, BARRIER, Work(), ())
    queue.properties = queue.properties | properties if enable else queue.properties & ~properties


@entry("clFlush")
def flush(thread: Thread, queue: Queue) -> None:
    """Every command has been submitted already."""


@entry("clFinish")
def finish(thread: Thread, queue: Queue) -> None:
    submitted = list(queue.stream.submitted if queue.stream else ())
    wait_for(thread, list(queue.unfinished))
    thread.sees_finished(submitted)
    queue.raise_failure()
