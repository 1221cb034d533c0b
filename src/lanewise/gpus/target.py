"""What the compiler needs to know about a family."""

from pathlib import Path

from msgspec import Struct


class Target(Struct, frozen=True):
    library: Path  # its part of the builtin library
    triple: str
    processor: str
    processor_family: tuple[str, ...]  # LLVM's names for processors that run the same code
    data_layout: str
    extensions: tuple[str, ...]
    flags: tuple[str, ...]

    @property
    def library_folders(self) -> tuple[Path, Path]:
        """A file in the first overrides the file of the same name in the second."""
        return self.library, Path(__file__).parents[1] / "compiler/library/generic"

    @property
    def machine_flags(self) -> list[str]:
        return ["-triple", self.triple, "-target-cpu", self.processor, *self.flags]

    @property
    def language_flags(self) -> list[str]:
        return [
            *("-x", "cl", "-nostdsysteminc", "-nobuiltininc"),
            *(f"-isystem{folder}" for folder in self.library_folders),
            "-cl-ext=-all," + ",".join(f"+{extension}" for extension in self.extensions),
        ]
