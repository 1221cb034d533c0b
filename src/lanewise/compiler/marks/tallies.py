"""The IR that a build with sampling on gains. plan.py has the layout of what it reads and writes."""

import re

from lanewise.compiler.marks import plan
from lanewise.compiler.marks.plan import PREFIX, SETTINGS_SYMBOL

GLOBAL = "ptr addrspace(1)"
_LOCAL_ID = "@_Z19get_local_linear_idv"
_ONE, _INFINITY = 0x3F800000, 0x7F800000  # A float's bits are compared, because fast math assumes that it is finite.
_GOLDEN = 0x61C88647  # 2^32 over the square of the golden ratio, whose multiples spread evenly
_SLACK = 4  # units in the last place: OpenCL's division need not make n / n exactly 1


def settings(marks: int) -> str:
    constant = f"externally_initialized constant [{plan.CUTS + 2 * marks} x i32] zeroinitializer, align 64"
    return f"\n@{SETTINGS_SYMBOL} = protected addrspace(4) {constant}"


def load_setting(place: int, kind: str = "i32") -> str:
    return f"load {kind}, ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @{SETTINGS_SYMBOL}, i64 {place})"


def _add(field: int, amount: str) -> str:
    return f"""\
  %at{field} = getelementptr double, {GLOBAL} %fields, i32 {field}
  %old{field} = load double, {GLOBAL} %at{field}
  %amount{field} = {amount} to double
  %new{field} = fadd double %old{field}, %amount{field}
  store double %new{field}, {GLOBAL} %at{field}"""


def _keep_most(field: int, amount: str) -> str:
    return f"""\
  %at{field} = getelementptr double, {GLOBAL} %fields, i32 {field}
  %old{field} = load double, {GLOBAL} %at{field}
  %amount{field} = {amount} to double
  %new{field} = call double @llvm.maxnum.f64(double %old{field}, double %amount{field})
  store double %new{field}, {GLOBAL} %at{field}"""


def shaping() -> str:
    """Each work-group rounds in its own way, so that small fractions of an iteration come out right on average."""
    return f"""
define internal i32 @{PREFIX}shaped(i32 %limit, float %scale, float %factor, float %trips) alwaysinline {{
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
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


def functions(module: str, marks: int) -> str:
    """A wavefront stays in a loop for as long as any lane does, so the lane with the greatest weight speaks for it."""
    is_declared = re.search(rf"^(declare|define) [^@\n]*{_LOCAL_ID}\(", module, re.MULTILINE)
    return f"""
{"" if is_declared else f"declare i64 {_LOCAL_ID}()"}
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
define internal void @{PREFIX}tally({GLOBAL} %row, i32 %mark, i1 %runs, i32 %done, float %factor, float %weight)
    alwaysinline convergent {{
start:
  %fields = getelementptr [{plan.TALLY_FIELDS} x double], {GLOBAL} %row, i32 %mark, i32 1
  %bits = bitcast float %weight to i32
  %running = call i64 @llvm.amdgcn.ballot.i64(i1 %runs)
  %none = icmp eq i64 %running, 0
  br i1 %none, label %end, label %search
search:
  %candidates = phi i64 [%running, %start], [%heavier, %search]
  %first = call i64 @llvm.cttz.i64(i64 %candidates, i1 true)
  %speaker = trunc i64 %first to i32
  %most = call i32 @llvm.amdgcn.readlane.i32(i32 %bits, i32 %speaker)
  %above = icmp ugt i32 %bits, %most
  %those = call i64 @llvm.amdgcn.ballot.i64(i1 %above)
  %heavier = and i64 %those, %running
  %found = icmp eq i64 %heavier, 0
  br i1 %found, label %choose, label %search
choose:
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %speaks = icmp eq i32 %lane, %speaker
  br i1 %speaks, label %count, label %judge
count:
  %begins = icmp eq i32 %done, 0
{_add(plan.ENTRIES, "uitofp i1 %begins")}
{_add(plan.ITERATIONS, "uitofp i1 true")}
{_add(plan.WEIGHTS, "fpext float %weight")}
{_add(plan.FACTORS, "fpext float %factor")}
  br label %judge
judge:
  br i1 %runs, label %own, label %end
own:
  %iterations = add i32 %done, 1
{_keep_most(plan.MOST_ITERATIONS, "uitofp i32 %iterations")}
{_keep_most(plan.MOST_FACTOR, "fpext float %factor")}
  %given = bitcast float %factor to i32
  %excess = sub i32 %given, {_ONE}
  %bad = icmp uge i32 %excess, {_INFINITY - _ONE}
  br i1 %bad, label %refuse, label %end
refuse:
  %place = getelementptr double, {GLOBAL} %fields, i32 {plan.BAD_FACTOR}
  %wide = fpext float %factor to double
  store double %wide, {GLOBAL} %place
  br label %end
end:
  ret void
}}
"""
