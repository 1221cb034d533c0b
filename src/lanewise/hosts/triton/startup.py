"""Prepares the Python scripts that a command may start."""

from pathlib import Path

_CLIENT = Path(__file__).with_name("client")


def install(folder: Path, library: Path) -> None:
    """Makes a folder for PYTHONPATH, by which Triton finds the simulator behind this HIP library."""
    if folder.exists():
        return
    folder.mkdir()
    (folder / "sitecustomize.py").symlink_to(_CLIENT / "sitecustomize.py")
    (folder / "_lanewise_imports.py").symlink_to(_CLIENT / "imports.py")
    (folder / "hip.so").symlink_to(library)
