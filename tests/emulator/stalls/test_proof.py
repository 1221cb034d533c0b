"""A proof holds whichever wavefront the scheduler has held back."""

from pathlib import Path

import numpy as np

import lanewise
from lanewise.emulator.stalls.proof import Prover
from lanewise.emulator.state import Status
from lanewise.emulator.stepping import Stepper
from lanewise.machines import load_machine
from lanewise.memory.space import DeviceMemory
from lanewise.model.launch import NDRange
from lanewise.system.driver import Driver


def test_a_wavefront_that_has_not_issued_since_its_barrier_completed_does_not_wait_at_it():
    kernel = lanewise.compile(Path(__file__).with_name("kernels.cl").read_text())["released_together"]
    loaded = Driver(load_machine("hd7970"), DeviceMemory()).load(kernel)
    arguments = [np.zeros(1, np.int32), np.int32(1).tobytes()]
    with loaded.launched(NDRange((128, 1, 1), (128, 1, 1)), arguments, print) as dispatch:
        stepper = Stepper(dispatch, 1)
        stepper.start_group(0, 0)
        for wavefront in (0, 1, *[0] * 10):
            stepper.advance(wavefront, 0)
        assert stepper.wavefronts["status"].tolist() == [Status.READY, Status.AT_BARRIER]
        assert Prover(dispatch).prove([stepper], 1 << 20, 1 << 24) is None
        stepper.wavefronts["barriers"][1] += 1  # as if it had gone on to a second
        assert Prover(dispatch).prove([stepper], 1 << 20, 1 << 24).at_barriers == [(stepper, 1)]
