"""Debian's Oclgrind gives the corpus the same verdicts, except where a reason is listed."""

import re
import subprocess

import pytest

from tests import outside
from tests.checks.cases import CASES, CORPUS, GROUP, ITEMS

pytestmark = pytest.mark.thorough

FIRST_LINES = {
    **dict.fromkeys(("outside", "null"), "Invalid (read|write) of size"),
    "array-index": "exceeds static array size",
    "read-only": "Invalid write to read-only buffer",
    "write-only": "Invalid read from write-only buffer",
    "misaligned": "is not aligned|Unaligned address",
    "read-write": "Read-write data race",
    "write-write": "Write-write data race",
    "uninitialized-branch": "Controlflow depends on uninitialized",
    "uninitialized-address": "Uninitialized address",
    "uninitialized-index": "uninitialized index",
    "uninitialized-store": "Uninitialized value written",
    **dict.fromkeys(("missed-barrier", "different-barriers"), r"divergence detected \(barrier\)"),
    "divergent-copy": r"divergence detected \(async copy\)",
    "invalid-event": "Invalid wait event",
    "unawaited-copy": "without waiting for events",
}
MISSED = {}
FALSE_ALARMS = {}


def oclgrind(name, faulty, folder):
    """The first line of each diagnostic."""
    case, size = CASES[name], f"size={4 * ITEMS}"
    counting = f"{size} range=0:1:{ITEMS - 1}"
    buffers = [counting, f"{size} fill=0", f"{counting} ro", f"{counting} wo", f"{size} noinit", "null", counting]
    (folder / "k.sim").write_text(
        f"{case.path.name} k {ITEMS} 1 1 {GROUP} 1 1\n<size=4> {case.which}\n<size=4> {int(faulty)}\n"
        + "".join(f"<{words}>\n" for words in [*buffers, f"size={4 * GROUP}"])
    )
    options = ["--data-races", "--uninitialized", "--num-threads", "1", "--build-options", "-w -I. -cl-opt-disable"]
    command = [outside.program("oclgrind-kernel"), *options, folder / "k.sim"]
    done = subprocess.run(command, cwd=CORPUS, capture_output=True, text=True, timeout=60)
    assert done.returncode <= 0, done.stderr
    return set(re.findall(r"^\S.*", done.stderr, re.MULTILINE)) if done.returncode == 0 else {"crash"}


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].cause in FIRST_LINES])
def test_it_finds_the_fault(name, tmp_path):
    lines = oclgrind(name, True, tmp_path)
    assert any(re.search(FIRST_LINES[CASES[name].cause], line) for line in lines) == (name not in MISSED), lines


@pytest.mark.parametrize("name", CASES)
def test_it_passes_the_twin(name, tmp_path):
    lines = oclgrind(name, False, tmp_path)
    assert bool(lines) == (name in FALSE_ALARMS), lines
