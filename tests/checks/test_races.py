"""Races are found exactly where a comparison of every pair of accesses finds them."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import lanewise
from lanewise.model.launch import LocalMemory
from tests.checks.cases import check

GROUP, STEPS, BYTES = 65, 4, 8
KINDS = ("read", "write", "atomic", "failed exchange")
FENCES = {"local": 1, "global": 2}
SOURCE = """
#define ACCESS(space, memory) { \\
    space char *p = memory + access.z; \\
    if (access.x == 1 && access.y == 1) sum += *p; \\
    if (access.x == 1 && access.y == 4) sum += *(space int *)p; \\
    if (access.x == 2 && access.y == 1) *p = access.w; \\
    if (access.x == 2 && access.y == 4) *(space int *)p = access.w * 0x1010101; \\
    if (access.x == 3) atomic_or((space int *)p, 0); \\
    if (access.x == 4) atomic_cmpxchg((space int *)p, -1, 0); }

kernel void k(global char *in_global, local char *in_local, global int4 *script, global int *fences, int steps)
{
    int sum = 0;
    for (int step = 0; step < steps; step++) {
        int4 access = *(script + 2 * (step * get_global_size(0) + get_global_id(0)));
        ACCESS(global, in_global)
        access = *(script + 2 * (step * get_global_size(0) + get_global_id(0)) + 1);
        ACCESS(local, in_local)
        if (fences[step] >= 0)
            barrier(fences[step]);
    }
}
"""


class Access(NamedTuple):
    step: int
    item: int
    space: str
    kind: str
    size: int
    offset: int
    value: int

    @property
    def word(self):
        return self.space, self.item // GROUP if self.space == "local" else 0, self.offset // 4


@st.composite
def accesses(draw):
    """By neighbouring lanes, another wavefront and another work-group."""
    step, item = draw(st.integers(0, STEPS - 1)), draw(st.sampled_from([0, 1, 64, GROUP, GROUP + 1]))
    space, kind = draw(st.sampled_from([*FENCES])), draw(st.sampled_from(["write", "write", *KINDS]))
    size = draw(st.sampled_from([4, 1])) if kind in ("read", "write") else 4
    offset = draw(st.sampled_from([0, 0, 1, 4])) // size * size
    return Access(step, item, space, kind, size, offset, draw(st.integers(1, 2)))


def conflict(one, other, fences):
    kinds = {one.kind, other.kind}
    steps = range(*sorted((one.step, other.step)))
    is_fenced = one.item // GROUP == other.item // GROUP and any(max(fences[at], 0) & FENCES[one.space] for at in steps)
    overlap = one.word == other.word and one.offset < other.offset + other.size and other.offset < one.offset + one.size
    return overlap and one.item != other.item and not is_fenced and ("write" in kinds or kinds == {"read", "atomic"})


def are_equal_writes(one, other):
    return one.kind == other.kind == "write" and one.value == other.value


@cache
def kernel():
    return lanewise.compile(SOURCE)["k"]


@given(
    st.lists(accesses(), min_size=2, max_size=9, unique_by=lambda access: access[:3]),
    st.lists(st.integers(-1, 3), min_size=STEPS, max_size=STEPS),
    st.booleans(),
)
def test_each_word_with_a_race_and_no_other_has_a_finding(made, fences, uniform_writes):
    script = np.zeros((STEPS, 2 * GROUP, 2, 4), np.int32)
    for access in made:
        script[access.step, access.item, int(access.space == "local")] = 1 + KINDS.index(access.kind), *access[4:]
    arguments = np.zeros(BYTES, np.int8), LocalMemory(BYTES), script, np.int32(fences), np.int32(STEPS).tobytes()
    checks = {"uniform_writes": uniform_writes, "uninitialized": False, "unfolded": 1000}
    findings = check(kernel(), 2 * GROUP, GROUP, *arguments, **checks)

    pairs = [pair for pair in combinations(made, 2) if conflict(*pair, fences)]
    words = set()
    for finding in findings:
        items, where = [actor.global_id[0] for actor in finding.actors], finding.location
        words.add(word := Access(0, items[0], where.space, "", 0, where.offset, 0).word)
        assert (word, set(items)) in [(one.word, {one.item, other.item}) for one, other in pairs]
    assert words == {one.word for one, other in pairs if uniform_writes or not are_equal_writes(one, other)}
