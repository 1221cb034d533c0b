"""Programs: building, compiling, linking, and their binaries."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

from lanewise import compiler
from lanewise.compiler import units
from lanewise.compiler.includes import MAX_SOURCE_BYTES
from lanewise.compiler.job import MAX_PROGRAM_BYTES
from lanewise.compiler.options import parse_options
from lanewise.hosts.opencl.api.contexts import Context, Resource
from lanewise.hosts.opencl.api.platform import Device, Devices, since_1_2
from lanewise.hosts.opencl.entry import (
    Address,
    Answers,
    Notification,
    Notify,
    Scattered,
    Text,
    Uint,
    counted,
    entry,
    list_of,
    query,
    read_list,
    uint,
)
from lanewise.hosts.opencl.objects import Thread
from lanewise.hosts.opencl.status import ApiError, Status, require, require_value
from lanewise.model.errors import InputError

_SUCCESS, _NONE, _ERROR, _IN_PROGRESS = 0, -1, -2, -3
_BINARY_TYPES = {None: 0, "object": 1, "library": 2, "executable": 4}
_SPIR_OPTIONS = re.compile(r"(?<!\S)(-x\s+spir|-spir-std=1\.2)(?!\S)")
_CREATE_LIBRARY, _ENABLE_LINK_OPTIONS = "-create-library", "-enable-link-options"
_LINK_OPTIONS = {
    *(_CREATE_LIBRARY, _ENABLE_LINK_OPTIONS, "-cl-denorms-are-zero", "-cl-no-signed-zeros", "-cl-no-signed-zeroes"),
    *("-cl-unsafe-math-optimizations", "-cl-finite-math-only", "-cl-fast-relaxed-math"),
}


Given = TypeVar("Given")


class Build:
    """What a program is for one device."""

    def __init__(self, unit: units.Unit | None = None) -> None:
        self.unit = unit  # its binary
        self.executable: compiler.Program | None = None
        self.status = _NONE
        self.options: str | None = ""  # None if it was built with NULL for them
        self.log = ""

    @property
    def describes_arguments(self) -> bool:
        """The specification requires the option. Programs that were written on PoCL also count on giving none."""
        return self.options is None or bool(self.unit and "-cl-kernel-arg-info" in self.unit.options)


class Program(Resource):
    noun, invalid = "program", Status.INVALID_PROGRAM

    def __init__(self, context: Context, builds: dict[Device, Build], text: bytes | None = None) -> None:
        super().__init__(context)
        self.builds = builds
        self.devices = list(builds)
        self.text = text
        self.source = None if text is None else _decoded(text)
        self.kernels = 0

    def end(self, thread: Thread) -> None:
        for each in self.builds.values():
            if each.executable:
                thread.simulator.addresses.forget_variables(each.executable)

    def chosen(self, devices: list[Device]) -> list[Build]:
        """No device means all."""
        require(set(devices) <= set(self.builds), Status.INVALID_DEVICE, "a device is not one of the program's")
        return [self.builds[device] for device in devices or self.devices]

    def built(self, thread: Thread) -> dict[Device, compiler.Program]:
        """For each device that it has been built for."""
        # Programs skip this step for a binary, and drivers let them.
        if all(each.status == _NONE and each.unit and each.unit.kind == "executable" for each in self.builds.values()):
            build(thread, self, [], None, Notify(0, 0))
        built = {device: each.executable for device, each in self.builds.items() if each.executable is not None}
        require(built, Status.INVALID_PROGRAM_EXECUTABLE, "the program has not been built successfully")
        return built

    def kernel_names(self, thread: Thread) -> list[str]:
        return list(dict.fromkeys(name for each in self.built(thread).values() for name in each))

    def make(
        self,
        thread: Thread,
        options: str | None,
        notify: Notify,
        failure: Status,
        inputs: Mapping[Build, Given],
        step: Callable[[Given], units.Made],
    ) -> None:
        """Takes each build through the step. Those with equal inputs share one."""
        require(not self.kernels, Status.INVALID_OPERATION, "the program has kernels, which must be released first")
        require(all(each.status != _IN_PROGRESS for each in inputs), Status.INVALID_OPERATION, "it is being built")
        for each in inputs:
            each.status, each.options, each.executable = _IN_PROGRESS, options, None
            each.unit = each.unit if self.source is None else None
        if notify.function:
            thread.due.append(((notify.function, self.handle, notify.data), lambda: None))
        try:
            for first, given in inputs.items():
                if first.status == _IN_PROGRESS:
                    _make(thread, [each for each in inputs if inputs[each] == given], partial(step, given))
        finally:
            for each in inputs:
                each.status = _ERROR if each.status == _IN_PROGRESS else each.status
        for lines in (each.log.splitlines() for each in inputs if each.status == _ERROR):
            first_error = next((line for line in lines if "error: " in line), lines[0])
            raise ApiError(failure, f"the build log says: {first_error.rstrip('.')}")


def _decoded(text: bytes) -> str:
    """A byte that is no UTF-8 can be only in a comment or a literal, where an octal escape stands for it."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\{ord(byte[0]) & 0xFF:o}", text.decode(errors="surrogateescape"))


