import importlib.util
from pathlib import Path

import pytest

from tests import outside


def _package(name):
    if importlib.util.find_spec(name) is None:
        outside.missing(name)
    return importlib.import_module(name)


@pytest.fixture(scope="session")
def triton(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        patch.setenv("TRITON_DEFAULT_FP_FUSION", "1")  # Triton warns unless this is chosen.
        yield _package("triton")


@pytest.fixture(scope="session")
def torch():
    return _package("torch")


@pytest.fixture(scope="session")
def kernels(triton):
    return importlib.import_module("tests.hosts.triton.kernels")


@pytest.fixture(scope="session")
def line_of():
    """The number of the line in kernels.py that has this comment."""
    lines = Path(__file__).with_name("kernels.py").read_text().splitlines()
    return lambda comment: next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))
