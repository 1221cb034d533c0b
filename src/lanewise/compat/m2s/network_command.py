"""`lanewise m2s --net-sim`: one network under random traffic."""

import sys
from collections.abc import Sequence
from math import expm1
from time import perf_counter

from lanewise.compat.m2s.given import Flags, warn
from lanewise.compat.m2s.gpu_reports import general_summary
from lanewise.compat.m2s.ini import IniFile, commented, to_ini
from lanewise.compat.m2s.network_reports import network_report, network_totals, routing_table
from lanewise.compat.m2s.networks import read_frequency
from lanewise.compat.m2s.standalone import bench_for, find_network
from lanewise.hosts.sessions.exits import FAILED
from lanewise.machines.networks import PATTERNS
from lanewise.model.errors import InputError
from lanewise.model.files import write_atomically


def simulate_network(flags: Flags, target: Sequence[str]) -> int:
    """Returns the exit status."""
    started = perf_counter()
    if not flags.has("--net-config"):
        raise InputError("--net-sim needs the file that describes the network. Add --net-config FILE.")
    file = IniFile.read(flags.take("--net-config"))
    network, mhz = find_network(file, flags.take("--net-sim")), read_frequency(file)
    outputs = flags.take_outputs("--net-report", "--net-dump-routes")
    rate, cycles = flags.take("--net-injection-rate", 0.001), flags.take("--net-max-cycles", 1_000_000)
    if not 0 < rate < float("inf"):
        raise InputError(f"--net-injection-rate cannot be {rate:g}. Give messages a cycle, above 0.")
    pattern, seconds = _pattern(flags), flags.take("--max-time") or float("inf")
    bench = bench_for(network, flags.take("--net-msg-size", 1))
    flags.ignore_rest("--net-sim simulates only the network", target)
    warn([*file.warnings(), *bench.warnings])
    if path := outputs.get("--net-dump-routes"):
        write_atomically(path, to_ini(routing_table(network.name, bench)).encode())
    # Multi2Sim's messages come as a Poisson process, but an end node takes at most one a cycle and drops the rest.
    load = -expm1(-rate)
    point = bench.run(load, cycles, pattern, should_stop=lambda: perf_counter() - started > seconds, drops=True)
    if path := outputs.get("--net-report"):
        write_atomically(path, to_ini(network_report(network.name, point.counters, point.cycles)).encode())
    if point.deadlock:
        sys.stderr.write(commented(f"network {network.name} is deadlocked: {point.deadlock}"))
    end = "Stall" if point.deadlock else "NetMaxCycles" if point.cycles == cycles else "MaxTime"
    general = general_summary(perf_counter() - started, end, point.cycles, mhz)
    sys.stderr.write(to_ini({**general, **network_totals(network.name, point.counters, point.cycles)}))
    return 0 if end == "NetMaxCycles" else FAILED


def _pattern(flags: Flags) -> str:
    pattern: str = flags.take("--net-traffic-pattern", "uniform").lower()
    if pattern == "command":
        warn(["--net-traffic-pattern command has no effect: scripted messages are not sent, and traffic is uniform."])
        return "uniform"
    if pattern not in PATTERNS:
        raise InputError(f"--net-traffic-pattern cannot be {pattern[:100]!r}. Give one of {', '.join(PATTERNS)}.")
    return pattern
