"""The uses of images and samplers that OpenCL leaves undefined."""

import json
from functools import cache

import numpy as np
import pytest

import lanewise
from lanewise import Image, Sampler

pytestmark = pytest.mark.thorough
SOURCE = """
kernel void k(int which, read_only image2d_t from, write_only image2d_t to, sampler_t s, float x, global float *out)
{
    const sampler_t repeating = CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST, plain = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    switch (which) {
    case 0: *out = read_imagef(from, s, (float2)x).x; break;
    case 1: *out = read_imagef(from, s, (int2)0).x; break;
    case 2: *out = read_imagei(from, s, (float2)x).x; break;
    case 3: *out = read_imageui(from, (int2)0).x; break;
    case 4: write_imagef(to, 0, 1); break;
    case 5: write_imagei(to, 0, 1); break;
    case 6: *out = read_imagef(from, repeating, (float2)x).x; break;
    case 7: *out = read_imagef(from, s, (float2)x).x + read_imagef(from, plain, (float2)x).x; break;
    case 8: write_imagef(to, 0, read_imagef(from, (int2)0)); break;
    }
}
"""
AT_FLOATS, AT_INTEGERS, SIGNED, UNSIGNED, WRITE, WRITE_SIGNED, REPEATING, TWO_SAMPLERS, COPY = range(9)
STORAGE = {"FLOAT": np.float32, "UNORM_INT8": np.uint8, "SIGNED_INT16": np.int16, "UNSIGNED_INT32": np.uint32}


@cache
def kernel():
    return lanewise.compile(SOURCE)["k"]


def check(which, channels="FLOAT", x=0.5, pixel=1, same=False, **sampler):
    source, target = (Image(np.full((2, 2), pixel, STORAGE[channels]), "R", channels) for _ in range(2))
    arguments = source, source if same else target, Sampler(**sampler), x, np.zeros(1, np.float32)
    return lanewise.check(kernel(), 1, 1, which, *arguments).findings


@pytest.mark.parametrize(
    ("which", "suited"),
    [
        (AT_FLOATS, {"FLOAT", "UNORM_INT8"}),
        (SIGNED, {"SIGNED_INT16"}),
        (UNSIGNED, {"UNSIGNED_INT32"}),
        (WRITE, {"FLOAT", "UNORM_INT8"}),
        (WRITE_SIGNED, {"SIGNED_INT16"}),
    ],
)
def test_each_builtin_suits_some_channel_types(which, suited):
    found = {channels: [each.cause for each in check(which, channels)] for channels in STORAGE}
    assert found == {channels: [] if channels in suited else ["image-type"] for channels in STORAGE}


@pytest.mark.parametrize(
    ("which", "given", "cause", "words"),
    [
        (AT_FLOATS, {"filter": "LINEAR", "normalized": True, "addressing": "REPEAT"}, None, ""),
        (AT_INTEGERS, {"addressing": "CLAMP_TO_EDGE"}, None, ""),
        (UNSIGNED, {}, "image-type", "read_imageui on image 'from', whose channels are CL_FLOAT. Use read_imagef"),
        (AT_INTEGERS, {"filter": "LINEAR"}, "image-sampler", "its sampler has CLK_FILTER_LINEAR."),
        (AT_INTEGERS, {"normalized": True}, "image-sampler", "its sampler has normalized coordinates."),
        (SIGNED, {"channels": "SIGNED_INT16", "filter": "LINEAR"}, "image-sampler", "only read_imagef"),
        (REPEATING, {}, "image-sampler", "needs CLK_NORMALIZED_COORDS_TRUE"),
        (TWO_SAMPLERS, {}, None, ""),
        (TWO_SAMPLERS, {"normalized": True}, "image-normalization", "both normalized and unnormalized"),
        (AT_FLOATS, {"x": np.nan}, "image-coordinate", "infinite or NaN"),
        (AT_FLOATS, {"x": -np.inf}, "image-coordinate", "infinite or NaN"),
        (AT_FLOATS, {"pixel": np.inf}, None, ""),
        (AT_FLOATS, {"pixel": np.inf, "filter": "LINEAR"}, "image-filter", "a pixel that is infinite"),
        (AT_FLOATS, {"x": 2, "filter": "LINEAR", "addressing": "NONE"}, None, ""),
        (AT_FLOATS, {"x": 3, "filter": "LINEAR", "addressing": "NONE"}, "outside", "reads pixel (3, 3)"),
        (COPY, {}, None, ""),
        (WRITE, {"same": True}, None, ""),
        (COPY, {"same": True}, "image-read-write", "reads the same image through another parameter"),
    ],
)
def test_a_use_is_reported_only_if_it_is_undefined(which, given, cause, words):
    findings = check(which, **given)
    assert [(each.cause, each.line) for each in findings] == [(cause, 6 + which)] * bool(cause)
    assert all(words in each.message for each in findings)


def test_the_commands_report_them(tmp_path, command):
    (tmp_path / "k.cl").write_text(SOURCE)
    (sim := tmp_path / "k.sim").write_text(
        "k.cl k 1 1 1 1 1 1 <size=4> 3 <image=1x1 format=r:float> 1 <image=1x1 format=r:float> 1 <sampler=nearest> "
        "<size=4> 0 <size=4 fill=0>"
    )
    assert command("check", str(sim), "--sarif", str(sarif := tmp_path / "out.sarif")).status == 1
    assert [each["ruleId"] for each in json.loads(sarif.read_text())["runs"][0]["results"]] == ["image"]
    assert command("check", str(sim), "--skip", "image").status == 0
    assert "\nUndefined use of image\n" in command("oclgrind-kernel", str(sim)).err
