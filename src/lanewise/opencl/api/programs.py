"""Programs: building, compiling, linking, and their binaries."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from lanewise import compiler
from lanewise.compiler import units
from lanewise.compiler.includes import MAX_SOURCE_BYTES
from lanewise.compiler.job import MAX_PROGRAM_BYTES
from lanewise.compiler.options import parse_options
from lanewise.errors import InputError
from lanewise.opencl.api.contexts import Context, Resource
from lanewise.opencl.api.platform import Device, Devices
from lanewise.opencl.entry import (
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
from lanewise.opencl.objects import Thread
from lanewise.opencl.status import ApiError, Status, require, require_value

_SUCCESS, _NONE, _ERROR, _IN_PROGRESS = 0, -1, -2, -3
_BINARY_TYPES = {None: 0, "object": 1, "library": 2, "executable": 4}
_SPIR_OPTIONS = re.compile(r"(?<!\S)(-x\s+spir|-spir-std=1\.2)(?!\S)")
_CREATE_LIBRARY, _ENABLE_LINK_OPTIONS = "-create-library", "-enable-link-options"
_LINK_OPTIONS = {
    *(_CREATE_LIBRARY, _ENABLE_LINK_OPTIONS, "-cl-denorms-are-zero", "-cl-no-signed-zeros", "-cl-no-signed-zeroes"),
    *("-cl-unsafe-math-optimizations", "-cl-finite-math-only", "-cl-fast-relaxed-math"),
}


class Program(Resource):
    noun, invalid = "program", Status.INVALID_PROGRAM

    def __init__(
        self, context: Context, devices: list[Device], source: str | None = None, unit: units.Unit | None = None
    ) -> None:
        super().__init__(context)
        self.devices = devices or context.devices
        self.source = source
        self.unit = unit  # its binary
        self.executable: compiler.Program | None = None
        self.status = _NONE
        self.options = ""
        self.log = ""
        self.kernels = 0
        self.default_options = False  # whether it was built with NULL for its options

    def built(self, thread: Thread) -> compiler.Program:
        if self.status == _NONE and self.unit and self.unit.kind == "executable":
            build(thread, self, [], None, Notify(0, 0))  # Programs skip this step for a binary, and drivers let them.
        if self.executable is None:
            raise ApiError(Status.INVALID_PROGRAM_EXECUTABLE, "the program has not been built successfully")
        return self.executable

    @property
    def describes_arguments(self) -> bool:
        """The specification requires the option. Programs that were written on PoCL also count on giving none."""
        return self.default_options or bool(self.unit and "-cl-kernel-arg-info" in self.unit.options)

    def make(
        self, thread: Thread, options: str, notify: Notify, failure: Status, step: Callable[[], units.Made]
    ) -> None:
        require(not self.kernels, Status.INVALID_OPERATION, "the program has kernels, which must be released first")
        require(self.status != _IN_PROGRESS, Status.INVALID_OPERATION, "the program is being built")
        self.status, self.options, self.executable = _IN_PROGRESS, options, None
        self.unit = self.unit if self.source is None else None
        if notify.function:
            thread.due.append(((notify.function, self.handle, notify.data), None))
        try:
            with thread.unlocked():
                made = step()
            self.status, (self.unit, self.log, self.executable) = _SUCCESS, made
        except InputError as error:
            self.log = f"{error}\n"
            first_error = next((line for line in self.log.splitlines() if "error: " in line), self.log.split("\n")[0])
            raise ApiError(failure, f"the build log says: {first_error.rstrip('.')}") from None
        finally:
            self.status = _ERROR if self.status == _IN_PROGRESS else self.status

    def settings(self, thread: Thread, options: str, invalid: Status) -> units.Settings:
        simulator = thread.simulator
        options = f"{_SPIR_OPTIONS.sub('', options)} {simulator.build_options}".strip()
        try:
            parse_options(options)
        except InputError as error:
            self.log = f"{error}\n"
            raise ApiError(invalid, str(error).rstrip(".")) from None
        return units.Settings(options, Path(thread.channel.working_folder()), simulator.builtins)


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
    return Program(context, [], source=b"".join(part.rstrip(b"\0") for part in parts).decode(errors="replace"))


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
    return Program(context, devices, unit=found[0])


def _read_binary(thread: Thread, address: Address, size: int) -> units.Unit:
    require_value(address and size, "a binary is NULL or empty")
    require(size <= MAX_PROGRAM_BYTES, Status.INVALID_BINARY, f"the binary is over {MAX_PROGRAM_BYTES} bytes")
    try:
        return units.from_binary(thread.channel.read(address, size))
    except InputError as error:
        raise ApiError(Status.INVALID_BINARY, str(error).rstrip(".")) from None


@entry("clCreateProgramWithBuiltInKernels")
def create_with_built_in_kernels(thread: Thread, context: Context, devices: Devices, names: Text) -> Program:
    raise ApiError(Status.INVALID_VALUE, "the device has no built-in kernels")


counted(Program, "Program")


@entry("clBuildProgram")
def build(thread: Thread, program: Program, devices: Devices, options: Text, notify: Notification) -> None:
    _check_devices(devices, program.devices)
    given: Any = program.unit if program.source is None else program.source
    require(given is not None, Status.INVALID_OPERATION, "the program has neither source nor a binary")
    settings = program.settings(thread, options or "", Status.INVALID_BUILD_OPTIONS)
    program.default_options = options is None
    program.make(thread, options or "", notify, Status.BUILD_PROGRAM_FAILURE, lambda: units.build(given, settings))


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
    _check_devices(devices, program.devices)
    if (source := program.source) is None:
        raise ApiError(Status.INVALID_OPERATION, "the program has no source")
    addresses, included = read_list(thread, len(headers), names), dict[str, str]()
    for address, header in zip(addresses, headers, strict=True):
        require_value(address and header.source is not None, "a header has no name or no source")
        included.setdefault(thread.channel.read_string(address).decode(errors="replace"), header.source or "")
    settings = program.settings(thread, options or "", Status.INVALID_COMPILER_OPTIONS)
    failure = Status.COMPILE_PROGRAM_FAILURE
    program.make(thread, options or "", notify, failure, lambda: units.compile_object(source, included, settings))


@entry("clLinkProgram")
def link(
    thread: Thread, context: Context, devices: Devices, options: Text, inputs: Programs, notify: Notification
) -> Program:
    _check_devices(devices, context.devices)
    require_value(inputs, "no program is given")
    words = set((options or "").split())
    valid = words <= _LINK_OPTIONS and (_CREATE_LIBRARY in words or _ENABLE_LINK_OPTIONS not in words)
    require(valid, Status.INVALID_LINKER_OPTIONS, f"{options!r} are not options for linking")
    parts = [each.unit for each in inputs if each.unit and each.unit.kind != "executable"]
    require(len(parts) == len(inputs), Status.INVALID_OPERATION, "an input is neither compiled nor a library")
    program = Program(context, devices)
    thread.publish(program)
    settings = program.settings(thread, "", Status.INVALID_LINKER_OPTIONS)

    def step() -> units.Made:
        made = units.link(parts)
        return made if _CREATE_LIBRARY in words else units.build(made.unit, settings)

    try:
        program.make(thread, options or "", notify, Status.LINK_PROGRAM_FAILURE, step)
    except ApiError as error:
        error.created = program.handle
        raise
    return program


@query("clGetProgramInfo")
def program_info(thread: Thread, program: Program) -> Answers:
    def binaries() -> list[bytes]:
        return [units.to_binary(program.unit) if program.unit else b""] * len(program.devices)

    return {
        0x1160: uint(program.references),  # CL_PROGRAM_REFERENCE_COUNT
        0x1161: program.context,  # CONTEXT
        0x1162: uint(len(program.devices)),  # NUM_DEVICES
        0x1163: program.devices,  # DEVICES
        0x1164: program.source or "",  # SOURCE
        0x1165: lambda: [len(binary) for binary in binaries()],  # BINARY_SIZES
        0x1166: lambda: Scattered(binaries()),  # BINARIES
        0x1167: lambda: len(program.built(thread).kernel_names),  # NUM_KERNELS
        0x1168: lambda: ";".join(program.built(thread).kernel_names),  # KERNEL_NAMES
    }


@query("clGetProgramBuildInfo")
def build_info(thread: Thread, program: Program, device: Device) -> Answers:
    _check_devices([device], program.devices)
    return {
        0x1181: uint(program.status),  # CL_PROGRAM_BUILD_STATUS
        0x1182: program.options,  # BUILD_OPTIONS
        0x1183: program.log,  # BUILD_LOG
        0x1184: uint(_BINARY_TYPES[program.unit.kind if program.unit else None]),  # BINARY_TYPE
    }
