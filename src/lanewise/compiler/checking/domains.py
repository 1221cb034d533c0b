"""Marks the conversions and the calls of builtins whose operands OpenCL C gives no result for."""

import re
from fractions import Fraction
from struct import pack

import numpy as np

from lanewise.compiler.checking.arithmetic import report
from lanewise.compiler.checking.emitter import Emitter
from lanewise.compiler.checking.shadows import Shadows
from lanewise.compiler.ir import Value

SATURATING_CAST = re.compile(r"llvm\.fpto([su])i\.sat\.")
"""What the front end makes of a cast, so that the optimiser cannot take it for impossible."""

SATURATES = '"lanewise-saturates"'
"""An attribute of such a call in HIP's headers, whose conversions take any value."""

_BUILTIN = re.compile(r"_Z(\d+)(.*)")
_CONVERSION = re.compile(r"convert_(u?)(?:char|short|int|long)\d*(_rt[ezpn])?")
_UNSIGNED = re.compile(r"(?:Dv\d+_)?[htjm]")
_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_HALF = Fraction(1, 2)
# For each rounding, how far beyond the least and the largest integer a value may lie, and whether exactly so far.
_SLACK: dict[str, tuple[tuple[Fraction | int, bool], ...]] = {
    "_rtz": ((1, False), (1, False)),
    "_rtp": ((1, False), (0, True)),
    "_rtn": ((0, True), (1, False)),
    "_rte": ((_HALF, True), (_HALF, False)),  # The least is even, and the largest odd.
}
_LARGEST_HALF_ANGLE = 2.0**16


