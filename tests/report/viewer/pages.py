"""Makes pages, and reads the data back out of them."""

import json
import re
from collections import namedtuple
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"
SMALL = ("--set", "gpu.compute_units=4")
COHERENT = ("--machine", "apu")
MINI = (
    "minigpu",
    "--prog",
    EXAMPLES / "mini/reduce.s",
    "--in",
    EXAMPLES / "mini/reduce.in.hex",
    "--grid",
    2,
    "--block",
    64,
)

# A stride that scatters the loads and makes the banks conflict, and a branch that idles three lanes in four.
KERNEL = """\
kernel void mixed(global const float *in, global float *out)
{
    local float tile[1024];
    int id = get_global_id(0), own = get_local_id(0);
    tile[own * 8] = in[id * 16];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own % 4 == 0)
        out[id] = 3 * tile[(127 - own) * 8];
}
"""

Made = namedtuple("Made", "path json data status err")
Row = namedtuple("Row", "thread code mask is_squashed entered")


def sim_file(folder, source=KERNEL, groups=8, name="mixed.cl"):
    (folder / name).write_text(source, encoding="utf-8")
    items = 128 * groups
    sim = folder / "mixed.sim"
    text = f"{name}\nmixed\n{items} 1 1\n128 1 1\n<size={64 * items} fill=1>\n<size={4 * items} fill=0>\n"
    sim.write_text(text, encoding="utf-8")
    return sim


def data_in(page):
    return json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', page)[1])


def rows_of(window, core):
    """Each has the cycle in which it entered each phase."""
    (pipeline,) = [each for each in window["pipelines"] if each["core"]["name"] == core]
    words, phases, (cycles, ticks) = pipeline["rows"], pipeline["core"]["phases"], pipeline["core"]["rate"]
    at, origin = 0, -(-window["start"] * cycles // ticks)
    while at < len(words):
        thread, code, mask, _, is_squashed, cycle, count = words[at : at + 7]
        entered, end = {}, at + 7 + 2 * count
        for place in range(at + 7, end, 2):
            entered.setdefault(phases[words[place]]["name"], origin + cycle)
            cycle += words[place + 1]
        at = end
        yield Row(
            pipeline["threads"][thread], pipeline["code"][code], int(pipeline["masks"][mask], 16), is_squashed, entered
        )


def accesses_of(memory):
    words, fields = memory["accesses"], ("kind", "address", "sender", "receiver", "sent", "arrived", "answered", "home")
    return [dict(zip(fields, words[at : at + 8], strict=True)) for at in range(0, len(words), 8)]


def show(tab, view):
    tab.click(f'[role=tab]:text-is("{view}")')
    assert not re.search(r"NaN|undefined|Infinity|\[object", tab.inner_html("main"))
    return tab


def texts(tab, selector):
    return tab.eval_on_selector_all(selector, "all => all.map(each => each.textContent)")


def cells(tab, selector):
    """Of each of these rows."""
    return tab.eval_on_selector_all(selector, "all => all.map(row => [...row.children].map(it => it.textContent))")


def go_to(tab, cycle):
    tab.fill("#cycle", str(cycle))
    tab.press("#cycle", "Enter")
