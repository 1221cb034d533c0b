"""Measures what the viewer costs: the time to record, the page's size, and the time to open it.

    uv run python benchmarks/viewer.py

Each time is the best of several, and runs with and without --html take turns. It needs Chromium and gcc.
The exit status is 1 if an output is wrong, a cycle count changes, or a target is missed.
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import cpu
import speed
from playwright.sync_api import sync_playwright
from speed import HERE, LANEWISE, NMOESI, REPEAT_SECONDS, SCALED, WORKLOADS, check_output, measure, row

MINI = HERE.parent / "examples/mini/stream.s"
# Clicks a tab, and answers once the browser has drawn the view.
SHOW = """tab => { tab.click(); return new Promise(done => requestAnimationFrame(() => setTimeout(done))); }"""


class Benchmark(speed.Benchmark):
    def __init__(self, kernels, repeats):
        super().__init__(kernels, repeats)
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)

    def simulate(self, verb, *words):
        run = measure([*LANEWISE, verb, "--json", "result.json", *words], self.folder)
        document = json.loads((self.folder / "result.json").read_text())
        result = document.get("cpu") or document["launches"][0]
        run.host_seconds, run.cycles = result["host_seconds"], result["cycles"]
        if Path(words[-1]).suffix == ".sim":
            check_output("lanewise time", words[-1], run.stdout)
        return run

    def recording(self):
        """With --html against without: the whole command's CPU time, and host_seconds"""
        runs = {kernel: ("time", WORKLOADS / f"{kernel}.sim") for kernel in self.kernels}
        runs["Mini"] = ("minigpu", "--prog", MINI, "--grid", "4096", "--block", "256", "--memory-words", "4194304")
        runs["CPU sort"] = ("time", "--cpu", "--", cpu.build("sort", self.folder), "1")
        row("run", "off s", "on s", "ratio", "host_seconds")
        ratios = []
        for name, (verb, *words) in runs.items():
            pairs = []
            while len(pairs) < self.repeats and sum(on.seconds for _, on in pairs) < REPEAT_SECONDS:
                pairs.append((self.simulate(verb, *words), self.simulate(verb, "--html", "page.html", *words)))
            if any(off.cycles != on.cycles for off, on in pairs):
                sys.exit(f"Recording changed the cycles of {name}.")
            sides = list(zip(*pairs, strict=True))
            off, on = (min(run.cpu_seconds for run in side) for side in sides)
            bare, filmed = (min(run.host_seconds for run in side) for side in sides)
            ratios.append((on / off, filmed / bare))
            row(name, f"{off:.2f}", f"{on:.2f}", f"{on / off:.2f}x", f"{filmed / bare:.2f}x")
        whole, inner = zip(*ratios, strict=True)
        row("geometric mean", "", "", f"{geometric_mean(whole):.2f}x", f"{geometric_mean(inner):.2f}x")
        self.at_most("recording, the whole command, worst run", max(whole), 2)
        self.at_most("recording, host_seconds, geometric mean", geometric_mean(inner), 2)

    def off(self):
        """Without --html: the modules of the recorder and the page that a run loads"""
        command = [sys.executable, "-X", "importtime", *LANEWISE[1:], "time", WORKLOADS / "vecadd.sim"]
        imports = measure(command, self.folder).stderr
        loaded = sum(
            map(imports.count, ("lanewise.timing.recorder", "lanewise.report.viewer.", "lanewise.model.recording"))
        )
        row("modules", loaded)
        self.at_most("modules loaded when off", loaded, 0, "")

    def pages(self):
        """The page's size, and the seconds until each view is drawn, from the start of loading"""
        widest = ("--window", "5000:")
        runs = {
            "sgemm": ("time", WORKLOADS / "sgemm.sim"),
            "sgemm, 10x": ("time", SCALED / "sgemm.sim"),
            "widest window": ("time", *widest, WORKLOADS / "sgemm.sim"),
            "widest, NMOESI": ("time", *widest, "--machine", NMOESI, WORKLOADS / "gather.sim"),
            "widest, 128 CUs": (
                *("time", *widest, "--set", "gpu.compute_units=128", "--set", "networks.noc.topology=mesh"),
                WORKLOADS / "transpose.sim",
            ),
            "widest, CPU": ("time", *widest, "--cpu", "--", cpu.build("sort", self.folder), "1"),
        }
        views, page, sizes, times = ("Overview", "Source", "Pipeline", "Memory"), self.folder / "page.html", [], []
        row("run", "MB", *views, "most CPU s")
        with sync_playwright() as playwright:
            chromium = shutil.which("chromium") or sys.exit("chromium is missing: apt-get install chromium")
            browser = playwright.chromium.launch(executable_path=chromium)
            for name, (verb, *words) in runs.items():
                self.simulate(verb, "--html", page, *words)
                best = [min(opened(browser, page, view) for _ in range(self.repeats)) for view in views]
                seconds, drawing = zip(*best, strict=True)
                sizes.append(page.stat().st_size / 1e6)
                times += seconds
                row(name, f"{sizes[-1]:.1f}", *(f"{each:.2f}" for each in (*seconds, max(drawing))))
        self.at_most("the largest page", max(sizes), 20, " MB")
        self.at_most("the slowest view to open", max(times), 2, " s")


def opened(browser, page, view):
    """The seconds, and the CPU time of the tab's process."""
    with browser.new_page(viewport={"width": 1440, "height": 900}) as tab:
        tools = tab.context.new_cdp_session(tab)
        tools.send("Performance.enable")
        started = time.perf_counter()
        tab.goto(page.as_uri())
        tab.eval_on_selector(f'[data-item="{view}"]', SHOW)
        seconds = time.perf_counter() - started
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        return seconds, metrics["ProcessTime"]


if __name__ == "__main__":
    sys.exit(speed.main(Benchmark, ["recording", "off", "pages"], __doc__))
