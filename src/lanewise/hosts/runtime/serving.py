"""Answers the calls that come over a channel, whatever its API and its transport."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from importlib import import_module
from itertools import count
from time import monotonic
from typing import Any, NamedTuple

from lanewise.hosts.runtime.owner import MORE_DESCRIPTORS, Building, Owner, fail
from lanewise.hosts.runtime.processes import Callback, Process, Simulator, Site, Thread
from lanewise.hosts.transport.channel import Channel, DisconnectedError
from lanewise.hosts.transport.protocol import ApiName, Notice

_IDLE_SECONDS = 1.0  # Then the callback thread ends, or it would keep alive a program whose other threads have ended.


class Api(NamedTuple):
    """The two words that its functions take are its library's own, and come with `Notice.NEW_PROCESS`."""

    title: str
    calls: Sequence[str]  # by number
    own_machine: Callable[[Channel, int, int], str]
    simulator: type[Simulator]
    process: Callable[[Any, Channel, int, int], Process]


def api_numbered(number: int) -> Api:
    api: Api = import_module(f"lanewise.hosts.{ApiName(number).name.lower()}.runtime").API
    return api


class Runtime:
    def __init__(self, owner: Owner, building: Building, make_site: Callable[[], Site]) -> None:
        """The site is made for the first process, whose API may choose the machine."""
        self.site: Site | None = None
        self._owner, self._building, self._make_site = owner, building, make_site
        self._simulators: dict[int, Simulator] = {}
        self._processes: dict[int, Process] = {}
        self._tokens = count(1)
        self._starting = threading.Lock()

    def simulator_of(self, api: int, machine: str = "") -> Simulator:
        with self._starting:
            if not self._simulators:
                self._owner.prefer(machine, api_numbered(api).title)
            self.site = self.site or self._make_site()
            if api not in self._simulators:
                self._simulators[api] = api_numbered(api).simulator(self._owner, self.site, self._building)
            return self._simulators[api]

    def serve(self, channel: Channel, introduction: Sequence[int]) -> None:
        """Until the other end is gone."""
        notice, first, second, number, *_ = introduction
        with suppress(DisconnectedError):
            if notice == Notice.NEW_PROCESS:
                api = api_numbered(number)
                simulator = self.simulator_of(number, "" if self.site else api.own_machine(channel, first, second))
                self._serve_process(api.process(simulator, channel, first, second))
            elif notice == Notice.NEW_THREAD and (process := self._processes.get(first)):
                channel.finish_call(first)
                process.simulator.site.admit_thread(thread := process.new_thread(channel))
                _serve_thread(thread)

    def fail(self, error: Exception) -> None:
        fail(self._owner, error)

    def _serve_process(self, process: Process) -> None:
        token = next(self._tokens)
        self._processes[token] = process
        try:
            process.channel.finish_call(token)
            while (notice := process.channel.next_call())[0] == Notice.NO_DESCRIPTOR:
                cause = f"a process may have only {notice[1]:,} file descriptors. {MORE_DESCRIPTORS}"
                self._owner.note_failure(cause)
        finally:
            del self._processes[token]
            process.simulator.engines.disconnect(process.submitter)
            with process.lock:
                process.close()


def _serve_thread(thread: Thread) -> None:
    try:
        _serve_calls(thread)
    finally:
        if thread.successor:
            thread.successor.join()  # The connection lasts as long as this function.
        else:
            with thread.process.lock:
                thread.close()


def leave_call(thread: Thread, result: int) -> None:
    """Lets its call return now, while the launch that the call is running goes on. A twin takes its later calls."""

    def serve() -> None:
        with suppress(DisconnectedError):
            twin.channel.finish_call(result)
            _serve_thread(twin)

    twin = copy(thread)
    thread.has_left, thread.successor = True, threading.Thread(target=serve, daemon=True)
    del thread.process.calls[thread]
    thread.successor.start()


def _serve_calls(thread: Thread) -> None:
    """Returns when the callback that this thread is in does."""
    channel = thread.channel
    while (call := channel.next_call())[0] != Notice.CALLBACK_RETURNED:
        if call[0] == Notice.SERVE_CALLBACKS:
            _serve_callbacks(thread)
            channel.finish_call(0)
            continue
        with thread.process.lock:
            thread.process.calls[thread] = monotonic()
            thread.process.calls_made += 1
            result = thread.drain() if call[0] == Notice.DRAIN else thread.answer(call[0], call[1:])
            if thread.has_left:
                thread.process.notify()
                return
            thread.settle()
            del thread.process.calls[thread]
        while thread.due:
            callback, then = thread.due.pop()
            _call_back(thread, callback)
            then()
        channel.finish_call(result)


def _call_back(thread: Thread, callback: Callback) -> None:
    thread.channel.start_callback(*callback)
    _serve_calls(thread)


def _is_needed(thread: Thread) -> bool:
    process, is_kept = thread.process, thread.simulator.site.keeps_callback_thread
    seen = process.calls_made
    while not thread.wait(lambda: process.callbacks or not is_kept(process), thread.simulator.site.silent_seconds):
        if seen == (seen := process.calls_made) and not process.calls:
            thread.hasten(lambda: process.callbacks or process.calls)
    return thread.wait(lambda: process.callbacks or is_kept(process), _IDLE_SECONDS)


def _serve_callbacks(thread: Thread) -> None:
    process, thread.serves_callbacks = thread.process, True
    with process.lock:
        while _is_needed(thread):
            if not process.callbacks:
                continue
            callback, subject = process.callbacks[0]
            if subject:
                subject.before_callback(thread)
            with thread.unlocked():
                _call_back(thread, callback)
            process.callbacks.popleft()
            if subject:
                subject.after_callback(thread)
            process.notify()
        process.has_callback_thread = False
