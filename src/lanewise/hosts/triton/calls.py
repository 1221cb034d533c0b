"""Serves a script that runs under a command, through one call of our own in the HIP runtime's table."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from lanewise.compiler import Kernel
from lanewise.hosts.hip.commands import Stream, Work, run
from lanewise.hosts.hip.objects import Handle, Process, Thread
from lanewise.hosts.hip.table import call
from lanewise.hosts.triton.messages import ENTRY_POINT, REPLY_BYTES
from lanewise.model.errors import LanewiseError
from lanewise.model.launch import Argument, NDRange
from lanewise.model.result import Result
from lanewise.system.streams import Launch


@call(ENTRY_POINT)
def serve(thread: Thread, request: int, size: int, reply: int) -> None:
    """A request is a method of `messages.Simulator` with its arguments. The reply is its result, or an error's text."""
    process = thread.process
    script = process.parts[_Script] = process.parts.get(_Script) or _Script(process)
    try:
        answer = script.answer(thread, *pickle.loads(thread.channel.read(request, size))), ""
    except LanewiseError as error:
        answer = None, str(error)[: REPLY_BYTES // 8]
    except KeyboardInterrupt:
        answer = None, "The launch was interrupted."
    thread.channel.write(reply, pickle.dumps(answer))


class _KernelWork(Work):
    result: Result

    def __init__(self, launch: Launch) -> None:
        self.launch = launch

    def start(self, thread: Thread) -> int:
        """Its tensors are in place already."""
        return 0

    def conclude(self, thread: Thread, result: Result) -> None:
        self.result = result


class _Script(Handle):
    """The runner of one process's service. Its threads call one at a time."""

    noun = "Triton script"
    _thread: Thread

    def __init__(self, process: Process) -> None:
        from lanewise.hosts.triton.service import Service

        super().__init__(process)
        self._owner, self._engines = process.simulator.owner, process.simulator.engines
        self.device, self.is_timed, self.is_checked = self._owner.device, self._owner.timed, self._owner.checked
        self._service = Service(self)
        self._having_device = ExitStack()

    def answer(self, thread: Thread, method: str, arguments: Sequence[object]) -> object:
        self._thread = thread
        if method != "launch":
            return getattr(self._service, method)(*arguments)
        with self._having_device:
            self._take_device()
            return getattr(self._service, method)(*arguments, thread.channel)

    def destroy(self, process: Process) -> None:
        super().destroy(process)
        self._service.close()

    def execute(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], is_reported: bool) -> Result:
        if is_reported:
            result = self._in_stream(_KernelWork(Launch(kernel, ndrange, arguments=arguments)))
        else:
            with self.aside(kernel.name):
                result = self._owner.skip(kernel, ndrange, arguments, "gpu")
        if result.stop:
            raise LanewiseError(result.stop.message)
        return result

    @contextmanager
    def aside(self, kernel: str) -> Iterator[None]:
        owner, channel, interruptions = self._owner, self._thread.channel, self._owner.interruptions

        def progress(finished: int, total: int) -> None:
            if owner.interruptions != interruptions or channel.is_closed():
                raise KeyboardInterrupt
            owner.progress(finished, total)

        before = self.device.progress
        self.device.progress, self.device.print_to = progress, channel.print
        try:
            with owner.watching(kernel):
                yield
        finally:
            self.device.progress = before

    def _in_stream(self, work: _KernelWork) -> Result:
        self._having_device.close()  # The stream takes it.
        try:
            run(self._thread, work, Stream.find(self._thread, 0), waits=True)
        finally:
            self._take_device()
        return work.result

    def _take_device(self) -> None:
        self._having_device.enter_context(self._engines.between_launches(self._thread))
