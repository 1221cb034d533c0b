"""Starts a program as a shell would, with what this process inherited."""

import fcntl
import os
import resource
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from lanewise.cpu.linux import loader
from lanewise.cpu.linux.files import (
    ACCESS,
    APPEND,
    CREATE,
    READ_ONLY,
    TRUNCATE,
    WRITE_ONLY,
    Descriptors,
    HostFile,
    host_flags,
)
from lanewise.cpu.linux.resources import FILE_LIMIT, MOST_DESCRIPTORS, STACK_LIMIT, UNLIMITED, USUAL_DESCRIPTORS
from lanewise.cpu.linux.signals import IGNORE, Action
from lanewise.cpu.linux.tasks import Process, Tasks, name_of
from lanewise.cpu.program import Program
from lanewise.model.errors import InputError

_OTHER_PLATFORMS = ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH")  # would lead OpenCL to the host's
_STREAMS = ("standard input", "standard output", "standard error")


def start_program(linux: Tasks, program: Program) -> Process:
    name, folder = program.arguments[0], Path(program.folder or ".").resolve()
    environment = os.environ if program.environment is None else program.environment
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder, so {name} cannot start there.")
    found = name if "/" in name else shutil.which(name, path=environment.get("PATH", os.environ.get("PATH")))
    if not found:
        hint = f" Write ./{name} for the one here." if os.path.isfile(folder / name) else ""
        raise InputError(f"{name}: cannot be run: it is not on the PATH.{hint}")
    stack = resource.getrlimit(resource.RLIMIT_STACK)[0] % (1 << 64)
    arguments = [os.fsencode(each) for each in program.arguments]
    variables = [os.fsencode(f"{key}={value}") for key, value in environment.items() if key not in _OTHER_PLATFORMS]
    try:
        request = loader.Request(os.fsencode(found), bytes(folder / found), arguments, variables, bytes(folder), stack)
        start = loader.load(request, linux.new_image_id(), linux.random.randbytes(16))
    except OSError as error:
        raise InputError(f"{name}: cannot be run: {error.strerror}.") from None
    descriptors = _descriptors(program, folder)
    # We hold the open and the mapped files of all its processes.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    process = Process(linux, start.image, name_of(arguments[0]))
    process.descriptors, process.folder = descriptors, bytes(folder)
    process.limits = {STACK_LIMIT: (stack, UNLIMITED), FILE_LIMIT: (USUAL_DESCRIPTORS, MOST_DESCRIPTORS)}
    process.umask = os.umask(0o22)
    os.umask(process.umask)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):  # as nohup and a shell's & leave them
        if signal.getsignal(number) == signal.SIG_IGN:
            process.actions[number] = Action(IGNORE)
    context = process.add_thread().context
    context.pc, context.sp = start.pc, start.sp
    return process


def _descriptors(program: Program, folder: Path) -> Descriptors:
    """Those that Python opened are not inheritable, which leaves the ones that were meant for the program."""
    descriptors = Descriptors()
    for number in sorted(map(int, os.listdir("/proc/self/fd"))):
        with suppress(OSError):
            if number < USUAL_DESCRIPTORS and os.get_inheritable(number):
                flags = fcntl.fcntl(number, fcntl.F_GETFL) & (ACCESS | APPEND)
                name = _STREAMS[number] if number < len(_STREAMS) else f"/dev/fd/{number}"
                descriptors.put(number, HostFile(name.encode(), flags, os.dup(number)))
    for number, path in enumerate((program.stdin, program.stdout, program.stderr)):
        if number == 2 and path and path == program.stdout:
            descriptors.put(2, descriptors[1])
        elif path:
            # Several programs may write to one file.
            flags = WRITE_ONLY | CREATE | TRUNCATE | APPEND if number else READ_ONLY
            try:
                opened = os.open(folder / path, host_flags(flags), 0o666)
            except OSError as error:
                descriptors.close_all()
                raise InputError(f"{path}: cannot be opened as {_STREAMS[number]}: {error.strerror}.") from None
            descriptors.put(number, HostFile(bytes(folder / path), flags, opened))
    return descriptors
