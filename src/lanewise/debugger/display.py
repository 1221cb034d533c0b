"""The texts of the commands that only look. Where Oclgrind has the command, they have its shapes."""

import re
from collections.abc import Iterator

from lanewise.compiler.checking.plan import CONSTANT, GLOBAL, LOCAL, PRIVATE, SPACE_NAMES
from lanewise.debugger.execution import Execution
from lanewise.debugger.expressions import Expression, Node
from lanewise.debugger.symbols import CommandError, Frame, Type
from lanewise.debugger.values import text_of
from lanewise.debugger.workitem import WorkItem, spelt
from lanewise.emulator.records import lanes_in
from lanewise.emulator.trace import AT_BARRIER, ENDED
from lanewise.model.text import capital

WIDTH = 100
_CONTROL_CHARACTERS = re.compile(r"[\0-\x08\n-\x1f\x7f-\x9f]")
_STATES = {AT_BARRIER: ", at a barrier", ENDED: ", finished"}


def source_lines(execution: Execution, file: str) -> list[str]:
    text = execution.dispatch.executable.code.sources.get(file)
    return text.removesuffix("\n").split("\n") if text else []


def numbered(number: int, text: str) -> str:
    return f"{number}\t{_CONTROL_CHARACTERS.sub(' ', text.rstrip())}"


def source_line(execution: Execution, frame: Frame) -> str:
    if frame.line is None:
        return "Source line not available."
    lines = source_lines(execution, frame.line.file)
    return numbered(frame.line.line, lines[frame.line.line - 1] if frame.line.line <= len(lines) else frame.line.file)


def instruction(execution: Execution, index: int) -> str:
    operation = execution.dispatch.executable.operations[index]
    return execution.words.instruction(operation, "")[1]


def value(item: WorkItem, expression: Expression, style: str = "") -> str:
    """Or why there is none. The style x is hexadecimal, and f and d take a register as a float or as signed."""
    try:
        found = item.evaluate(expression)
        if style in ("f", "d") and expression.text.startswith("$") and found.address is None:
            return text_of(Type("float" if style == "f" else "signed", found.type.size), found.data)
        return item.text(found, in_hex=style == "x" or item.is_shown_in_hex(expression.text))
    except CommandError as error:
        return str(error)


def named(item: WorkItem, name: str, style: str = "") -> str:
    return value(item, Expression(name, Node("name", name=name)), style)


def call(execution: Execution, item: int, frame: Frame) -> str:
    within = WorkItem(execution, item, frame)
    arguments = ", ".join(f"{name}={named(within, name)}" for name in within.names(parameters=True))
    where = f" at line {frame.line.line}" if frame.line else ""
    return f"{frame.call.function or execution.dispatch.kernel.title}({arguments}){where}"


def launch(execution: Execution) -> Iterator[str]:
    ndrange = execution.dispatch.ndrange
    yield f"Running kernel '{execution.dispatch.kernel.title}'"
    if execution.dispatch.kernel.dialect:
        yield from (f"-> Grid size:  {spelt(ndrange.groups)}", f"-> Block size: {spelt(ndrange.local_size)}")
        return
    yield f"-> Global work size:   {spelt(ndrange.global_size)}"
    yield f"-> Global work offset: {spelt(ndrange.offset)}"
    yield f"-> Local work size:    {spelt(ndrange.local_size)}"


def across_lanes(execution: Execution, item: WorkItem, expression: Expression, style: str) -> Iterator[str]:
    """A row starts with its first lane's number. The lanes that are off are in brackets."""
    first, active = item.item - item.lane, execution.active(item.wavefront)
    cells = []
    for lane in range(min(execution.lanes, execution.items - first)):
        text = value(WorkItem(execution, first + lane, item.frame), expression, style)
        cells.append(f"{text} " if active >> lane & 1 else f"[{text}]")
    width = max(map(len, cells)) + 1
    columns = next((count for count in (16, 8, 4, 2) if count * width < WIDTH), 1)
    yield f"{expression.text} in {execution.words.wavefront} {item.wavefront}:"
    for start in range(0, len(cells), columns):
        yield f"{start:4}:{''.join(cell.rjust(width) for cell in cells[start : start + columns])}".rstrip()


def registers(execution: Execution, item: WorkItem) -> Iterator[str]:
    names, style = execution.register_names, "x" * (execution.words.code_base == 16)
    yield "  ".join(f"{name} = {named(item, f'${name}', style)}" for name in ("pc", *names.special))
    scalars = execution.scalars[item.wavefront, : execution.dispatch.kernel.scalar_registers]
    vectors = execution.vectors[item.wavefront, :, item.lane]
    files = {
        prefix: vectors[numbers.start : numbers.stop] for prefix, numbers in names.vector_files(len(vectors)).items()
    }
    if len(files) > 1:  # The first is not as long as its numbers allow.
        files[names.vector_prefix] = vectors[
            : min(execution.dispatch.kernel.vector_registers, len(files[names.vector_prefix]))
        ]
    for letter, words in ((names.scalar_prefix, scalars), *files.items()):
        for start in range(0, len(words), 8):
            yield f"{f'{letter}{start}':>4}: {' '.join(f'{word:08x}' for word in words[start : start + 8])}"


def wavefronts(execution: Execution) -> Iterator[str]:
    words = execution.words
    yield f"{capital(words.group)} {spelt(execution.dispatch.group_id(execution.group))}"
    for number, state in enumerate(execution.launch.reader.states):
        by_line: dict[int, int] = {}
        for lanes, statement in execution.trails[number]:
            by_line[statement.line.line] = by_line.get(statement.line.line, 0) | lanes
        first = spelt(words.member_id(execution.dispatch.item(execution.group, number * execution.lanes)))
        yield f"{capital(words.wavefront)} {number}, from {words.item} {first}{_STATES.get(state, '')}"
        for line, lanes in sorted(by_line.items()) if state != ENDED else ():
            yield f"  line {line}: lanes {_runs(lanes)}"


def _runs(mask: int) -> str:
    pairs = zip(lanes_in(mask & ~(mask << 1)), lanes_in(mask & ~(mask >> 1)), strict=True)
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in pairs)


def regions(execution: Execution, item: WorkItem, space: int) -> list[tuple[int, int, str]]:
    """The address, size and name of what is in one address space. Constants count as global."""
    if space != PRIVATE:
        spaces = (GLOBAL, CONSTANT) if space == GLOBAL else (LOCAL,)
        objects = execution.launch.memory.objects.values()
        shown = [each for each in objects if each.name or each.parameter is not None or each.space == LOCAL]
        return [(item.address_of(each), each.size, each.noun) for each in shown if each.space in spaces]
    if execution.launch.is_machine_code:
        return [(0, execution.dispatch.addresses.private_bytes, f"{execution.words.private} memory")]
    found = []
    for name in (*item.names(parameters=True), *item.names(parameters=False)):
        try:
            variable = item.lookup(name)
        except CommandError:
            continue
        if variable.space == PRIVATE and variable.address is not None:
            found.append((variable.address, variable.type.size, f"{execution.words.private} variable '{name}'"))
    return sorted(found)


def memory_map(execution: Execution, item: WorkItem) -> Iterator[str]:
    for space in (GLOBAL, LOCAL, PRIVATE):
        for address, size, name in regions(execution, item, space):
            yield f"{SPACE_NAMES[space][0]}mem {address:#16x} {size:10} bytes  {name}"


def dump(address: int, data: bytes) -> Iterator[str]:
    for at in range(0, len(data), 4):
        yield f"{address + at:16X}: {data[at : at + 4].hex(' ').upper()}"
