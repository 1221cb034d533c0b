"""Changes to other packages that can be undone."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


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
            sys.meta_path.insert(0, watcher := _Watcher(name, action))
            self.callback(watcher.leave)


class _Watcher:
    def __init__(self, name: str, action: Callable[[], object]) -> None:
        self._name, self._action = name, action

    def leave(self) -> None:
        with suppress(ValueError):
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                del loader.exec_module
                execute(module)
                if self in sys.meta_path:
                    self.leave()
                    self._action()

            loader.exec_module = execute_and_act
        return spec
