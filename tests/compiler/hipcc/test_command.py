import shlex
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.compiler.hip.options import WITH_A_VALUE, families_for, for_back_end
from lanewise.compiler.hipcc.command import Input, parse
from lanewise.compiler.options import parse_options
from lanewise.model.errors import InputError


def parsed(line, **environment):
    return parse(shlex.split(line), environment)


def test_flags_go_to_the_stage_that_needs_them():
    command = parsed("-O2 -D N=4 -Iinc -MD -MF a.d -g -fPIC a.hip -L lib -lm b.o -Wl,-z,now -o app -mllvm -x=1")
    assert command.flags == ["-O2", "-D", "N=4", "-I", "inc"]
    assert command.host_flags == ["-MD", "-MF", "a.d", "-g", "-fPIC"]
    assert command.linked == [Input("a.hip", "hip"), "-Llib", "-lm", Input("b.o", ""), "-Wl,-z,now"]
    assert (command.output, command.stage) == ("app", "")


@pytest.mark.parametrize(
    ("line", "languages"),
    [
        ("a.hip b.cu c.cpp d.cc e.c f.o g.a h.so.1", ["hip", "hip", "hip", "hip", "c", "", "", ""]),
        ("--driver-mode=g++ a.hip c.cpp -x hip d.cpp", ["hip", "c++", "hip"]),
        ("-x hip a.c b.o -x none c.c -xc++ d.hip -x cu e.txt", ["hip", "", "c", "c++", "hip"]),
    ],
)
def test_a_files_language_comes_from_x_or_from_its_suffix(line, languages):
    assert [each.language for each in parsed(line).inputs] == languages


def test_the_variables_of_amds_hipcc_count():
    variables = {"HIPCC_COMPILE_FLAGS_APPEND": "-DA='b c'", "HIPCC_LINK_FLAGS_APPEND": "-lz"}
    command = parsed("a.cpp", HIP_COMPILE_CXX_AS_HIP="0", HCC_AMDGPU_TARGET="gfx1100,gfx942", **variables)
    assert (command.flags, command.linked) == (["-DA=b c"], [Input("a.cpp", "c++"), "-lz"])
    assert command.architectures == ["gfx1100", "gfx942"]
    assert parsed("a.cpp", CPATH="a:b", CPLUS_INCLUDE_PATH="c").flags == ["-I", "a", "-I", "b", "-isystem", "c"]
    assert "-lz" not in parsed("-c a.cpp", **variables).linked


@pytest.mark.parametrize(
    ("line", "families", "has_note"),
    [
        ("", ["cdna3"], False),
        ("--offload-arch=native", ["cdna3"], False),
        ("--offload-arch=gfx1101:xnack-", ["rdna3"], False),
        ("--amdgpu-target=gfx906,gfx1100 --offload-arch gfx942:sramecc+", ["cdna3", "rdna3"], False),
        ("--offload-arch=gfx906 --cuda-gpu-arch=gfx90a:xnack+", ["cdna3"], True),
    ],
)
def test_architectures_choose_the_families(line, families, has_note):
    chosen, note = families_for(parsed(line).architectures)
    assert (chosen, "no machine for gfx906, gfx90a, so this is built for gfx942" in note) == (families, has_note)


@pytest.mark.parametrize(
    ("line", "level", "is_exact", "for_target"),
    [
        ("", "-O3", True, []),
        ("-O0 -O -mwavefrontsize64", "-O1", True, ["-mwavefrontsize64"]),
        ("-Xarch_device -Os -Xarch_host -O0 -ffast-math", "-Os", False, []),
        ("-O4 -fgpu-flush-denormals-to-zero", "-O3", True, ["-cl-denorms-are-zero"]),
        ("-fno-hip-fp32-correctly-rounded-divide-sqrt", "-O3", False, []),
    ],
)
def test_the_back_end_follows_clangs_flags(line, level, is_exact, for_target):
    options = parse_options(for_back_end(line.split()))
    assert (options.level, options.rounds_correctly, options.for_target) == (level, is_exact, for_target)


def test_a_real_rocms_headers_do_not_hide_ours(tmp_path):
    (tmp_path / "hip/amd_detail").mkdir(parents=True)
    assert parsed(f"-I{tmp_path}").flags == ["-idirafter", str(tmp_path)]


def test_response_files_nest_and_may_come_from_windows(tmp_path):
    (tmp_path / "outer").write_bytes(f'\ufeff-c\r\n"a b.hip" \\\r\n@{tmp_path}/inner\r\n'.encode())
    (tmp_path / "inner").write_text('-DV=\\"x\\"')
    command = parsed(f"@{tmp_path}/outer")
    assert (command.stage, command.inputs, command.flags) == ("-c", [Input("a b.hip", "hip")], ['-DV="x"'])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"@flags", "includes itself"),
        (b"@absent", "absent: cannot be read"),
        (b'"open', "no closing quotation mark"),
        ("-c a.hip".encode("utf-16"), "is not UTF-8 text"),
        (b"a.hip -o", "-o needs a value"),
        (b"-c a.hip b.hip -o a.o", "-o names one file, but 2 would be made"),
    ],
)
def test_a_bad_command_names_its_cause(tmp_path, monkeypatch, content, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flags").write_bytes(content)
    with pytest.raises(InputError, match=message):
        parsed("@flags")


_WORDS = st.sampled_from([*sorted(WITH_A_VALUE), "-c", "-S", "--genco", "a.hip", "b.o", "-"]) | st.text("-oxOIlW=,.a ")


@given(st.lists(_WORDS, max_size=8))
def test_any_words_are_read_or_refused(words):
    with suppress(InputError):
        command = parse(words, {})
        assert {each.path for each in command.inputs} <= set(words)
        assert parse_options(for_back_end(command.flags)).level.startswith("-O")
