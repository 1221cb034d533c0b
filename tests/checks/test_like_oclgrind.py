"""Debian's Oclgrind gives the corpus the same verdicts, except where a reason is listed."""

import re
import subprocess

import pytest

from tests import outside
from tests.checks.cases import CASES, CORPUS, GROUP, ITEMS

pytestmark = pytest.mark.thorough

FIRST_LINES = {
    **dict.fromkeys(("outside", "null", "released"), "Invalid (read|write) of size"),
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
COMPARED = [name for name in CASES if "table of pointers" not in name]
MISSED = {
    "element past a vector": "It checks only indexes into arrays.",
    "array in a struct, through a helper": "Unoptimised, the index is applied to a plain pointer.",
    "copies that overlap": "It takes all copies of a work-group for those of one party.",
    "copies of different types that overlap": "The same.",
    "elements of one vector": "It stores the elements alone, which clang's code does not.",
    "index of an element": "It passes the mask's state on to the result, which is not used.",
    "variable of a loop's body": "It knows no lifetimes, so the variable keeps its value from the last round.",
}
NAMED_OTHERWISE = {
    "write and atomic": "read-write",  # It takes an atomic for a read and then a write.
    "through private and local memory": "uninitialized-branch",  # Any argument of a builtin counts as used.
    "unused element": "uninitialized-branch",
}
FALSE_ALARMS = {
    "bytes that are masked away": "It follows whole values through arithmetic.",
    "union with half its bytes": "The same.",
    "unused element": "Any argument of a builtin counts as used.",
    "structs with padding": "It reports the copy of a returned struct's padding.",
    "unused elements in builtins": "A fatal error: a second result in private memory.",
    "second results in each memory": "The same.",
    "every element of a write-only vector, through a swizzle": "It reports the load that clang makes first.",
    "moves of blocks": "A fatal error: it lacks llvm.memmove.",
}


def oclgrind(name, faulty, folder):
    """The first line of each diagnostic."""
    case, size = CASES[name], f"size={4 * ITEMS}"
    counting = f"{size} range=0:1:{ITEMS - 1}"
    buffers = [counting, f"{size} fill=0", f"{counting} ro", f"{counting} wo", f"{size} noinit", "null", counting]
    (folder / "k.sim").write_text(
        f"{case.path.name} k {ITEMS} 1 1 {GROUP} 1 1\n<size=4> {case.which}\n<size=4> {int(faulty)}\n"
        + "".join(f"<{words}>\n" for words in [*buffers, f"size={4 * GROUP}"])
    )
    build = "-DOCLGRIND -I. -cl-opt-disable"  # Its optimiser would hide some of the faults.
    options = ["--data-races", "--uninitialized", "--num-threads", "1", "--build-options", build]
    command = [outside.program("oclgrind-kernel"), *options, folder / "k.sim"]
    done = subprocess.run(command, cwd=CORPUS, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"^[A-Z].*", done.stderr, re.MULTILINE))


@pytest.mark.parametrize("name", [name for name in COMPARED if CASES[name].cause in FIRST_LINES])
def test_it_finds_the_fault(name, tmp_path):
    """It does not look for faults of arithmetic."""
    lines, expected = oclgrind(name, True, tmp_path), FIRST_LINES[NAMED_OTHERWISE.get(name, CASES[name].cause)]
    assert any(re.search(expected, line) for line in lines) == (name not in MISSED), lines


@pytest.mark.parametrize("name", COMPARED)
def test_it_passes_the_twin(name, tmp_path):
    lines = oclgrind(name, False, tmp_path)
    assert bool(lines) == (name in FALSE_ALARMS), lines
