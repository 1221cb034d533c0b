"""HIP kernels by themselves: from Python, from .sim files and through `lanewise cc`."""

import re

import numpy as np
import pytest

import lanewise
from lanewise.compiler.program import UnknownKernelError
from lanewise.hosts.choosing import own_machine
from lanewise.memory.space import DeviceMemory
from lanewise.model.errors import BuildError, InputError
from lanewise.system.variables import find_variable

SOURCE = """\
typedef float real;
struct Pair { int a; float b; };
enum class Mode : short { on = 3 };

__device__ int calls = 40;
static __device__ int hidden = 7;
__constant__ float weights[4] = {1, 2, 3, 4};
__managed__ int shared_with_host = 5;
template <class T> __device__ T seed = T(9);

namespace blas {
template <class T, unsigned n> __global__ void scale(T *__restrict__ out, const real *in, T factor) {
    out[threadIdx.x] = in[threadIdx.x] * factor * n;
}
template __global__ void scale<float, 2>(float *, const real *, float);
template __global__ void scale<double, 3>(double *, const real *, double);
}

__global__ void kinds(long long *out, unsigned char small, bool flag, size_t size, Mode mode, Pair pair, float4 four) {
    out[0] = small, out[1] = flag, out[2] = size, out[3] = (int)mode, out[4] = pair.a + pair.b, out[5] = four.w;
}

extern "C" __global__ void variables(int *out) {
    static int own = 100;
    out[0] = ++calls, out[1] = hidden++, out[2] = weights[2], out[3] = shared_with_host++, out[4] = seed<int>;
    out[5] = own++;
}

__global__ void __launch_bounds__(256) narrow(int *out) { out[threadIdx.x] = 1; }

__global__ void reverse(uint8_t *bytes) {
    extern __shared__ uint8_t staged[];
    staged[threadIdx.x] = bytes[threadIdx.x];
    __syncthreads();
    bytes[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__global__ void exact(float *out, const float *in) {
    out[threadIdx.x] = sqrtf(in[threadIdx.x]);
    out[1024 + threadIdx.x] = 3.0f / in[threadIdx.x];
}
"""


@pytest.fixture(scope="module")
def program():
    return lanewise.compile(SOURCE)


@pytest.mark.parametrize(
    "name",
    ["scale<float,2>", "blas::scale<float, 2u>", "void blas::scale<float, 2>(float*, float const*, float)"],
)
def test_a_kernel_goes_by_as_much_of_its_name_as_tells_it_apart(program, name):
    assert program[name].name == "_ZN4blas5scaleIfLj2EEEvPT_PKfS1_"
    assert program[name] is program[program[name].name]


def test_a_name_that_fits_several_kernels_or_none_lists_the_choices(program):
    with pytest.raises(UnknownKernelError, match=r"2 kernels named scale. Name one of: blas::scale<float, 2u>; blas"):
        program["scale"]
    with pytest.raises(UnknownKernelError, match="Did you mean narrow"):
        program["narow"]


def test_parameters_have_their_names_and_types(program):
    described = [
        (p.name, p.type_name, p.resolved_type, p.qualifiers) for p in program["scale<float,2>"].info.parameters
    ]
    assert described == [
        ("out", "float*", "float*", ("restrict",)),
        ("in", "real*", "float*", ("const",)),
        ("factor", "float", "float", ()),
    ]


def test_python_numbers_become_the_parameters_types(program):
    out, pair = np.zeros(6, np.int64), np.array((5, 2.0), "i4,f4")
    lanewise.run(program["kinds"], 1, 1, out, 200, True, 2**40, 3, pair, (1, 2, 3, 4))
    assert out.tolist() == [200, 1, 2**40, 3, 7, 4]


def test_variables_start_with_their_values_and_last_between_launches(program):
    out = np.zeros((2, 6), np.int32)
    for row in out:
        lanewise.run(program["variables"], 1, 1, row)
    assert out.tolist() == [[41, 7, 3, 5, 9, 100], [42, 8, 3, 6, 9, 101]]


def test_the_host_finds_a_variable_by_its_symbol(program):
    memory = DeviceMemory()
    for symbol, value in {
        "calls": np.int32([40]),
        "weights": np.float32([1, 2, 3, 4]),
        "_Z4seedIiE": np.int32([9]),
    }.items():
        address, size = find_variable(program, memory, symbol)
        assert bytes(memory.find(address).data[:size]) == value.tobytes()
    assert find_variable(program, memory, "absent") is None


