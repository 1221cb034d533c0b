"""`lanewise network`, on the examples."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from lanewise.cli.network import network
from lanewise.model.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples/networks"


def run(example, *options):
    arguments = [str(EXAMPLES / example), "--cycles", "300", *map(str, options)]
    return CliRunner().invoke(network, arguments, catch_exceptions=False)


def test_the_sweep_goes_from_idle_to_saturated(tmp_path):
    done = run("bus.toml", "--json", tmp_path / "out.json", "--links", "--cycles", 2000)
    assert done.exit_code == 0 and done.stdout == ""
    assert done.stderr.startswith("bus (graph): saturates at a load of 0.15")  # 1/2 over 4 senders, 5/6 of which cross
    assert "bus backplane" in done.stderr and "hub -> b" in done.stderr
    idle, *_, full = json.loads((tmp_path / "out.json").read_text())["points"]
    assert (idle["saturated"], full["saturated"]) == (False, True)
    assert full["mean_latency"] > 10 * idle["mean_latency"]


def test_settings_and_loads_can_be_given(tmp_path):
    options = "--set", "topology=ring 4", "--load", "0.2,0.1", "--pattern", "Neighbour", "--json", tmp_path / "out.json"
    assert "keeps up with a load of 0.2 under neighbour traffic" in run("mesh.toml", *options).stderr
    points = json.loads((tmp_path / "out.json").read_text())["points"]
    assert [(point["offered"], point["mean_latency"]) for point in points] == [(0.1, 3), (0.2, 3)]


@pytest.mark.parametrize("topology", ["ring 4", "crossbar", "ideal"])
def test_long_links_are_not_taken_for_saturation(topology):
    settings = "--set", f"topology={topology}", "--set", "end_nodes=4", "--set", "latency=1000"
    assert "keeps up with a load of 0.1" in run("mesh.toml", *settings, "--load", 0.1, "--cycles", 500).stderr


def test_a_machine_file_is_told_from_a_networks():
    with pytest.raises(InputError, match="is a machine file"):
        run("../machines/apu.toml")


def test_the_ring_is_warned_of_and_then_deadlocks():
    done = run("ring-deadlock.toml", "--load", "0.01,1")
    warning, conclusion, *_ = done.stderr.splitlines()
    assert done.exit_code == 1
    assert warning.startswith("warning: network ring-deadlock can deadlock")
    assert "deadlocks at a load of 1" in conclusion and "in s3 -> s0 waits for s0 -> s1" in done.stderr


@pytest.mark.parametrize("cure", [["ring-cured.toml"], ["ring-deadlock.toml", "--set", "virtual_channels=2"]])
def test_a_second_virtual_channel_cures_it(cure):
    done = run(*cure, "--load", 1)
    assert done.exit_code == 0 and "saturates" in done.stderr and "warning" not in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--load", "0.1,2"], "--load: '0.1,2' is not a list of loads"),
        (["--load", "nan"], "is not a list of loads"),
        (["--set", "topology=mesh"], "traffic needs two end nodes or more"),
        (["--set", "topology=mesh 2x3", "--pattern", "transpose"], "needs a square number of end nodes, and it has 6"),
        (["--json", EXAMPLES / "mesh.toml"], "is an input of this run"),
    ],
)
def test_unusable_options_are_refused(options, cause):
    with pytest.raises(InputError) as refusal:
        run("mesh.toml", *options)
    assert cause in str(refusal.value)
