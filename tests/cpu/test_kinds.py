"""A host on which the CPU cannot run is refused in words."""

import errno
import mmap
import platform

import llvmlite.binding as llvm
import pytest
import unicorn

from lanewise.cpu import kinds as cpus
from lanewise.model.errors import InputError


def forbidden(*_):
    raise PermissionError(errno.EACCES, "Permission denied")


@pytest.fixture(autouse=True)
def _look_afresh():
    cpus._host_lacks.cache_clear()
    yield
    cpus._host_lacks.cache_clear()


@pytest.mark.parametrize(
    ("module", "name", "value", "words"),
    [
        (platform, "machine", lambda: "aarch64", "needs Linux on x86-64, and this is Linux on aarch64"),
        (platform, "system", lambda: "Darwin", "this is Darwin on x86_64"),
        (llvm, "get_host_cpu_features", lambda: dict.fromkeys(["sse3", "ssse3", "sahf"], True), "lacks sse4.1, sse4.2"),
        (mmap, "mmap", forbidden, "both writable and executable.*Permission denied"),
        (unicorn, "__version__", "2.2.0", "needs Unicorn 2.1.4, and 2.2.0 is installed.*pip install"),
        (unicorn, "__file__", "/nowhere/__init__.py", "/nowhere/lib/libunicorn.so.2 is missing"),
    ],
)
def test_an_unsuitable_host_is_refused_but_may_disassemble(monkeypatch, module, name, value, words):
    monkeypatch.setattr(module, name, value)
    with pytest.raises(InputError, match=words):
        cpus.require_extra()
    cpus.require_extra(to_run=False)
