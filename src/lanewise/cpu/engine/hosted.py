"""Has the host's processor run the x86 instructions that Unicorn gets wrong.

Those are the x87, MMX and SSE instructions, whose flags, NaNs, precision, operand sizes and alignment it treats
loosely, and a few integer ones: `bsf`, `bsr` and `cmpxchg` clear the high half of a register that they should leave,
`lock neg` has the wrong flags, and `rcl` and `rcr` change the carry before a store that may fault.

Its interface cannot replace an instruction but by leaving the translation, which is slow. So we stand in for the
function that translates one instruction. Where the bytes have a stub, that emits a call of the stub, and it leaves all
others to Unicorn.
"""

import ctypes
import mmap
import re
import threading
from array import array
from functools import cache

from lanewise.cpu.engine import internals, routines
from lanewise.cpu.engine.assembly import RAX, RCX, RDX, constant
from lanewise.cpu.engine.library import function_address
from lanewise.cpu.engine.memory import PAGE, host_address
from lanewise.cpu.engine.routines import NODE
from lanewise.cpu.engine.stubs import stub
from lanewise.cpu.kinds import I386, X86_64, Cpu, unsuitable
from lanewise.cpu.listing import texts
from lanewise.cpu.x86.uops import Instruction, Order

_HOSTED = re.compile(
    r"""f | wait | emms | cvt | ..mxcsr | .*\bmm\d
    | (?!mov(ap.|up.|dq.|s[sd]|[dq])\ \w+,\ \w+$) .*xmm\d  # Unicorn is right about these copies, and quicker.
    | bs[fr]\ (e|r\d+d) | tzcnt | (lock\ )?cmpxchg\ (?!.*[lhb]$) | lock\ neg | rc[lr].*\[ | rdtsc""",
    re.VERBOSE,
)
_CHUNK = 1 << 20
_SIBLING, _CHILD = map(NODE.index, ("sibling", "child"))


def is_hosted(instruction: Instruction) -> bool:
    if instruction.size > 1 and instruction.text.startswith(("lahf", "sahf")):  # After REX, Unicorn takes spl for ah.
        return True
    return instruction.order != Order.REFUSED and bool(_HOSTED.match(instruction.text))


class Stubs:
    """Those of all processors. They stay for good, one for each different instruction."""

    def __init__(self) -> None:
        self._chunks: list[mmap.mmap] = []
        self._lock = threading.Lock()
        self._nodes = {(cpu.word, b""): array("Q", [0] * len(NODE)) for cpu in (I386, X86_64)}
        self._roots = array("Q", [node.buffer_info()[0] for node in self._nodes.values()])
        slot = ctypes.c_uint64.from_address(_translator() + internals.TRANSLATE_INSTRUCTION)
        # The table is read-only once the library is loaded. Other users of Unicorn in this process see no change.
        page = ctypes.c_void_p(ctypes.addressof(slot) & -PAGE)
        if ctypes.CDLL(None).mprotect(page, ctypes.c_size_t(PAGE), mmap.PROT_READ | mmap.PROT_WRITE):
            raise unsuitable("The system does not let Lanewise change Unicorn's translator")
        arguments = constant(RDX, slot.value) + constant(RCX, self._roots.buffer_info()[0])
        slot.value = self._place(arguments + constant(RAX, routines.addresses()[routines.translate]) + b"\xff\xe0")

    def learn(self, cpu: Cpu, code: bytes) -> None:
        """Translations that are made from here on call a stub for the instruction with these bytes."""
        with self._lock:
            if (cpu.word, code) in self._nodes:
                return
            machine_code, sets_flags = stub(cpu, code)
            known = next(size for size in reversed(range(len(code))) if (cpu.word, code[:size]) in self._nodes)
            fields = dict.fromkeys(NODE, 0) | {"stub": self._place(machine_code), "sets_flags": sets_flags}
            for size in range(len(code), known, -1):
                node = self._nodes[cpu.word, code[:size]] = array("Q", (fields | {"byte": code[size - 1]}).values())
                fields = dict.fromkeys(NODE, 0) | {"child": node.buffer_info()[0]}
            parent = self._nodes[cpu.word, code[:known]]
            node[_SIBLING], parent[_CHILD] = parent[_CHILD], fields["child"]

    def _place(self, code: bytes) -> int:
        code += bytes(-len(code) % 32)
        if not self._chunks or self._chunks[-1].tell() + len(code) > _CHUNK:
            protection = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
            self._chunks.append(mmap.mmap(-1, _CHUNK, mmap.MAP_PRIVATE, protection))
        chunk = self._chunks[-1]
        address = host_address(memoryview(chunk)) + chunk.tell()
        chunk.write(code)
        return address


def _translator() -> int:
    """The address of the x86 translator's table of functions, which the library does not export but passes on."""
    function = function_address("gen_intermediate_code_x86_64")
    for address, size, mnemonic, operands in texts(X86_64, ctypes.string_at(function, 256), function):
        if mnemonic == "lea" and (found := re.fullmatch(r"rdi, \[rip \+ (\w+)\]", operands)):
            return address + size + int(found[1], 0)
        if mnemonic == "ret":
            break
    raise unsuitable("This build of Unicorn differs from its wheel for Linux, so install that")


@cache
def stubs() -> Stubs:
    return Stubs()
