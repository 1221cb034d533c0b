"""What the families' folders in presets/ hold, gathered."""

from importlib import import_module

from lanewise.machines import presets
from lanewise.machines.presets import FAMILIES, Preset
from lanewise.machines.schema import Gpu
from lanewise.model.defaults import DEFAULT_MACHINE

GPUS: dict[str, type[Gpu]] = {family: import_module(f"{presets.__name__}.{family}.fields").GPU for family in FAMILIES}
PRESETS: dict[str, Preset] = {
    name: preset
    for family in FAMILIES
    for name, preset in import_module(f"{presets.__name__}.{family}.boards").PRESETS.items()
}


def first_preset(family: object) -> str:
    """The one that a machine of this family starts from, unless it names another."""
    return next((name for name, preset in PRESETS.items() if preset.family == str(family).lower()), DEFAULT_MACHINE)
