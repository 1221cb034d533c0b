import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import outside


class Folder:
    """Where a user builds and runs programs, from a shell in which `lanewise` and the toolkit's hipcc are found."""

    def __init__(self, path, environment):
        self.path, self._environment = path, environment

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def run(self, line, status=0):
        script = f'set -e; lanewise() {{ "{sys.executable}" -m lanewise "$@"; }}; {line}'
        done = subprocess.run(
            ["sh", "-c", script], cwd=self.path, env=self._environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    outside.program("g++")
    variables = os.environ | {"XDG_DATA_HOME": str(tmp_path_factory.mktemp("data"))}
    command = [sys.executable, "-m", "lanewise", "hipconfig", "--rocmpath"]
    root = Path(subprocess.check_output(command, env=variables, text=True))
    return variables | {"ROCM_PATH": str(root), "PATH": f"{root}/bin:{variables['PATH']}"}


@pytest.fixture
def folder(tmp_path, environment):
    return Folder(tmp_path, environment)
