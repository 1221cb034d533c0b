"""printf records a string as its address, but in HIP that may be a variable's. So such a string is copied first."""

from collections.abc import Iterator
from itertools import count

from lanewise.compiler.ir import Instruction, Module, Value
from lanewise.compiler.ir.tokens import references
from lanewise.model.conversions import conversions_in

_UNLIMITED = "i32 -1"  # as a negative precision is
_COPIER = """
declare i64 @_Z13__printf_roomj(i32)
declare void @_Z12__printf_putmj(i64, i32)

define linkonce_odr hidden ptr @__printf_copy(ptr %string, i32 %limit) alwaysinline {
entry:
  %is_null = icmp eq ptr %string, null
  br i1 %is_null, label %as_it_is, label %measuring
measuring:
  %length = phi i32 [ 0, %entry ], [ %longer, %looking ]
  %is_limit = icmp eq i32 %length, %limit
  br i1 %is_limit, label %measured, label %looking
looking:
  %next = getelementptr i8, ptr %string, i32 %length
  %seen = load i8, ptr %next
  %longer = add i32 %length, 1
  %is_end = icmp eq i8 %seen, 0
  br i1 %is_end, label %measured, label %measuring
measured:
  %room = call i64 @_Z13__printf_roomj(i32 %length)
  %is_full = icmp eq i64 %room, 0
  br i1 %is_full, label %as_it_is, label %copying
copying:
  %done = phi i32 [ 0, %measured ], [ %further, %moving ]
  %is_done = icmp eq i32 %done, %length
  br i1 %is_done, label %copied, label %moving
moving:
  %from = getelementptr i8, ptr %string, i32 %done
  %byte = load i8, ptr %from
  %character = zext i8 %byte to i32
  %offset = zext i32 %done to i64
  %to = add i64 %room, %offset
  call void @_Z12__printf_putmj(i64 %to, i32 %character)
  %further = add i32 %done, 1
  br label %copying
copied:
  %copy = inttoptr i64 %room to ptr
  ret ptr %copy
as_it_is:
  ret ptr %string
}"""


def copy_printed_strings(module: Module) -> None:
    """As with clang's own printf, only a literal format shows which arguments are strings."""
    numbers = count()

    def with_copies(call: Instruction) -> list[str | Instruction] | None:
        if call.function != "printf":
            return None
        limits = dict(_changeable_strings(module, call.operands))
        copies = {at: Value(call.operands[at].type, f"%printed.{next(numbers)}") for at in limits}
        lines = [
            f"{copies[at].text} = call ptr @__printf_copy({call.operands[at]}, {limit}){call.attached('!dbg')}"
            for at, limit in limits.items()
        ]
        call.replace_operands(copies)
        return [*lines, call]

    module.rewrite(["call"], with_copies, "@printf(")
    if next(numbers):
        module.add(_COPIER)


def _changeable_strings(module: Module, arguments: list[Value]) -> Iterator[tuple[int, str]]:
    """The place of each, and the most characters that are printed of it."""
    if (template := _literal(module, arguments[0])) is None:
        yield 0, _UNLIMITED
        return
    at = 0
    for conversion in conversions_in(template.encode(errors="surrogateescape")):
        at += conversion.stars + 1
        is_string = conversion.letter == "s" and at < len(arguments) and arguments[at].type.text == "ptr"
        if not is_string or _literal(module, arguments[at]) is not None:
            continue
        if conversion.precision == "*":
            yield at, str(arguments[at - 1]) if arguments[at - 1].type.text == "i32" else _UNLIMITED
        else:
            yield at, _UNLIMITED if conversion.precision is None else f"i32 {conversion.precision or 0}"


def _literal(module: Module, pointer: Value) -> str | None:
    if pointer.is_local or "getelementptr" in pointer.text or len(names := references(pointer.text)) != 1:
        return None
    variable = module.globals.get(names[0])
    is_fixed = variable and variable.kind == "constant" and "externally_initialized" not in variable.prefix
    return variable.value.string if variable and is_fixed else None
