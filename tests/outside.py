"""Programs and files that are not ours. A test that needs a missing one skips, but fails under CI."""

import os
import shutil
from pathlib import Path

import pytest


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def program(name):
    return shutil.which(name) or missing(name)


def file(path):
    return Path(path) if Path(path).exists() else missing(path)
