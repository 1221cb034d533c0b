"""Changes to other packages that can be undone."""

import sys
from collections.abc import Callable
from contextlib import ExitStack

from lanewise.hosts.triton.client.imports import Watcher


class Patches(ExitStack):
    def set(self, owner: object, name: str, value: object) -> None:
        if hasattr(owner, name):
            self.callback(setattr, owner, name, getattr(owner, name))
        else:
            self.callback(delattr, owner, name)
        setattr(owner, name, value)

    def after_import(self, name: str, action: Callable[[], object]) -> None:
        """At once, if the package has been imported."""
        if name in sys.modules:
            action()
        else:
            self.callback(Watcher(name, action).leave)
