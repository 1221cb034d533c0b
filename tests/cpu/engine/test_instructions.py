"""Every x86 instruction that we offer does what the host's does.

The instructions are found by decoding every opcode with every prefix, so none can be forgotten. Registers, defined
flags, the x87, MXCSR, memory and signals are compared bit for bit.
"""

import random
import re
from functools import cache
from itertools import product

import pytest

from lanewise.cpu.engine.hosted import is_hosted
from lanewise.cpu.kinds import I386, X86_64
from lanewise.cpu.listing import UNKNOWN, texts
from lanewise.cpu.x86 import table
from lanewise.cpu.x86.decoder import decode
from lanewise.cpu.x86.forms import is_among, look_up
from lanewise.cpu.x86.uops import Order
from tests.cpu.engine.comparing import (
    ALL_FLAGS,
    END,
    JUMPS,
    LOADS_CONTROL,
    POPS_FLAGS,
    READ_ONLY,
    SEAM,
    UNMASKED,
    Case,
    differences,
    signals_on_host,
)

CF, PF, AF, ZF, SF, OF = 1, 4, 0x10, 0x40, 0x80, 0x800
UNDEFINED_FLAGS = {
    "and or xor test": AF,
    "i?mul": SF | ZF | AF | PF,
    "i?div": CF | PF | AF | ZF | SF | OF,
    "bs[fr]": CF | PF | AF | SF | OF,
    "tzcnt": PF | AF | SF | OF,
    "bt[src]?": PF | AF | ZF | SF | OF,
    "da[as]": OF,
    "aa[as]": PF | ZF | SF | OF,
    "aa[dm]": CF | AF | OF,
}
LEFT_OUT = {
    "cpuid rdtscp? rdrand rdseed": "The simulator gives their results.",
    "l[defgs]s lar lsl ver[rw] s[gil]dt str smsw arpl": "They show the operating system's descriptor tables.",
    "int1": "It is for hardware debuggers, and we take it for illegal.",
    "endbr(32|64) rdssp[dq] bnd.* cldemote": "They are no-ops unless the host has a later extension.",
}
RARE = "aa[adms] da[as] bound into salc ud[01] f(disi|eni)8087_nop fsetpm fstpnce"
"""They are compared, but have no row in the timing table."""
SEGMENT_REGISTER = re.compile(r"\b[c-gs]s\b(?!:)")
PREFIX_BYTES = {0x0F, 0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF0, 0xF2, 0xF3}
PREFIXES = [bytes.fromhex(each) for each in ("", "66", "f3", "f2", "66f3", "66f2", "f366", "f0", "f066")]
RBX, RCX, RBP, RSI, RDI = 1 << 3, 1 << 1, 1 << 5, 1 << 6, 1 << 7
AT_RBX, MARKER = 3, b"\xf7\xd2"  # A branch jumps over `not edx`.
SHIFTS = "s[ah][lr] r[oc][lr] sh[lr]d"
STRINGS = "(movs|cmps|stos|lods|scas)[bwdq]"
RAISES = re.compile(r"(h?add|h?sub|addsub|mul|div|sqrt|min|max|cmp\w*|round|u?comi)[ps][sd] |cvt(?!\w*2pi)|f")
"""Those that are run with exceptions unmasked. A conversion to an MMX register writes that before it traps, and
a dot product traps between its steps."""
MAKERS_READ_DIFFERENTLY = r"xlat|movsxd (\w\w|r\d+w),"
MAKERS_FAULT_DIFFERENTLY = r"f\w*stp [xt]|mov\w+ .*\], mm"
"""Before the fault, Intel's processors store a part of the ten bytes, or put the x87 into its MMX state."""
MANY = 50  # With more runs than this, there are more immediates and prefixes too.
SIZES = (1, 2, 4, 8, 10, 14, 16, 28, 94, 108, 512)


def read(cpu, code):
    _, size, mnemonic, operands = next(texts(cpu, code.ljust(15, b"\0")[:15], 0))
    return code.ljust(15, b"\0")[:size], mnemonic, operands


