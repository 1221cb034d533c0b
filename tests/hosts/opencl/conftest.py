import pytest

from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.session import Session
from tests.hosts.opencl.serving import host_of, serving


@pytest.fixture(scope="session")
def server():
    with serving(Session(Shared())) as server:
        yield server


@pytest.fixture(scope="session")
def cl(server):
    return host_of(server)


@pytest.fixture(scope="session")
def three():
    with serving(Session(Shared(device="all"))) as server:
        yield host_of(server)
