"""Unicorn's C interface. Its Python binding takes several times as long for a call, and has no native hooks."""

import ctypes
import weakref
from ctypes import c_int, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache

import unicorn
from unicorn import arm_const, mips_const, x86_const

from lanewise.cpu.engine import internals, routines
from lanewise.cpu.engine.hooks import HOST_BITS
from lanewise.cpu.engine.memory import PAGE, ROW, AddressSpace
from lanewise.cpu.kinds import TRANSLATION_BYTES, Cpu, unicorn_library, unsuitable

_HOST_MEMORY = 1 << 47

_START = ctypes.CFUNCTYPE(c_int, c_void_p, c_uint64, c_uint64, c_uint64)

_SIGNATURES = {
    "open": (c_int, c_int, c_void_p),
    "close": (c_void_p,),
    "ctl": (c_void_p, c_uint, c_uint64, c_uint64),
    "emu_start": (c_void_p, c_uint64, c_uint64, c_uint64, c_size_t),
    "hook_add": (c_void_p, c_void_p, c_int, c_void_p, c_void_p, c_uint64, c_uint64, c_int),
    "hook_del": (c_void_p, c_size_t),
    "mem_map_ptr": (c_void_p, c_uint64, c_uint64, c_uint, c_void_p),
    "mem_unmap": (c_void_p, c_uint64, c_uint64),
    "reg_read": (c_void_p, c_int, c_void_p),
    "reg_write": (c_void_p, c_int, c_void_p),
    "reg_read_batch": (c_void_p, c_void_p, c_void_p, c_int),
    "context_alloc": (c_void_p, c_void_p),
    "context_size": (c_void_p,),
    "context_free": (c_void_p,),
    "context_save": (c_void_p, c_void_p),
    "context_restore": (c_void_p, c_void_p),
}

_library = ctypes.CDLL(str(unicorn_library()))
for _name, _arguments in _SIGNATURES.items():
    getattr(_library, f"uc_{_name}").argtypes = _arguments


def function_address(name: str) -> int:
    if not hasattr(_library, name):
        raise unsuitable(f"This build of Unicorn does not export {name}, as its wheel for Linux does")
    return ctypes.cast(getattr(_library, name), c_void_p).value or 0


def _checked(error: int) -> None:
    if error:
        raise RuntimeError(f"Unicorn has failed with its error {error}")


@cache
def register_number(family: str, name: str) -> int:
    constants = {"x86": x86_const, "arm": arm_const, "mips": mips_const}[family]
    return int(getattr(constants, f"UC_{family}_REG_{name}".upper()))


class Registers:
    """All of a thread's, put by."""

    def __init__(self, engine: c_void_p) -> None:
        self.handle = c_void_p()
        _checked(_library.uc_context_alloc(engine, ctypes.byref(self.handle)))
        weakref.finalize(self, _library.uc_context_free, self.handle)


