"""`lanewise machines`: lists the presets, or prints one machine as TOML."""

from typing import Annotated

import typer

from lanewise.machines import PRESETS, load_machine
from lanewise.machines.presets import DEFAULT


def machines(
    name: Annotated[str | None, typer.Argument(help="A preset or a machine file to print in full.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a field before printing.")
    ] = None,
) -> None:
    """List the preset machines, or print one as TOML with the source of each value."""
    if name is not None or settings:
        from lanewise.machines.printing import to_toml

        print(to_toml(load_machine(DEFAULT if name is None else name, settings or ())), end="")
        return
    for preset_name, preset in PRESETS.items():
        machine = load_machine(preset_name)
        print(
            f"{preset_name}  {preset.title:<28} {machine.gpu.compute_units} compute units, "
            f"{machine.gpu.clock_mhz:4g} MHz, {machine.memory.dram.gigabytes_per_second:g} GB/s"
        )
