"""What the compiler needs to know about a device."""

from pathlib import Path

from msgspec import Struct

LIBRARY = Path(__file__).parent / "library"
MAX_GROUP_SIZE = 1024


class Target(Struct, frozen=True):
    name: str  # also the folder of its part of the builtin library
    triple: str
    processor: str
    extensions: tuple[str, ...]
    flags: tuple[str, ...]

    @property
    def library_folders(self) -> tuple[Path, Path]:
        """A file in the first overrides the file of the same name in the second."""
        return LIBRARY / self.name, LIBRARY / "generic"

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


TAHITI = Target(
    name="amdgcn",
    triple="amdgcn-amd-amdhsa",
    processor="gfx600",
    extensions=(
        "cl_khr_byte_addressable_store",
        "cl_khr_fp64",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_int64_base_atomics",
        "cl_khr_int64_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
        "cl_clang_storage_class_specifiers",
        "__opencl_c_fp64",
        "__opencl_c_int64",
    ),
    flags=(
        "-mcode-object-version=5",
        "-fdenormal-fp-math-f32=preserve-sign,preserve-sign",
        *(
            "-mrelocation-model",
            "pic",
            "-pic-level",
            "2",
            "-fvisibility=hidden",
            "-fapply-global-visibility-to-externs",
        ),
    ),
)
