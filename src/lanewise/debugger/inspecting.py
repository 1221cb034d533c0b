"""The commands that only look. Each one's docstring is its help, with gaps for the vocabulary's words."""

import re
from cmd import Cmd
from collections.abc import Iterable

from lanewise.compiler.checking.plan import GLOBAL, LOCAL, PRIVATE
from lanewise.debugger import display
from lanewise.debugger.control import Control
from lanewise.debugger.execution import Execution
from lanewise.debugger.expressions import parse_all
from lanewise.debugger.points import Points
from lanewise.debugger.symbols import CommandError, Frame
from lanewise.debugger.workitem import WorkItem
from lanewise.semantics.operation import is_listed

LISTED_LINES = 10
DUMPED_BYTES = 8


def integer(text: str, complaint: str, base: int = 10) -> int:
    if not re.fullmatch(r"[0-9]{1,20}" if base == 10 else r"(0x)?[0-9a-f]{1,16}", text.lower()):
        raise CommandError(complaint)
    return int(text, base)


def _styled(argument: str) -> tuple[str, str]:
    style, rest = re.fullmatch(r"(?:/(\w*))?(.*)", argument, re.DOTALL).groups("")  # type: ignore[union-attr]
    if style not in ("", "x", "f", "d"):
        raise CommandError(f"There is no format /{style}. There are /x, /f and /d.")
    return style, rest