class Unicorn:
    """For x86, its physical memory is the host's whole address space, of which it reaches what our TLB hook gives it.

    Mapping each region takes Unicorn quadratic time, and leaves it a slow path for every store. But ARM and MIPS
    have their regions `mirrored` so, because with that hook a miss in an IT block or a delay slot derails Unicorn.
    """

    def __init__(self, cpu: Cpu) -> None:
        architecture, mode = {
            "x86": (unicorn.UC_ARCH_X86, unicorn.UC_MODE_64 if cpu.word == 8 else unicorn.UC_MODE_32),
            "arm": (unicorn.UC_ARCH_ARM, unicorn.UC_MODE_ARM),
            "mips": (unicorn.UC_ARCH_MIPS, unicorn.UC_MODE_MIPS32),
        }[cpu.family]
        order = unicorn.UC_MODE_BIG_ENDIAN if cpu.byte_order == "big" else 0
        self.family = cpu.family
        self.mirrored = cpu.family != "x86"
        self._mapped: set[tuple[int, ...]] = set()
        self.handle = c_void_p()
        _checked(_library.uc_open(architecture, mode | order, ctypes.byref(self.handle)))
        self.close = weakref.finalize(self, _library.uc_close, self.handle)
        self._value = (c_uint64 * 4)()  # the widest register that is asked for
        self._batches: dict[tuple[str, ...], tuple[ctypes.Array[c_int], ctypes.Array[c_void_p], memoryview]] = {}
        self._control(unicorn.UC_CTL_TCG_BUFFER_SIZE, TRANSLATION_BYTES)
        if cpu.family == "arm":
            self._control(unicorn.UC_CTL_CPU_MODEL, arm_const.UC_CPU_ARM_MAX)
        self._control(unicorn.UC_CTL_TLB_TYPE, unicorn.UC_TLB_CPU if self.mirrored else unicorn.UC_TLB_VIRTUAL)
        if cpu.family == "x86":
            self.read(register_number("x86", "eax"))  # Unicorn makes its processor when that is first needed.
            processor = c_uint64.from_address((self.handle.value or 0) + internals.ENGINE_CPU).value
            self.registers = c_uint64.from_address(processor + internals.CPU_REGISTERS).value
            self.spare = internals.Spare.from_address(self.registers + internals.SPARE)
            self._start = _START(routines.addresses()[routines.start])

    def reach(self, space: AddressSpace) -> None:
        """Gives every page of the space a physical address."""
        if self.mirrored:
            wanted = {row for row in space.rows() if row[ROW.index("protection")] and row[0] < row[1]}
        else:
            wanted = {
                (skew << HOST_BITS | PAGE, skew << HOST_BITS | _HOST_MEMORY, unicorn.UC_PROT_ALL, PAGE + skew)
                for skew in space.skews
            }
        for start, end, *_ in sorted(self._mapped - wanted):
            _checked(_library.uc_mem_unmap(self.handle, start, end - start))
        for start, end, protection, host in sorted(wanted - self._mapped):
            _checked(_library.uc_mem_map_ptr(self.handle, start, end - start, protection, host))
        self._mapped = wanted

    def hook(self, kind: int, function: int, data: int, within: tuple[int, int], instruction: int) -> int:
        handle = c_size_t()
        _checked(_library.uc_hook_add(self.handle, ctypes.byref(handle), kind, function, data, *within, instruction))
        return handle.value

    def unhook(self, handle: int) -> None:
        _checked(_library.uc_hook_del(self.handle, handle))

    def start(self, pc: int, state: int) -> int:
        """Returns Unicorn's error. `state` is the address of the hooks'."""
        if self.family == "x86":
            return int(self._start(self.handle, self.registers, pc, state))
        return int(_library.uc_emu_start(self.handle, pc, 0, 0, 0))

    def forget_exception(self) -> None:
        """Unicorn never learns that an x86 exception was dealt with, and would take the next for a double fault."""
        c_int.from_address(self.registers + internals.LAST_EXCEPTION).value = -1

    def read(self, register: int) -> int:
        self._value[0] = 0
        _library.uc_reg_read(self.handle, register, self._value)
        return int(self._value[0])

    def read_wide(self, register: int) -> int:
        """One of 128 bits."""
        return self.read(register) | int(self._value[1]) << 64

    def read_many(self, names: tuple[str, ...]) -> list[int]:
        if names not in self._batches:
            values = (c_uint64 * len(names))()
            numbers = (c_int * len(names))(*(register_number(self.family, name) for name in names))
            places = (c_void_p * len(names))(*(ctypes.addressof(values) + 8 * index for index in range(len(names))))
            self._batches[names] = numbers, places, memoryview(values).cast("B").cast("Q")
        numbers, places, words = self._batches[names]
        _checked(_library.uc_reg_read_batch(self.handle, numbers, places, len(names)))
        return words.tolist()

    def write(self, register: int, *words: int) -> None:
        self._value[: len(words)] = [*words]
        _checked(_library.uc_reg_write(self.handle, register, self._value))

    def save(self, registers: Registers | None = None) -> Registers:
        registers = registers or Registers(self.handle)
        _checked(_library.uc_context_save(self.handle, registers.handle))
        return registers

    def image(self, registers: Registers) -> bytes:
        """Two that are saved in the same place are equal only if every register is."""
        return ctypes.string_at(self.save(registers).handle, _library.uc_context_size(self.handle))

    def restore(self, registers: Registers) -> None:
        _checked(_library.uc_context_restore(self.handle, registers.handle))

    def flush_tlb(self) -> None:
        self._control(unicorn.UC_CTL_TLB_FLUSH)

    def forget_translations(self) -> None:
        self._control(unicorn.UC_CTL_TB_FLUSH)

    def forget_translations_of(self, start: int, end: int) -> None:
        """The range must be executable, and within one region."""
        if not self.mirrored:
            self._control(unicorn.UC_CTL_TB_REMOVE_CACHE, start, end)
        else:
            self.forget_translations()

    def _control(self, what: int, *values: int) -> None:
        request = what | len(values) << 26 | unicorn.UC_CTL_IO_WRITE << 30
        _checked(_library.uc_ctl(self.handle, request, *(*values, 0, 0)[:2]))
