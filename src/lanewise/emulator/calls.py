"""Makes a native function a built-in of Python's. That is called several times faster than through ctypes."""

import ctypes
import struct
from collections.abc import Callable
from functools import cache

import llvmlite.binding as llvm

from lanewise.emulator.state import Registers
from lanewise.semantics.native.builder import Builder
from lanewise.semantics.values import U64

_METH_FASTCALL = 0x80

# These are all in Python's stable ABI.
for _name in ("PyBytes_AsString", "PyLong_AsLongLong", "PyLong_FromLongLong"):
    llvm.add_symbol(_name, ctypes.cast(ctypes.pythonapi[_name], ctypes.c_void_p).value)
_new_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def entry(name: str, registers: Registers, width: int) -> str:
    """(self, arguments, count) -> an int. `self` is bytes that hold a function's address and its first argument."""
    code = Builder(name, 3, registers.lanes, width)

    def python(function: str, argument: U64) -> U64:
        return code.result(U64, code.call("i64", function, [code.typed(argument)]))

    bound = python("PyBytes_AsString", code.arguments[0])
    given = [python("PyLong_AsLongLong", code.load(U64, code.arguments[1] + 8 * place)) for place in range(2)]
    result = code.call_address(code.load(U64, bound), code.load(U64, bound + 8), *given)
    return code.finish(python("PyLong_FromLongLong", result))


@cache  # which also keeps it alive
def _definition(entry_address: int) -> _MethodDefinition:
    return _MethodDefinition(b"native", entry_address, _METH_FASTCALL, None)


def builtin(entry_address: int, function: int, first: int) -> Callable[[int, int], int]:
    """Calls `function(first, a, b)`. It checks nothing, so it must be given exactly two integers."""
    definition = ctypes.addressof(_definition(entry_address))
    made: Callable[[int, int], int] = _new_builtin(definition, struct.pack("QQ", function, first), None)
    return made
