"""Launches summed by kernel."""

import numpy as np

import lanewise
from lanewise.hosts.sessions.options import Shared
from lanewise.report.launches import LaunchLog, launches_report
from tests.hosts.opencl.host import KERNELS


def test_a_kernels_total_is_the_sum_of_its_launches_and_shares_are_weighted():
    twice = lanewise.compile(KERNELS)["twice"]
    full, quarter = (lanewise.run(twice, size, min(size, 64), np.zeros(192, np.int32)) for size in (192, 16))
    log = LaunchLog()
    for identity, result in (("other", quarter), ("same", full), ("same", quarter)):
        log.add(identity, result)
    [(launches, total), (_, other)] = log.kernels()
    assert (launches, len(log.rows), other) == (2, 3, quarter)
    assert total.opcodes == {name: 4 * count for name, count in quarter.opcodes.items()}
    assert total.lane_utilization == total.lines[0].lane_utilization == (3 * 64 + 16) / (4 * 64)


def test_transfers_are_reported_even_without_a_launch():
    log = LaunchLog()
    log.add_transfer("to_device", 500, None)
    assert "1 transfer moved 500 B to the device." in launches_report(log, Shared().load_machine())
