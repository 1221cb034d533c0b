"""A command puts a link to this file on PYTHONPATH, so each Python that it starts runs this first.

It changes nothing until the script imports Triton. That Python need not have Lanewise installed.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

_FOLDER = os.path.dirname(__file__)  # noqa: PTH120 - pathlib is slow to import
_PACKAGES = os.path.normpath(f"{os.path.realpath(__file__)}/../../../../..")


def _load(name: str, folders: "list[str]") -> None:
    spec = PathFinder.find_spec(name, folders)
    if spec and spec.loader:
        sys.modules[name] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def _stand_in_for_a_gpu() -> None:
    if "lanewise" not in sys.modules:
        _load("lanewise", [_PACKAGES])
    from lanewise.hosts.triton.client.driver import Driver
    from lanewise.hosts.triton.client.hooks import activate
    from lanewise.hosts.triton.client.patching import Patches
    from lanewise.hosts.triton.client.remote import Remote

    activate(Driver(Remote(f"{_FOLDER}/hip.so")), Patches())


if __name__ == "sitecustomize":
    from _lanewise_imports import Watcher  # type: ignore[import-not-found]

    Watcher("triton", _stand_in_for_a_gpu)
    _load("sitecustomize", [each for each in sys.path if each != _FOLDER])  # the one that this has hidden
