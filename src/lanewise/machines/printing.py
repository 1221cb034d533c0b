"""A machine as a TOML file that loads back."""

import json
from collections.abc import Iterator
from operator import attrgetter

from msgspec import NODEFAULT
from msgspec.structs import fields

from lanewise.machines.catalogue import PRESETS
from lanewise.machines.fields import FAMILY_FIELDS, TABLE_FIELDS, TABLES, values_of
from lanewise.machines.loading import FORMAT
from lanewise.machines.network_tables import table_of
from lanewise.machines.schema import Machine
from lanewise.machines.usual import replaced_by


def to_toml(machine: Machine) -> str:
    """Every field with its meaning, and with its source where it is still that of the closest preset."""
    values, family = values_of(machine), machine.gpu.family
    # A file cannot take a table away.
    bases = [name for name, preset in PRESETS.items() if preset.family == family and not preset.tables]
    closest = max(bases, key=lambda name: sum(values[key] == value for key, (value, _) in PRESETS[name].values.items()))
    lines = [f"format = {FORMAT}", f"name = {_literal(machine.name)}", f"preset = {_literal(closest)}"]
    in_force = [key for key in FAMILY_FIELDS[family] if not replaced_by(machine, key)]
    for section in dict.fromkeys(key.rpartition(".")[0] for key in in_force):
        keys = [key for key in in_force if key.rpartition(".")[0] == section]
        lines += ["", f"[{section}]"]
        for key in keys:
            preset_value, source = PRESETS[closest].values[key]
            if values[key] != preset_value:
                source = f"changed from {str(preset_value).lower()}"
            assignment = f"{key.rpartition('.')[2]} = {_literal(values[key])}"
            lines.append(f"{assignment:<30} # {FAMILY_FIELDS[family][key].rule.meaning} [{source}]")
    return "\n".join([*lines, *_tables(machine)]) + "\n"


def _tables(machine: Machine) -> Iterator[str]:
    """There may be hundreds, so they leave out their defaults."""
    for section, kind in TABLES.items():
        defaults = {field.name: field.default for field in fields(kind)}
        for name, table in getattr(machine, section).items():
            yield f"\n[{section}.{name}]"
            for key in sorted(
                TABLE_FIELDS[section], key=lambda key: key in defaults and defaults[key] is not NODEFAULT
            ):
                if (value := attrgetter(key)(table)) != defaults.get(key):
                    yield f"{key} = {hex(value) if key.endswith('_address') else _literal(value)}"
    for name, network in machine.networks.items():
        yield f"\n[networks.{name}]"
        for key, value in table_of(network).items():
            if isinstance(value, list | tuple):
                yield "\n".join([f"{key} = [", *(f"    {_literal(item)}," for item in value), "]"])
            else:
                yield f"{key} = {_literal(value)}"


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_literal(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)  # For numbers, printable text and lists of them, JSON and TOML agree.
