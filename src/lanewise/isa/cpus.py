"""The instruction sets of the CPU."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from lanewise.errors import InputError


class Cpu(NamedTuple):
    name: str
    family: Literal["x86", "arm", "mips"]
    word: int  # bytes
    byte_order: Literal["little", "big"] = "little"


X86_64 = Cpu("x86-64", "x86", 8)
I386 = Cpu("i386", "x86", 4)
ARM = Cpu("arm", "arm", 4)
MIPS = Cpu("mips", "mips", 4, "big")
MIPSEL = Cpu("mipsel", "mips", 4)

_ELF_MACHINES = {62: [X86_64], 3: [I386], 40: [ARM], 8: [MIPS, MIPSEL]}


def cpu_of(header: bytes) -> Cpu | None:
    """What an ELF file that starts with these 20 bytes runs on."""
    if len(header) < 20 or not header.startswith(b"\x7fELF"):
        return None
    order: Literal["little", "big"] = "big" if header[5] == 2 else "little"
    candidates = _ELF_MACHINES.get(int.from_bytes(header[18:20], order), [])
    return next((cpu for cpu in candidates if (cpu.word, cpu.byte_order) == (4 * header[4], order)), None)


def cpu_of_file(path: Path) -> Cpu | None:
    """A pipe is not looked into, since it could not be read again."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return cpu_of(file.read(20))
    except (OSError, ValueError):
        return None


def unsuitable(cause: str) -> InputError:
    return InputError(f"The simulated CPU cannot run on this host. {cause}.")


def has_extra() -> bool:
    return all(map(find_spec, ("unicorn", "capstone", "greenlet")))


def require_extra() -> None:
    """To be called before a library of the extra `cpu` is imported."""
    if not has_extra():
        raise InputError(
            "The CPU needs Unicorn, Capstone and greenlet. In Lanewise's checkout, run: pip install '.[cpu]'"
        )
