"""The paths that are not the host's: all of /proc and /sys, and the parts of /dev that would differ between runs."""

import os
from collections.abc import Callable
from functools import partial

from lanewise.cpu.engine.memory import PAGE
from lanewise.cpu.linux.files import HostFile, RandomFile
from lanewise.cpu.linux.procfs import Found, Link, descend
from lanewise.cpu.linux.tasks import Process, Tasks, Thread

MEMORY_BYTES = 16 << 30
RELEASE, VERSION = "6.1.0", "#1 Lanewise"
START_SECONDS = 1_735_689_600  # Every run begins as 2025 does,
UPTIME_SECONDS = 1000  # on a machine that has been up for a while, as programs take a time of zero for none.
TICK_NS = 10**7
_FEATURES = "fpu tsc cx8 cmov mmx fxsr sse sse2 syscall lm pni ssse3 cx16 sse4_1 sse4_2 popcnt lahf_lm"
_ALIASES = {b"/dev/fd": b"", b"/dev/stdin": b"/0", b"/dev/stdout": b"/1", b"/dev/stderr": b"/2"}


def find(thread: Thread, path: bytes) -> Found:
    """What is at an absolute path."""
    normal = b"/" + os.path.normpath(path).lstrip(b"/")
    if normal in (b"/dev/random", b"/dev/urandom"):
        return RandomFile(normal, 0, thread.linux.random.randbytes)
    if normal.startswith(b"/dev/fd/"):
        normal = b"/proc/self" + normal[4:]
    elif normal in _ALIASES:
        normal = b"/proc/self/fd" + _ALIASES[normal]
    _, top, *names = normal.split(b"/")
    if top not in (b"proc", b"sys"):
        return thread.linux.substitute(normal) or path
    return descend(_proc(thread) if top == b"proc" else _sys(thread.linux), names)


def _proc(thread: Thread) -> Found:
    linux, kilobytes = thread.linux, MEMORY_BYTES >> 10
    cpus, idle, booted = range(linux.cpus), " 0" * 10, START_SECONDS - UPTIME_SECONDS
    return {
        **{str(pid): _lazily(process) for pid, process in linux.processes.items() if process.threads},
        "self": _lazily(thread.process),
        "thread-self": _lazily(thread.process),
        "cpuinfo": lambda: "".join(_processor(linux, cpu) for cpu in cpus),
        "stat": lambda: f"cpu {idle}\n" + "".join(f"cpu{cpu}{idle}\n" for cpu in cpus) + f"intr 0\nbtime {booted}\n",
        "meminfo": "".join(f"Mem{name}: {kilobytes} kB\n" for name in ("Total", "Free", "Available")),
        "loadavg": "0.00 0.00 0.00 1/1 1\n",
        "uptime": f"{UPTIME_SECONDS + linux.now / 1e9:.2f} 0.00\n",
        "version": f"Linux version {RELEASE} (Lanewise)\n",
        "mounts": b"/proc/mounts",
    }


def _processor(linux: Tasks, cpu: int) -> str:
    fields = {
        "processor": cpu,
        "model name": "Lanewise",
        "cpu MHz": f"{linux.clock_mhz:.3f}",
        "physical id": 0,
        "siblings": linux.cpus,
        "core id": cpu % linux.cores,
        "cpu cores": linux.cores,
        "flags": _FEATURES,
    }
    return "".join(f"{name}\t: {value}\n" for name, value in fields.items()) + "\n"


def _lazily(process: Process) -> Callable[[], Found]:
    files = process.descriptors.files
    return lambda: {
        "exe": Link(process.image.path),
        "cwd": Link(process.folder),
        "root": Link(b"/"),
        "comm": f"{process.name}\n",
        "cmdline": "".join(f"{os.fsdecode(argument)}\0" for argument in process.image.arguments),
        "stat": partial(_statistics, process),
        "statm": lambda: f"{mapped_bytes(process) // PAGE} " * 2 + "0 0 0 0 0\n",
        "maps": process.image.describe_mappings,
        "status": partial(_status, process),
        "fd": {str(number): file.path if isinstance(file, HostFile) else file for number, file in files.items()},
        "task": {str(thread.id): {"comm": f"{thread.name}\n"} for thread in process.threads},
        "mounts": b"/proc/mounts",
        "mountinfo": b"/proc/self/mountinfo",
    }


def mapped_bytes(process: Process) -> int:
    """They all count as resident. What the host holds of them would differ between runs."""
    return sum(region.end - region.start for region in process.image.space.regions if region.protection)


def _status(process: Process) -> str:
    fields = {
        "Name": process.name,
        **dict.fromkeys(("Tgid", "Pid"), process.id),
        **dict.fromkeys(("VmPeak", "VmSize", "VmHWM", "VmRSS"), f"{mapped_bytes(process) >> 10} kB"),
        "Threads": len(process.threads),
        "Cpus_allowed_list": f"0-{process.linux.cpus - 1}",
    }
    return "".join(f"{name}:\t{value}\n" for name, value in fields.items())


def _statistics(process: Process) -> str:
    size, state = mapped_bytes(process), "R" if any(thread.is_ready for thread in process.threads) else "S"
    fields = {  # by their numbers in proc_pid_stat(5)
        **{1: process.id, 2: f"({process.name[:15]})", 3: state, 4: process.parent.id if process.parent else 1},
        **{5: process.group, 6: process.session, 14: process.busy_ns // TICK_NS, 16: process.children_ns // TICK_NS},
        **{18: 20, 20: len(process.threads), 22: UPTIME_SECONDS * 10**9 // TICK_NS, 23: size, 24: size // PAGE},
    }
    return " ".join(str(fields.get(number, 0)) for number in range(1, 53)) + "\n"


def _sys(linux: Tasks) -> Found:
    def mask(cpus: range) -> str:
        bits = sum(1 << cpu for cpu in cpus)
        return ",".join(f"{bits >> low & 0xFFFF_FFFF:08x}" for low in reversed(range(0, linux.cpus, 32))) + "\n"

    def processor(cpu: int) -> Found:
        siblings = range(core := cpu % linux.cores, linux.cpus, linux.cores)
        topology = {
            "core_id": f"{core}\n",
            "physical_package_id": "0\n",
            "thread_siblings": mask(siblings),
            "thread_siblings_list": ",".join(map(str, siblings)) + "\n",
            "core_siblings": mask(range(linux.cpus)),
            "core_siblings_list": every,
        }
        return {"online": "1\n", "topology": topology}

    every = f"0-{linux.cpus - 1}\n" if linux.cpus > 1 else "0\n"
    cpus = {f"cpu{cpu}": partial(processor, cpu) for cpu in range(linux.cpus)}
    return {"devices": {"system": {"cpu": {"online": every, "possible": every, "present": every, **cpus}}}}
