import pytest

from lanewise.cli.options import Shared
from lanewise.cli.program import simulator_for
from lanewise.cli.session import Session
from lanewise.opencl import library
from lanewise.opencl.server import Server
from tests.opencl.host import Host


@pytest.fixture(scope="session")
def server():
    """The runtime runs on threads of this process, and the library still reaches it through its socket."""
    simulator = simulator_for(Session(Shared()))
    server = Server(simulator)
    library.install(server.folder)
    yield server
    server.stop()
    assert not simulator.failed


@pytest.fixture(scope="session")
def cl(server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(library.SOCKET_VARIABLE, str(server.path))
        return Host(server.folder / library.LOADER)
