"""Walks a kernel's instructions, and writes each again with its checks."""

import re

from lanewise.compiler.checking import arithmetic, builtins, plan
from lanewise.compiler.checking.accesses import Accesses
from lanewise.compiler.checking.body import Blocks, Instruction
from lanewise.compiler.checking.calls import COLLECTIVE, Collectives, move_block
from lanewise.compiler.checking.domains import Domains
from lanewise.compiler.checking.elements import check_element, element_assignments
from lanewise.compiler.checking.emitter import Emitter
from lanewise.compiler.checking.images import IMAGE_HOOK, use_image
from lanewise.compiler.checking.plan import UncheckableError, Variant
from lanewise.compiler.checking.probing import ProbeShadows
from lanewise.compiler.checking.shadows import Shadow, Shadows
from lanewise.compiler.checking.source import Source
from lanewise.compiler.checking.statements import statement_starts
from lanewise.compiler.checking.types import Types, Value
from lanewise.compiler.checking.variables import Private, Privates, pointer_to
from lanewise.compiler.ir import split
from lanewise.gpus.target import Target

_DIVISIONS = {"sdiv", "udiv", "srem", "urem"}
_BINARY = {"add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "fadd", "fsub", "fmul", "fdiv", "frem"}
_CASTS = {"trunc", "zext", "sext", "bitcast", "ptrtoint", "inttoptr", "fptrunc", "fpext"}
_CASTS |= {"fptoui", "fptosi", "uitofp", "sitofp"}
_HINTS = ("llvm.lifetime.end", "llvm.assume", "llvm.experimental.noalias", "llvm.stackrestore", "llvm.invariant")


class Rewriter:
    def __init__(
        self, blocks: Blocks, types: Types, source: Source, local_shift: int, variant: Variant, target: Target
    ) -> None:
        instructions = [instruction for block in blocks.values() for instruction in block]
        self.privates = Privates(instructions, types, source)
        self.shifts = {plan.LOCAL: local_shift, plan.PRIVATE: self.privates.shift}
        self.code = code = Emitter(types, source, target)
        self._blocks = blocks
        self._types = types
        self._source = source
        self._variant = variant
        self._definitions = {instruction.result: instruction for instruction in instructions}
        self._assignments = element_assignments(instructions, types)
        self._shadows = ProbeShadows(code, instructions, variant.probe) if variant.probe else Shadows(code)
        self._domains = Domains(code, self._shadows) if variant.arithmetic else None
        self._memory = Accesses(code, self._shadows, self.privates, self._definitions, self.shifts, variant)
        self._collectives = Collectives(self._memory, self._domains)
        self._phis: list[tuple[int, Instruction, Value]] = []  # with the line kept for each
        self._exits: dict[str, str] = {}  # Checks split blocks, so each ends under another label.

    def body(self) -> list[str]:
        code = self.code
        for private in self.privates.all:
            if private.in_window:
                code.make("ptr addrspace(5)", f"freeze {self._tagged(private)}", private.name)
            else:
                code.allocate(private.type, private.alignment, private.name)
        for private in self.privates.all:
            if not private.has_lifetime:
                self._declare(private)
        code.do(f"br label {next(iter(self._blocks))}")
        starts = statement_starts(self._blocks, self._source) if self._variant.debug else {}
        for label, block in self._blocks.items():
            code.begin(label)
            for instruction in block:
                code.lines += [
                    f"  {code.target.statement}, !dbg {location}" for location in starts.get(instruction, ())
                ]
                code.location = instruction.location
                self._rewrite(instruction)
            self._exits[label] = code.label
        for line, instruction, result in self._phis:
            code.lines[line] = "\n".join(self._phi(instruction, result))
        return ["lanewise.entry:", *code.allocations, *code.lines]

    def _tagged(self, private: Private) -> Value:
        return self.code.constant("ptr addrspace(5)", pointer_to(private.variable, self.privates.shift))

    def _declare(self, private: Private) -> None:
        self._memory.declare(private, self.code.constant("ptr addrspace(5)", private.name))

    def _keep(self, instruction: Instruction, kind: object = "void") -> Value:
        assigned = f"{instruction.result} = " if instruction.result else ""
        self.code.do(f"{assigned}{instruction.opcode} {instruction.text}{instruction.precision}")
        return Value(self._types(str(kind)), instruction.result)

    def _rewrite(self, instruction: Instruction) -> None:
        code, types, shadows = self.code, self._types, self._shadows
        opcode, parts = instruction.opcode, instruction.parts
        if instruction in self._assignments and opcode == "load":
            code.make(parts[0], f"freeze {parts[0]} zeroinitializer", instruction.result)
        elif instruction in self._assignments:
            value, pointer = map(types.value, parts[:2])
            self._memory.store_elements(value, pointer, instruction.alignment, self._assignments[instruction])
        elif opcode == "load":
            kind, pointer = types(parts[0]), types.value(_without_ordering(parts[1]))
            mark = plan.ATOMIC_READ if instruction.text.startswith("atomic ") else plan.READ
            value = self._memory.load(kind, pointer, instruction.alignment, mark)
            # A select copies any type, and costs nothing when optimised.
            shadows[code.select(code.constant("i1", "true"), value, value, instruction.result)] = shadows[value]
        elif opcode == "store":
            value, pointer = types.value(parts[0]), types.value(_without_ordering(parts[1]))
            mark = plan.ATOMIC if instruction.text.startswith("atomic ") else plan.WRITE
            self._memory.store(value, pointer, instruction.alignment, mark)
        elif opcode in ("atomicrmw", "cmpxchg"):
            self._memory.update(instruction)
        elif opcode == "call":
            self._call(instruction)
        elif opcode == "phi":
            result = Value(types(parts[0][: -len(split(parts[0], " ")[-1]) - 1]), instruction.result)
            if self._variant.uninitialized:
                shadows[result] = Shadow(
                    Value(types.shadow(result.type), code.name()), Value(types("i32"), code.name())
                )
            self._phis.append((len(code.lines), instruction, result))
            code.lines.append("")
        elif opcode in ("br", "switch"):
            if not parts[0].startswith("label "):
                shadows.report(shadows[types.value(parts[0])], "uninitialized-branch", action="branch")
            self._keep(instruction)
        elif opcode in ("ret", "unreachable"):
            if opcode == "unreachable":
                code.do(code.target.trap)
            code.do("ret void")
        elif opcode == "#dbg_declare":
            self._enter_scope(instruction)
            self._describe(instruction)
        elif opcode == "fence":
            self._keep(instruction)
        elif opcode != "alloca" and opcode[0] != "#":
            self._compute(instruction)

    def _compute(self, instruction: Instruction) -> None:
        code, types, shadows = self.code, self._types, self._shadows
        opcode, parts = instruction.opcode, instruction.parts
        detail = ""
        if opcode in _BINARY | _DIVISIONS or opcode in ("icmp", "fcmp"):
            detail, first = parts[0].split(" ", 1) if opcode.endswith("cmp") else ("", parts[0])
            operands = [a := types.value(first), b := Value(a.type, parts[1])]
            kind = a.type.each("i1") if detail else a.type.text
            if opcode in _DIVISIONS and b.number in (None, 0, -1):
                arithmetic.divide(code, shadows, opcode, a, b, instruction.result, self._variant.arithmetic)
                shadows.follow(opcode, Value(a.type, instruction.result), operands)
                return
            if self._variant.overflow and instruction.is_signed and opcode in ("add", "sub", "mul"):
                arithmetic.check_overflow(code, shadows, opcode, a, b)
        elif opcode in _CASTS:
            given, _, kind = parts[0].rpartition(" to ")
            operands = [types.value(given)]
            if self._domains and opcode in ("fptosi", "fptoui"):
                self._domains.convert(operands[0], types(kind).scalar.bits, opcode == "fptosi")
        elif opcode in ("getelementptr", "select", "fneg", "freeze"):
            operands = [types.value(part) for part in parts[opcode == "getelementptr" :]]
            kind = operands[opcode == "select"].type.text
            if opcode == "getelementptr" and any(operand.type.kind == "vector" for operand in operands):
                raise UncheckableError("it computes a vector of addresses")
        elif opcode in ("extractelement", "insertelement", "shufflevector"):
            *operands, index = map(types.value, parts)
            whole, detail = operands[0].type, parts[-1]
            kind = {"e": whole.scalar.text, "i": whole.text, "s": index.type.each(whole.scalar.text)}[opcode[0]]
            shadows.report(shadows[index], "uninitialized-index", action="arithmetic")
            if opcode != "shufflevector" and index.number not in range(whole.count):
                check_element(code, index, whole.count, "read" if opcode == "extractelement" else "write")
                # LLVM leaves the result open for an index past the vector, so such an access is left out.
                inside = code.compare("ult", code.resize(index, "i64"), whole.count)
                safe = code.select(inside, index, Value(index.type, "0"))
                made = code.make(kind, f"{opcode} {', '.join(map(str, operands))}, {safe}")
                shadows.follow(opcode, made, operands, str(safe))
                choice = [
                    inside,
                    made,
                    operands[0] if opcode == "insertelement" else Value(made.type, "zeroinitializer"),
                ]
                shadows.follow("select", code.select(inside, choice[1], choice[2], instruction.result), choice)
                return
        elif opcode in ("extractvalue", "insertvalue"):
            operands = [types.value(part) for part in parts[: 1 + (opcode == "insertvalue")]]
            inner, detail = operands[0].type, ", ".join(parts[len(operands) :])
            for number in parts[1:] if opcode == "extractvalue" else ():
                inner = inner.part(int(number))[0]
            kind = inner.text
        else:
            raise UncheckableError(f"its IR has the instruction {opcode}")
        shadows.follow(opcode, self._keep(instruction, kind), operands, detail)

    def _call(self, instruction: Instruction) -> None:
        kind, name, arguments = instruction.call(self._types)
        if name.startswith("llvm.lifetime.start"):
            if place := self.privates.place(arguments[-1]):
                self._declare(place[0])
        elif name.startswith("llvm.mem"):
            given = split(instruction.text[instruction.text.index(name) + len(name) + 1 :])[:2]
            alignments = [int(found[1]) if (found := re.search(r" align (\d+) ", part)) else 1 for part in given]
            move_block(self._memory, self._source, name, arguments, alignments)
        elif collective := COLLECTIVE.match(name):
            self._collectives.call(collective[1], name, arguments, Value(kind, instruction.result))
        elif name == self.code.target.barrier_intrinsic:
            self.code.mark(
                plan.BARRIER, self.code.constant("i32", plan.LOCAL_FENCE | plan.GLOBAL_FENCE), action="barrier"
            )
        elif builtins.STORES_RESULT.match(name):
            builtins.store_result(self._memory, name, arguments, Value(kind, instruction.result))
        elif hook := IMAGE_HOOK.fullmatch(name):
            use_image(self._memory, hook, arguments)
        elif name == "printf":
            for argument in arguments:
                is_variable = argument.type.space in (plan.LOCAL, plan.PRIVATE)
                shadow = self._shadows.when_stored(argument) if is_variable else self._shadows[argument]
                self._shadows.report(shadow, "uninitialized-branch", action="print")
            self._keep(instruction)
        elif not name.startswith(_HINTS):
            if any(argument.type.kind == "pointer" for argument in arguments):
                raise UncheckableError(f"it passes a pointer to {name or 'inline assembly'}")
            if self._domains:
                self._domains.call(name, arguments, Value(kind, instruction.result))
            result = self._keep(instruction, kind)
            self._shadows.follow("call", result, arguments if instruction.result else [], name)

    def _enter_scope(self, declaration: Instruction) -> None:
        """Unoptimised IR marks no lifetimes. A parameter has its value before it is declared."""
        pointer, variable, _, self.code.location = declaration.parts
        place = self.privates.place(self._types.value(pointer))
        is_own = place and place[0].declaration is declaration and "arg" not in self._source.node(variable)
        if place and is_own and not place[0].has_lifetime:
            self._declare(place[0])

    def _describe(self, declaration: Instruction) -> None:
        """For a debugger, a variable in a window is found through a pointer to it."""
        code, (pointer, variable, _, location) = self.code, declaration.parts
        if not (self._variant.debug and (place := self.privates.place(self._types.value(pointer)))):
            return
        (private, offset), steps = place, []
        slot = code.constant("ptr addrspace(5)", private.name)
        if private.in_window:
            slot, steps = code.allocate(slot.type, 4), ["DW_OP_deref"]
            code.allocations.append(f"  store {self._tagged(private)}, {slot}, align 4")  # before the first statement
        steps += [f"DW_OP_plus_uconst, {offset}"] * bool(offset)
        code.lines.append(f"    #dbg_declare({slot}, {variable}, !DIExpression({', '.join(steps)}), {location})")

    def _phi(self, instruction: Instruction, result: Value) -> list[str]:
        pairs = [split(split(part, " ")[-1][1:-1]) for part in instruction.parts]
        incoming = [(Value(result.type, text), self._exits[label]) for text, label in pairs if label in self._exits]
        columns = {result: [value for value, _ in incoming]}
        if shadow := self._shadows[result]:
            bits, origins = zip(*(self._shadows.of(value) for value, _ in incoming), strict=True)
            columns |= {shadow.bits: list(bits), shadow.origin: list(origins)}
        return [
            f"  {phi.text} = phi {phi.type} "
            + ", ".join(f"[ {value.text}, {label} ]" for value, (_, label) in zip(values, incoming, strict=True))
            for phi, values in columns.items()
        ]


def _without_ordering(operand: str) -> str:
    return re.sub(r'( syncscope\("[^"]*"\))? (unordered|monotonic|acquire|release|seq_cst)$', "", operand)
