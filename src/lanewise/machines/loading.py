"""Makes a machine from a preset or a file, and from settings on top of it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lanewise.errors import InputError
from lanewise.files import decode_text, read_bytes
from lanewise.machines.fields import FIELDS, Value, checked, machine_of, nearest, values_of
from lanewise.machines.presets import DEFAULT, PRESETS
from lanewise.machines.rules import MIB, Policy
from lanewise.machines.schema import Machine

FORMAT = 1
MAX_FILE_BYTES = MIB
MAX_LINE_DOTS = 64  # tomllib takes quadratic time over the parts of a dotted key


def load_machine(
    name_or_path: str | Path | Machine = DEFAULT, settings: Sequence[str] | Mapping[str, object] = ()
) -> Machine:
    """A preset, a TOML file or a machine, changed by settings: "gpu.compute_units=8" or {"gpu.compute_units": 8}."""
    if isinstance(name_or_path, Machine):
        name = name_or_path.name
        values = {key: checked(key, value, f"machine {name}") for key, value in values_of(name_or_path).items()}
    elif isinstance(name_or_path, str) and name_or_path.lower() in PRESETS:
        name = name_or_path.lower()
        values = _preset(name, "--machine")
    else:
        name, values = _read(Path(name_or_path))
    for key, value in _flattened(settings) if isinstance(settings, Mapping) else map(_split, settings):
        values[key] = checked(key, value, "--set")
    return machine_of(name, values)


def _preset(name: object, place: str) -> dict[str, Value]:
    if not isinstance(name, str) or name.lower() not in PRESETS:
        raise InputError(f"{place}: preset must be one of {', '.join(PRESETS)}.")
    return {key: value for key, (value, _) in PRESETS[name.lower()].values.items()}


def _split(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"--set: {setting[:100]!r} has no value. Write KEY=VALUE, as in gpu.compute_units=8.")
    return key.strip().lower(), value.strip().strip("\"'")


def _flattened(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        key = f"{prefix}{name}".lower()
        if isinstance(value, Mapping) and key not in FIELDS:
            yield from _flattened(value, f"{key}.")
        else:
            yield key, value


def _read(path: Path) -> tuple[str, dict[str, Value]]:
    if not path.suffix and len(path.parts) <= 1 and not os.path.isfile(path):  # noqa: PTH113 (never raises)
        raise InputError(
            f"{path}: is neither a preset nor a file. Did you mean {nearest(path.name.lower(), PRESETS)}? "
            "`lanewise machines` lists the presets."
        )
    entries = _parse(decode_text(read_bytes(path, MAX_FILE_BYTES), path), path)
    if not entries:
        raise InputError(f"{path}: sets nothing. `lanewise machines hd7970` prints a file to start from.")
    if entries.pop("format", FORMAT) not in (FORMAT, str(FORMAT)):
        raise InputError(f"{path}: this Lanewise reads only `format = {FORMAT}`. A later format needs an upgrade.")
    name = entries.pop("name", path.stem)
    if not isinstance(name, str) or not name.isprintable():
        raise InputError(f'{path}: name must be one line of text, as in name = "mine".')
    values = _preset(entries.pop("preset", DEFAULT), str(path))
    for key, entry in entries.items():
        values[key] = value = checked(key, entry, str(path))
        if isinstance(FIELDS[key].rule, Policy) and ".py:" in str(value):
            values[key] = str(path.absolute().parent / str(value))
    return name, values


def _parse(text: str, path: Path) -> dict[str, object]:
    import tomllib

    entries: dict[str, object] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not line.lstrip().startswith("#") and line.count(".") > MAX_LINE_DOTS:
            raise InputError(f"{path}:{number}: has more than {MAX_LINE_DOTS} dots. Give each field its own line.")
    try:
        for key, value in _flattened(tomllib.loads(text)):
            if key in entries:
                raise InputError(f"{path}: {key[:100]!r} is given twice. Remove one.")
            entries[key] = value
    except ValueError as error:
        raise InputError(f"{path}: is not TOML: {error}. `lanewise machines hd7970` prints an example.") from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply for a machine file.") from None
    return entries
