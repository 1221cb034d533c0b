"""Offload bundles, made here from clang's description of them."""

import hashlib
import random
import struct
import subprocess
import sys
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.compiler import compile_source
from lanewise.compiler.hip.bundles import Bundle, bundle_size
from lanewise.model.errors import InputError
from tests import outside

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

AMD = "hipv4-amdgcn-amd-amdhsa--"
FORMS = [(0, 0), *((version, method) for version in (1, 2, 3) for method in (0, 1))]


def bundle(entries, version=0, method=0):
    entries = {"host-x86_64-unknown-linux-gnu-": b"", **entries}
    at, table = 32 + sum(24 + len(name) for name in entries), b""
    for name, content in entries.items():
        table += struct.pack("<QQQ", at, len(content), len(name)) + name.encode()
        at += len(content)
    plain = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)) + table + b"".join(entries.values())
    if not version:
        return plain
    packed = (zstd if method else zlib).compress(plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(packed), len(plain)),
        3: struct.pack("<QQ", 32 + len(packed), len(plain)),
    }
    return b"CCOB" + struct.pack("<HH", version, method) + sizes[version] + hashlib.md5(plain).digest()[:8] + packed


def size_of(content):
    return bundle_size(lambda offset, size: content[offset : offset + size])


@cache
def code(family, value):
    return compile_source(f"kernel void k(global int *out) {{ *out = {value}; }}", family=family).binary


@pytest.fixture
def both(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entries = {f"{AMD}gfx1100": code("rdna3", 11), f"{AMD}gfx90a": b"other", f"{AMD}gfx942:xnack-": code("cdna3", 9)}
    Path("k.co").write_bytes(bundle(entries, 3, 1))
    return Path("k.co")


@pytest.mark.parametrize(("version", "method"), FORMS)
def test_a_bundle_gives_its_entries_and_its_size_whatever_follows_it(version, method):
    noise = random.Random(0).randbytes(3000)
    content = bundle({f"{AMD}gfx942": noise, f"{AMD}gfx1100": b"second"}, version, method)
    assert size_of(content + noise) == size_of(content) == len(content)
    assert [Bundle(content + noise, "b").code_for(family) for family in ("cdna3", "rdna3")] == [noise, b"second"]


@pytest.mark.parametrize(
    ("family", "best", "others"),
    [
        ("cdna3", f"{AMD}gfx942:sramecc+:xnack-", [f"{AMD}gfx9-4-generic", f"{AMD}gfx942:sramecc+:xnack+"]),
        ("cdna3", f"{AMD}gfx9-4-generic:xnack-", [f"{AMD}gfx9-generic", f"{AMD}gfx950"]),
        ("rdna3", "hip-amdgcn-amd-amdhsa-gfx11-generic", ["hip-spirv64-amd-amdhsa--amdgcnspirv"]),
        ("rdna3", "hipv4-amdgcn-amd-amdhsa-unknown-gfx1102", [f"{AMD}gfx11-generic", f"{AMD}gfx1201"]),
    ],
)
def test_the_closest_target_is_chosen(family, best, others):
    assert Bundle(bundle(dict.fromkeys(others, b"other") | {best: b"best"}), "b").code_for(family) == b"best"


def test_a_bundle_without_code_for_the_machine_says_what_it_has():
    with pytest.raises(InputError, match=r"has code for gfx90a:xnack-, gfx1201, and .*gfx942.*--offload-arch"):
        _ = Bundle(bundle({f"{AMD}gfx90a:xnack-": b"x", f"{AMD}gfx1201": b"x"}), "b").family
    with pytest.raises(InputError, match=r"has code for gfx942, but none for RDNA3.* mi300x.*--offload-arch=gfx1100"):
        Bundle(bundle({f"{AMD}gfx942": b"x"}), "b").code_for("rdna3")
    with pytest.raises(InputError, match="has no code for any GPU"):
        _ = Bundle(bundle({}), "b").family


@pytest.mark.parametrize(("version", "method"), FORMS)
def test_damage_gets_a_message_and_is_never_misread_when_compressed(version, method):
    chance, entry = random.Random(version), bytes(range(256))
    whole = bundle({f"{AMD}gfx942": entry}, version, method)
    for _ in range(300):
        content = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
        for _ in range(chance.randrange(3)):
            content[chance.randrange(min(len(content), chance.choice([40, 999])))] = chance.choice([0, 255, 1, 64])
        for read in (size_of, lambda content: Bundle(content, "the program").code_for("cdna3")):
            try:
                found = read(bytes(content))
            except InputError as error:
                assert str(error).startswith("the program: ")
            else:
                assert isinstance(found, int) or found == entry or not version


def test_each_machine_runs_its_own_entry(both, command):
    kernel, out = lanewise.compile(both)["k"], np.zeros(1, np.int32)
    for machine, value in ((None, 9), ("w7800", 11)):
        lanewise.run(kernel, 1, 1, out, machine=machine)
        assert out[0] == value
    Path("k.sim").write_text("k.co\nk\n1 1 1\n1 1 1\n<size=4 int fill=0 dump>\n")
    assert "= 11" in command("run", "--machine", "w7800", "k.sim").out
    assert "= 9" in command("run", "k.sim").out
    assert "gfx1100" in command("disasm", "--machine", "w7800", both).out


def test_disasm_shows_the_kernels_of_each_file_in_an_executable(both, command):
    Path("other.co").write_bytes(bundle({f"{AMD}gfx942": code("cdna3", 0x1234)}))
    parts = "".join(f'.p2align 12\n.incbin "{name}"\n' for name in (both, "other.co"))
    Path("main.s").write_text(f'.globl main\n.type main, @function\nmain: ret\n.section .hip_fatbin, "a"\n{parts}')
    subprocess.run([outside.program("gcc"), "-z", "noexecstack", "main.s", "-o", "app"], check=True)
    shown = command("disasm", "app", "--kernel", "k").out
    assert shown.count("s_endpgm") == 2 and "0x1234" in shown
    assert "ret" in command("disasm", "app", "--function", "main").out
    assert "none for RDNA3" in command("disasm", "app", "--machine", "w7800").err
