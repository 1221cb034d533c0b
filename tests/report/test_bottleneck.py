"""Each kernel here is built to have one bottleneck, and the report must open with it."""

import re

import numpy as np
import pytest

import lanewise
from lanewise.machines import load_machine
from lanewise.report.phrases import printable, scaled
from lanewise.report.timing import timing_report
from lanewise.report.viewer.advice import advice_for

SOURCE = """\
kernel void strided(global int *a) {
    a[get_global_id(0) * 17] = 1; }
kernel void streaming(global int4 *a) {
    a[get_global_id(0)] += 1; }
kernel void arithmetic(global float *a) { float x = get_global_id(0);
    for (int i = 0; i < 256; i++) x = x * x + 1;
    a[0] = x; }
kernel void divergent(global float *a) { float x = get_global_id(0); if (get_local_id(0) % 4) return;
    for (int i = 0; i < 256; i++) x = x * x + 1;
    a[0] = x; }
kernel void conflicts(global int *a) { volatile local int block[2048];
    for (int i = 0; i < 32; i++) block[get_local_id(0) % 64 * 32] = i; }
kernel void chasing(global int *a) { int at = get_group_id(0) * 64; local int ballast[8000]; ballast[a[0]] = 0;
    for (int i = 0; i < 32; i++) at += a[at + get_local_id(0)] + 4096;
    a[1] = at + ballast[at & 7]; }
kernel void counting(global int *a) { for (int i = 0; i < 16; i++) atomic_inc(a); }
kernel void counting_locally(global int *a) { local int n; for (int i = 0; i < 16; i++) a[0] = atomic_inc(&n); }
kernel void empty(global int *a) {}
"""
SETTINGS = {"gpu.compute_units": 2, "memory.dram.gigabytes_per_second": 32}


@pytest.mark.parametrize(
    "kernel, items, group, opening",
    [
        ("strided", 16384, 256, "[^.]*memory[^.]*. Line 2 stores 64 cache lines per instruction, where 4 would do."),
        ("streaming", 65536, 256, "memory-bound. .* line 4 waits most"),
        ("arithmetic", 8192, 256, r"arithmetic-bound. The SIMDs are busy \d+% of the time, most of all with line 6\."),
        ("divergent", 8192, 256, "arithmetic-bound. .* line 9, with only 25% of its lanes active"),
        ("conflicts", 2048, 256, "local-memory-bound. Bank conflicts make line 12 replay 62 times per instruction."),
        ("chasing", 1024, 64, "bound by memory latency. .* line 14, with 2 of 40 wavefronts"),
        ("counting", 4096, 256, "bound by atomics. Those of line 16"),
        ("counting_locally", 4096, 256, "local-memory-bound. Atomics that meet at one word or bank make line 17"),
        ("empty", 1 << 18, 256, "bound by dispatch"),
        ("arithmetic", 64, 64, "too little work to fill the machine"),
        ("arithmetic", 0, 64, "nothing ran"),
    ],
)
def test_the_report_opens_with_the_bottleneck(kernel, items, group, opening):
    buffer = np.zeros(1 << 22, np.uint8)
    result = lanewise.time(lanewise.compile(SOURCE)[kernel], items, group, buffer, settings=SETTINGS)
    assert re.match(f"{kernel}: {opening}", timing_report(result, load_machine("hd7970", SETTINGS)))


def test_a_sentence_that_starts_with_a_files_name_keeps_its_case():
    source = """kernel void k(global int *a) { int at = a[get_global_id(0)] + get_global_id(0) * 17;
        #line 7 "other.h"
        a[at] = 1; }"""
    result = lanewise.time(lanewise.compile(source)["k"], 16384, 256, np.zeros(1 << 21, np.uint8), settings=SETTINGS)
    assert ". other.h:7 stores 64" in timing_report(result, load_machine("hd7970", SETTINGS))
    assert advice_for(result)[0].finding.startswith("other.h:7 stores 64")


def test_source_text_cannot_drive_the_terminal():
    assert printable("a\x1b[2Jb\r") == "a [2Jb "


@pytest.mark.parametrize("value, text", [(264e9, "264 GB"), (0.9996e6, "1 MB"), (0.0123, "12.3 mB"), (0, "0 B")])
def test_figures_have_three_digits_and_a_prefix(value, text):
    assert scaled(value, "B") == text
