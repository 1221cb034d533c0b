"""Gives a program's variables their allocations. They last from launch to launch, and all of its builds share them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from lanewise.compiler import Program
from lanewise.memory.allocation import Allocation
from lanewise.memory.host import allocate
from lanewise.memory.space import DeviceMemory
from lanewise.model.codeobject import HEAP, OWN_HEAP, CodeObject, Variable
from lanewise.system.heap import HEAP_BYTES

_CONSTANTS = ""  # stands for a copy of the image, to which a variable points. The images of kernels come and go.
_kept: WeakKeyDictionary[Program, dict[str, Allocation]] = WeakKeyDictionary()


def place_variables(program: Program, memory: DeviceMemory) -> Mapping[str, int]:
    """Their addresses by name. They get their initial values when the program first runs."""
    code, placed = program.code, memory.variables.get(program.origin, {})
    if missing := [each for each in _needed(code) if each.name not in placed]:
        placed = memory.variables[program.origin] = placed | {each.name: _map(each, memory) for each in missing}
        image = placed.get(code.own_image or _CONSTANTS, 0)
        for each in (each for each in missing if each.name != OWN_HEAP):
            found = memory.around(placed[each.name])
            assert found
            code.load(found.data.data, image, placed, each.address)
    if code.has_heap and HEAP not in placed:
        placed = memory.variables[program.origin] = placed | {HEAP: _heap_of(memory, HEAP)}
    return placed


def find_variable(program: Program, memory: DeviceMemory, name: str) -> tuple[int, int] | None:
    """The address and the size of the one with this symbol."""
    code = program.code
    if found := next((each for each in code.variables if each.name == name), None):
        return place_variables(program, memory)[name], found.size
    if code.own_image and (found := next((each for each in code.fixed_variables if each.name == name), None)):
        return place_variables(program, memory)[code.own_image] + found.address, found.size
    return None


def take_variables(program: Program, memory: DeviceMemory) -> list[int]:
    """The addresses to free as a program is unloaded. A heap goes with the last one that uses it."""
    placed = dict(memory.variables.pop(program.origin, {}))
    for heap in placed.keys() & {HEAP, OWN_HEAP}:
        if any(heap in each for owner, each in memory.variables.items() if owner != heap):
            del placed[heap]
        else:
            del memory.variables[heap]
    return [*placed.values()]


def _heap_of(memory: DeviceMemory, name: str) -> int:
    """One program may free what another has allocated."""
    if name not in memory.variables:
        memory.variables[name] = {name: memory.map(allocate(HEAP_BYTES), "the heap of malloc", writable=True)}
    return memory.variables[name][name]


def _needed(code: CodeObject) -> list[Variable]:
    variables = list(code.variables)
    if code.own_image or any(each.holds(place) for place, _ in code.relocations for each in variables):
        variables.append(Variable(code.own_image or _CONSTANTS, 0, len(code.image)))
    return variables


def _map(variable: Variable, memory: DeviceMemory) -> int:
    if variable.name == OWN_HEAP:
        return _heap_of(memory, OWN_HEAP)
    if variable.name == _CONSTANTS:
        return memory.map(allocate(variable.size), "the program's constants", writable=False)
    noun = f"global variable '{variable.spelling}'" if variable.address else "the program's variables"
    return memory.map(allocate(variable.size), noun, writable=True)


@contextmanager
def lasting_variables(program: Program, memory: DeviceMemory) -> Iterator[None]:
    """Carries them from one device to the next. A new device gives them the same addresses, if they come first."""
    if kept := _kept.get(program.origin):
        addresses = {name: memory.map(each.data, each.name, each.writable) for name, each in kept.items()}
        memory.variables[program.origin] = addresses
    try:
        yield
    finally:
        if placed := memory.variables.get(program.origin):
            _kept[program.origin] = {name: found for name, at in placed.items() if (found := memory.around(at))}
