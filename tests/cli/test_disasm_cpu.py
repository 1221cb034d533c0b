import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lanewise.cpu.kinds import ARM, I386, MIPS, MIPSEL, X86_64
from tests.cpu.engine.machine import write_object

X86 = ".type f, @function; f: inc eax; jne g; .type g, @function; g: ret"
MIPS_CODE = "f: addiu $2, $2, 1; g: jr $31"
ARM_CODE = "f: ldr r0, =0x12345678; bx lr; .ltorg; .thumb; .thumb_func; g: adds r0, #1"


@pytest.mark.parametrize(
    ("cpu", "code", "lines"),
    [
        (X86_64, X86, ["0: ff c0 inc eax", "2: 75 00 jne 4 <g>", "g:", "4: c3 ret"]),
        (I386, X86, ["0: 40 inc eax", "1: 75 00 jne 3 <g>", "g:", "3: c3 ret"]),
        (MIPS, MIPS_CODE, ["0: 24 42 00 01 addiu $v0, $v0, 1", "g:", "4: 03 e0 00 08 jr $ra"]),
        (MIPSEL, MIPS_CODE, ["0: 01 00 42 24 addiu $v0, $v0, 1", "g:", "4: 08 00 e0 03 jr $ra"]),
        (
            ARM,
            ARM_CODE,
            [
                *("0: 00 00 9f e5 ldr r0, [pc]", "4: 1e ff 2f e1 bx lr", "8: 78 56 34 12 .word 0x12345678"),
                *("g:", "c: 01 30 adds r0, #1"),
            ],
        ),
    ],
)
def test_each_instruction_set_is_listed_by_function(command, tmp_path, cpu, code, lines):
    def listing(*flags):
        done = command("disasm", path, *flags)
        return [" ".join(line.split()) for line in done.out.splitlines() if line]

    path = write_object(tmp_path / "code.o", code, cpu)
    assert listing() == ["section .text", "f:", *lines]
    assert listing("--function", "g") == lines[-2:]
    assert "has no function 'h'" in command("disasm", path, "--function", "h").err


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    return write_object(tmp_path_factory.mktemp("disasm") / "code.o", ARM_CODE, ARM)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(20, 400), st.integers(0, 255)), max_size=8), st.integers(20, 2000))
def test_a_damaged_file_is_listed_or_refused(command, intact, changes, length):
    content = bytearray(intact.read_bytes())
    for at, byte in changes:
        content[at] = byte
    intact.with_name("damaged").write_bytes(content[:length])
    done = command("disasm", intact.with_name("damaged"))
    assert done.status == 0 or (done.status == 2 and "damaged (" in done.err)