class Inspecting(Cmd):
    control: Control
    points: Points
    depth = 0  # of the selected frame
    listed: range | None = None  # the lines that `list` showed last

    @property
    def execution(self) -> Execution:
        return self.control.execution

    @property
    def frames(self) -> list[Frame]:
        return WorkItem.frames_at(self.execution, self.control.item)

    @property
    def item(self) -> WorkItem:
        return WorkItem(self.execution, self.control.item, self.frames[self.depth])

    def say(self, lines: str | Iterable[str]) -> None:
        self.stdout.writelines(f"{line}\n" for line in ([lines] if isinstance(lines, str) else lines))
        self.stdout.flush()

    def show_line(self) -> None:
        frame = self.frames[self.depth]
        self.say(display.source_line(self.execution, frame))
        if frame.line is None:
            self.show_instruction()

    def show_instruction(self) -> None:
        if not self.control.has_ended:
            self.say(f"=> {display.instruction(self.execution, self.execution.pending(self.item.wavefront))}")

    def do_backtrace(self, argument: str) -> None:
        """Shows the calls that the {item} is in, the innermost first."""
        calls = (display.call(self.execution, self.control.item, frame) for frame in self.frames)
        self.say(f"#{depth} {call}" for depth, call in enumerate(calls))

    def do_frame(self, argument: str) -> None:
        """frame [N]: selects a call by its number in the backtrace. Names then mean that function's variables."""
        self._select_frame(integer(argument, "Invalid frame number.") if argument else self.depth)

    def do_up(self, argument: str) -> None:
        """Selects the caller's frame."""
        self._select_frame(self.depth + 1)

    def do_down(self, argument: str) -> None:
        """Selects the frame that this one has called."""
        self._select_frame(self.depth - 1)

    def _select_frame(self, depth: int) -> None:
        if depth not in range(len(self.frames)):
            raise CommandError(f"There is no such frame: the outermost is #{len(self.frames) - 1}, the innermost #0.")
        self.depth, self.listed = depth, None
        self.say(f"#{depth} {display.call(self.execution, self.control.item, self.frames[depth])}")
        self.show_line()

    def do_list(self, argument: str) -> None:
        """list [LINE | -]: shows the next ten source lines, those around a line, or the ten before."""
        here = self.frames[self.depth].line
        if not here or not (lines := display.source_lines(self.execution, here.file)):
            raise CommandError("No source code available.")
        last = range(here.line, here.line + 1) if self.listed is None else self.listed
        first = last.start - LISTED_LINES if argument == "-" else last.stop
        if argument not in ("", "-"):
            first = integer(argument, "Invalid line number.") - LISTED_LINES // 2
        self.listed = range(1, len(lines) + 1)[max(0, first - 1) :][:LISTED_LINES] or range(len(lines) + 1, 0)
        self.say(display.numbered(number, lines[number - 1]) for number in self.listed)

    def do_disassemble(self, argument: str) -> None:
        """disassemble [COUNT]: shows the {wavefront}'s next machine instructions."""
        first = self.execution.pending(self.item.wavefront)
        count = integer(argument, "Invalid count.") if argument else LISTED_LINES
        operations = self.execution.dispatch.executable.operations
        shown = [index for index in range(first, min(first + count, len(operations))) if is_listed(operations[index])]
        self.say(f"{'=>' if at == first else '  '} {display.instruction(self.execution, at)}" for at in shown)

    def do_print(self, argument: str) -> None:
        """print[/x] EXPRESSION...: shows the values of C expressions, such as i, v.xy, p->next or a[i + 1].
        a[0]@8 is eight elements. A name with $ is a register; /f and /d show one as a float or as signed.
        """
        style, text = _styled(argument)
        self.say(f"{each.text} = {display.value(self.item, each, style)}" for each in parse_all(text))

    def do_lanes(self, argument: str) -> None:
        """lanes[/x] EXPRESSION...: like print, for every lane of the {wavefront}. Lanes that are off are in brackets."""  # noqa: E501
        style, text = _styled(argument)
        for expression in parse_all(text):
            self.say(display.across_lanes(self.execution, self.item, expression, style))

    def do_info(self, argument: str) -> None:
        """info: shows the launch and the selected {item}.
        info break | locals | args | registers | {wavefront}s | memory: shows those.
        """
        execution, item, topic = self.execution, self.item, argument.lower()
        if not topic:
            self.say([*display.launch(execution), "", f"Current {execution.words.item}: {item.ids}"])
            self.say(f"In function {display.call(execution, item.item, self.frames[self.depth])}")
            self.show_line()
        elif "breakpoints".startswith(topic) or topic in ("watch", "watchpoints"):
            self.say(map(str, self.points.all()))
        elif "locals".startswith(topic) or "args".startswith(topic):
            self.say(f"{name} = {display.named(item, name)}" for name in item.names(parameters=topic[0] == "a"))
        elif "registers".startswith(topic):
            self.say(display.registers(execution, item))
        elif "wavefronts".startswith(topic) or f"{execution.words.wavefront}s".startswith(topic):
            self.say(display.wavefronts(execution))
        elif "memory".startswith(topic):
            self.say(display.memory_map(execution, item))
        else:
            raise CommandError(f"Invalid info command: {argument}")

    def do_gmem(self, argument: str) -> None:
        """gmem [HEXADDRESS [SIZE]]: dumps global or constant memory; all of it, without an address."""
        self._dump(GLOBAL, argument)

    def do_lmem(self, argument: str) -> None:
        """lmem [HEXADDRESS [SIZE]]: dumps the {group}'s {local} memory; all of it, without an address."""
        self._dump(LOCAL, argument)

    def do_pmem(self, argument: str) -> None:
        """pmem [HEXADDRESS [SIZE]]: dumps the {item}'s {private} memory; its variables, without an address."""
        self._dump(PRIVATE, argument)

    def _dump(self, space: int, argument: str) -> None:
        item, words = self.item, argument.split()
        if len(words) > 2:
            raise CommandError("Invalid number of arguments.")
        wanted = [(address, size) for address, size, _ in display.regions(self.execution, item, space)]
        if words:
            size = integer(words[1], "Invalid size.") if words[1:] else DUMPED_BYTES
            wanted = [(integer(words[0], "Invalid address.", 16), size)]
        try:
            blocks = [(address, item.read(space, address, size)) for address, size in wanted]
        except CommandError:
            raise CommandError("Invalid memory address.") from None
        self.say("")
        for address, data in blocks:
            self.say(display.dump(address, data))
        self.say([""] if words else [])
