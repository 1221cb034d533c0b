"""What a command prints does not depend on the locale."""

import os
import subprocess
import sys
import tomllib

import pytest

ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def printed(folder, *arguments):
    command = [sys.executable, "-m", "lanewise", *arguments]
    return subprocess.check_output(command, cwd=folder, env=os.environ | ASCII).decode()


@pytest.mark.parametrize(("file", "text"), [("m.toml", 'name = "Zoë"'), ("Zoë.toml", "format = 1")])
def test_a_printed_machine_keeps_its_name(tmp_path, file, text):
    (tmp_path / file).write_text(text, encoding="utf-8")
    assert tomllib.loads(printed(tmp_path, "machines", file))["name"] == "Zoë"


def test_a_kernel_keeps_its_file_and_its_names(tmp_path):
    (tmp_path / "größe.cl").write_text("kernel void k(global int *größe) { *größe = 7; }", encoding="utf-8")
    (tmp_path / "k.sim").write_text("größe.cl k 1 1 1 1 1 1 <size=4 fill=0 dump>", encoding="utf-8")
    assert "größe[0] = 7" in printed(tmp_path, "run", "k.sim")
