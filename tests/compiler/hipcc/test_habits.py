"""What programs written for AMD's hipcc take for granted."""

import pytest

pytestmark = pytest.mark.thorough


def test_a_file_that_does_not_include_hip_may_have_vector_types_of_its_own(folder):
    source = """\
#include <math.h>
typedef struct { float x, y, z, w; } float4;
struct uchar4 { unsigned bits; };
struct dim3 { int sizes[3]; };
static float4 make_float4(float all) { return {all, all, all, all}; }
int main() { return sqrtf(make_float4(9).w) + uchar4{4}.bits + dim3{{1}}.sizes[0]; }
"""
    folder.write({"reference.cpp": source})
    folder.run("hipcc reference.cpp; ./a.out", status=8)
