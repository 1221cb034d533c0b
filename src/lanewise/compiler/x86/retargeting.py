"""Rewrites IR for a GPU, with everything inlined, as IR for x86-64.

Both devices must lay a struct out alike. So a private or local pointer, which has 32 bits on the GPU, keeps 32 bits
in memory, and the CPU device puts what such pointers point to below 4 GiB.
"""

import re

from lanewise.compiler.ir import NAME, split
from lanewise.gpus.target import Target

_NARROW = r"ptr addrspace\([35]\)"
_NARROW_NULL = rf"addrspacecast \(ptr null to {_NARROW}\)"  # Address 0 is in use in those spaces.
_NARROW_LOAD = re.compile(rf"^  (\S+) = (load(?: volatile)?) {_NARROW}, (.*?, align \d+)(, !dbg !\d+|).*$", re.M)
_NARROW_STORE = re.compile(rf"^  (store(?: volatile)?) ({_NARROW} .*)$", re.M)
_NARROW_MEMBER = re.compile(rf"(?<! to ){_NARROW}(?=,|\]| \}})")
_DIVISION = re.compile(r"^  (\S+) = ([su])(div|rem) (?:exact )?(i(\d+)|<\d+ x i(\d+)>) (.*)$", re.M)
_LOCAL_VARIABLE = re.compile(r"^(@\S+ = )[^\"\n]*addrspace\(3\) global (.*) (?:undef|poison)(?=,|$)", re.M)
_NAME_OR_STRING = re.compile(rf'%(?P<value>{NAME})|^(?P<label>{NAME})(?=:)|"[^"\n]*"', re.M)
_STRING = re.compile(r'("[^"\n]*")')
_FOR_THE_GPU = re.compile(
    r'^target \w+ = .*\n| "(?:target|denormal)-[^"]*"(?:="[^"]*")?| syncscope\("(?!singlethread")[^"]*"\)'
    r"|, !invariant\.load !\d+|^  call void @llvm\.lifetime\..*\n",
    re.M,
)


def retarget(module: str, target: Target) -> str:
    module = re.sub(rf' "{target.attribute_prefix}[^"]*"(?:="[^"]*")?', "", module)
    module = _with_plain_names(_FOR_THE_GPU.sub("", module))
    module = _DIVISION.sub(_without_traps, _with_narrow_pointers_as_integers(module))
    # Other work-items write them at a barrier, which LLVM must not rule out, so they cannot be internal.
    module = _LOCAL_VARIABLE.sub(r"\1hidden thread_local(localexec) global \2 zeroinitializer", module)
    module = _outside_strings(module, r",? addrspace\(\d\)", "")
    return _outside_strings(module, r"\baddrspacecast\b", "bitcast")


def _with_plain_names(module: str) -> str:
    """%5 becomes %v5, and a name becomes such as %n8. So new values can go anywhere, and be called anything else."""
    numbers: dict[str, int] = {}

    def renamed(found: re.Match[str]) -> str:
        if (name := found["value"] or found["label"]) is None:
            return found[0]
        plain = f"v{name}" if name.isdigit() else f"n{numbers.setdefault(name, len(numbers))}"
        return f"%{plain}" if found["value"] else plain

    return _NAME_OR_STRING.sub(renamed, module)


def _outside_strings(module: str, pattern: str, replacement: str) -> str:
    parts, compiled = _STRING.split(module), re.compile(pattern, re.M)
    parts[::2] = (compiled.sub(replacement, part) for part in parts[::2])
    return "".join(parts)


def _with_narrow_pointers_as_integers(module: str) -> str:
    def store(found: re.Match[str]) -> str:
        value, *rest = split(found[2])
        name = f"%stored{found.start()}"
        return f"  {name} = ptrtoint {value} to i32\n  {found[1]} i32 {name}, {', '.join(rest)}"

    def with_integer_members(line: str) -> str:
        if line.startswith("@"):
            line = re.sub(f"{_NARROW} {_NARROW_NULL}", "i32 -1", line)
        return line if line.startswith("declare") else _NARROW_MEMBER.sub("i32", line)

    module = _NARROW_LOAD.sub(r"  \1.bits = \2 i32, \3\4\n  \1 = inttoptr i32 \1.bits to ptr", module)
    module = "\n".join(map(with_integer_members, _NARROW_STORE.sub(store, module).split("\n")))
    return re.sub(_NARROW_NULL, "inttoptr (i32 -1 to ptr)", module)


def _without_traps(division: re.Match[str]) -> str:
    """x86 traps on a divisor of 0 and on overflow, where OpenCL wants just some value. This divides by 1 then."""
    result, sign, operation, kind, scalar_bits, element_bits, operands = division.groups()
    dividend, divisor, *metadata = split(operands)
    truth, bits = re.sub(r"i\d+", "i1", kind), int(scalar_bits or element_bits)

    def constant(value: int) -> str:
        return str(value) if scalar_bits else f"splat (i{bits} {value})"

    steps = (
        f"{result}.divisor = freeze {kind} {divisor}",
        f"{result}.zero = icmp eq {kind} {result}.divisor, {constant(0)}",
        f"{result}.least = icmp eq {kind} {dividend}, {constant(-(1 << bits - 1))}",
        f"{result}.negates = icmp eq {kind} {result}.divisor, {constant(-1)}",
        f"{result}.overflows = and {truth} {result}.negates, {f'{result}.least' if sign == 's' else 'zeroinitializer'}",
        f"{result}.traps = or {truth} {result}.zero, {result}.overflows",
        f"{result}.safe = select {truth} {result}.traps, {kind} {constant(1)}, {kind} {result}.divisor",
        f"{result} = {sign}{operation} {kind} {dividend}, {result}.safe",
    )
    return "\n".join(", ".join([f"  {step}", *metadata]) for step in steps)
