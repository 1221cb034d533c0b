"""HIP, as the runtime serves it."""

from lanewise.hosts.hip import devices, managed, nodes, pools, rtc, textures  # noqa: F401 - and so all calls
from lanewise.hosts.hip.modules import own_machine
from lanewise.hosts.hip.objects import Process
from lanewise.hosts.hip.table import HIP
from lanewise.hosts.runtime.processes import Simulator
from lanewise.hosts.runtime.serving import Api
from lanewise.hosts.triton import calls  # noqa: F401 - one more

API = Api(
    HIP.title,
    [entry.name for entry in HIP.entries],
    own_machine,
    Simulator,
    lambda simulator, channel, *_: Process(simulator, channel, HIP),
)
