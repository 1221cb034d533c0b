"""OpenCL, as the runtime serves it."""

from collections.abc import Sequence
from functools import partial

from lanewise.hosts.opencl import objects
from lanewise.hosts.opencl.api import events, launches, svm  # noqa: F401 - with what they import, all entry points
from lanewise.hosts.opencl.api.contexts import context_of
from lanewise.hosts.opencl.api.memory import Memory
from lanewise.hosts.opencl.api.platform import add_platform, lacking
from lanewise.hosts.opencl.api.queues import Event
from lanewise.hosts.opencl.entry import HANDLERS
from lanewise.hosts.opencl.simulator import Simulator
from lanewise.hosts.opencl.status import Status
from lanewise.hosts.opencl.table import ENTRY_POINTS, WITHOUT_STATUS
from lanewise.hosts.runtime.serving import Api
from lanewise.hosts.transport.channel import Channel
from lanewise.model.defaults import DEFAULT_MACHINE
from lanewise.system import streams


class _Process(objects.Process):
    def __init__(self, simulator: Simulator, channel: Channel, root_handles: int, dispatch_table: int) -> None:
        super().__init__(simulator, channel, root_handles, dispatch_table)
        add_platform(self, channel)
        if simulator.site.has_caches:
            self.submitter.on_ready = self._join_lines

    def new_thread(self, channel: Channel) -> objects.Thread:
        return _Thread(self, channel)

    def close(self) -> None:
        for left in (*self.objects.values(), *self.shared):
            if isinstance(left, Memory):
                self.simulator.forget(left.storage)
        self.objects.clear()

    def _join_lines(self, command: streams.Event[objects.Thread]) -> None:
        """Not only as it starts: a mapping that discards the contents has no action, and is written to at once."""
        assert isinstance(command, Event)
        simulator = self.simulator
        for root in (each.root for each in command.work.uses if isinstance(each, Memory) and not each.ended):
            if root.host_start and (root.home == "cpu" or simulator.machine.host_link.zero_copy):
                place = partial(simulator.addresses.of, root.storage)
                simulator.site.join_lines(root.storage, self, root.host_start, root.storage.size, place)


class _Thread(objects.Thread):
    def answer(self, number: int, arguments: Sequence[int]) -> int:
        entry, status, result = ENTRY_POINTS[number], Status.SUCCESS, 0
        self.function = entry.name
        try:
            if number not in HANDLERS:
                raise lacking(self)
            made = HANDLERS[number](self, arguments)
            result = (made.handle or self.publish(made)) if isinstance(made, objects.Object) else made
        except Exception as error:
            failure = self.as_api_error(error)
            status, result = failure.status, failure.created
            text = self.simulator.owner.call_failed(entry.name, f"CL_{status.name}", failure.reason, failure.excused)
            if text and entry.parameters and (context := context_of(self.process.objects.get(arguments[0]))):
                context.report(self, text, within_call=True)
        if not entry.creates:
            return result if entry.name in WITHOUT_STATUS else status
        self.channel.write_int(arguments[entry.parameters - 1], status)
        return result


API = Api("OpenCL", [entry.name for entry in ENTRY_POINTS], lambda *_: DEFAULT_MACHINE, Simulator, _Process)
