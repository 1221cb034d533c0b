from contextlib import contextmanager
from pathlib import Path


def _status(field):
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) << 10


@contextmanager
def staying_small(most=100 << 20):
    """Fails if this process's resident memory grows by so many bytes at any time."""
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts afresh.
    before = _status("VmRSS")
    yield
    assert _status("VmHWM") - before < most
