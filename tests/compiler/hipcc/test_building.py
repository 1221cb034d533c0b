"""Whole programs, built as their users build them."""

import pytest

from lanewise.hosts.choosing import own_machine_of_executable
from tests import outside

thorough = pytest.mark.thorough

KERNEL = """\
#include <hip/hip_runtime.h>
#include "factor.h"
static __device__ int offset = 1;
static __global__ void scale(int *p) { p[threadIdx.x] = threadIdx.x * FACTOR + offset + EXTRA; }
extern "C" int compute(int n) {
    int *p, last, two = 2;
    if (hipMalloc(&p, 4 * sizeof(int)) || hipMemcpyToSymbol(offset, &two, sizeof two)) return -1;
    scale<<<1, n>>>(p);
    return hipMemcpy(&last, p + 3, sizeof last, hipMemcpyDeviceToHost) ? -1 : last;
}
"""
MAIN = """\
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#ifdef __cplusplus
extern "C"
#endif
int compute(int);
int main(int count, char **words) {
    hipDeviceProp_t device;
    (void)words;
    if (hipGetDeviceProperties(&device, 0)) return 1;
    printf("%d in warps of %d\\n", compute(3 + count), device.warpSize);
}
"""
FILES = {"src/kernel.hip": KERNEL, "inc/factor.h": "#define FACTOR 10\n", "main.c": MAIN, "main.cpp": MAIN}
FLAGS = "-Iinc -DEXTRA=100"
WIDE, NARROW = "132 in warps of 64\n", "132 in warps of 32\n"


@pytest.fixture
def project(folder):
    folder.write(FILES)
    return folder


def test_one_executable_runs_on_every_machine_without_its_sources(project):
    assert project.run(f"hipcc -O2 -Wall -Wextra -std=c++20 {FLAGS} src/kernel.hip main.c -o app").stderr == ""
    project.run("rm -r src inc")
    assert project.run("lanewise run --machine w7800 -- ./app").stdout == NARROW


@thorough
def test_it_runs_by_itself_and_findings_quote_its_sources(project):
    project.run("mkdir build; cd build; hipcc -I../inc -DEXTRA=100 ../src/kernel.hip ../main.cpp -o ../app")
    project.run("rm -r src inc build")
    assert project.run("./app").stdout == WIDE
    for machine in ("mi300a", "w7800"):
        report = project.run(f"lanewise check --machine {machine} -- ./app too many", status=1).stderr
        assert "../src/kernel.hip:4" in report
        assert "p[threadIdx.x] = threadIdx.x * FACTOR" in report


@thorough
def test_offload_arch_chooses_the_default_machine(project):
    project.run(f"hipcc -c main.c; hipcc --offload-arch=gfx1100 {FLAGS} src/kernel.hip main.o")
    assert project.run("./a.out").stdout == NARROW
    assert own_machine_of_executable(project.path / "a.out") == "rx7900xtx"
    assert own_machine_of_executable(project.path / "main.o") == "hd7970"
    built = project.run(f"hipcc --offload-arch=gfx90a:xnack+ {FLAGS} src/kernel.hip main.o")
    assert "no machine for gfx90a" in built.stderr
    assert project.run("./a.out").stdout == WIDE


@thorough
def test_libraries_serve_programs_that_gcc_links(project):
    project.run(f"hipcc {FLAGS} -fPIC -MMD -MP -c src/kernel.hip -o src/k.o")
    assert (project.path / "src/k.d").read_text().split() == [
        "src/k.o:",
        "src/kernel.hip",
        "inc/factor.h",
        "inc/factor.h:",
    ]
    project.run("hipcc -shared src/k.o -o libshared.so; hipcc --emit-static-lib src/k.o -o libstatic.a")
    for compiler, library in (("gcc main.c", "-lshared -Wl,-rpath,."), ("g++ main.cpp", "-lstatic")):
        flags = "-Wall -Wextra -Werror $(hipconfig --cpp_config) -L. -L$ROCM_PATH/lib"
        assert project.run(f"{compiler} {flags} {library} -lamdhip64; lanewise run -- ./a.out").stdout == WIDE


@thorough
def test_relocatable_device_code_is_linked_across_files_and_archives(project):
    user = KERNEL.replace("EXTRA", "extra()").replace("static __device__", "__device__ int extra();\nstatic __device__")
    project.write(
        {
            "user.hip": user,
            "extra.hip": "static __device__ int offset = 100;\n__device__ int extra() { return offset; }",
        }
    )
    assert "extra() is used by device code but never defined" in project.run("hipcc -Iinc -c user.hip", 2).stderr
    project.run("hipcc -fgpu-rdc -Iinc -c user.hip extra.hip main.c; ar rcsT libextra.a extra.o")
    project.run("hipcc -fgpu-rdc --hip-link -L. -lextra user.o main.o")
    assert project.run("./a.out").stdout == WIDE
    assert project.run("lanewise check --machine w7800 -- ./a.out").stdout == NARROW


