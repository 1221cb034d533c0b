"""Where Unicorn 2.1.4 keeps what its interface does not offer, on x86-64 Linux. The names in comments are its own."""

import ctypes

X87_BYTES = 160
"""The part of `fxsave`'s image that comes before the XMM registers. MXCSR is in it."""

FXSAVE_BYTES = 512
MXCSR_IN_IMAGE = 24
MXCSR_FLAGS, MXCSR_MASKS, FLUSH_TO_ZERO = 0x3F, 0x1F80, 0x8000

# struct uc_struct, and CPUState
ENGINE_CPU, ENGINE_TCG, CPU_REGISTERS = 0x1B8, 0x300, 0x128

# CPUX86State
FLAGS, FLAGS_KIND = 0x98, 0xA8  # cc_src, and cc_op, which says how to work the flags out
KIND_IN_REGISTERS, KIND_PLAIN = 0, 1  # CC_OP_DYNAMIC and CC_OP_EFLAGS
SEGMENT_BASES = {"fs": 0x120, "gs": 0x138}
MXCSR, XMM, XMM_STRIDE = 0x330, 0x338, 64
LAST_EXCEPTION = 0x1578  # old_exception
SPARE = 0xEC0  # hi16_zmm_regs: 1 KiB that it never uses, but saves and restores with a thread's registers

# DisasContext, the state of a translation
FIRST_PC, NEXT_PC, ENDING, TRANSLATED = 0x8, 0x10, 0x18, 0x1C  # pc_first, pc_next, is_jmp and num_insns
IS_64_BIT, KNOWN_KIND, KIND_UNSAVED, MAY_GO_ON, ENGINE = 0x5C, 0x74, 0x7C, 0x98, 0x1F0  # code64, cc_op, _dirty, jmp_opt
TOO_MANY = 1  # an ENDING
LONGEST_TRANSLATION = 4096 - 32

TRANSLATE_INSTRUCTION = 32  # in TranslatorOps
HOOK_WORDS, HOOK_CALLBACK = 8, 40  # struct hook
MMU_INDEX = 2
TLB_MASK, TLB_TABLE = -0x20, -0x18  # CPUTLBDescFast of that index, which lies before the registers
READ_PAGE, WRITE_PAGE, ADDEND = 0, 8, 0x20  # in a CPUTLBEntry, of 64 bytes. A page that needs care has low bits set.

FUNCTIONS = (
    "cpu_cc_compute_all",
    "cpu_ldub_code",
    "probe_access",
    "raise_exception_ra",
    "tcg_const_i64",
    "tcg_temp_free_internal",
    "uc_add_inline_hook",
)
"""Those that native code calls. The library exports each with `_x86_64` after its name."""

SPARE_WORDS = (
    "state",  # the processor's, while it runs. It is 0 in an engine that is not ours.
    "traced",
    "x87_words",  # the x87's control and status words, as they were when it last loaded them
    "traps",  # the flags of MXCSR whose exceptions are not masked
    "flags",  # worked out for an instruction that reads them
    "x87_pc",  # of the latest x87 instruction
    "touched",  # the address of the latest operand in memory
    "split",  # if that lies in two places on the host, its bytes in the first. Then it is worked on in `buffer`.
    "first",
    "second",
    "size",
)


class Spare(ctypes.Structure):
    """What we keep among a thread's registers."""

    _fields_ = (
        *((name, ctypes.c_uint64) for name in SPARE_WORDS),
        ("x87", ctypes.c_ubyte * X87_BYTES),
        ("buffer", ctypes.c_ubyte * FXSAVE_BYTES),
    )


def spare(field: str) -> int:
    """Its offset among the registers."""
    return SPARE + int(getattr(Spare, field).offset)
