"""Turns recursion into a loop with a stack of its own, so that the kernel can become one function.

First the functions of a cycle are made to call each other through one head. Once LLVM has inlined them into that, it
calls only itself. Each of its variables then becomes an array with an element for each depth.
"""

from collections.abc import Iterator
from itertools import count

from lanewise.compiler.checking.plan import FRAME_HOOK, MISTAKE_HOOK, Frames
from lanewise.compiler.ir import Block, Function, Instruction, Module, Type, Value
from lanewise.compiler.ir.tokens import suffixed

HEAD = "@lanewise.recursion."
MAX_DEPTH = 512
_MAX_BYTES = 1 << 19  # of a variable at all depths
_PRIVATE = "ptr addrspace(5)"


def give_head(module: Module, cycle: list[Function], number: int) -> None:
    """The head has the parameters of them all, and a struct with the result of each."""
    head = f"{HEAD}{number}"
    results = f"{{ i8{''.join(f', {each.result}' for each in cycle if each.result.kind != 'void')} }}"
    own = [
        [Value(kind.type, f"%given{n}.{at}") for at, kind in enumerate(each.parameters)] for n, each in enumerate(cycle)
    ]
    every = [value for values in own for value in values]
    cases = " ".join(f"i32 {n}, label %is{n}" for n in range(len(cycle)))
    lines = [
        f"define internal {results} {head}({', '.join(['i32 %which', *map(str, every)])}) convergent {{",
        f"  switch i32 %which, label %is0 [ {cases} ]",
    ]
    stubs, fields = [], count(1)
    for n, (function, values) in enumerate(zip(cycle, own, strict=True)):
        name, kind, listed = function.name, function.result, ", ".join(map(str, values))
        module.functions[body := suffixed(name, ".body")] = module.functions.pop(name)
        function.substitute({name: body})
        function.drop("comdat")
        function.name = body
        passed = (each if each in values else Value(each.type, "zeroinitializer") for each in every)
        stubs += [
            f"define internal {kind} {name}({listed}) convergent {{",
            f"  %all = call {results} {head}({', '.join([f'i32 {n}', *map(str, passed)])})",
        ]
        if kind.kind == "void":
            lines += [f"is{n}:", f"  call void {body}({listed})", f"  ret {results} zeroinitializer"]
            stubs += ["  ret void", "}"]
            continue
        lines += [
            *(f"is{n}:", f"  %got{n} = call {kind} {body}({listed})"),
            f"  %all{n} = insertvalue {results} zeroinitializer, {kind} %got{n}, {(field := next(fields))}",
            f"  ret {results} %all{n}",
        ]
        stubs += [f"  %own = extractvalue {results} %all, {field}", f"  ret {kind} %own", "}"]
    module.add("\n".join([*lines, "}", *stubs]))


def unroll_heads(module: Module) -> bool:
    """Returns whether there are any. They are then to be inlined."""
    heads = [each for each in module.definitions if each.name.startswith(HEAD)]
    for head in heads:
        text = _Loop(head).text()
        module.remove(head)
        module.add(text)
    if heads:
        module.add(f"declare void @{FRAME_HOOK}({_PRIVATE}, {_PRIVATE}, i32, i32, i1)")
        module.add(f"declare void @{MISTAKE_HOOK}stack-overflow(i32)")
    return bool(heads)


