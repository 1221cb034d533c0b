"""OpenCL's build options (section 5.6.4 of the 1.2 specification), turned into clang's."""

import re
import shlex
from difflib import get_close_matches
from posixpath import join

from msgspec import Struct

from lanewise.errors import BuildError

# Southern Islands has no generic address space, which 2.0 requires and 3.0 leaves optional.
_STANDARDS = {"CL1.0": "CL1.0", "CL1.1": "CL1.1", "CL1.2": "CL1.2", "CL2.0": "CL3.0", "CL3.0": "CL3.0"}
_LEVELS = {f"-O{level}": f"-O{level}" for level in "0123sz"} | {"-O": "-O2", "-cl-opt-disable": "-O0"}
_CORRECT_ROUNDING = "-cl-fp32-correctly-rounded-divide-sqrt"
_PASSED_ON = {
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-single-precision-constant",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    _CORRECT_ROUNDING,
    "-w",
}
_ALWAYS_IN_FORCE = {"-cl-denorms-are-zero", "-cl-kernel-arg-info", "-cl-no-subgroup-ifp", "-g"}
VALUED = ("-D", "-U", "-I")


class BuildOptions(Struct):
    standard: str = "CL1.2"
    level: str = "-O3"
    include_folders: list[str] = []
    flags: list[str] = []

    @property
    def rounds_correctly(self) -> bool:
        return _CORRECT_ROUNDING in self.flags

    @property
    def front_end_flags(self) -> list[str]:
        folders = [word for folder in self.include_folders for word in ("-I", folder)]
        return [f"-cl-std={self.standard}", self.level, *folders, *self.flags]


def parse_options(text: str, working_folder: str | None = None) -> BuildOptions:
    options = BuildOptions()
    words = iter(_split(text))
    for word in words:
        if word.startswith(VALUED):
            flag, value = word[:2], word[2:] or next(words, "")
            if not value:
                raise BuildError(f"Build option {flag} needs a {'folder' if flag == '-I' else 'macro name'} after it.")
            if flag == "-I":
                value = join(working_folder or "", value)
                options.include_folders.append(f"./{value}" if value[0] in "@-=" else value)
            else:
                options.flags.append(flag + value)
        elif word.startswith("-cl-std="):
            standard = word.removeprefix("-cl-std=").upper()
            if standard not in _STANDARDS:
                raise BuildError(f"Build option {word}: no such language version. Use one of {', '.join(_STANDARDS)}.")
            options.standard = _STANDARDS[standard]
        elif word in _LEVELS:
            options.level = _LEVELS[word]
        elif word in _PASSED_ON or re.fullmatch(r"-W[\w=#+-]+", word):
            options.flags.append(word)
        elif word not in _ALWAYS_IN_FORCE:
            known = sorted({*_PASSED_ON, *_ALWAYS_IN_FORCE, *_LEVELS, "-cl-std=CL1.2", "-Werror"})
            nearest = get_close_matches(word, known, n=1)
            hint = f"Did you mean {nearest[0]}?" if nearest else "Use OpenCL's options, such as -D, -I and -cl-std=."
            raise BuildError(f"Build option {word!r} is not known. {hint}")
    return options


def _split(text: str) -> list[str]:
    if "\0" in text:
        raise BuildError("The build options contain a NUL character. Remove it.")
    try:
        return shlex.split(text)
    except ValueError as error:
        raise BuildError(f"The build options {text!r} cannot be split into words: {str(error).lower()}.") from None
