"""The simulated machine, as OpenCL sees it."""

from typing import NamedTuple

from lanewise.gpus import target_of
from lanewise.hosts.opencl.addresses import Addresses, Storage
from lanewise.hosts.runtime import processes
from lanewise.hosts.runtime.owner import Building, Owner
from lanewise.hosts.runtime.processes import Site


class Claims(NamedTuple):
    """What the platform says of itself, whatever the machine, where it stands in for another."""

    platform_name: str
    device_type: int
    compute_units: int
    global_bytes: int
    constant_bytes: int  # for the arguments of one launch. This alone is enforced.


class Simulator(processes.Simulator):
    def __init__(self, owner: Owner, site: Site, building: Building) -> None:
        super().__init__(owner, site, building)
        target = target_of(self.machine.gpu.family)
        assert target
        self.target = target
        self.has_opencl_3 = target.opencl_version >= 300
        self.claims: Claims | None = None
        self.addresses = Addresses(owner.device.memory)

    @property
    def version(self) -> str:
        return f"OpenCL {self.target.opencl_version // 100}.{self.target.opencl_version // 10 % 10}"

    def forget(self, storage: Storage) -> None:
        """If the device is in use, the next launch unmaps it."""
        self.site.part_lines(storage)
        if self.addresses.forget(storage) and self.engines.busy.acquire(blocking=False):
            if not self.engines.is_launching:
                self.addresses.unmap_forgotten()
            self.engines.busy.release()
