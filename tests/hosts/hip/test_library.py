"""The library, from a program that needs no C++ compiler."""

import sys

import pytest

PROGRAM = """
from ctypes import *
hip = CDLL("libamdhip64.so")
hip.hipGetErrorName.restype = c_char_p
pointer, lanes, function = c_void_p(), c_int(), c_void_p()
sent, received = b"0123456789abcdef", create_string_buffer(6)
assert not hip.hipMalloc(byref(pointer), c_size_t(16))
assert not hip.hipMemcpy(pointer, sent, c_size_t(16), 1)
assert not hip.hipMemcpy2D(received, c_size_t(3), pointer, c_size_t(10), c_size_t(3), c_size_t(2), 2)
assert not hip.hipGetProcAddress(b"hipDeviceGetAttribute", byref(function), 700, c_uint64(0), None)
assert not CFUNCTYPE(c_int, c_void_p, c_int, c_int)(function.value)(byref(lanes), 87, 0)
print(received.raw.decode(), lanes.value, hip.hipGetErrorName(hip.hipMemset(pointer, 0, c_size_t(17))).decode())
"""


@pytest.mark.parametrize(("options", "lanes", "machine"), [([], 64, "mi300x"), (["--machine", "w7800"], 32, "w7800")])
def test_it_chooses_hips_machine_unless_the_user_has_named_one(command, options, lanes, machine):
    done = command("run", *options, "--json", "-", "--", sys.executable, "-c", PROGRAM)
    assert (done.status, done.out.splitlines()[0]) == (0, f"012abc {lanes} hipErrorInvalidValue")
    assert f'"name": "{machine}"' in done.out


def test_a_setting_may_be_one_that_only_hips_machine_has(command):
    assert command("run", "--set", "gpu.matrix_cost=2", "--", sys.executable, "-c", PROGRAM).status == 0
    assert command("run", "--set", "gpu.no_such_field=2", "--", sys.executable, "-c", PROGRAM).status == 2
