"""Finds the hooks of plugins, calls them, and says where in them a mistake is."""

import inspect
import os
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path
from runpy import run_path
from traceback import extract_tb
from typing import Any, NoReturn

from lanewise.compiler.checking.plan import Plan
from lanewise.emulator.dispatch import Dispatch
from lanewise.model.errors import InputError, PluginError
from lanewise.model.files import read_bytes
from lanewise.model.result import Result
from lanewise.plugins.events import Launch
from lanewise.plugins.observer import TRACE_HOOKS, Hook, TraceObserver

HOOKS = ("on_launch", "on_launch_end", *TRACE_HOOKS)
MAX_FILE_BYTES = 16 << 20
_MODULE = "lanewise_plugin"
_ALL_HOOKS = f"The hooks are {', '.join(HOOKS)}."


class Plugins:
    def __init__(self, plugins: Iterable[object]) -> None:
        """Each is the path of a Python file, a class, or an object."""
        methods: dict[str, list[Hook]] = {}
        for given in plugins:
            for plugin in _classes_in(Path(given)) if isinstance(given, str | os.PathLike) else [given]:
                for name, method in _hooks_of(_instance_of(plugin) if isinstance(plugin, type) else plugin).items():
                    methods.setdefault(name, []).append(method)
        self._hooks = {name: _calling(name, each) for name, each in methods.items()}

    def begin_launch(self, dispatch: Dispatch, built: Plan | None = None) -> None:
        """`built` is the plan of a build for checking."""
        if hook := self._hooks.get("on_launch"):
            ndrange = dispatch.ndrange
            hook(Launch(dispatch.kernel.title, ndrange.global_size, ndrange.local_size, ndrange.offset))
        if not self._hooks.keys().isdisjoint(TRACE_HOOKS):
            dispatch.observers.append(TraceObserver(dispatch, built, self._hooks))

    def end_launch(self, result: Result) -> None:
        if hook := self._hooks.get("on_launch_end"):
            hook(result)


def _classes_in(path: Path) -> list[type]:
    if b"\0" in read_bytes(path, MAX_FILE_BYTES):
        raise InputError(f"{path}: is not Python source in UTF-8. A plugin is a class in a .py file.")
    try:
        names = run_path(str(path), run_name=_MODULE)
    except (Exception, SystemExit) as error:
        _blame(error, "the plugin cannot be loaded", f"{path}:1")
    own = dict.fromkeys(each for each in names.values() if isinstance(each, type) and each.__module__ == _MODULE)
    hooked = [each for each in own if any(map(_is_meant_as_hook, dir(each)))]
    if not hooked:
        raise InputError(f"{path}: has no class with a hook. {_ALL_HOOKS}")
    return [each for each in hooked if not any(each in other.__mro__[1:] for other in hooked)]


def _instance_of(plugin: type) -> object:
    try:
        return plugin()
    except (Exception, SystemExit) as error:
        _blame(error, f"{plugin.__name__}() failed", _place_of(inspect.getattr_static(plugin, "__init__")))


def _is_meant_as_hook(name: str) -> bool:
    return name.lower().startswith("on_") or name.lower() in (hook.replace("_", "") for hook in HOOKS)


def _hooks_of(plugin: object) -> dict[str, Hook]:
    hooks = {name: getattr(plugin, name) for name in dir(plugin) if _is_meant_as_hook(name)}
    hooks = {name: method for name, method in hooks.items() if callable(method)}
    if not hooks:
        raise InputError(f"The plugin {plugin!r} has no hook. {_ALL_HOOKS}")
    for name, method in hooks.items():
        if name not in HOOKS:
            nearest = get_close_matches(name.lower(), HOOKS, n=1)
            hint = f"Did you mean {nearest[0]}? " if nearest else ""
            raise InputError(f"{_place_of(method)}: {name} is not a hook. {hint}{_ALL_HOOKS}")
        if inspect.isgeneratorfunction(method) or inspect.iscoroutinefunction(method):
            raise InputError(f"{_place_of(method)}: {name} would never run. Write it without async and yield.")
        if inspect.ismethod(method) and not _takes_one_argument(method):
            raise InputError(f"{_place_of(method)}: {name} must take one argument after self.")
    return hooks


def _takes_one_argument(method: Hook) -> bool:
    try:
        inspect.signature(method).bind(None)
    except (TypeError, ValueError):
        return False
    return True


def _calling(name: str, methods: list[Hook]) -> Hook:
    def call(event: object) -> None:
        for method in methods:
            try:
                method(event)
            except BrokenPipeError:  # Whoever read its output has gone, which is no mistake.
                raise
            except (Exception, SystemExit) as error:
                _blame(error, f"{name} failed", _place_of(method))

    return call


def _place_of(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else "A plugin"


def _blame(error: BaseException, what: str, start: str) -> NoReturn:
    """Names the innermost line in the file where the plugin's code starts, and not one in a library that it calls."""
    file = start.rpartition(":")[0]
    places = [(frame.lineno, frame.line) for frame in extract_tb(error.__traceback__) if frame.filename == file]
    reason = str(error)
    if isinstance(error, SyntaxError) and error.filename == file:
        places, reason = [(error.lineno, error.text)], error.msg
    place, source = (f"{file}:{places[-1][0]}", places[-1][1]) if places else (start, "")
    message = f"{place}: {what}: {type(error).__name__}" + f": {reason}" * bool(reason)
    raise PluginError(f"{message}\n    {source.strip()}" if source else message) from error
