"""What Multi2Sim's sample networks need, on networks of our own."""

from math import exp
from pathlib import Path

import pytest

from tests.compat.m2s.test_command import folder, ini, lanewise  # noqa: F401
from tests.compat.m2s.test_translation import TEXTS, translated, with_key

CYCLES = 4000


def star(ends, keys="", routes=""):
    text = f"[Network.n]\nDefaultBandwidth = 4\nDefaultInputBufferSize = 8\nDefaultOutputBufferSize = 8\n{keys}\n"
    text += "[Network.n.Node.hub]\nType = Switch\n"
    for end in ends:
        text += f"[Network.n.Node.{end}]\nType = EndNode\n"
        text += f"[Network.n.Link.{end}]\nSource = {end}\nDest = hub\nType = Bidirectional\n"
    return text + f"[Network.n.Routes]\n{routes}"


def simulated(text, rate, size=4):
    Path("net").write_text(text)
    flags = ["--net-injection-rate", str(rate), "--net-msg-size", str(size), "--net-max-cycles", str(CYCLES)]
    lanewise("m2s", "--net-config", "net", "--net-sim", "n", *flags, "--net-report", "out")
    return ini(Path("out").read_text())


@pytest.mark.parametrize("rate", [0.5, 2, 32])
def test_an_end_node_sends_in_each_cycle_in_which_a_message_comes(rate):
    totals = simulated(star("ab", "Ideal = true"), rate)["Network.n"]
    assert totals["Transfers"] == pytest.approx(2 * CYCLES * (1 - exp(-rate)), rel=0.04)


def test_a_message_that_finds_the_buffer_full_is_dropped_and_does_not_wait():
    totals = simulated(star("ab"), 32, size=8)["Network.n"]
    assert totals["Transfers"] <= 2 * CYCLES * 4 / 8
    # A message has ahead of it at most one in each of three buffers and one at the source.
    assert float(totals["AverageLatency"]) <= (4 + 1) * 2 * CYCLES / totals["Transfers"]


def test_with_routes_given_only_their_pairs_exchange_messages():
    report = simulated(star("abc", routes="a.to.b = hub"), 0.1)
    assert [report[f"Network.n.Node.{end}"]["ReceivedPackets"] for end in "abc"] == [
        0,
        pytest.approx(CYCLES * (1 - exp(-0.1)) / 2, rel=0.2),
        0,
    ]


def test_a_built_in_network_has_its_buffers_however_large():
    mem = with_key(TEXTS["mem"], "Network board", "DefaultInputBufferSize", 4096)
    machine, warnings, *_ = translated(mem=with_key(mem, "Network board", "DefaultOutputBufferSize", 528))
    board = machine.networks["board"]
    assert (board.input_buffer_bytes, board.output_buffer_bytes, warnings) == (4096, 528, [])


def test_only_the_first_link_between_two_nodes_is_used():
    again = "[Network.chip.Link.again]\nSource = right\nDest = left\nType = Bidirectional\nBandwidth = 1\n"
    machine, (warning,), *_ = translated(net=TEXTS["net"] + again)
    assert machine == translated().machine
    assert "[Network.chip.Link.again] has no effect" in warning

    one_way = with_key(TEXTS["net"], "Network.chip.Link.middle", "Type", "Unidirectional")
    *_, there, back = translated(net=one_way + again).machine.networks["chip"].links
    assert [(link.source, link.one_way, link.bytes_per_cycle) for link in (there, back)] == [
        ("left", True, None),
        ("right", True, 1),
    ]


@pytest.mark.parametrize(("key", "value", "latency"), [("Ideal", "true", 1), ("NetFixDelay", 3, 3)])
def test_a_network_of_fixed_latency_may_have_any_number_of_links(key, value, latency):
    spare = "".join(f"[Network.chip.Link.x{n}]\nSource = left\nDest = right\n" for n in range(20))
    routes = "[Network.chip.Routes]\n" + "".join(f"left.to.x{n} = right\n" for n in range(1500))
    machine, warnings, *_ = translated(net=with_key(TEXTS["net"], "Network.chip", key, value) + spare + routes)
    assert (machine.networks["chip"].topology, machine.networks["chip"].latency) == ("ideal", latency)
    assert len(warnings) == 4  # one for each default, and one for the rest