def bare(text):
    return re.sub(r"^((lock|rep\w*|bnd|notrack|xacquire|xrelease) )+", "", text).split()[0]


def opcodes(cpu):
    prefixes = PREFIX_BYTES | set(range(0x40, 0x50) if cpu == X86_64 else ())
    yield from (bytes([byte]) for byte in range(256) if byte not in prefixes)
    yield from (bytes([0x0F, byte]) for byte in range(256) if byte not in (0x38, 0x3A))
    yield from (bytes([0x0F, escape, byte]) for escape in (0x38, 0x3A) for byte in range(256))


def operand_bytes(opcode, rng):
    """For each register field: memory, the same register, and another. Some opcodes go on in all of this byte."""
    if 0xD8 <= opcode[0] <= 0xDF or opcode in (b"\x0f\x01", b"\x0f\x1e", b"\x0f\xae"):
        return [*(field << 3 | AT_RBX for field in range(8)), *range(0xC0, 0x100)]
    fields = rng.sample(range(8), 8)
    others = [(field + rng.randrange(1, 8)) % 8 for field in fields]
    return [
        byte for a, b in zip(fields, others, strict=True) for byte in (a << 3 | AT_RBX, 0xC0 | a * 9, 0xC0 | a << 3 | b)
    ]


@cache
def encodings(cpu, with_idle_prefixes=True):
    """One of each form: its text, its bytes up to any immediate, and that immediate's size."""
    rng, forms = random.Random(2), {}
    for opcode in opcodes(cpu):
        modrms, known, extension = operand_bytes(opcode, rng), set(), rng.choice([0, 0, 1, 4, 5]) * (cpu == X86_64)
        for prefix, wide in product(PREFIXES, [0, 8] if cpu == X86_64 else [0]):
            has_modrm = has_operand_byte(cpu, prefix.replace(b"\xf0", b"") + b"\x48" * bool(wide) + opcode)
            for modrm in modrms[: 1 if not has_modrm else 3 if len(opcode) == 3 else None]:
                shape = "memory" if modrm < 0xC0 else "same" if modrm >> 3 & 7 == modrm & 7 else "two"
                rex = wide | {"memory": extension & 4, "same": 5 * (extension == 5), "two": extension}[shape]
                head = prefix + bytes([0x40 | rex] if rex else []) + opcode + bytes([modrm] * has_modrm)
                code, mnemonic, operands = read(cpu, head)
                makers_differ = re.match("(bnd )?(j|call|ret|loop)" if 0x66 in prefix else "loop", mnemonic) and prefix
                if mnemonic == UNKNOWN or makers_differ:
                    continue
                text, reading = f"{mnemonic} {operands}".strip(), (mnemonic, modrm, re.sub(r"0x\w+", "", operands))
                if reading not in known:
                    key = (wide, modrm if opcode[0] in range(0xD8, 0xE0) else shape, is_reserved_test(head))
                elif with_idle_prefixes and is_hosted(next(decode(cpu, code, 0))):
                    key = (wide,)  # Capstone passes over the prefix, but the host may not.
                else:
                    continue
                known.add(reading)
                forms.setdefault((prefix, opcode, mnemonic, *key), (text, head, len(code) - len(head)))
    return list(forms.values())


def has_operand_byte(cpu, start):
    """Otherwise the byte after the opcode changes neither the instruction nor its length."""
    readings = (read(cpu, start + bytes([byte])) for byte in (0x03, 0x83, 0xC0, 0xC9, 0xD0, 0xE0, 0xF8))
    return len({(len(code), mnemonic) for code, mnemonic, _ in readings}) > 1


def is_offered(cpu, code):
    return next(decode(cpu, code.ljust(15, b"\0"), 0)).order not in (Order.REFUSED, Order.SYSTEM_CALL)


def is_reserved_test(head):
    return head[-2:-1] in (b"\xf6", b"\xf7") and head[-1] >> 3 & 7 == 1


def is_compared(text, head):
    is_undefined = re.fullmatch(r"bswap ([a-z]{2}|r\d+w)", text) or (text.startswith("test") and is_reserved_test(head))
    return not (look_up(LEFT_OUT, bare(text)) or SEGMENT_REGISTER.search(text) or is_undefined)