def test_division_and_square_roots_are_correctly_rounded_in_blocks_of_1024(program):
    values, out = np.random.default_rng(1).uniform(0, 100, 1024).astype(np.float32), np.zeros((2, 1024), np.float32)
    lanewise.run(program["exact"], 1024, 1024, out, values)
    assert (out == [np.sqrt(values), np.float32(3) / values]).all()


def test_the_default_machine_is_mi300x(program):
    assert own_machine(program) == "mi300x"


def test_a_launch_gets_the_shared_memory_that_it_asks_for(program):
    lanewise.run(program["reverse"], 200, 200, data := np.arange(200, dtype=np.uint8), shared_bytes=200)
    assert data.tolist() == list(reversed(range(200)))
    with pytest.raises(InputError, match="shared_bytes must be a whole number"):
        lanewise.run(program["reverse"], 200, 200, data, shared_bytes=-1)


@pytest.mark.thorough
def test_a_sim_file_runs_a_hip_kernel(tmp_path, command):
    (tmp_path / "k.hip").write_text(SOURCE)
    (path := tmp_path / "k.sim").write_text("k.hip reverse 4 1 1 4 1 1 shared=4\n<size=4 range=1:1:4 dump>")
    done = command("time", path)
    assert re.findall(r"= (\d)", done.out) == ["4", "3", "2", "1"]
    assert "on mi300x" in done.err
    path.write_text("k.hip reverse 4 1 1 4 1 1\nshared=4k\n<size=4 fill=0>")
    assert "k.sim:2: shared needs a whole number of bytes" in command("run", path).err


@pytest.mark.thorough
def test_cc_builds_for_the_machine_that_is_named(tmp_path, command):
    (path := tmp_path / "k.hip").write_text("__global__ void k(int *p) { *p = VALUE; }")
    for flags, processor in (([], "gfx942"), (["--machine", "w7800"], "gfx1100")):
        assembly = command("cc", path, "-S", "-o", "-", "-D", "VALUE=1234", "-std=c++20", *flags).out
        assert f"--{processor}" in assembly
        assert hex(1234) in assembly


def test_launch_bounds_are_a_limit(program):
    with pytest.raises(InputError, match="__launch_bounds__ allow at most 256"):
        lanewise.run(program["narrow"], 512, 512, np.zeros(512, np.int32))


@pytest.mark.thorough
@pytest.mark.parametrize("machine", ["w7800", "hd7970"])
def test_it_is_built_for_another_family_when_it_is_launched_there(program, machine):
    out = np.zeros(4)
    lanewise.run(program["scale<double,3>"], 4, 4, out, np.float32([1, 2, 3, 4]), 0.5, machine=machine)
    assert out.tolist() == [1.5, 3, 4.5, 6]


@pytest.mark.thorough
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_code_from_headers_belongs_to_the_line_that_calls_it(tmp_path, level):
    (tmp_path / "own.h").write_text("__device__ inline int twice(int x) {\n    return x * x + 1;\n}\n")
    (path := tmp_path / "k.hip").write_text(
        '#include <algorithm>\n#include "own.h"\n'
        "__global__ void k(int *p, float2 *v) {\n"
        "    p[0] = std::min(p[1], twice(p[threadIdx.x]));\n"
        "    v[0] += v[1] * v[2];\n"
        "}\n"
    )
    code = lanewise.compile(path, level).code
    assert {line.file for line in code.lines if line} == code.sources.keys() == {str(path), str(tmp_path / "own.h")}
    assert {"v[0] += v[1] * v[2];", "return x * x + 1;"} <= {code.text_of(line) for line in code.lines if line}


@pytest.mark.thorough
def test_a_cached_build_follows_its_headers(tmp_path):
    (path := tmp_path / "k.hip").write_text('#include "value.h"\n__global__ void k(int *p) { *p = VALUE; }')
    for value in (1, 2):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}")
        lanewise.run(lanewise.compile(path)["k"], 1, 1, out := np.zeros(1, np.int32))
        assert out[0] == value


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("__global__ void k() { nothing(); }", "", r"input.hip:1:23: error: use of undeclared identifier 'nothing'"),
        ("__global__ void k() {}", "--offload-arch=gfx1100", "Name a machine instead"),
        ("__global__ void k() {}", "-fno-such-flag", "unknown argument: '-fno-such-flag'"),
        ("__device__ int f(int);\n__global__ void k(int *p) { *p = f(1); }", "", r"hip:2: error: f\(int\) is used by"),
    ],
)
def test_a_failed_build_names_its_cause(source, options, message):
    with pytest.raises(BuildError, match=message):
        lanewise.compile(source, options)
