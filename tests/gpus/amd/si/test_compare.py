"""Vector comparisons. The x forms also write EXEC. The s forms differ only in exceptions, which are not simulated."""

import numpy as np

from tests.gpus.amd.si.operands import is_signalling
from tests.gpus.amd.si.specification import in_both_encodings, never_flushing, table

# Each relation is the set of outcomes for which it holds: less, equal, greater and unordered.
ORDERED = {"f": "", "lt": "<", "eq": "=", "le": "<=", "gt": ">", "ge": ">="}
INTEGER = ORDERED | {"ne": "<>", "t": "<=>"}
FLOAT = ORDERED | {"lg": "<>", "o": "<=>", "u": "?", "tru": "<=>?"}
FLOAT |= {"nge": "<?", "nlg": "=?", "ngt": "<=?", "nle": ">?", "neq": "<>?", "nlt": ">=?"}


def relation(outcomes):
    return lambda a, b: np.isin(np.select([a < b, a == b, a > b], ["<", "=", ">"], "?"), list(outcomes))


def is_in_class(a, classes):
    size = np.select([a == 0, abs(a) < np.finfo(a.dtype).tiny, np.isfinite(a)], [0, 1, 2], 3)
    number = np.select([is_signalling(a), np.isnan(a), np.signbit(a)], [0, 1, 5 - size], 6 + size)
    return classes >> number & 1


RELATIONS = {
    f"v_{prefix}_{name}_{kind} vcc{' [exec]' * ('x' in prefix)} = {kind}, {kind}": relation(outcomes)
    for relations, prefixes, kinds in [
        (FLOAT, ("cmp", "cmpx", "cmps", "cmpsx"), ("f32", "f64")),
        (INTEGER, ("cmp", "cmpx"), ("i32", "u32", "i64", "u64")),
    ]
    for name, outcomes in relations.items()
    for prefix in prefixes
    for kind in kinds
}
CLASSES = {
    "v_cmp_class_f32 vcc = f32, u32": never_flushing(is_in_class),
    "v_cmp_class_f64 vcc = f64, u32": never_flushing(is_in_class),
    "v_cmpx_class_f32 vcc [exec] = f32, u32": never_flushing(is_in_class),
    "v_cmpx_class_f64 vcc [exec] = f64, u32": never_flushing(is_in_class),
}
OPERANDS = {
    "v_cmp_class_f32_e64 mask = -f32, s.u32": never_flushing(lambda a, classes: is_in_class(-a, classes)),
    "v_cmp_lt_f32_e64 mask = |f32|, -f32": lambda a, b: abs(a) < -b,
    "v_cmp_lt_f32_e64 mask = s.f32, 1.0": lambda a: a < 1,
    "v_cmpx_ge_f64_e64 mask [exec] = -|f64|, s.f64": lambda a, b: -abs(a) >= b,
    "v_cmp_lt_f64 vcc = 0x3ff80000, f64": lambda b: b > 1.5,
    "v_cmp_gt_i32 vcc = s.i32, i32": lambda a, b: a > b,
    "v_cmp_gt_u32_e64 exec = u32, 33": lambda a: a > 33,
    "v_cmp_eq_u64 vcc = -1, u64": lambda b: b == 2**64 - 1,
    "v_cmp_eq_u64 vcc = 0x80000000, u64": lambda b: b == 2**31,
    "v_cmp_eq_i64 vcc = -0x80000000, i64": lambda b: b == -(2**31),
    "v_cmp_le_i64_e64 mask = i64, s.i64": lambda a, b: a <= b,
}


@table(in_both_encodings(RELATIONS | CLASSES) | OPERANDS)
def test_value(code, row):
    row.check()
