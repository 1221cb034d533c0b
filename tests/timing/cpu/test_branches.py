import pytest
from pytest import approx

from lanewise.model.errors import InputError
from tests.timing.cpu.cores import steady

SKIP = "jz 1f; nop; 1:"
ALWAYS = f"test r15, 0; {SKIP}"
NEVER = f"test r15, r15; {SKIP}"
THREE_IN_FOUR = "test r15, 3; jnz 1f; nop; 1:"
AT_RANDOM = "imul eax, eax, 1664525; add eax, 1013904223; js 1f; nop; 1:"


def missed(body, predictor, settings=None, **parts):
    """In a pass, which also has the loop's own taken branch."""
    return steady(body, {"branches.predictor": predictor, **(settings or {})}, **parts).count("mispredictions")


@pytest.mark.parametrize(
    ("predictor", "body", "expected"),
    [
        ("taken", ALWAYS, 0),
        ("taken", NEVER, 1),
        ("not_taken", ALWAYS, 2),
        ("not_taken", NEVER, 1),
        ("bimodal", NEVER, 0),
        ("bimodal", THREE_IN_FOUR, 1 / 4),
        ("two_level", THREE_IN_FOUR, 0),
        ("combined", THREE_IN_FOUR, 0),
        ("perfect", AT_RANDOM, 0),
    ],
)
def test_each_predictor_misses_what_it_cannot_know(predictor, body, expected):
    assert missed(body, predictor) == expected


def test_a_coin_is_guessed_half_the_time():
    assert missed(AT_RANDOM, "combined", passes=1000) == approx(0.5, abs=0.06)


def test_a_history_must_be_as_long_as_the_pattern():
    assert missed(THREE_IN_FOUR, "two_level", {"branches.history_bits": 2}) == 1 / 4


@pytest.mark.parametrize("penalty", [0, 10, 25])
def test_a_misprediction_costs_the_refill_and_the_penalty(penalty):
    """The sub and its branch are fetched, decoded, dispatched, issued one by one, and written back: 6 cycles."""
    wrong = steady("", {"branches.predictor": "not_taken", "pipeline.recover_penalty": penalty})
    assert wrong.cycles == 6 + penalty
    assert wrong.share("branch") == approx(1 - 2 / 4 / wrong.cycles)


def test_a_wrong_path_runs_until_its_branch_is_resolved_or_commits():
    slow_and_apart = {"branches.predictor": "taken", "units.int_multiply.latency": 50}
    body = f"imul rax, rcx, 3; {NEVER}"
    early, late = (steady(body, slow_and_apart | {"pipeline.recover_at": at}) for at in ("writeback", "commit"))
    assert early.cycles < 20 < 50 < late.cycles
    assert 0 < early.count("wrong_path_uops") < 20 < 50 < late.count("wrong_path_uops")


def test_a_wrong_path_takes_units_from_the_right_one():
    """While the branch waits for its operand, the wrong path starts the multiplier, which a squash does not stop."""
    body = "lfence; lea rsi, [r15 + 1]; test rsi, rsi; jz multiply; lfence; imul rax, rcx, 3"
    slow = {"units.int_multiply.interval": 100, "units.address.latency": 150}
    parts = {"functions": "multiply: imul rdx, rcx, 3; ud2", "passes": 50}
    wrong = steady(body, slow | {"branches.predictor": "taken"}, **parts)
    assert steady(body, slow, **parts).cycles < 170
    assert wrong.cycles == 2 * 100
    thread = wrong.counters.hardware_threads[0]
    assert (thread.issued["int_multiply"], thread.committed["int_multiply"]) == (100, 50)


@pytest.mark.parametrize(("entries", "expected"), [(8, 0), (5, 3)])
def test_returns_are_right_as_far_as_the_return_stack_reaches(entries, expected):
    nested = "".join(f"f{depth}: call f{depth + 1}; ret; " for depth in range(7)) + "f7: ret"
    assert missed("call f0", "combined", {"branches.return_stack": entries}, functions=nested) == expected


def test_an_indirect_jump_is_guessed_to_go_where_it_last_went():
    jump, setup = "jmp rax; one: nop; other: ", "lea rax, one; lea rcx, other"
    assert missed(jump, "combined", setup=setup) == 0
    assert missed(jump + "xchg rax, rcx", "combined", setup=setup) == 1


def test_a_direct_jump_that_the_btb_has_lost_waits_for_decode():
    jumps = "jmp 1f; nop; 1: " * 3
    assert steady(jumps, {"branches.btb_sets": 1, "branches.btb_ways": 4}).cycles == 4
    assert steady(jumps, {"branches.btb_sets": 1, "branches.btb_ways": 3}).cycles == 8


def test_a_predictor_can_be_written_in_python(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from lanewise.timing.cpu.predictors import Predictor\n"
        "class Last(Predictor):\n"
        "    def __init__(self, shape): super().__init__(shape); self.last = {}\n"
        "    def predict(self, address): return self.last.get(address, False)\n"
        "    def update(self, address, taken): self.last[address] = taken\n"
        "class Broken(Predictor):\n"
        "    def predict(self, address): return 1 / 0\n"
    )
    assert missed(THREE_IN_FOUR, f"{tmp_path}/mine.py:Last") == 2 / 4
    with pytest.raises(InputError, match=r"(?s)mine\.py.*division by zero"):
        missed(THREE_IN_FOUR, f"{tmp_path}/mine.py:Broken")
