"""The device that Oclgrind's options describe."""

from collections.abc import Callable

from lanewise.compat.oclgrind.options import KERNEL, Settings
from lanewise.compiler.target import MAX_GROUP_SIZE
from lanewise.machines import Machine, load_machine
from lanewise.machines.rules import GIB, KIB

PLATFORM_NAME = "Lanewise as Oclgrind"  # Programs look for the second name.
EVERY_DEVICE_TYPE = 15  # default, CPU, GPU and accelerator
_LIMITS = {"max-wgsize": ("gpu.max_group_size", MAX_GROUP_SIZE), "local-mem-size": ("gpu.max_local_bytes", 64 * KIB)}
_ROOMIEST = {"memory.size_bytes": 64 * GIB, "memory.max_buffer_bytes": 2 * GIB}


def machine_for(settings: Settings, notify: Callable[[str], None]) -> Machine:
    """Oclgrind holds a .sim file to no limit, and nor does it refuse a program's buffers."""
    fields = dict(_ROOMIEST)
    for name, (key, most) in _LIMITS.items():
        wanted = most if settings.command == KERNEL else settings.number(name)
        if wanted > most:
            notify(f"--{name} is taken as {most}, the most that the simulated GPU can have.")
        fields[key] = min(wanted, most)
    return load_machine(settings=fields)
