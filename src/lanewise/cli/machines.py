"""`lanewise machines`: lists the presets, or prints one machine as TOML."""

import click

from lanewise.cli import options
from lanewise.machines import PRESETS, load_machine
from lanewise.machines.presets import DEFAULT


@click.command()
@click.argument("name", required=False, metavar="[NAME_OR_TOML]")
@options.settings
def machines(name: str | None, settings: tuple[str, ...]) -> None:
    """List the preset machines, or print one as TOML with the source of each value."""
    if name is not None or settings:
        from lanewise.machines.printing import to_toml

        print(to_toml(load_machine(DEFAULT if name is None else name, settings)), end="")
        return
    for preset_name, preset in PRESETS.items():
        machine = load_machine(preset_name)
        print(
            f"{preset_name}  {preset.title:<28} {machine.gpu.compute_units} compute units, "
            f"{machine.gpu.clock_mhz:4g} MHz, {machine.memory.dram.gigabytes_per_second:g} GB/s"
        )
