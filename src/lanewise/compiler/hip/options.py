"""What clang's flags for HIP mean to the stages after the front end, which take OpenCL's build options."""

import re
from collections.abc import Iterator, Sequence

from lanewise.gpus.target import FLUSH_DENORMALS

_LEVELS = {"-O": "-O1", "-Og": "-O1", "-Ofast": "-O3"}
_FLUSHING = {"-fgpu-flush-denormals-to-zero": True, "-fno-gpu-flush-denormals-to-zero": False}
_FLUSHING |= {flag.replace("gpu", "cuda"): value for flag, value in _FLUSHING.items()}
_ROUNDING = {"-fhip-fp32-correctly-rounded-divide-sqrt": True, "-fno-hip-fp32-correctly-rounded-divide-sqrt": False}
_FAST = {"-ffast-math": True, "-Ofast": True, "-funsafe-math-optimizations": True, "-fno-fast-math": False}
_MODE = re.compile(r"-m(no-)?(wavefrontsize64|cumode)")


def for_back_end(flags: Sequence[str]) -> str:
    words = list(_for_the_device(flags))
    levels = [word for word in words if re.fullmatch(r"-O(\d*|[sgz]|fast)", word)]
    level = _LEVELS.get(levels[-1], levels[-1]) if levels else "-O3"
    options = [level if re.fullmatch("-O[0-3sz]", level) else "-O3", *filter(_MODE.fullmatch, words)]
    options += [FLUSH_DENORMALS] * _last(_FLUSHING, words, False)
    is_exact = _last(_ROUNDING, words, True) and not _last(_FAST, words, False)
    options += ["-cl-fp32-correctly-rounded-divide-sqrt"] * is_exact
    return " ".join(options + ["-w"] * ("-w" in words))


def without_modes(flags: Sequence[str]) -> list[str]:
    """A target knows which of them its processor has, and clang would warn of the others."""
    return [word for word in _for_the_device(flags) if not _MODE.fullmatch(word)]


def _for_the_device(flags: Sequence[str]) -> Iterator[str]:
    words = iter(flags)
    for word in words:
        if word == "-Xarch_host":
            next(words, "")
        elif word != "-Xarch_device":
            yield word


def _last(meanings: dict[str, bool], words: list[str], default: bool) -> bool:
    return next((meanings[word] for word in reversed(words) if word in meanings), default)
