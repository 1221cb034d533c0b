"""What depends on how a kernel is launched: its sizes, the state of its buffers, and images."""

from functools import cache

import numpy as np
import pytest

import lanewise
from lanewise.model.findings import Location
from lanewise.model.launch import Buffer, LocalMemory
from tests.checks.cases import check

SOURCE = """
kernel void mirror(global int *in, global int *out, local int *shared)
{
    int t = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0), own[2];
    int n = get_local_size(0) * get_local_size(1) * get_local_size(2), i = get_global_id(0);
    own[t % 2] = in[i];
    shared[t] = own[t % 2];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[n - 1 - t];
}

kernel void shift(read_only image2d_t in, write_only image2d_t out, sampler_t sampler, int from, int to)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    uint4 color;
    color.x = (from < 0 ? read_imageui(in, at + (int2)(0, from)) : read_imageui(in, sampler, at + (int2)(from, 0))).x;
    write_imageui(out, at + (int2)(to, 0), color);
}

kernel void impossible(global int *out)
{
    if (out[get_global_id(0)] == 2)
        __builtin_unreachable();
}

int depth(int n) { return n ? depth(n - 1) + 1 : 0; }
kernel void recursive(global int *out) { out[get_global_id(0)] = depth(*out); }
"""


@cache
def program():
    return lanewise.compile(SOURCE, "-cl-std=CL2.0")


def mirror(source, target, items=8, group=8):
    return check(program()["mirror"], items, group, source, target, LocalMemory(4 * group))


def buffer(**state):
    return Buffer(np.arange(1, 9, dtype=np.int32).view(np.uint8), **state)


@pytest.mark.parametrize(("items", "group"), [(3, 1), (2048, 1024), (170, 100), (65, 64)])
def test_groups_of_any_size_and_a_smaller_last_one(items, group):
    numbers, out = np.arange(items, dtype=np.int32), np.zeros(items, np.int32)
    assert mirror(numbers, out, items, group) == []
    assert out.tolist() == [n for start in range(0, items, group) for n in numbers[start : start + group][::-1]]
    (found,) = mirror(numbers[:-1], out, items, group)
    (actor,) = found.actors
    assert (found.cause, found.count, actor.global_id) == ("outside", 1, (items - 1, 0, 0))
    assert (actor.group_id[0], actor.local_id[0]) == divmod(items - 1, group)


def test_work_items_are_named_in_three_dimensions():
    numbers, out = np.arange(4, dtype=np.int32), np.zeros(4, np.int32)
    result = lanewise.check(program()["mirror"], (4, 4, 6), (2, 2, 3), numbers, out, LocalMemory(4 * 11))
    (actor,) = result.findings[0].actors
    assert (result.unchecked, result.findings[0].cause, result.findings[0].count) == ("", "outside", 8)
    assert (actor.local_id, actor.global_id) == ((1, 1, 2), (1, 1, 2))


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ({"mapped": ((0, 32, False),)}, {}, []),
        ({"mapped": ((0, 32, True),)}, {}, [("mapped", "in", 0, 8)]),
        ({}, {"mapped": ((0, 32, False),)}, [("mapped", "out", 0, 8)]),
        ({}, {"mapped": ((8, 17, True),)}, [("mapped", "out", 8, 3)]),
        ({}, {"released": True}, [("released", "out", 0, 8)]),
    ],
)
def test_mapped_and_released_buffers(source, target, expected):
    findings = mirror(buffer(**source), out := buffer(**target))
    assert [(each.cause, each.location.name, each.location.offset, each.count) for each in findings] == expected
    assert out.data.view(np.int32).tolist() == [*range(8, 0, -1)]


@pytest.mark.parametrize(("start", "races"), [(16, 0), (8, 8)])
def test_buffers_that_overlap_race(start, races):
    whole = np.zeros(32, np.int32)
    findings = mirror(whole[:16], whole[start : start + 16], items=16)
    assert [(finding.cause, finding.count) for finding in findings] == [("read-write", races)] * bool(races)


