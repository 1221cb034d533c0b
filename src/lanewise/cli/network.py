"""`lanewise network`: latency against load for a network by itself."""

import sys
from pathlib import Path

import click
from click import IntRange, option

from lanewise.cli import options
from lanewise.hosts.sessions.exits import FAILED
from lanewise.hosts.sessions.options import Shared
from lanewise.machines.networks import PATTERNS
from lanewise.model.errors import InputError

_SHARES_OF_CAPACITY = 0.02, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2


@click.command()
@click.argument("file", type=options.FILE, metavar="FILE.toml")
@option("--pattern", type=click.Choice(PATTERNS, False), default="uniform", help="Who sends to whom (uniform).")
@option("--load", metavar="A,B,C", help="Messages a cycle from each end node (from idle to saturated).")
@option("--message-bytes", type=IntRange(1, 1 << 16), default=64, metavar="N", help="The size of a message (64).")
@option("--cycles", type=IntRange(1, 10**12), default=10_000, metavar="N", help="Cycles to measure each load (10000).")
@option("--seed", type=int, default=1, metavar="N", help="Chooses the random traffic (1).")
@option("--reachable", is_flag=True, help="Send only where there is a route, instead of refusing the network.")
@option("--links", "all_links", is_flag=True, help="List every link's utilisation, not only the busiest.")
@option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a key of the file.")
@option("--json", type=options.FILE, metavar="FILE", help="Also write the result as JSON.")
def network(
    file: Path,
    pattern: str,
    load: str | None,
    message_bytes: int,
    cycles: int,
    seed: int,
    reachable: bool,
    all_links: bool,
    settings: tuple[str, ...],
    json: Path | None,
) -> None:
    """Give a network's latency against its load.

    The network is simulated by itself, under synthetic traffic.
    """
    from lanewise.machines.network_files import load_network
    from lanewise.machines.network_tables import table_of
    from lanewise.model.files import write_atomically
    from lanewise.report.document import document
    from lanewise.report.networks import curve_lines
    from lanewise.timing.network.standalone import Bench

    Shared().check_outputs([json], [file])
    loads = None if load is None else _loads(load)
    description = load_network(file, settings)
    bench = Bench(description, file.stem, message_bytes, reachable_only=reachable)
    for warning in bench.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if loads is None:
        capacity = bench.capacity(pattern, seed)
        loads = sorted({min(float(f"{share * capacity:.2g}"), 1.0) for share in _SHARES_OF_CAPACITY})
    points, warm_up = [], max(cycles // 5, bench.crossing_cycles())
    for offered in loads:
        points.append(bench.run(offered, cycles, pattern, seed, warm_up))
        if points[-1].deadlock:
            break
    print("\n".join(curve_lines(file.stem, pattern, points, all_links)), file=sys.stderr)
    if json is not None:
        traffic = {"pattern": pattern, "message_bytes": message_bytes, "cycles": cycles, "seed": seed}
        content = document(network=table_of(description), traffic=traffic, warnings=bench.warnings, points=points)
        write_atomically(json, content)
    if points[-1].deadlock:
        sys.exit(FAILED)


def _loads(text: str) -> list[float]:
    try:
        loads = sorted({float(word) for word in text.split(",")})
    except ValueError:
        loads = []
    if not loads or not all(0 < load <= 1 for load in loads):
        raise InputError(f"--load: {text[:100]!r} is not a list of loads. Give numbers above 0 and up to 1: 0.1,0.5.")
    return loads