class Domains:
    def __init__(self, code: Emitter, shadows: Shadows, is_opencl: bool) -> None:
        """Other languages call the builtins only for operands for which our library gives what they need."""
        self._is_opencl = is_opencl
        self._code = code
        self._shadows = shadows

    def convert(self, given: Value, bits: int, is_signed: bool, rounding: str = "_rtz") -> None:
        least, largest = (-(1 << bits - 1), (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)
        (below, may_be_so_low), (above, may_be_so_high) = _SLACK[rounding]
        low = _least_float(given.type.scalar.bits, Fraction(least) - below, may_be_so_low)
        high = -_least_float(given.type.scalar.bits, Fraction(-largest) - above, may_be_so_high)
        name = "u" * (not is_signed) + _INTEGERS.get(bits, f"{bits}-bit integer")
        detail = f"converts {{0}} to {name}, which holds {least} to {largest}. Keep the value in range"
        detail += f", or use convert_{name}_sat" * self._is_opencl
        report(self._code, self._shadows, "conversion-range", self._outside(given, low, high), [given], detail)

    def call(self, symbol: str, arguments: list[Value], result: Value) -> None:
        if cast := SATURATING_CAST.match(symbol):
            self.convert(arguments[0], result.type.scalar.bits, cast[1] == "s")
        if not (mangled := _BUILTIN.fullmatch(symbol)) or not arguments or not self._is_opencl:
            return
        name, signature = mangled[2][: int(mangled[1])], mangled[2][int(mangled[1]) :]
        is_float, is_signed = arguments[0].type.scalar.kind == "float", not _UNSIGNED.match(signature)
        if is_float and (conversion := _CONVERSION.fullmatch(name)):
            self.convert(arguments[0], result.type.scalar.bits, not conversion[1], conversion[2] or "_rtz")
        elif found := self._of_floats(name, arguments) if is_float else self._of_integers(name, arguments, is_signed):
            happens, operands, detail = found
            report(self._code, self._shadows, "builtin-domain", happens, operands, f"gives {name} {detail}", is_signed)

    def stride(self, stride: Value) -> None:
        happens, detail = self._code.compare("eq", stride, 0), "gives async_work_group_strided_copy a stride of {0}"
        report(self._code, self._shadows, "builtin-domain", happens, [stride], detail)

    def _of_integers(self, name: str, arguments: list[Value], is_signed: bool) -> tuple[Value, list[Value], str] | None:
        code = self._code
        if name == "clamp":
            return code.compare("sgt" if is_signed else "ugt", *arguments[1:]), arguments[1:], _CROSSED_BOUNDS
        if name in ("mul24", "mad24"):
            factors = [code.binary("add", factor, is_signed << 23) for factor in arguments[:2]]
            happens = code.compare("uge", code.binary("or", *factors), 1 << 24)
            return happens, arguments[:2], "the factors {0} and {1}, but both must fit in 24 bits. Use * instead"
        return None

    def _of_floats(self, name: str, arguments: list[Value]) -> tuple[Value, list[Value], str] | None:
        code = self._code
        match name:
            case "clamp":
                return self._compare("ogt", *arguments[1:]), arguments[1:], _CROSSED_BOUNDS
            case "min" | "max":
                x, y = self._alike(arguments)
                happens = code.binary("or", *(self._compare("ueq", self._magnitude(each), np.inf) for each in (x, y)))
                return happens, [x, y], f"{{0}} and {{1}}, but it is defined only for finite values. Use f{name}"
            case "mix":
                detail = "a share of {0}, which must be from 0 to 1. To extrapolate, write x + (y - x) * a"
                return self._outside(arguments[2], 0, 1), arguments[2:], detail
            case "smoothstep":
                low, high, x = self._alike(arguments)
                happens = code.binary("or", self._compare("uge", low, high), self._compare("uno", x, x))
                return (
                    happens,
                    [low, high, x],
                    "the edges {0} and {1} and the value {2}. The edges must rise, and nothing be NaN",
                )
            case "half_sin" | "half_cos" | "half_tan":  # For infinity and NaN, they give NaN as the full ones do.
                size = self._magnitude(arguments[0])
                is_large, is_finite = (
                    self._compare("ogt", size, _LARGEST_HALF_ANGLE),
                    self._compare("olt", size, np.inf),
                )
                detail = f"an angle of {{0}}, which must be from -65536 to 65536. Use {name.removeprefix('half_')}"
                return code.binary("and", is_large, is_finite), arguments, detail
            case "native_powr":
                return self._compare("olt", arguments[0], 0), arguments[:1], "a base of {0}, which must not be negative"
            case "fast_normalize":
                return self._overflows_when_squared(arguments[0])
        return None

    def _overflows_when_squared(self, vector: Value) -> tuple[Value, list[Value], str]:
        code, kind = self._code, vector.type.scalar
        total = code.make(kind, f"fmul {kind} 0.0, 0.0")
        for index in range(vector.type.count or 1):
            part = code.make(kind, f"extractelement {vector}, i32 {index}") if vector.type.count else vector
            total = code.binary("fadd", total, code.binary("fmul", part, part))
        self._shadows.follow("fadd", total, [vector])
        detail = "a vector whose squares add up to more than FLT_MAX. Use normalize"
        return self._compare("oeq", total, np.inf), [total], detail

    def _alike(self, arguments: list[Value]) -> list[Value]:
        """A scalar beside a vector stands for each of its elements."""
        code, kind = self._code, max((each.type for each in arguments), key=lambda kind: kind.count)
        spread = []
        for each in arguments:
            if each.type is not kind:
                first = code.make(kind, f"insertelement {kind} zeroinitializer, {each}, i32 0")
                every = code.make(kind, f"shufflevector {first}, {first}, {kind.each('i32')} zeroinitializer")
                self._shadows.follow("splat", every, [each])
            spread.append(each if each.type is kind else every)
        return spread

    def _magnitude(self, value: Value) -> Value:
        return self._code.make(value.type, f"call {value.type} @llvm.fabs({value})")

    def _outside(self, value: Value, low: float, high: float) -> Value:
        """Or NaN."""
        return self._code.binary("or", self._compare("ult", value, low), self._compare("ugt", value, high))

    def _compare(self, relation: str, a: Value, b: Value | float) -> Value:
        other = b.text if isinstance(b, Value) else a.type.splat(f"0x{pack('>d', b).hex()}")
        return self._code.make(a.type.each("i1"), f"fcmp {relation} {a}, {other}")


_CROSSED_BOUNDS = "a minimum of {0}, which is above its maximum of {1}"


def _least_float(bits: int, bound: Fraction, may_equal: bool) -> float:
    """Of those above the bound."""
    kind = np.dtype(f"f{bits // 8}").type
    value = kind(max(float(bound), float(np.finfo(kind).min)))
    if Fraction(float(value)) < bound or (Fraction(float(value)) == bound and not may_equal):
        value = np.nextafter(value, kind(np.inf))
    return float(value)
