"""A machine as a TOML file that loads back."""

import json
from itertools import groupby

from lanewise.machines.fields import FIELDS, values_of
from lanewise.machines.loading import FORMAT
from lanewise.machines.presets import PRESETS
from lanewise.machines.schema import Machine


def to_toml(machine: Machine) -> str:
    """Every field with its meaning, and with its source where it is still that of the closest preset."""
    values = values_of(machine)
    closest = max(
        PRESETS, key=lambda name: sum(values[key] == value for key, (value, _) in PRESETS[name].values.items())
    )
    lines = [f"format = {FORMAT}", f"name = {_literal(machine.name)}", f"preset = {_literal(closest)}"]
    for section, keys in groupby(FIELDS, key=lambda key: key.rpartition(".")[0]):
        lines += ["", f"[{section}]"]
        for key in keys:
            preset_value, source = PRESETS[closest].values[key]
            if values[key] != preset_value:
                source = f"changed from {preset_value}"
            assignment = f"{key.rpartition('.')[2]} = {_literal(values[key])}"
            lines.append(f"{assignment:<30} # {FIELDS[key].rule.meaning} [{source}]")
    return "\n".join(lines) + "\n"


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # For numbers and printable text, JSON and TOML agree.