@thorough
def test_the_stages_before_linking_give_their_products(project):
    def made(flags):
        return project.run(f"hipcc {FLAGS} src/kernel.hip {flags}").stdout

    assert "threadIdx.x * 10 + offset + 100" in made("-E")
    assert made("-MM").split() == ["kernel.o:", "src/kernel.hip", "inc/factor.h"]
    assert "__hipRegisterFatBinary" in made("-S -o -")
    assert "global_store" in made("-S --cuda-device-only -o -")
    assert '"target-cpu"="gfx1100"' in made("-S -emit-llvm --offload-device-only --offload-arch=gfx1100 -o -")
    made("--genco -o kernel.co")
    assert "gfx1100" in project.run("lanewise disasm --machine w7800 kernel.co").stdout
    assert "HIP version: 7.1" in project.run("hipcc --version").stdout


@thorough
def test_a_mistake_is_said_once_and_leaves_no_output(folder):
    folder.write({"bad.hip": "__global__ void k() { int unused; nothing(); }\n"})
    said = folder.run("hipcc -c bad.hip", 2).stderr
    assert said.count("bad.hip:1:35: error: use of undeclared identifier 'nothing'") == 1
    assert [path.name for path in folder.path.iterdir()] == ["bad.hip"]
    assert "absent.hip: there is no such file" in folder.run("hipcc absent.hip", 2).stderr
    assert "Install g++" in folder.run("hipcc -c bad.hip --sysroot=.", 2).stderr
    assert "would be overwritten" in folder.run("hipcc bad.hip -o bad.hip", 2).stderr


@thorough
def test_a_builtin_of_another_family_names_the_way_out(folder):
    folder.write({"k.hip": "__global__ void k(int *p) { *p = __builtin_amdgcn_permlane64(*p); }\n"})
    assert "--offload-arch can name" in folder.run("hipcc -c k.hip", 2).stderr
    assert "needs `#include <hip/hip_runtime.h>`" in folder.run("hipcc -c k.hip --offload-arch=gfx1100", 2).stderr
    folder.run("hipcc -c k.hip --offload-arch=gfx1100 -include hip/hip_runtime.h")


@thorough
def test_openmp_programs_give_their_results_with_or_without_its_runtime(folder):
    source = """
        #include <omp.h>
        #include <stdio.h>
        int main() {
            int parts = omp_get_max_threads(), sum = 0;
            #pragma omp parallel reduction(+ : sum)
            for (int i = omp_get_thread_num(); i < 100; i += parts) sum += i;
            printf("%d", sum);
        }"""
    folder.write({"sum.cpp": source})
    assert folder.run("hipcc -Wall -Werror -fopenmp sum.cpp; ./a.out").stdout == "4950"


_COMMON = "include_directories(inc)\nadd_compile_definitions(EXTRA=100)\n"
_AS_A_LANGUAGE = f"""project(app LANGUAGES CXX HIP)
{_COMMON}add_library(kernel STATIC src/kernel.hip)
add_executable(app main.cpp)
target_include_directories(app PRIVATE $ENV{{ROCM_PATH}}/include)
target_link_libraries(app kernel)
"""
_AS_A_PACKAGE = f"""project(app LANGUAGES CXX)
find_package(hip 6.0 REQUIRED)
find_package(hiprtc REQUIRED)
{_COMMON}add_library(kernel SHARED src/kernel.hip)
set_source_files_properties(src/kernel.hip PROPERTIES LANGUAGE CXX)
target_link_libraries(kernel PRIVATE hip::device)
add_executable(app main.cpp)
target_link_libraries(app kernel hip::host hiprtc::hiprtc)
"""


@thorough
@pytest.mark.parametrize(
    ("text", "flags", "output"),
    [(_AS_A_LANGUAGE, "", WIDE), (_AS_A_PACKAGE, "-DCMAKE_CXX_COMPILER=hipcc -DGPU_TARGETS=gfx1100", NARROW)],
    ids=["language", "package"],
)
def test_cmake_projects_build_unchanged(project, text, flags, output):
    outside.program("cmake"), outside.program("make")
    project.write({"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.21)\n{text}"})
    project.run(f"cmake -B build {flags}; cmake --build build")
    assert project.run("build/app").stdout == output
