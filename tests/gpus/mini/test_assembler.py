"""Text to words and back."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise import BuildError, InputError, mini
from lanewise.gpus.mini.hexfile import hex_program, hex_words
from lanewise.gpus.mini.table import OPCODES
from tests.gpus.mini.interpreter import is_valid


def words(source):
    return list(mini.assemble(source.replace("|", "\n")).words)


def test_there_are_twelve_opcodes():
    assert {opcode.number for opcode in OPCODES} == set(range(1, 13))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("li r1, -2", [0x1010FFFE]),
        ("li r1, 0xffffffff", [0x1010FFFF]),
        ("li r1, 0x12348765", [0x10108765, 0x11101234]),
        ("li r1, 32768", [0x10108000, 0x11100000]),
        ("mul r1, ctaid, ntid", [0x221D000E]),
        ("max r2, tid, 010", [0x3C2F000A]),
        ("mov r1, r2 | mov r1, 2", [0x30120000, 0x10100002]),
        ("slt r1, r2, r3 | sge r1, r2, -1", [0x42120003, 0x5512FFFF]),
        ("ld r1, [r2] | lds r1, [r2 - 4]", [0x60120000, 0x6112FFFC]),
        ("st r1, [r2+0x10] | sts r1 [r2+-1]", [0x70120010, 0x7112FFFF]),
        ("a: bar | b: bz r3, a, b | bnz r4, b, never | jmp b", [0xB0000000, 0x83000001, 0x94001FFF, 0xA0001000]),
        ("  Top :  ADD\tR1 , Tid  1 ; a | // b | # c |\r JMP top\rexit", [0x301F0001, 0xA0000000, 0xC0000000]),
    ],
)
def test_encodings(source, expected):
    assert words(source) == expected


@pytest.mark.parametrize(
    ("source", "joins"),
    [
        ("bz r1, a | bar | a: exit", {0: 2}),
        ("bz r1, a | bar | jmp b | a: bar | b: exit", {0: 4}),
        ("bz r1, b | bz r2, a | bar | a: bar | b: exit", {0: 4, 1: 3}),
        ("a: bar | bnz r1, a | exit", {1: 2}),
        ("a: bz r1, c | bz r2, b | jmp c | b: jmp a | c: exit", {0: 4, 1: 4}),
        ("bz r1, a | exit | a: exit", {0: 0xFFF}),
        ("a: bz r1, a | jmp a", {0: 0xFFF}),
    ],
    ids=["if", "if else", "nested", "loop", "break", "two exits", "no exit"],
)
def test_a_branch_reconverges_at_its_immediate_post_dominator(source, joins):
    assert {pc: word & 0xFFF for pc, word in enumerate(words(source)) if word >> 28 in (8, 9)} == joins


NEARLY_INSTRUCTIONS = st.builds(
    lambda opcode, bits, mask: opcode << 28 | bits & mask,
    st.integers(0, 15),
    st.integers(0, 2**28).map(lambda seed: seed * 0x9E3779B1 >> 4),  # spreads small numbers over all fields
    st.sampled_from([0xFFFFFFF, 0x1FFFFFF, 0x1F0FFFF, 0xFFF000F, 0xF003003, 0x0003000, 0]),
)


@given(st.lists(NEARLY_INSTRUCTIONS, min_size=1, max_size=5))
def test_any_words_disassemble_to_text_that_gives_them_back(given):
    text = mini.disassemble(hex_program("\n".join(f"{word:x}" for word in given), "k.hex"))
    assert list(mini.assemble(text).words) == given
    assert [".word" not in line for line in text.splitlines()] == [is_valid(word, len(given)) for word in given]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("addi r1, r1, 1", "'addi' is not an instruction. Did you mean add?"),
        ("220d000e", "Machine code is read from a file whose name ends in .hex"),
        ("add r1, r2", "add is written `add rd, ra, rb` or `add rd, ra, imm`"),
        ("ld r1, r2, 0", "ld is written `ld rd, [ra+imm]`"),
        ("exit now", "exit is written `exit`"),
        ("add r16, r1, r1", "'r16' is not a register"),
        ("add r1, r1, 32768", "32768 does not fit in the instruction, which takes -32768 to 32767"),
        ("li r1, 4294967296", "does not fit in 32 bits"),
        ("li r1, 1.5", "'1.5' is not a number"),
        ("jmp nowhere", "there is no label 'nowhere'"),
        ("jmp end", "no instruction follows the label 'end'"),
        ("start: exit", "the label 'start' is taken"),
    ],
)
def test_a_mistake_is_refused_with_its_line(line, message):
    with pytest.raises(BuildError) as caught:
        mini.assemble(f"start: bar\n\n{line}\nexit\nend:", "k.s")
    assert str(caught.value).startswith("k.s:3: ")
    assert message in str(caught.value)


def test_a_program_has_from_1_to_4095_instructions():
    assert words("bz r1, end |" + "bar |" * 4093 + "end: exit")[0] == 0x81FFEFFE
    for source, message in (("# nothing", "no instructions"), ("bar |" * 4096, "more than 4095")):
        with pytest.raises(BuildError, match=message):
            words(source)


PIECES = ["add", "li", "ld", "bz", "mov", ".word", "r1", "a", "a:", "never", "7", "0x", *" ,[]+-\n#", "é"]


@given(st.lists(st.sampled_from(PIECES)).map(" ".join) | st.text(st.characters(max_codepoint=255)))
def test_any_text_is_read_or_refused(text):
    for read in (mini.assemble, hex_program):
        with suppress(InputError):
            assert read(text, "k").words


def test_a_hex_file_as_people_write_it():
    text = "# words\r\n\r\n0x1F\r\n  0Xff ; two\r\n\tDEADBEEF// three\r0"
    assert list(hex_words(text, "k.hex")) == [(3, 31), (4, 255), (5, 0xDEADBEEF), (6, 0)]


@pytest.mark.parametrize("line", ["1 2", "1,", "-1", "+1", "0x", "123456789", "1_0", "g", "@10", "٣", "1\f2"])
def test_anything_else_in_a_hex_file_is_refused_with_its_line(line):
    with pytest.raises(InputError, match=r"^k\.hex:3: .* is not a word"):
        list(hex_words(f"1\n\n{line}\n", "k.hex"))
