"""The runtime on threads of this process. The library still reaches it through its socket."""

from contextlib import contextmanager

import pytest

from lanewise.cli.program import simulator_for
from lanewise.opencl import library
from lanewise.opencl.server import Server
from tests.opencl.host import Host


@contextmanager
def serving(session):
    server = Server(simulator := simulator_for(session))
    try:
        library.install(server.folder)
        yield server
    finally:
        server.stop()
    assert not simulator.failed


def host_of(server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(library.SOCKET_VARIABLE, str(server.path))
        return Host(server.folder / library.LOADER)
