"""Waits for an import. Every Python under a command loads this, so it imports nothing that is not loaded yet."""

import sys

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class Watcher:
    """Acts once, when a package has been imported."""

    def __init__(self, name: str, action: "Callable[[], object]") -> None:
        self._name, self._action = name, action
        sys.meta_path.insert(0, self)

    def leave(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_act(module: "ModuleType") -> None:
                vars(loader).pop("exec_module", None)  # Another watcher may have done so.
                execute(module)
                if self in sys.meta_path:
                    self.leave()
                    self._action()

            loader.exec_module = execute_and_act
        return spec
