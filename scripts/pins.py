"""Records what the workloads and the examples give, for tests/pins: python -m scripts.pins

Run it only for a change that is meant to alter values, cycles or counters, and say in the commit which moved and why.
"""

import json
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from examples.mini.corpus import CORPUS
from lanewise import mini

ROOT = Path(__file__).parents[1]
PINS = ROOT / "tests/pins/pins.jsonl"
MACHINES = {"hd7970": "hd7970", "nmoesi": "examples/machines/hd7970-nmoesi.toml", "apu": "apu"}
MINI_CORES = {
    "mini": {},
    "narrow mini": {"warp_size": 8, "warps": 64, "scheduler": "greedy", "branch_latency": 3, "banks": 4},
    "wide mini": {"warp_size": 48, "scheduler": "oldest_first", "memory_bandwidth": 3, "memory_latency": 7},
}


def figures(launch: dict, **more: object) -> dict[str, object]:
    """A number stands for itself, and anything longer is a checksum."""
    return {
        name: value if isinstance(value, int) else f"{zlib.crc32(msgspec.json.encode(value, order='sorted')):08x}"
        for name, value in (launch | more).items()
        if name not in ("host_seconds", "family")
    }


def of_file(sim: Path, *options: str) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        command = [sys.executable, "-m", "lanewise", "time", sim, *options, "--json", result]
        printed = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
        return figures(json.loads(result.read_text())["launches"][0], values=printed)


def of_mini(name: str, core: dict) -> dict[str, object]:
    example, issues = CORPUS[name](), []
    memory = example.memory()
    result = mini.run(example.program, memory, grid=example.grid, block=example.block, on_issue=issues.append, **core)
    return figures(json.loads(msgspec.json.encode(result)), values=memory.tobytes(), issues=issues)


def cases() -> dict[str, Callable[[], dict[str, object]]]:
    sims = sorted([*ROOT.glob("examples/*.sim"), *ROOT.glob("benchmarks/workloads/*.sim")])
    found = {
        f"{sim.relative_to(ROOT)} on {name}": partial(of_file, sim.relative_to(ROOT), "--machine", machine)
        for sim in sims
        for name, machine in MACHINES.items()
    }
    fused = "--machine", "apu", "--device", "fused", "--no-compare"
    found["examples/transpose_tiled.sim fused"] = partial(of_file, Path("examples/transpose_tiled.sim"), *fused)
    found["examples/marked.sim marked"] = partial(of_file, Path("examples/marked.sim"), "--sample-level", "low")
    few_units = "--sample", "--set", "gpu.compute_units=2"
    found["examples/sgemm.sim sampled"] = partial(of_file, Path("examples/sgemm.sim"), *few_units)
    return found | {
        f"{name} on {on}": partial(of_mini, name, core) for name in CORPUS for on, core in MINI_CORES.items()
    }


if __name__ == "__main__":
    PINS.write_text("".join(json.dumps([name, run()]) + "\n" for name, run in cases().items()))
