"""How the lower layers tell the user what takes time, without knowing about terminals."""

import sys
from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called many times a second with the work-groups finished and the work-groups in all."""


def preparing(what: str) -> None:
    """Announces slow work whose result is cached, so that a first run does not look stuck."""
    tell(f"preparing {what} (kept for later runs)")


def tell(news: str) -> None:
    if news:
        print(f"lanewise: {news}", file=sys.stderr, flush=True)
