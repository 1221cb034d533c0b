"""Operations that are defined, to the last bit, for all operands.

`$0`, `$1` and `$2` are operands of the result's type T. U is its unsigned twin, S its signed one and E its element.
"""

from random import Random

from scripts.random_kernels.tree import Type

# Signed arithmetic must not overflow, so it is done without the sign. A scalar also passes through `int`.
_WRAPPING = ("+", "+", "-", "*", "<<")
_INTEGER = (
    *("$0 & $1", "$0 | $1", "$0 ^ $1", "~$0", "$0 >> $1", "$0 & ~$1", "$0 >> {shift}", "$0 >> {shift} & $1"),
    *("min($0, $1)", "max($0, $1)", "max(max($0, $1), $2)", "min(min($0, $1), $2)", "min(max($0, $1), $2)"),
    *("$0 < $1 ? $0 : $1", "$0 > $1 ? $0 : $1", "clamp($0, min($1, $2), max($1, $2))"),
    *("as_{T}(abs(({T})($0 | ({T})1)))", "as_{T}(abs_diff(({T})($0 >> 1), ({T})($1 >> 1)))"),
    *("add_sat($0, $1)", "sub_sat($0, $1)", "hadd($0, $1)", "rhadd($0, $1)", "mul_hi($0, $1)", "rotate($0, $1)"),
    *("clz($0)", "popcount($0)", "bitselect($0, $1, $2)", "select($0, $1, $2)", "rotate($0, ({T}){shift})"),
    # Narrow operands, of which the optimiser knows that nothing overflows.
    *("($0 >> {half}) * ($1 >> {half})", "($0 >> 2) + ($1 >> 2)", "($0 >> 2) - ($1 >> 2)", "-($0 >> 1)"),
    *("as_{T}(({U})(as_{U}($0) << {shift})) >> {other_shift}", "$0 & ({T})({E})((1UL << {shift}) - 1)"),
)
_NARROW_INTEGER = ("mad_sat($0, $1, $2)",)
_WORD = ("mul24($0 >> 8 >> 8, $1 >> 8 >> 9)", "mad24($0 >> 24, $1 >> 12, $2 >> 2)")
_FLOAT = (
    *("$0 + $1", "$0 - $1", "-$0", "fabs($0)", "floor($0)", "ceil($0)", "trunc($0)", "rint($0)", "round($0)"),
    *("$0 < $1 ? $0 : $1", "$0 > $1 ? $0 : $1", "$0 <= $1 ? $1 : $0", "$0 >= $1 ? $0 : $1", "!($0 < $1) ? $0 : $1"),
    *("($0 > $1 ? $0 : $1) > $2 ? ($0 > $1 ? $0 : $1) : $2", "($0 < $1 ? $0 : $1) < $2 ? ($0 < $1 ? $0 : $1) : $2"),
    # Which zero these return is open, until 0 is added.
    *("fmin($0, $1) + 0", "fmax($0, $1) + 0", "fmax(fmax($0, $1), $2) + 0", "fmin(fmax($0, $1), $2) + 0"),
    *("$0 * ({T})2", "rint($0 * $1)", "trunc(fma($0, $1, $2))"),  # Rounding keeps them clear of subnormal numbers.
)
_DOUBLE = ("rint($0 / $1)", "floor(sqrt($0))")  # For floats these need not be rounded correctly.
ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def operation(chance: Random, kind: Type) -> str:
    if kind.is_float:
        form = chance.choice(_FLOAT + _DOUBLE * (kind.bits == 64))
    elif (draw := chance.random()) < 0.3:
        widened = "(uint)" if kind.count == 1 and kind.bits < 32 else ""
        form = f"as_{{T}}(({{U}})({widened}as_{{U}}($0) {chance.choice(_WRAPPING)} as_{{U}}($1)))"
    elif draw < 0.44:
        form = _division(chance, kind)
    elif draw < 0.54:
        form = narrowed(chance, kind)
    else:
        form = chance.choice(_INTEGER + _WORD * (kind.bits == 32) + _NARROW_INTEGER * (kind.bits < 64))
    names = {"T": kind, "U": kind.unsigned, "S": kind.signed, "E": kind.element}
    shifts = {"shift": chance.randrange(kind.bits), "other_shift": chance.randrange(kind.bits)}
    return f"(({kind})({form.format(**names, **shifts, half=kind.bits // 2 + kind.is_signed)}))"


def narrowed(chance: Random, kind: Type, slot: str = "$0") -> str:
    """A number of which the compiler knows some bits: few of them, the inverse of that, or a little less."""
    shift, unsigned = chance.randrange(kind.bits), kind.unsigned
    mask = f"({kind})({kind.element})((1UL << {chance.choice([shift, min(8, kind.bits - 1)])}) - 1)"
    text = f"({kind})({chance.choice([f'{slot} >> {shift}', f'{slot} & {mask}', f'{slot} & {mask}'])})"
    less = f"as_{kind}(({unsigned})(as_{unsigned}({text}) - ({unsigned}){chance.choice([1, 1, 3, 100])}))"
    return f"({chance.choice([text, text, less, less, f'({kind})~{text}'])})"


def _division(chance: Random, kind: Type) -> str:
    """LLVM picks its method by what it knows of the operands' widths."""
    dividend, divisor = (narrowed(chance, kind, slot) if chance.random() < 0.65 else slot for slot in ("$0", "$1"))
    sign = chance.choice("/%")
    if chance.random() < 0.3:
        return f"{dividend} {sign} ({{T}})({{E}}){max(2, chance.getrandbits(chance.randrange(2, kind.bits)))}L"
    if not kind.is_signed:
        return f"{dividend} {sign} " + chance.choice([f"({divisor} | ({{T}})1)", f"max({divisor}, ({{T}})1)"])
    overflows = f"({dividend} == ({{T}})({{E}})(1UL << {kind.bits - 1})) & ({divisor} == ({{T}})-1)"
    return f"{dividend} {sign} (({divisor} == ({{T}})0) | {overflows} ? ({{T}})1 : {divisor})"


def conversion(chance: Random, kind: Type, source: Type) -> str:
    if kind.is_float:
        return f"convert_{kind}{chance.choice(ROUNDINGS)}($0)"
    if not source.is_float:
        if kind.count == 1 and chance.random() < 0.7:
            return f"(({kind})$0)"
        return f"convert_{kind}{chance.choice(['', '', '_sat'])}($0)"
    if chance.random() < 0.6:
        return f"convert_{kind}_sat{chance.choice(ROUNDINGS)}($0)"
    least, beyond = (f"({source.element}){bound}" for bound in (-kind.is_signed * 100, f"0x1p{kind.bits - 1}"))
    return f"convert_{kind}(($0 > {least}) & ($0 < {beyond}) ? $0 : ({source})1)"
