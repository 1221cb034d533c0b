from pathlib import Path

from lanewise.compiler import units


def test_the_latest_options_govern_a_binary_that_is_built_again():
    given, sizes = "kernel void k(global int *a) { *a = *a * 2 + 1; }", []
    for options in ("-O2", "-O0", "-O2"):
        given, _, program = units.build(given, units.Settings(options, Path(), None))
        sizes.append(sum(function.size for function in program.code.functions))
    assert sizes[0] == sizes[2] < sizes[1]
