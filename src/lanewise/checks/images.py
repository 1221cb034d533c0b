"""Puts into words an undefined use of an image, from the four numbers that image.cl gives with it."""

from lanewise.model.images import CHANNEL_TYPES

_SUFFIXES = ("f", "i", "ui")
_NORMALIZED, _ADDRESSING, _FIRST_REPEATING, _LINEAR = 0x1, 0xE, 0x6, 0x20  # as in lanewise_image.h


def misuse(cause: str, action: str, image: str, facts: tuple[int, ...]) -> str:
    """What the work-item does."""
    if cause == "image-normalization":
        return f"samples {image} with both normalized and unnormalized coordinates. A kernel must keep to one of them"
    suffix, channel_type, sampler, has_integer_coordinates = facts
    call = f"calls {action}_image{_SUFFIXES[suffix]} on {image}"
    if cause == "image-type":
        name = next(name for name, kind in CHANNEL_TYPES.items() if kind.constant == channel_type)
        right = "i" if name.startswith("SIGNED") else "ui" if name.startswith("UNSIGNED") else "f"
        return f"{call}, whose channels are CL_{name}. Use {action}_image{right}, or another format"
    if cause == "image-coordinate":
        return f"{call} with a coordinate that is infinite or NaN"
    if cause == "image-filter":
        return f"{call} with CLK_FILTER_LINEAR, beside a pixel that is infinite or NaN"
    if sampler & _LINEAR and suffix and not has_integer_coordinates:
        return f"{call} with CLK_FILTER_LINEAR, which only read_imagef can use. Use CLK_FILTER_NEAREST"
    if not has_integer_coordinates:
        return f"{call} with a sampler that repeats, which needs CLK_NORMALIZED_COORDS_TRUE"
    reasons = {
        "CLK_FILTER_LINEAR": sampler & _LINEAR,
        "normalized coordinates": sampler & _NORMALIZED,
        "repeating addresses": sampler & _ADDRESSING >= _FIRST_REPEATING,
    }
    has = " and ".join(reason for reason, holds in reasons.items() if holds)
    return f"{call} at integer coordinates, but its sampler has {has}. Use another sampler"
