"""A file that describes one network by itself."""

from collections.abc import Sequence
from pathlib import Path

from lanewise.machines.loading import FORMAT, parse_entries, split_setting
from lanewise.machines.network_tables import network_of
from lanewise.machines.networks import Network
from lanewise.machines.rules import MIB
from lanewise.model.errors import InputError
from lanewise.model.files import decode_text, read_bytes

MAX_FILE_BYTES = 4 * MIB


def load_network(path: Path, settings: Sequence[str] = ()) -> Network:
    """The file has the keys of a machine's [networks.NAME] table. Settings such as "latency=2" replace them."""
    table = parse_entries(decode_text(read_bytes(path, MAX_FILE_BYTES), path), path)
    if table.pop("format", FORMAT) not in (FORMAT, str(FORMAT)):
        raise InputError(f"{path}: this Lanewise reads only `format = {FORMAT}`. A later format needs an upgrade.")
    if any(key.startswith("networks.") for key in table):
        raise InputError(f"{path}: is a machine file. Put the keys of its [networks.NAME] at the top of another file.")
    if not table:
        raise InputError(f'{path}: describes no network. Write, say, topology = "mesh 4x4".')
    return network_of(table | dict(map(split_setting, settings)), f"{path} with --set" if settings else str(path))