def test_a_buffer_remembers_which_bytes_were_written():
    out = buffer(undefined=np.full(32, 0xFF, np.uint8))
    assert mirror(buffer(), out, items=6, group=6) == []
    (found,) = mirror(out, buffer())
    assert (found.cause, found.count, found.origin) == ("uninitialized-store", 2, "buffer 'in'")


def shift(addressing, source, target, order="R"):
    pixels, out = np.arange(1, 13, dtype=np.uint8).reshape(3, 4), np.zeros((3, 4, len(order)), np.uint8)
    images = lanewise.Image(pixels, "R", "UNSIGNED_INT8"), lanewise.Image(out, order, "UNSIGNED_INT8")
    sampler = lanewise.Sampler(addressing=addressing)
    result = lanewise.check(program()["shift"], (4, 3), (4, 3), *images, sampler, source, target)
    assert not result.unchecked
    return result.findings, out[0, :, 0].tolist()


@pytest.mark.parametrize(("addressing", "by", "row"), [("NONE", 0, [1, 2, 3, 4]), ("CLAMP", 1, [2, 3, 4, 0])])
def test_a_sampler_may_clamp_and_a_channel_that_the_image_lacks_need_not_be_set(addressing, by, row):
    assert shift(addressing, by, 0) == ([], row)


@pytest.mark.parametrize(
    ("source", "target", "words", "count", "location", "row"),
    [
        (0, 1, "writes pixel (4, 0) of image 'out'", 3, Location("global", "out", 12, 4, 1, 1), [0, 1, 2, 3]),
        (1, 0, "reads pixel (4, 0) of image 'in'", 3, Location("global", "in", 12, 4, 1, 0), [2, 3, 4, 0]),
        (-1, 0, "reads pixel (0, -1) of image 'in'", 4, Location("global", "in", 12, -4, 1, 0), [0, 0, 0, 0]),
    ],
)
def test_a_pixel_outside_its_image(source, target, words, count, location, row):
    (found,), written = shift("NONE", source, target)
    assert f"{words}, which has 4 x 3 pixels" in found.message
    assert (found.cause, found.count, found.location, written) == ("outside", count, location, row)
    assert "_imageui(" in found.source


def test_a_channel_that_the_image_has_must_be_set():
    (found,), _ = shift("NONE", 0, 0, order="RG")
    assert (found.cause, found.location.name) == ("uninitialized-store", "out")
    assert "'color'" in found.origin


def test_code_that_is_declared_unreachable_stops_the_launch():
    assert check(program()["impossible"], 2, 2, np.int32([0, 1])) == []
    with pytest.raises(lanewise.SimulationError, match="__builtin_unreachable") as error:
        lanewise.check(program()["impossible"], 2, 2, np.int32([0, 2]))
    assert error.value.result.outcome == "fault"


def test_calls_that_would_inline_without_end_are_refused_beforehand():
    helper = "__attribute__((noinline)) int f{}(int x) {{ return x > 5 ? f{}(x - 1) * f{}(x - 2) : x; }}\n"
    source = "".join(helper.format(n, n - 1, n - 1) for n in range(1, 30))
    source = f"int f0(int x) {{ return x; }}\n{source} kernel void k(global int *out) {{ *out = f29(*out); }}"
    with pytest.warns(UserWarning, match="more than 300,000 IR instructions"):
        assert lanewise.check(lanewise.compile(source)["k"], 1, 1, np.int32([3])).findings == []


def test_a_kernel_without_a_build_for_checking_says_why_and_is_still_checked():
    with pytest.warns(UserWarning, match="because depth calls itself"):
        result = lanewise.check(program()["recursive"], 3, 3, np.int32([2, 0]))
    assert [(finding.cause, finding.location.offset) for finding in result.findings] == [("outside", 8)]


def test_a_race_through_a_constant_pointer_names_the_global_fence():
    source = """kernel void k(global int *a, constant int *same, global int *out) {
        int i = get_local_id(0);
        a[i] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = same[1 - i];
    }"""
    both = np.zeros(2, np.int32)
    (found,) = check(lanewise.compile(source)["k"], 2, 2, both, both, np.zeros(2, np.int32))
    assert "No barrier with CLK_GLOBAL_MEM_FENCE" in found.message
