"""Linux's binary interfaces, as data."""

from lanewise.cpu.linux.abis.abi import Abi
from lanewise.cpu.linux.abis.arm import ARM
from lanewise.cpu.linux.abis.mips import MIPS, MIPSEL
from lanewise.cpu.linux.abis.x86 import I386, X86_64

__all__ = ["ABIS", "I386", "X86_64", "Abi"]

ABIS = {abi.cpu: abi for abi in (X86_64, I386, ARM, MIPS, MIPSEL)}
