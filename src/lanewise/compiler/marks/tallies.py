"""The IR that a build with sampling on gains. plan.py has the layout of what it reads and writes."""

from lanewise.compiler.ir import Module
from lanewise.compiler.marks import plan
from lanewise.compiler.marks.plan import PREFIX, SETTINGS_SYMBOL
from lanewise.gpus.target import Target

GLOBAL, PRIVATE = "ptr addrspace(1)", "ptr addrspace(5)"
NOTES = f"[{plan.BAD_FACTOR} x double]"
"""A function keeps a mark's tallies in registers until it returns, since memory is slow to emulate."""
_LOCAL_ID = "@_Z19get_local_linear_idv"
_ONE, _INFINITY = 0x3F800000, 0x7F800000  # A float's bits are compared, because fast math assumes that it is finite.
_GOLDEN = 0x61C88647  # 2^32 over the square of the golden ratio, whose multiples spread evenly
_SLACK = 4  # units in the last place: OpenCL's division need not make n / n exactly 1


def settings(marks: int) -> str:
    constant = f"externally_initialized constant [{plan.settings_words(marks)} x i32] zeroinitializer, align 64"
    return f"\n@{SETTINGS_SYMBOL} = protected addrspace(4) {constant}"


def load_setting(place: int, kind: str = "i32") -> str:
    return f"load {kind}, ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @{SETTINGS_SYMBOL}, i64 {place})"


def load_cut(mark: int, field: str) -> str:
    place = plan.settings_words(mark) + plan.Cut._fields.index(field)
    return load_setting(place, "float" if field == "scale" else "i32")


def _join(space: str, field: int, amount: str) -> str:
    """Adds it to one of `%fields`, or keeps the greater."""
    old, new = f"double %old{field}", f"%amount{field}"
    joined = f"call double @llvm.maxnum.f64({old}, double {new})" if field in plan.MOSTS else f"fadd {old}, {new}"
    return f"""\
  %at{field} = getelementptr double, {space} %fields, i32 {field}
  %old{field} = load double, {space} %at{field}
  %amount{field} = {amount}
  %new{field} = {joined}
  store double %new{field}, {space} %at{field}"""


def _note(field: int, amount: str) -> str:
    return _join(PRIVATE, field, f"{amount} to double")


def _hand_in(field: int) -> str:
    place = f"  %from{field} = getelementptr double, {PRIVATE} %notes, i32 {field}"
    return f"{place}\n{_join(GLOBAL, field, f'load double, {PRIVATE} %from{field}')}"


def shaping(target: Target) -> str:
    """Each work-group rounds in its own way, so that small fractions of an iteration come out right on average."""
    return f"""
define internal i32 @{PREFIX}shaped(i32 %limit, float %scale, float %factor, float %trips) alwaysinline {{
  %group = {target.group_number}
  %hash = mul i32 %group, {_GOLDEN}
  %high = lshr i32 %hash, 16
  %whole = uitofp i32 %high to float
  %dither = fmul float %whole, {2**-16:.16f}
  %all = fmul float %factor, %trips
  %exact = call float @llvm.fmuladd.f32(float %scale, float %all, float %dither)
  %loose = fptoui float %exact to i32
  %scaled = freeze i32 %loose
  %some = call i32 @llvm.umax.i32(i32 %scaled, i32 1)
  %flat = fcmp oeq float %scale, 0.0
  %shaped = select i1 %flat, i32 %limit, i32 %some
  ret i32 %shaped
}}
"""


def functions(module: Module, marks: int, target: Target) -> str:
    """A wavefront stays in a loop for as long as any lane does, so the lane with the greatest weight speaks for it.

    The search for that lane tries the two ends in turn, as weights often rise or fall with the work-item's number.
    """
    handed_in = "\n".join(map(_hand_in, range(plan.BAD_FACTOR)))
    return f"""
{"" if _LOCAL_ID in module.functions else f"declare i64 {_LOCAL_ID}()"}
define internal {GLOBAL} @{PREFIX}row() alwaysinline {{
  %rows = {load_setting(plan.TALLIES, GLOBAL)}
  %item = call i64 {_LOCAL_ID}()
  %row = getelementptr [{1 + marks * plan.TALLY_FIELDS} x double], {GLOBAL} %rows, i64 %item
  ret {GLOBAL} %row
}}
define internal float @{PREFIX}rounded(float %factor) alwaysinline {{
  %bits = bitcast float %factor to i32
  %distance = sub i32 %bits, {_ONE - 2 * _SLACK}
  %near = icmp ule i32 %distance, {3 * _SLACK}
  %rounded = select i1 %near, float 1.0, float %factor
  ret float %rounded
}}
define internal void @{PREFIX}hand_in({GLOBAL} %fields, {PRIVATE} %notes) alwaysinline {{
{handed_in}
  ret void
}}
define internal void @{PREFIX}tally({GLOBAL} %kept, {PRIVATE} %fields, i1 %runs, i32 %done, float %factor, \
float %weight) alwaysinline convergent {{
start:
  %begins = icmp eq i32 %done, 0
  %bits = bitcast float %weight to i32
  %running = {target.ballot("%runs")}
  %none = icmp eq i64 %running, 0
  br i1 %none, label %end, label %search
search:
  %candidates = phi i64 [%running, %start], [%heavier, %search]
  %upwards = phi i1 [true, %start], [%downwards, %search]
  %downwards = xor i1 %upwards, true
  %first = call i64 @llvm.cttz.i64(i64 %candidates, i1 true)
  %past = call i64 @llvm.ctlz.i64(i64 %candidates, i1 true)
  %last = sub i64 63, %past
  %chosen = select i1 %upwards, i64 %first, i64 %last
  %speaker = trunc i64 %chosen to i32
  %most = {target.read_lane("%bits", "%speaker")}
  %above = icmp ugt i32 %bits, %most
  %those = {target.ballot("%above")}
  %heavier = and i64 %those, %running
  %found = icmp eq i64 %heavier, 0
  br i1 %found, label %choose, label %search
choose:
  {target.lane_number("%lane")}
  %speaks = icmp eq i32 %lane, %speaker
  br i1 %speaks, label %count, label %judge
count:
{_note(plan.ENTRIES, "uitofp i1 %begins")}
{_note(plan.ITERATIONS, "uitofp i1 true")}
{_note(plan.WEIGHTS, "fpext float %weight")}
{_note(plan.FACTORS, "fpext float %factor")}
  br label %judge
judge:
  br i1 %runs, label %own, label %end
own:
  %iterations = add i32 %done, 1
{_note(plan.MOST_ITERATIONS, "uitofp i32 %iterations")}
{_note(plan.MOST_FACTOR, "fpext float %factor")}
{_note(plan.LANE_ENTRIES, "uitofp i1 %begins")}
{_note(plan.LANE_FACTORS, "fpext float %factor")}
  %given = bitcast float %factor to i32
  %excess = sub i32 %given, {_ONE}
  %bad = icmp uge i32 %excess, {_INFINITY - _ONE}
  br i1 %bad, label %refuse, label %end
refuse:
  %place = getelementptr double, {GLOBAL} %kept, i32 {plan.BAD_FACTOR}
  %wide = fpext float %factor to double
  store double %wide, {GLOBAL} %place
  br label %end
end:
  ret void
}}
"""
