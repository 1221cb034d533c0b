"""`lanewise icd`: Lanewise as a platform that programs find without a wrapper."""

import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Literal

import click

from lanewise.cli.options import FILE
from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.signals import ENDING
from lanewise.model.defaults import DEFAULT_MACHINE
from lanewise.model.errors import InputError

_STARTING_SECONDS = 30
_INSTRUCTIONS = """\
Lanewise's OpenCL library is now in {folder}.

To register it for every program on this computer, beside any other platforms:

    sudo mkdir -p /etc/OpenCL/vendors && sudo cp {icd} /etc/OpenCL/vendors/

Every user's OpenCL programs then run code from that folder and from this copy of Lanewise, so do that only if they
can read both, and only people whom they trust can change them.

To make it the only platform in one shell:

    export OCL_ICD_VENDORS={folder}/

On a computer with no OpenCL loader, the library stands in for one:

    export LD_LIBRARY_PATH={folder}

A program then starts a simulator of its own, which reports when the program exits. These variables steer it:

    LANEWISE_MODE      run (the default), check or time
    LANEWISE_MACHINE   a preset or a machine file ({machine})
    LANEWISE_DEVICE    gpu (the default), cpu, fused, or all for the three of them
    LANEWISE_JSON      a file to write the result to"""


@click.command()
@click.option("--folder", type=FILE, metavar="FOLDER", help="Where to keep the library (your data folder).")
@click.option("--serve", is_flag=True, hidden=True)
def icd(folder: Path | None, serve: bool) -> None:
    """Say how to register Lanewise as an OpenCL platform."""
    if serve:
        return _serve()
    from platformdirs import user_data_path

    from lanewise.hosts.opencl.library import install

    folder = (folder or user_data_path("lanewise") / "opencl").absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}. Choose another with --folder.") from None
    icd_file = shlex.quote(str(install(folder)))
    print(_INSTRUCTIONS.format(icd=icd_file, folder=shlex.quote(str(folder)), machine=DEFAULT_MACHINE))
    return None


def _serve() -> None:
    """The library starts this, and reads the socket's path from standard output."""
    from lanewise.checks.options import Checks
    from lanewise.hosts.sessions.checking import CheckSession
    from lanewise.hosts.sessions.native import runtime_for
    from lanewise.hosts.sessions.session import Session, TimedSession
    from lanewise.hosts.transport.server import Server
    from lanewise.model.launch import DEVICES, DeviceName
    from lanewise.report.review import Review

    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # The program's pipes must close when the program closes them.
    mode, machine, named, json = (
        os.environ.get(f"LANEWISE_{name}", "").strip() for name in ("MODE", "MACHINE", "DEVICE", "JSON")
    )
    if mode.lower() not in ("", "run", "check", "time"):
        raise InputError(f"LANEWISE_MODE is {mode!r}. Set it to run, check or time.")
    choices: dict[str, DeviceName | Literal["all"]] = {"": "gpu", "all": "all", **{each: each for each in DEVICES}}
    if not (device := choices.get(named.lower())):
        raise InputError(f"LANEWISE_DEVICE is {named!r}. Set it to gpu, cpu, fused or all.")
    if device != "gpu" and mode.lower() == "check":
        raise InputError(f"LANEWISE_DEVICE is {named!r}, but check offers only the GPU. Unset it.")
    shared = Shared(machine=machine or None, json=Path(json) if json else None, device=device)
    shared.check_outputs([shared.json], [])
    try:
        if mode.lower() == "check":
            session: Session = CheckSession(shared, Review(), Checks())
        else:
            session = (TimedSession if mode.lower() == "time" else Session)(shared)
    except InputError as error:
        raise InputError(f"LANEWISE_MACHINE: {error}") from None
    session.device_option = "LANEWISE_DEVICE="
    server = Server(runtime_for(session))
    try:
        for number in ENDING:
            signal.signal(number, lambda *_: session.interrupt())
        os.write(sys.stdout.fileno(), bytes(server.path))
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        if server.visited.wait(_STARTING_SECONDS):
            server.deserted.wait()
    finally:
        server.stop()
    if session.log.rows or session.exit_status():
        session.finish()
    session.say_last_words()
