from pathlib import Path

import pytest


@pytest.mark.thorough
def test_a_program_that_gcc_built_compiles_links_and_launches_kernels(folder):
    folder.write({"g.hip": "__device__ int g() { return 40; }"})
    folder.run("hipcc -fgpu-rdc --cuda-device-only -c -emit-llvm g.hip")
    source = Path(__file__).with_name("rtc.cpp")
    folder.run(f"g++ -std=c++17 -Wall -Werror $(hipconfig -C) '{source}' -L$ROCM_PATH/lib -lhiprtc -lamdhip64")
    done = folder.run("lanewise run -- ./a.out")
    assert done.stdout == "done\n"
    assert "g() is used by device code but never defined" in done.stderr
    report = folder.run("lanewise check --machine w7800 -- ./a.out overrun", status=1).stderr
    assert "steps.cu:3" in report
    assert "out[threadIdx.x] = n::base" in report
