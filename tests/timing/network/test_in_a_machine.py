"""Kernels whose stores cross a network of switches."""

import numpy as np
import pytest

from lanewise.model.limits import Limits
from tests.timing.harness import assembled, launch, time

SCATTER = "v_lshlrev_b32 v3, 6, v0; buffer_store_dword v2, v3, s[4:7], 0 offen"  # a line for each lane


def settings(units, **network):
    return {"gpu.compute_units": units, "memory.l2.banks": units, "networks": {"noc": network}}


def test_a_narrow_mesh_is_the_bottleneck():
    narrow = settings(1, topology="mesh 2x2", bytes_per_cycle=1)
    counters = time(assembled(SCATTER), np.zeros(1 << 14, np.uint8), group_size=256, settings=narrow)
    assert 256 * 64 < counters.cycles < 1.1 * 256 * 64
    assert max(link.busy_cycles for link in counters.networks["noc"].links) == pytest.approx(256 * 64, rel=0.01)


@pytest.mark.parametrize(("channels", "status"), [(1, "deadlock"), (2, "finished")])
def test_a_ring_deadlocks_a_launch_unless_it_has_two_virtual_channels(channels, status):
    ring = settings(8, topology="ring", virtual_channels=channels, bytes_per_cycle=4, input_buffer_bytes=64)
    with launch(assembled(SCATTER), np.zeros(1 << 14, np.uint8), groups=8, group_size=128, settings=ring) as started:
        gpu, dispatch = started
        outcome, _ = gpu.run(dispatch, Limits())
    assert outcome.status == status
    assert any("8 full channels have waited for each other" in line for line in outcome.waiting) == (channels == 1)
