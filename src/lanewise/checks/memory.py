"""Lays out a checked launch's memory: a window for each buffer and variable, and the shadows beside them."""

from collections.abc import Sequence
from math import prod

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from lanewise.checks.accesses import LOW_HALF, Window
from lanewise.checks.options import Checks
from lanewise.checks.races import History
from lanewise.compiler.checking import plan
from lanewise.compiler.checking.plan import CONSTANT, GLOBAL, LOCAL, PRIVATE, Call, Plan, Variable
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.state import address_of, allocate, round_up
from lanewise.launch import Argument, Buffer, Image, LocalMemory

Bytes = NDArray[np.uint8]
MACHINE_LOCAL_WINDOW = plan.FIRST_WINDOW[LOCAL]
"""Stands for all local memory of a kernel that came as machine code."""


class Object(Struct, frozen=True):
    """A buffer or a variable."""

    name: str
    noun: str  # what a sentence calls it: buffer 'a'
    space: int
    address: int
    size: int
    parameter: int | None = None
    declared: Call | None = None
    released: bool = False
    data: Bytes | None = None  # a private variable's has each work-item's copy in turn
    undefined: Bytes | None = None


class CheckedMemory:
    def __init__(self, dispatch: Dispatch, built: Plan | None, arguments: Sequence[Argument], checks: Checks) -> None:
        self.objects: dict[int, Object] = {}  # by window
        self.windows: dict[int, Window] = {}
        self._dispatch = dispatch
        self._checks = checks
        self._is_marked = built is not None
        self._has_shadows = built is not None and checks.uninitialized
        self._local: list[tuple[memoryview, bytes]] = []  # arrays, and what each holds when a work-group starts
        self._mapped: list[tuple[Bytes, Bytes]] = []  # parts of buffers, and what each held before the launch
        self._add_buffers(arguments)
        for variable in built.variables if built else ():
            given = None if variable.parameter is None else arguments[variable.parameter]
            self._add_variable(variable, given.size if isinstance(given, LocalMemory) else variable.size)
        if built is None:
            size = dispatch.local_bytes
            self._add(Object("", "local memory", LOCAL, MACHINE_LOCAL_WINDOW << 32, size))
        else:
            self._place_bounds()

    def start_group(self) -> None:
        for array, content in self._local:
            array[:] = content

    def restore_mapped(self) -> None:
        """Undoes the writes that the emulator could not leave out."""
        for part, content in self._mapped:
            part[:] = content

    def nearest(self, address: int) -> Object | None:
        """What an address is in, or most likely ran out of."""
        if found := self.objects.get(address >> 32):
            return found
        mapping = self._dispatch.memory.nearest(address)
        return self.objects.get(mapping.address >> 32) if mapping else None

    def _place_bounds(self) -> None:
        bounds = np.zeros((plan.BOUNDS_WINDOW, 2), np.uint32)
        for number, window in self.windows.items():
            if number < plan.BOUNDS_WINDOW:
                bounds[number] = window.start, window.start + window.size
        self._dispatch.memory.place(plan.BOUNDS_WINDOW << 32, bounds, "", writable=False)

    def _add(self, added: Object) -> Window:
        self.objects[added.address >> 32] = added
        self.windows[added.address >> 32] = window = Window(added.address & LOW_HALF, added.size)
        if added.space == LOCAL and self._checks.races:
            window.history = History(added.size, is_global=False)
        return window

    def _add_buffers(self, arguments: Sequence[Argument]) -> None:
        memory, parameters = self._dispatch.memory, self._dispatch.kernel.parameters
        given: dict[int, tuple[int, Buffer]] = {}
        for number, argument in enumerate(arguments):
            buffer = argument.pixels if isinstance(argument, Image) else argument
            if isinstance(buffer, np.ndarray):
                buffer = Buffer(buffer, writable=buffer.flags.writeable)  # type: ignore[arg-type]
            if isinstance(buffer, Buffer):
                # To assign `p->x`, machine code may load the whole vector.
                buffer = buffer if self._is_marked else replace(buffer, readable=True)
                buffer = replace(buffer, readable=False, writable=False) if buffer.released else buffer
                given.setdefault(id(buffer.data), (number, buffer))
        shared = []
        for mapping in list(memory.mappings.values()):
            data = mapping.array.reshape(-1).view(np.uint8)
            position, buffer = given.get(id(mapping.array), (None, Buffer(data, writable=False)))
            name, noun, space = "", mapping.name, CONSTANT
            if position is not None:
                name, is_image = parameters[position].name, parameters[position].kind == "image"
                space = CONSTANT if parameters[position].address_space == "constant" else GLOBAL
                noun = f"{'image' if is_image else 'buffer'} " + (f"'{name}'" if name else f"argument {position + 1}")
            undefined = self._shadow(mapping.address, len(data), buffer.undefined)
            added = Object(
                name, noun, space, mapping.address, len(data), position, None, buffer.released, data, undefined
            )
            window = self._add(added)
            window.readable, window.writable, window.mapped = buffer.readable, buffer.writable, [*buffer.mapped]
            if position is not None:
                shared.append((address_of(data), window))
                self._restrict(added, buffer)
        if self._checks.races:
            _share_histories(shared)

    def _restrict(self, added: Object, buffer: Buffer) -> None:
        """The emulator can leave out only the accesses that are bad anywhere in a buffer."""
        if self._checks.lenient:
            return
        mappings = [host_writes for start, stop, host_writes in buffer.mapped if start <= 0 and stop >= added.size]
        readable = buffer.readable and not any(mappings)
        writable = buffer.writable and buffer.data.flags.writeable and not mappings
        self._dispatch.memory.place(added.address, buffer.data, added.noun, readable, writable)
        for start, stop, _ in buffer.mapped if writable else ():
            for array in (each for each in (buffer.data, added.undefined) if each is not None):
                self._mapped.append((array[start:stop], array[start:stop].copy()))
        if added.undefined is not None:
            self._dispatch.memory.place(
                added.address | plan.SHADOW_WINDOW << 32, added.undefined, "", readable, writable
            )

    def _shadow(self, address: int, size: int, given: Bytes | None = None) -> Bytes | None:
        if not self._has_shadows:
            return None
        shadow = allocate(size) if given is None else given
        self._dispatch.memory.place(address | plan.SHADOW_WINDOW << 32, shadow, "")
        return shadow

    def _add_variable(self, variable: Variable, size: int) -> None:
        dispatch, space, address = self._dispatch, variable.space, variable.window << 32 | variable.start
        name = variable.name if variable.parameter is None else dispatch.kernel.parameters[variable.parameter].name
        kind = plan.SPACE_NAMES[space] + (" variable" if variable.parameter is None else " buffer")
        noun = f"{kind} '{name}'" if name else f"an unnamed {kind}"
        data = undefined = None
        if space == CONSTANT:
            image = dispatch.memory.mappings[dispatch.code_address >> 32].array
            data = image[variable.image_offset : variable.image_offset + size].copy()
        elif variable.window < plan.FIRST_REGISTER_VARIABLE:
            copies = prod(dispatch.ndrange.local_size)
            data = allocate(size if space == LOCAL else copies * round_up(size, plan.INSTANCE_ALIGNMENT))
        if data is not None:
            first = address & ~LOW_HALF if space == PRIVATE else address
            dispatch.memory.place(first, data, noun, writable=space != CONSTANT)
            fresh = [(data, 0)]
            if (undefined := self._shadow(first, len(data))) is not None and space != CONSTANT:
                dispatch.memory.place(first | plan.ORIGIN_WINDOW << 32, origins := allocate(round_up(len(data), 4)), "")
                fresh += [(undefined, 0xFF), (origins, 0)]
            if space == LOCAL:
                self._local += [(array.data, bytes([byte]) * len(array)) for array, byte in fresh]
        added = Object(name, noun, space, address, size, variable.parameter, variable.declared, False, data, undefined)
        self._add(added).writable = space != CONSTANT


def _share_histories(buffers: list[tuple[int, Window]]) -> None:
    """By host address, so that sub-buffers and views race with whatever they overlap."""
    runs: list[list[tuple[int, Window]]] = []
    end = 0
    for host, window in sorted(buffers, key=lambda buffer: buffer[0]):
        if host >= end:
            runs.append([])
        runs[-1].append((host, window))
        end = max(end, host + window.size)
    for run in runs:
        if any(window.writable for _, window in run):
            history = History(max(host + window.size for host, window in run) - run[0][0], is_global=True)
            for host, window in run:
                window.history, window.offset = history, host - run[0][0]
