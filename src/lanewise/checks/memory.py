"""Lays out a checked launch's memory: a window for each buffer and variable, and the shadows beside them."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from lanewise.checks.accesses import LOW_HALF, SharedImage, Window
from lanewise.checks.buffers import Placed, buffer_of
from lanewise.checks.coverage import Coverage
from lanewise.checks.options import Checks
from lanewise.checks.races import History
from lanewise.compiler.checking import plan
from lanewise.compiler.checking.plan import CONSTANT, GLOBAL, LOCAL, PRIVATE, Call, Plan, Variable
from lanewise.emulator.dispatch import Dispatch
from lanewise.memory.host import address_of, allocate, round_up
from lanewise.model.launch import Argument, Image, LocalMemory, Touched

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
    def __init__(
        self,
        dispatch: Dispatch,
        built: Plan | None,
        arguments: Sequence[Argument],
        placed: Sequence[Placed],
        checks: Checks,
    ) -> None:
        self.objects: dict[int, Object] = {}  # by window
        self.windows: dict[int, Window] = {}
        self.placed = placed
        self._dispatch = dispatch
        self._checks = checks
        self._is_marked = built is not None
        self._has_shadows = built is not None and checks.uninitialized
        self._local: list[tuple[memoryview, bytes]] = []  # arrays, and what each holds when a work-group starts
        self._coverages: list[tuple[Placed, Coverage, Coverage]] = []  # of reads, and of writes
        self._add_buffers(arguments)
        for variable in built.variables if built else ():
            given = None if variable.parameter is None else arguments[variable.parameter]
            self._add_variable(variable, given.size if isinstance(given, LocalMemory) else variable.size)
        if built is None:
            size = dispatch.local_bytes
            self._add(Object("", f"{dispatch.words.local} memory", LOCAL, MACHINE_LOCAL_WINDOW << 32, size))
        else:
            self._place_bounds()

    def start_group(self) -> None:
        for array, content in self._local:
            array[:] = content

    def touched(self) -> Callable[[], list[Touched]]:
        """Gives the buffers that have been read or written. That takes time, and only programs need it."""
        return partial(_touched, self._coverages)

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
        self._dispatch.memory.place(plan.SAMPLED_WINDOW << 32, allocate(2 * plan.FIRST_WINDOW[LOCAL]), "")

    def _add(self, added: Object) -> Window:
        self.objects[added.address >> 32] = added
        self.windows[added.address >> 32] = window = Window(added.address & LOW_HALF, added.size)
        if added.space == LOCAL and self._checks.races:
            window.history = History(added.size, is_global=False)
        return window

    def _add_buffers(self, arguments: Sequence[Argument]) -> None:
        placed = {each.address >> 32 for each in self.placed}
        for number, mapping in list(self._dispatch.memory.mappings.items()):
            if number not in placed:  # the driver's own
                data = mapping.array.reshape(-1).view(np.uint8)
                undefined = self._shadow(mapping.address, len(data))
                added = Object("", mapping.name, CONSTANT, mapping.address, len(data), data=data, undefined=undefined)
                self._add(added).writable = False
        windows = {id(each.buffer.data): (address_of(each.bytes), self._add_buffer(each)) for each in self.placed}
        if self._checks.races:
            _share_histories(list(windows.values()))
        images = filter(None, (buffer_of(argument) for argument in arguments if isinstance(argument, Image)))
        for run in _overlapping([windows[id(pixels.data)] for pixels in images]):
            image = SharedImage() if len(run) > 1 else None
            for _, window in run:
                window.image = image

    def _add_buffer(self, placed: Placed) -> Window:
        (buffer, address, position), data = placed, placed.bytes
        name, noun, space = "", "a buffer whose address was stored", GLOBAL
        if position is not None:
            parameter = self._dispatch.kernel.parameters[position]
            name, space = parameter.name, CONSTANT if parameter.address_space == "constant" else GLOBAL
            kind = "image" if parameter.kind == "image" else "buffer"
            noun = f"image '{name}'" if kind == "image" else self._dispatch.words.buffer_name(name)
            noun = noun if name else f"{kind} argument {position + 1}"
        undefined = self._shadow(address, len(data), buffer.undefined)
        window = self._add(
            Object(name, noun, space, address, len(data), position, None, buffer.released, data, undefined)
        )
        # To assign `p->x`, machine code may load the whole vector.
        window.readable = (buffer.readable or not self._is_marked) and not buffer.released
        window.writable, window.mapped = buffer.writable and not buffer.released, [*buffer.mapped]
        window.read, window.written = read, written = Coverage(len(data)), Coverage(len(data))
        self._coverages.append((placed, read, written))
        return window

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


def _touched(coverages: list[tuple[Placed, Coverage, Coverage]]) -> list[Touched]:
    every = (Touched(each.buffer, each.parameter, _ranges(read), _ranges(written)) for each, read, written in coverages)
    return [each for each in every if len(each.read) or len(each.written)]


def _ranges(coverage: Coverage) -> NDArray[np.int64]:
    return np.array(memoryview(coverage.edges()), np.int64).reshape(-1, 2)


def _overlapping(buffers: list[tuple[int, Window]]) -> list[list[tuple[int, Window]]]:
    """Each comes with its host address, by which sub-buffers and views are grouped with whatever they overlap."""
    runs: list[list[tuple[int, Window]]] = []
    end = 0
    for host, window in sorted(buffers, key=lambda buffer: buffer[0]):
        if host >= end:
            runs.append([])
        runs[-1].append((host, window))
        end = max(end, host + window.size)
    return runs


def _share_histories(buffers: list[tuple[int, Window]]) -> None:
    for run in _overlapping(buffers):
        if any(window.writable for _, window in run):
            history = History(max(host + window.size for host, window in run) - run[0][0], is_global=True)
            for host, window in run:
                window.history, window.offset = history, host - run[0][0]
