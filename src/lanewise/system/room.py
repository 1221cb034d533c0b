"""How many work-groups a run without timing may keep resident."""

from lanewise.emulator.dispatch import Dispatch
from lanewise.model.errors import InputError
from lanewise.machines import Machine


def groups_at_once(machine: Machine, dispatch: Dispatch) -> int:
    from lanewise.timing.gpu.occupancy import groups_that_fit

    try:
        fit, _ = groups_that_fit(machine.gpu, dispatch.kernel, dispatch.wavefronts_per_group, dispatch.local_bytes)
    except InputError:  # Only timing needs a work-group to fit a compute unit.
        fit = 1
    return fit * machine.gpu.compute_units
