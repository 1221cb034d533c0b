"""Contexts."""

from collections.abc import Collection
from functools import partial
from typing import Self

from lanewise.hosts.opencl.api.platform import Device, Devices, Platform, devices_of_type
from lanewise.hosts.opencl.entry import (
    Address,
    Answer,
    Answers,
    Notification,
    Notify,
    Properties,
    counted,
    entry,
    query,
    uint,
)
from lanewise.hosts.opencl.objects import Object, Thread
from lanewise.hosts.opencl.status import ApiError, Status, require, require_value
from lanewise.system.ordering import Operation

_PLATFORM, _INTEROP_USER_SYNC = 0x1084, 0x1085


class Context(Object):
    noun, invalid = "context", Status.INVALID_CONTEXT

    def __init__(self, devices: list[Device], properties: Properties, notify: Notify) -> None:
        super().__init__()
        self.devices = list(dict.fromkeys(devices))
        self.max_buffer_bytes = max(device.max_buffer_bytes for device in self.devices)
        self.properties = properties
        self._notify = notify

    def report(self, thread: Thread, problem: str, within_call: bool = False) -> None:
        """Tells the program of an error, if it has asked to be told."""
        text = problem.encode(errors="replace") + b"\0"
        if self._notify.function and (address := thread.channel.allocate(len(text))):
            thread.channel.write(address, text)
            thread.channel.confirm()
            callback = self._notify.function, address, 0, 0, self._notify.data
            if within_call:
                thread.due.append((callback, partial(Loan(address).end, thread)))
            else:
                thread.post(callback, Loan(address))


class Loan(Object):
    """Some of the program's memory, for as long as a callback needs it."""

    def __init__(self, address: int, *parents: Object) -> None:
        super().__init__(*parents)
        self._address = address

    def end(self, thread: Thread) -> None:
        thread.channel.free(self._address)


class Resource(Object):
    """An object that belongs to a context."""

    def __init__(self, context: Context, *parents: Object) -> None:
        super().__init__(*parents, context)
        self.context = context
        self.properties_given: Properties = None

    def made_with(self, properties: Properties) -> Self:
        self.properties_given = properties
        return self

    def used_on(self, device: Device) -> None:
        """A command for that device is about to use it."""

    def used_by(self, operation: Operation) -> None:
        """Likewise, if races are looked for."""

    def check_context(self, *others: "Resource") -> None:
        for other in others:
            if other.context is not self.context:
                raise ApiError(Status.INVALID_CONTEXT, f"the {other.noun} and the {self.noun} have different contexts")


def context_of(subject: Object | None) -> Context | None:
    return subject if isinstance(subject, Context) else subject.context if isinstance(subject, Resource) else None


def as_given(properties: Properties) -> Answer:
    return [] if properties is None else [*properties, 0]


def checked_properties(properties: Properties, known: Collection[int], invalid: Status) -> dict[int, int]:
    values = dict(properties or ())
    require(len(values) == len(properties or ()), invalid, "a property is given twice")
    for name in values:
        require(name in known, invalid, f"the property {name:#x} is not supported")
    return values


def _check(thread: Thread, properties: Properties, notify: Notify) -> None:
    thread.process.expects_callbacks |= bool(notify.function)
    values = checked_properties(properties, (_PLATFORM, _INTEROP_USER_SYNC), Status.INVALID_PROPERTY)
    if _PLATFORM in values:
        thread.process.find(Platform, values[_PLATFORM])
    require(values.get(_INTEROP_USER_SYNC, 0) <= 1, Status.INVALID_PROPERTY, "INTEROP_USER_SYNC is not a cl_bool")


@entry("clCreateContext")
def create_context(thread: Thread, properties: Properties, devices: Devices, notify: Notification) -> Context:
    _check(thread, properties, notify)
    require_value(devices, "no device is given")
    return Context(devices, properties, notify)


@entry("clCreateContextFromType")
def create_context_from_type(thread: Thread, properties: Properties, wanted: int, notify: Notification) -> Context:
    _check(thread, properties, notify)
    return Context(devices_of_type(thread.process, wanted), properties, notify)


counted(Context, "Context")


@query("clGetContextInfo")
def context_info(thread: Thread, context: Context) -> Answers:
    return {
        0x1080: uint(context.references),  # CL_CONTEXT_REFERENCE_COUNT
        0x1081: context.devices,  # DEVICES
        0x1082: as_given(context.properties),  # PROPERTIES
        0x1083: uint(len(context.devices)),  # NUM_DEVICES
    }


@entry("clSetContextDestructorCallback")
def set_destructor(thread: Thread, context: Context, function: Address, data: Address) -> None:
    require_value(function, "no function is given")
    thread.process.expects_callbacks = True
    context.destructors.append((function, data))
