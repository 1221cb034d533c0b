"""The signals that are meant for the user's program."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

ENDING = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def catching_signals(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Those that are ignored, as under nohup, stay so."""
    numbers = (*ENDING, signal.SIGUSR1, signal.SIGUSR2)
    before = {each: signal.signal(each, handler) for each in numbers if signal.getsignal(each) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