def _make(thread: Thread, builds: list[Build], step: Callable[[], units.Made]) -> None:
    try:
        with thread.unlocked():
            made = step()
    except InputError as error:
        for each in builds:
            each.status, each.log = _ERROR, f"{error}\n"
    else:
        for each in builds:
            each.status, (each.unit, each.log, each.executable) = _SUCCESS, made


def _settings(thread: Thread, builds: Iterable[Build], options: str, invalid: Status) -> units.Settings:
    simulator = thread.simulator
    options = f"{_SPIR_OPTIONS.sub('', options)} {simulator.build_options}".strip()
    try:
        parse_options(options)
    except InputError as error:
        for each in builds:
            each.log = f"{error}\n"
        raise ApiError(invalid, str(error).rstrip(".")) from None
    folder = Path(thread.channel.working_folder())
    return units.Settings(options, folder, simulator.builtins, simulator.machine.gpu.family)


Programs = Annotated[list[Program], list_of(Program)]


def _check_devices(devices: list[Device], allowed: list[Device]) -> None:
    require(set(devices) <= set(allowed), Status.INVALID_DEVICE, "a device is not in the context")


@entry("clCreateProgramWithSource")
def create_with_source(thread: Thread, context: Context, count: Uint, strings: Address, lengths: Address) -> Program:
    addresses, channel = read_list(thread, count, strings), thread.channel
    require_value(addresses and all(addresses), "no source is given, or a part of it is NULL")
    sizes = channel.read_words(lengths, count) if lengths else [0] * count
    require(sum(sizes) <= MAX_SOURCE_BYTES, Status.OUT_OF_HOST_MEMORY, f"the source is over {MAX_SOURCE_BYTES} bytes")
    parts = (
        channel.read(at, size) if size else channel.read_string(at) for at, size in zip(addresses, sizes, strict=True)
    )
    # Lengths often count a terminating NUL.
    text = b"".join(part.rstrip(b"\0") for part in parts)
    return Program(context, {device: Build() for device in context.devices}, text)


@entry("clCreateProgramWithBinary")
def create_with_binary(
    thread: Thread, context: Context, devices: Devices, lengths: Address, binaries: Address, statuses: Address
) -> Program:
    require_value(devices and lengths and binaries, "the devices, the lengths or the binaries are not given")
    _check_devices(devices, context.devices)
    channel, found, failure = thread.channel, [], None
    given = zip(channel.read_words(binaries, len(devices)), channel.read_words(lengths, len(devices)), strict=True)
    for index, (address, size) in enumerate(given):
        status = Status.SUCCESS
        try:
            found.append(_read_binary(thread, address, size))
        except ApiError as error:
            status, failure = error.status, error
        channel.write_int(statuses and statuses + 4 * index, status)
    if failure:
        raise failure
    return Program(context, dict(zip(devices, map(Build, found), strict=True)))


def _read_binary(thread: Thread, address: Address, size: int) -> units.Unit:
    require_value(address and size, "a binary is NULL or empty")
    require(size <= MAX_PROGRAM_BYTES, Status.INVALID_BINARY, f"the binary is over {MAX_PROGRAM_BYTES} bytes")
    try:
        return units.from_binary(thread.channel.read(address, size), thread.simulator.machine.gpu.family)
    except InputError as error:
        raise ApiError(Status.INVALID_BINARY, str(error).rstrip(".")) from None


@entry("clCreateProgramWithBuiltInKernels")
def create_with_built_in_kernels(thread: Thread, context: Context, devices: Devices, names: Text) -> Program:
    raise ApiError(Status.INVALID_VALUE, "the device has no built-in kernels")


counted(Program, "Program")


@entry("clBuildProgram")
def build(thread: Thread, program: Program, devices: Devices, options: Text, notify: Notification) -> None:
    inputs = {}
    for each in program.chosen(devices):
        if (given := each.unit if program.source is None else program.source) is None:
            raise ApiError(Status.INVALID_OPERATION, "the program has neither source nor a binary for a device")
        inputs[each] = given
    step = partial(units.build, settings=_settings(thread, inputs, options or "", Status.INVALID_BUILD_OPTIONS))
    program.make(thread, options, notify, Status.BUILD_PROGRAM_FAILURE, inputs, step)


