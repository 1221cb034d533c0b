from pathlib import Path

import numpy as np

import lanewise

KERNEL = lanewise.compile(Path(__file__).with_name("sum_fixed.cl"))["sum"]
VALUES = np.arange(500, dtype=np.int32)


def launch(how, totals):
    return how(KERNEL, 512, 256, VALUES, len(VALUES), totals, lanewise.LocalMemory(1024))


def test_it_is_right():
    totals = np.zeros(2, np.int32)
    result = launch(lanewise.check, lanewise.Uninitialized(totals))
    assert not result.findings, result.report
    assert totals.sum() == VALUES.sum()


def test_it_is_no_slower():
    assert launch(lanewise.time, np.zeros(2, np.int32)).cycles < 4500
