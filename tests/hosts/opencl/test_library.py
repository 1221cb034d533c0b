"""The library's table and its answers, against Khronos's headers and pyopencl's constants."""

import re
import stat

import pytest
from pyopencl import device_info

from lanewise.hosts.opencl.entry import HANDLERS
from lanewise.hosts.opencl.status import Status
from lanewise.hosts.opencl.table import ENTRY_POINTS
from lanewise.machines import load_machine
from tests import outside


def header(name):
    return re.sub(r"(?s)/\*.*?\*/", "", outside.file(f"/usr/include/CL/{name}").read_text())


def test_the_table_is_in_the_order_of_the_dispatch_table():
    table = re.search(r"(?s)struct _cl_icd_dispatch \{(.*?)\}", header("cl_icd.h"))[1]
    assert [entry.name for entry in ENTRY_POINTS] == re.findall(r"(\w+);", table)


def test_the_table_has_the_parameters_of_the_headers():
    declarations = re.findall(
        r"(?s)CL_API_CALL\s+(cl\w+)\((.*?)\)\s*(?:CL_\w+)?\s*;", header("cl.h") + header("cl_gl.h")
    )
    declared = {
        name: (0 if text == "void" else re.sub(r"\([^()]*\)", "", text).count(",") + 1, "errcode_ret" in text)
        for name, text in declarations
        if not name.endswith("INTEL")
    }
    assert len(declared) > 100
    assert declared == {
        entry.name: (entry.parameters, entry.creates) for entry in ENTRY_POINTS if entry.name in declared
    }


def test_statuses_have_the_numbers_of_the_header():
    defined = {name: int(number) for name, number in re.findall(r"#define CL_(\w+) +(-?\d+)\s", header("cl.h"))}
    assert {each.name: each.value for each in Status}.items() <= defined.items()


def test_all_of_1_2_is_implemented_but_sharing_and_native_kernels(server):
    missing = {
        entry.name
        for number, entry in enumerate(ENTRY_POINTS)
        if number not in HANDLERS and "1.0" <= entry.version <= "1.2"
    }
    assert {name for name in missing if not re.search("GL|ExtensionFunctionAddress", name)} == {"clEnqueueNativeKernel"}


def test_only_its_owner_can_enter_the_sockets_folder(server):
    assert stat.S_IMODE(server.path.parent.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("question", "size", "field"),
    [
        (device_info.MAX_COMPUTE_UNITS, 4, lambda machine: machine.gpu.compute_units),
        (device_info.MAX_CLOCK_FREQUENCY, 4, lambda machine: machine.gpu.clock_mhz),
        (device_info.LOCAL_MEM_SIZE, 8, lambda machine: machine.gpu.max_local_bytes),
        (device_info.GLOBAL_MEM_SIZE, 8, lambda machine: machine.memory.size_bytes),
        (device_info.GLOBAL_MEM_CACHELINE_SIZE, 4, lambda machine: machine.memory.line_bytes),
    ],
)
def test_the_device_describes_the_machine(cl, question, size, field):
    assert cl.answer("Device", cl.device, question) == int(field(load_machine("hd7970"))).to_bytes(size, "little")