def shifts(case, head, immediate_size, rng, many):
    """Which flags a shift defines depends on its count."""
    name, first = bare(case.text), case.text.split(" ", 1)[1].split(",")[0]
    widths = {r"byte.*|..?[lh]|r\d+b": 8, r"word.*|[a-d]x|[sd]i|[sb]p|r\d+w": 16, r"dword.*|e..|r\d+d": 32, ".*": 64}
    width = next(bits for pattern, bits in widths.items() if re.fullmatch(pattern, first))
    if 0x66 in head[:2] and width == 32:  # Capstone overlooks it before another prefix.
        width = 16
    is_by_one = not immediate_size and not case.text.endswith("cl")
    edges = [2, width - 1, width, width + 1, 31, 32, 33, 63, 64, 65, 255]
    for count in [1] if is_by_one else [0, 1, *(edges if many else rng.sample(edges, 2))]:
        moved = count % max(width, 32)
        undefined = OF * (moved > 1) | AF * (moved > 0 and name[0] == "s")
        undefined |= CF * (name in ("shl", "sal", "shr") and moved >= width)
        if not (name.endswith("d") and moved >= width):
            code = head + bytes([count] * immediate_size)
            yield case._replace(code=code, count=count, flags=ALL_FLAGS & ~undefined, runs=max(case.runs // 2, 4))


def cases_of(text, head, immediate_size, runs, rng):
    is_plain = "mm" not in text or re.match(rb"[\x66\xf2\xf3]?[\x40-\x47]?\x0f", head)
    name, many = bare(text), runs > MANY and is_plain
    case = Case(
        text, head, runs, flags=ALL_FLAGS & ~(look_up(UNDEFINED_FLAGS, name) or 0), pointers=RBX * ("bx]" in text)
    )
    if is_among(STRINGS, name) and "mm" not in text:
        return [case._replace(pointers=RSI | RDI, small=RCX, before=192, after=192)]
    if re.match("j|call|ret|loop", name):
        is_direct = immediate_size and name != "ret"
        code = head + (2 if is_direct else 8).to_bytes(8, "little")[:immediate_size] + MARKER
        is_possible = not re.search("sp$", text)
        return [case._replace(code=code, options=JUMPS * (not is_direct), small=RCX * bool(is_direct))] * is_possible
    if is_among(SHIFTS, name):
        return list(shifts(case, head, immediate_size, rng, many))
    is_narrow = 0x66 in head[:2] and not re.match(rb".*[\x48-\x4f][\xd9\xdd]", head)
    changes = {
        "xlatb": {"pointers": RBX, "after": 256},
        "maskmov.*": {"pointers": RDI},
        "leave enter": {"pointers": RBP, "before": 32},
        "popf.?": {"options": POPS_FLAGS},
        "bt[src]?": {"small": 0xFFFF * ("[" in text)},
        "pcmpestr.": {"small": rng.choice([0, 5, 5])},
        "ldmxcsr": {"options": LOADS_CONTROL},
        "fxrstor.*": {"options": LOADS_CONTROL, "after": 512},
        "frstor": {"after": 112},
        # They store where the latest x87 instruction was, which differs between makers. So do the bits of MXCSR.
        "fxsave.*": {"after": 416, "hidden": 6, "hidden_end": 32},
        "fnstenv fnsave": {
            "after": 112,
            "hidden": 6 if is_narrow else 12,
            "hidden_end": 14 if is_narrow else 26,
        },
    }
    case = case._replace(**look_up(changes, name) or {})
    if re.search(r"\[(0x)?[0-9a-f]+\]", text):
        return [case._replace(code=head + case.address.to_bytes(immediate_size, "little"))]
    if name == "aam":  # The flags at its fault are undefined.
        return [case._replace(code=head + bytes([base])) for base in (1, 10, 255)]
    if name == "enter":
        return [case._replace(code=head + bytes([24, 0, level])) for level in (0, 1, 3)]
    if immediate_size == 1 and "mm" in text:
        values = (
            range(8)
            if name.startswith("cmp")
            else range(256)
            if many
            else [*rng.sample(range(256), 2), rng.randrange(16)]
        )
        return [case._replace(code=head + bytes([value]), runs=max(runs // (40 if many else 2), 4)) for value in values]
    top = 1 << 8 * immediate_size
    edges = [0, 1, top // 2 - 1, top // 2, top - 1, rng.randrange(top)]
    values = {0} if top == 1 else edges if many else rng.sample(edges, 2)
    return [case._replace(code=head + value.to_bytes(immediate_size, "little")) for value in values]


def at_edges(folder, cpu, cases):
    """The operand ends a mapping, goes one byte past it, is misaligned across two, or is read-only.

    The host tells its size.
    """

    def ending(case, size):
        return case._replace(address=END - size, after=size, runs=2, hidden_end=min(case.hidden_end, size))

    tried = signals_on_host(folder, cpu, [ending(case, size)._replace(runs=8) for case in cases for size in SIZES])
    for index, case in enumerate(cases):
        size = next((size for step, size in enumerate(SIZES) if tried[index * len(SIZES) + step] & 1), 1)
        yield ending(case, size)._replace(after=min(size, max(case.after, 16)))
        yield case._replace(address=SEAM - 3, runs=1)
        if re.match(MAKERS_FAULT_DIFFERENTLY, case.text):
            continue
        if re.match(r"[^,]*\[", case.text) and not case.options & JUMPS:
            yield case._replace(address=READ_ONLY, before=0, after=0, runs=1)
        if 1 < size <= 16:  # A longer store may be done in part.
            yield ending(case, size - 1)._replace(runs=1)


def all_cases(folder, cpu, runs):
    rng = random.Random(3)
    forms = [form for form in encodings(cpu, runs > MANY) if is_offered(cpu, form[1]) and is_compared(*form[:2])]
    groups = [group for form in forms if (group := cases_of(*form, runs, rng))]
    with_memory = [group[-1] for group in groups if group[0].pointers == RBX and not group[0].small]
    trapping = [
        group[-1]._replace(code=group[-1].code + b"\x9b", options=group[0].options | UNMASKED, runs=max(runs // 16, 1))
        for group in groups
        if RAISES.match(group[0].text)
    ]
    edges = at_edges(folder, cpu, [case for case in with_memory if not re.match(MAKERS_READ_DIFFERENTLY, case.text)])
    return [*(case for group in groups for case in group), *trapping, *edges]


@pytest.mark.parametrize(
    ("cpu", "runs"),
    [
        (X86_64, 6),
        pytest.param(X86_64, 64, marks=pytest.mark.thorough),
        pytest.param(I386, 32, marks=pytest.mark.thorough),
    ],
    ids=["x86-64", "x86-64 at length", "i386"],
)
def test_every_instruction_does_what_the_hosts_does(tmp_path, cpu, runs):
    found = differences(tmp_path, cpu, all_cases(tmp_path, cpu, runs))
    assert not found, "\n".join(found)


@pytest.mark.thorough
def test_it_does_so_while_it_is_traced_for_timing(tmp_path):
    cases = [case for case in all_cases(tmp_path, X86_64, 2) if "[" in case.text]
    found = differences(tmp_path, X86_64, cases, traced=True)
    assert not found, "\n".join(found)


@pytest.mark.thorough
def test_the_search_and_the_timing_table_have_the_same_instructions():
    names = {bare(text) for cpu in (X86_64, I386) for text, _, _ in encodings(cpu, False)}
    offered = {bare(text) for cpu in (X86_64, I386) for text, head, _ in encodings(cpu, False) if is_offered(cpu, head)}
    unlisted = {name for name in offered if not any(look_up(table.STEPS, name + shape) for shape in (":r", ":mm"))}
    assert {name for name in unlisted if not (look_up(LEFT_OUT, name) or is_among(RARE, name))} == set()
    patterns = {pattern.partition(":")[0] for row in table.STEPS for pattern in row.split()}
    assert [each for each in sorted(patterns) if not any(re.fullmatch(each, name) for name in names)] == []
