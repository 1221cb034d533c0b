import pytest

from tests import outside


@pytest.fixture(scope="module", autouse=True)
def cpp_headers():
    outside.program("g++")
