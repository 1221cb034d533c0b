"""An access whose even lanes go to local memory, and whose odd ones to the buffer."""

import numpy as np
import pytest

import lanewise
from lanewise.semantics.effects import LANE, Access, Space, in_either_space, scalar
from lanewise.semantics.instruction import Timing
from lanewise.semantics.values import U32
from tests.semantics.borrowing import BORROWED, meaning, v, writes
from tests.timing.harness import assembled, time_assembly

LANES = np.arange(64)
# Local memory gets each lane's number, and in the end the buffer gets v1.
FILL = "v_lshlrev_b32 v2, 2, v0; ds_write_b32 v2, v0; s_waitcnt 0"
KEEP = "s_waitcnt 0; buffer_store_dword v1, v2, s[4:7], 0 offen offset:256"


def access(local_stride=4, *data):
    far = Access(Space.GLOBAL, scalar(U32, 4) + LANE * 4, scalar(U32, 5), 4, list(data))
    return in_either_space(far, LANE & 1 == 0, LANE * local_stride)


def load(local_stride=4):
    effects, result = access(local_stride)
    return meaning(f"load {local_stride}", [*effects, *writes(1, result)], Timing.LOAD)


@pytest.mark.parametrize("way", [lanewise.run, lanewise.time])
def test_each_lane_loads_from_its_own_space(way):
    data = np.arange(1000, 1128, dtype=np.int32)
    with load():
        way(assembled(f"{FILL}; {BORROWED}; {KEEP}"), 64, 64, data)
    assert np.array_equal(data[64:], np.where(LANES % 2, 1000 + LANES, LANES))


def test_each_lane_stores_to_its_own_space():
    data = np.zeros(128, np.int32)
    with meaning("store", access(4, v(0) + 500)[0], Timing.STORE):
        lanewise.time(assembled(f"{FILL}; {BORROWED}; s_waitcnt 0; ds_read_b32 v1, v2; {KEEP}"), 64, 64, data)
    assert np.array_equal(data, np.concatenate([(500 + LANES) * (LANES % 2), LANES + 500 * (1 - LANES % 2)]))


@pytest.mark.parametrize(("local_stride", "words", "space"), [(256, 64, "local"), (4, 32, "global")])
def test_check_blames_an_overrun_on_its_own_space(local_stride, words, space):
    with load(local_stride), pytest.warns(UserWarning, match="machine code"):
        (finding,) = lanewise.check(assembled(BORROWED), 64, 64, np.zeros(words, np.int32)).findings
    assert (finding.cause, finding.location.space) == ("outside", space)


def test_the_banks_and_the_caches_each_serve_their_part():
    """The 16 even lanes of each half share one bank. The odd lanes touch all four lines of 256 bytes."""
    program = f"{BORROWED}; s_waitcnt lgkmcnt(0); s_sleep 7"
    with load():
        plain = time_assembly(program)
    with load(local_stride=128):
        counters = time_assembly(program)
    (row,) = (each for each in counters.instructions.values() if each.replays)
    assert (row.replays, row.lines) == (2 * 15, 4)
    assert counters.cycles - plain.cycles == pytest.approx(2 * 15, abs=3)  # A pool issues every fourth cycle.
