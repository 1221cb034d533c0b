"""Programs and files that are not ours. A test that needs a missing one skips, but fails under CI."""

import os
import shutil
import subprocess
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


def library(name):
    """One that gcc can link, such as libOpenCL.so."""
    found = subprocess.check_output([program("gcc"), f"-print-file-name={name}"], text=True).strip()
    return Path(found) if "/" in found else missing(name)