@entry("clCompileProgram")
def compile_program(
    thread: Thread,
    program: Program,
    devices: Devices,
    options: Text,
    headers: Programs,
    names: Address,
    notify: Notification,
) -> None:
    builds = program.chosen(devices)
    if (source := program.source) is None:
        raise ApiError(Status.INVALID_OPERATION, "the program has no source")
    addresses, included = read_list(thread, len(headers), names), dict[str, str]()
    for address, header in zip(addresses, headers, strict=True):
        require_value(address and header.source is not None, "a header has no name or no source")
        included.setdefault(thread.channel.read_string(address).decode(errors="replace"), header.source or "")
    settings = _settings(thread, builds, options or "", Status.INVALID_COMPILER_OPTIONS)
    step = partial(units.compile_object, headers=included, settings=settings)
    program.make(thread, options or "", notify, Status.COMPILE_PROGRAM_FAILURE, dict.fromkeys(builds, source), step)


@entry("clLinkProgram")
def link(
    thread: Thread, context: Context, devices: Devices, options: Text, inputs: Programs, notify: Notification
) -> Program:
    _check_devices(devices, context.devices)
    require_value(inputs, "no program is given")
    words = set((options or "").split())
    valid = words <= _LINK_OPTIONS and (_CREATE_LIBRARY in words or _ENABLE_LINK_OPTIONS not in words)
    require(valid, Status.INVALID_LINKER_OPTIONS, f"{options!r} are not options for linking")
    builds, linked = {device: Build() for device in devices or context.devices}, {}
    for device, each in builds.items():
        found = (given.builds[device].unit for given in inputs if device in given.builds)
        if parts := [unit for unit in found if unit and unit.kind != "executable"]:  # Otherwise it is left out.
            linked[each] = parts
    is_whole = linked and all(len(parts) == len(inputs) for parts in linked.values())
    require(is_whole, Status.INVALID_OPERATION, "an input is neither compiled nor a library, for one of the devices")
    thread.publish(program := Program(context, builds))
    settings = _settings(thread, linked, "", Status.INVALID_LINKER_OPTIONS)

    def step(parts: list[units.Unit]) -> units.Made:
        made = units.link(parts, settings.family)
        return made if _CREATE_LIBRARY in words else units.build(made.unit, settings)

    try:
        program.make(thread, options or "", notify, Status.LINK_PROGRAM_FAILURE, linked, step)
    except ApiError as error:
        error.created = program.handle
        raise
    return program


@query("clGetProgramInfo")
def program_info(thread: Thread, program: Program) -> Answers:
    def binaries() -> list[bytes]:
        return [units.to_binary(each.unit) if each.unit else b"" for each in program.builds.values()]

    return {
        0x1160: uint(program.references),  # CL_PROGRAM_REFERENCE_COUNT
        0x1161: program.context,  # CONTEXT
        0x1162: uint(len(program.devices)),  # NUM_DEVICES
        0x1163: program.devices,  # DEVICES
        0x1164: (program.text or b"") + b"\0",  # SOURCE
        0x1165: lambda: [len(binary) for binary in binaries()],  # BINARY_SIZES
        0x1166: lambda: Scattered(binaries()),  # BINARIES
        0x1167: lambda: len(program.kernel_names(thread)),  # NUM_KERNELS
        0x1168: lambda: ";".join(program.kernel_names(thread)),  # KERNEL_NAMES
        **since_1_2(
            thread, {0x1169: b"", 0x116A: False, 0x116B: False}
        ),  # IL, and SCOPE_GLOBAL_CTORS_ and _DTORS_PRESENT
    }


@query("clGetProgramBuildInfo")
def build_info(thread: Thread, program: Program, device: Device) -> Answers:
    [made] = program.chosen([device])
    variables = made.executable.code.variables if made.executable else ()
    return {
        0x1181: uint(made.status),  # CL_PROGRAM_BUILD_STATUS
        0x1182: made.options or "",  # BUILD_OPTIONS
        0x1183: made.log,  # BUILD_LOG
        0x1184: uint(_BINARY_TYPES[made.unit.kind if made.unit else None]),  # BINARY_TYPE
        **since_1_2(thread, {0x1185: sum(each.size for each in variables)}),  # BUILD_GLOBAL_VARIABLE_TOTAL_SIZE
    }
