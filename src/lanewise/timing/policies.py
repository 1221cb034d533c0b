"""Finds a policy by name: one of ours, or a class in the user's own Python."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from runpy import run_path
from typing import TypeVar

from lanewise.model.errors import InputError, LanewiseError

PolicyType = TypeVar("PolicyType")


def find_policy(name: str, ours: Mapping[str, type[PolicyType]], base: type[PolicyType]) -> type[PolicyType]:
    if name in ours:
        return ours[name]
    place, _, class_name = name.rpartition(":")
    with blaming([name]):
        found = (run_path(place) if place.endswith(".py") else vars(import_module(place))).get(class_name)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{place}: has no class {class_name} that derives from {base.__module__}.{base.__name__}.")
    return found


@contextmanager
def blaming(names: list[str]) -> Iterator[None]:
    """Where any of these policies is the user's, turns an exception into a message that names their line."""
    theirs = sorted({name for name in names if ":" in name})
    try:
        yield
    except Exception as error:
        if not theirs or isinstance(error, LanewiseError):
            raise
        places = [name.rpartition(":")[0] for name in theirs]
        stems = {Path(place).stem if place.endswith(".py") else place.rpartition(".")[2] for place in places}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).stem in stems]
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else ", ".join(theirs)
        raise InputError(
            f"{where}: the policy failed with {type(error).__name__}: {error}. "
            "docs/reference/timing.md shows how to write one."
        ) from error
