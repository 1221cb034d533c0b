"""What `check` says while a launch runs, and the values that it leaves."""

from pathlib import Path

import pytest

from lanewise.checks.launch import QUIET_INSTRUCTIONS
from lanewise.hosts.sessions.session import Session

SOURCE = """
kernel void late(global int *a, int rounds)
{
    a[1] = 1;
    for (int i = 0; i < rounds; i++)
        a[0] = a[0] * 3 + 1;
    a[2] = 1;
}
kernel void next(global int *in, global int *out) { out[0] = in[0] + 1; }
"""


@pytest.fixture
def sim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(SOURCE)

    def sim(kernel, arguments):
        Path("k.sim").write_text(f"k.cl {kernel} 1 1 1 1 1 1 {arguments}")
        return "k.sim"

    return sim


@pytest.mark.parametrize(("name", "words"), [("check", "k.cl:4: out-of-bounds"), ("oclgrind-kernel", "Invalid write")])
def test_a_launch_that_never_ends_shows_its_finding(sim, command, monkeypatch, capfd, name, words):
    def interrupt_once_shown(session, finished, total):
        if words in capfd.readouterr().err:
            raise KeyboardInterrupt

    monkeypatch.setattr(Session, "progress", interrupt_once_shown)
    done = command(name, sim("late", f"<size=4 fill=0> <size=4> {2**31 - 1}"))
    assert done.status == 130
    assert words not in done.err


def test_a_long_launch_shows_each_finding_once_and_then_their_counts(sim, command):
    done = command("check", sim("late", f"<size=4 fill=0> <size=4> {QUIET_INSTRUCTIONS // 4}"))
    assert [done.err.count(f"k.cl:{line}: out-of-bounds") for line in (4, 7)] == [1, 1]
    rows = [line.split() for line in done.err.splitlines() if line.startswith("  k.cl")]
    assert rows == [[f"k.cl:{line}", "out-of-bounds", "late", "1", "1"] for line in (4, 7)]


@pytest.mark.parametrize("options", [(), ("--skip", "access-violation"), ("--suppressions", "known.toml")])
def test_a_finding_changes_no_value(sim, command, options):
    Path("known.toml").write_text('format = 1\n[[suppress]]\nkind = "access-violation"')
    done = command("check", sim("next", "<size=4 wo> 41 <size=4 ro fill=0 dump>"), *options)
    assert (done.status, "out[0] = 42" in done.out) == (0 if options else 1, True)


@pytest.mark.thorough
def test_a_random_kernel_is_clean(command):
    """LLVM's structurizer, left to itself, loses an element of a vector in its build for checking."""
    done = command("check", str(Path(__file__).parents[1] / "checks" / "programs" / "random.sim"))
    assert done.status == 0
    assert "out[34] = 12704208603293604053" in done.out  # as in Oclgrind
    assert "out[434] = 9917870870605471908" in done.out
