"""The runtime on threads of this process. The library still reaches it through its socket."""

from contextlib import contextmanager

import numpy as np
import pytest
from pyopencl import device_type

from lanewise.hosts.opencl import library
from lanewise.hosts.runtime.library import SOCKET_VARIABLE
from lanewise.hosts.sessions.native import runtime_for
from lanewise.hosts.transport.server import Server
from tests.hosts.opencl.host import PROFILING, Host


@contextmanager
def serving(session):
    server = Server(runtime_for(session))
    try:
        library.install(server.folder)
        yield server
    finally:
        server.stop()
    assert not session.has_failed


def host_of(server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(SOCKET_VARIABLE, str(server.path))
        return Host(server.folder / library.LOADER)


def devices(cl, kind=device_type.ALL):
    found = np.zeros(3, np.uint64)
    return found[: cl.result("GetDeviceIDs", cl.platform, kind, 3, found, ...)].tolist()


def queues(cl):
    """One for each device, in one context."""
    cl.context, cl._program = cl.CreateContext(None, len(devices(cl)), devices(cl), None, None), None
    made = [cl.CreateCommandQueue(cl.context, device, PROFILING) for device in devices(cl)]
    cl.queue = made[0]
    return made