class _Loop:
    """What is computed in one block and used in another may have to outlast a call, so it is kept in the frame."""

    def __init__(self, head: Function) -> None:
        head.rename_values()
        self._head, self._types = head, head.types
        self._numbers = count()
        self._lines: list[str] = []
        self._blocks = [part for block in head.blocks for part in self._split(block)]
        instructions = [each for block in self._blocks for each in block.instructions]
        self._variables = {
            each.name: Frames.of(each.subject.stride, each.subject.is_aggregate)
            for each in instructions
            if each.opcode == "alloca"
        }
        self._casts = {
            each.name: each.operands[0].text
            for each in instructions
            if each.opcode == "addrspacecast" and each.operands[0].text in self._variables
        }
        self._phis = {
            block.label: [each for each in block.instructions if each.opcode == "phi"] for block in self._blocks
        }
        self._kept = dict(self._crossing())
        self._frame = self._types(f"{{ {', '.join(map(str, self._kept.values()))} }}")
        self._offsets = dict(zip(self._kept, self._frame.offsets, strict=True))
        self._variables["%kept"] = Frames.of(self._frame.stride, False)
        self._depth = max(min(MAX_DEPTH, _MAX_BYTES // max(each.period for each in self._variables.values())), 2)
        self._returns: list[str] = []  # labels

    def text(self) -> str:
        head, lines = self._head, self._lines
        for name, frames in self._variables.items():
            lines.append(f"{name}.all = alloca [{self._depth * frames.period} x i8], align 16, addrspace(5)")
        lines += ["%depth = alloca i32, align 4, addrspace(5)", f"%result = alloca {head.result}, addrspace(5)"]
        lines.append(f"store i32 0, {_PRIVATE} %depth, align 4")
        self._announce("%kept", is_new=True)
        self._enter(head.parameters, -1)
        for block in self._blocks:
            lines.append(f"{block.label[1:]}:")
            own: set[str] = set()
            for instruction in block.instructions:
                self._rewrite(instruction, block, own)
                own.add(instruction.name)
        lines.append("return:")
        self._move(-1, after=self._load("%back"))
        lines += ["leave:", f"%last = load {head.result}, {_PRIVATE} %result", f"ret {head.result} %last"]
        header = f"define internal {head.result} {head.name}({', '.join(map(str, head.parameters))})"
        return "\n  ".join([f"{header} alwaysinline convergent {{", *lines]) + "\n}"

    def _split(self, block: Block) -> Iterator[Block]:
        """Each call of the head ends a part. All parts but the first go by its label and a number."""
        part = Block(block.label, [])
        for instruction in block.instructions:
            part.instructions.append(instruction)
            if instruction.opcode == "call" and instruction.callee == self._head.name:
                yield part
                part = Block(f"{block.label}.{instruction.name[1:]}", [])
        yield part

    def _crossing(self) -> Iterator[tuple[str, Type]]:
        yield "%back", self._types("i32")
        yield from ((each.text, each.type) for each in self._head.parameters)
        homes = {each.name: (block, each) for block in self._blocks for each in block.instructions if each.name}
        for block in self._blocks:
            for user in block.instructions:
                if user.opcode == "phi":
                    yield from ((name, user.type) for name in (user.name, f"{user.name}.next"))
                for name in user.references if user.opcode[0] != "#" else ():
                    home, made = homes.get(name, (None, user))
                    is_elsewhere = home and (home is not block or user.opcode == "phi")
                    if is_elsewhere and name not in self._variables and name not in self._casts:
                        yield name, made.type

    def _make(self, text: str) -> str:
        self._lines.append(f"{(name := f'%loop.{next(self._numbers)}')} = {text}")
        return name

    def _address(self, variable: str, offset: int = 0) -> str:
        frames, depth = self._variables[variable], self._make(f"load i32, {_PRIVATE} %depth, align 4")
        start = self._make(f"add i32 {self._make(f'mul i32 {depth}, {frames.period}')}, {frames.start + offset}")
        return self._make(f"getelementptr i8, {_PRIVATE} {variable}.all, i32 {start}")

    def _load(self, name: str) -> str:
        return self._make(f"load {self._kept[name]}, {_PRIVATE} {self._address('%kept', self._offsets[name])}, align 1")

    def _store(self, name: str, value: str) -> None:
        place = self._address("%kept", self._offsets[name])
        self._lines.append(f"store {self._kept[name]} {value}, {_PRIVATE} {place}, align 1")

    def _announce(self, variable: str, is_new: bool) -> None:
        frames, place = self._variables[variable], self._address(variable)
        facts = f"i32 {frames.size}, i32 {frames.start}, i1 {str(is_new).lower()}"
        self._lines.append(f"call void @{FRAME_HOOK}({_PRIVATE} {variable}.all, {_PRIVATE} {place}, {facts})")

    def _value(self, name: str, own: set[str]) -> str:
        if name in self._casts:
            return self._make(f"addrspacecast {_PRIVATE} {self._address(self._casts[name])} to ptr")
        if name in self._variables:
            return self._address(name)
        return self._load(name) if name in self._kept and name not in own else name

    def _enter(self, arguments: list[Value], back: int) -> None:
        self._store("%back", str(back))
        for parameter, argument in zip(self._head.parameters, arguments, strict=True):
            self._store(parameter.text, argument.text)
        self._lines.append(f"br label {self._blocks[0].label}")

    def _move(self, step: int, after: str = "") -> str:
        """To another depth. It may then go on `after` the call with that number."""
        depth = self._make(f"add i32 {self._make(f'load i32, {_PRIVATE} %depth, align 4')}, {step}")
        self._lines.append(f"store i32 {depth}, {_PRIVATE} %depth, align 4")
        if after:
            cases = " ".join(f"i32 {number}, label {label}" for number, label in enumerate(self._returns))
            self._lines.append(f"switch i32 {after}, label %leave [ {cases} ]")
        return depth

    def _rewrite(self, instruction: Instruction, block: Block, own: set[str]) -> None:
        lines, name = self._lines, instruction.name
        if instruction.opcode == "alloca":
            self._announce(name, is_new=True)
        elif instruction.opcode[0] == "#" or instruction.calls("llvm.lifetime."):
            pointer = instruction.operands[0].text
            if (variable := self._casts.get(pointer, pointer)) not in self._variables:
                return
            if instruction.calls("llvm.lifetime.start"):
                self._announce(variable, is_new=True)
            elif instruction.opcode == "#dbg_declare":
                instruction.replace_operands({0: Value(self._types(_PRIVATE), f"{variable}.all")})
                lines.append(instruction.text)
        elif instruction.opcode == "phi":
            value = f"{instruction.type} {self._load(f'{name}.next')}"
            lines.append(f"{name} = select i1 true, {value}, {value}")
            self._store(name, name)
        elif name not in self._casts:
            self._pass_to_phis(instruction.labels, block, own)
            instruction.substitute({each: self._value(each, own) for each in dict.fromkeys(instruction.references)})
            if instruction.opcode == "ret":
                lines += [f"store {instruction.operands[0]}, {_PRIVATE} %result", "br label %return"]
                return
            if instruction.callee == self._head.name:
                self._call(instruction, self._blocks[self._blocks.index(block) + 1])
                return
            lines.append(instruction.text)
            if name in self._kept:
                self._store(name, name)

    def _pass_to_phis(self, targets: list[str], block: Block, own: set[str]) -> None:
        for phi in (each for label in dict.fromkeys(targets) for each in self._phis[label]):
            value = phi.operands[phi.labels.index(block.label.partition(".")[0])]
            self._store(f"{phi.name}.next", self._value(value.text, own))

    def _call(self, call: Instruction, rest: Block) -> None:
        lines, label = self._lines, f"call.{len(self._returns)}"
        fits = self._make(f"icmp ult i32 {self._move(1)}, {self._depth}")
        lines += [f"br i1 {fits}, label %{label}, label %{label}.deep", f"{label}.deep:"]
        lines += [f"call void @{MISTAKE_HOOK}stack-overflow(i32 {self._depth}){call.attached('!dbg')}", "unreachable"]
        lines.append(f"{label}:")
        self._enter(call.operands, len(self._returns))
        self._returns.append(f"%{label}.back")
        lines += [f"{label}.back:", f"{call.name} = load {call.type}, {_PRIVATE} %result"]
        if call.name in self._kept:
            self._store(call.name, call.name)
        for variable in self._variables:
            self._announce(variable, is_new=False)
        lines.append(f"br label {rest.label}")
