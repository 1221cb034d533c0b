import json
import subprocess
from itertools import count

import pytest

from tests import outside
from tests.report.viewer.pages import EXAMPLES, Made, data_in, show, sim_file


@pytest.fixture
def sim(tmp_path):
    return sim_file(tmp_path)


@pytest.fixture
def make(command, tmp_path):
    """Runs a command with --html and --json."""
    numbers = count()

    def make(verb, *words):
        page = tmp_path / f"run{next(numbers)}.html"
        done = command(verb, "--html", page, "--json", page.with_suffix(".json"), *words)
        assert page.exists(), done.err
        document = json.loads(page.with_suffix(".json").read_text())
        return Made(page, document, data_in(page.read_text())["runs"][0], done.status, done.err)

    return make


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """Builds a C file of this folder, or of the examples."""
    folder = tmp_path_factory.mktemp("programs")

    def built(compiler, source, *flags):
        if not (program := folder / source.stem).exists():
            subprocess.run([outside.program(compiler), "-O1", "-w", source, "-o", program, *flags], check=True)
        return program

    return built


@pytest.fixture
def threads(programs, request):
    return programs("musl-gcc", request.path.with_name("threads.c"), "-static", "-pthread")


@pytest.fixture
def host(programs):
    outside.file("/usr/include/CL/cl.h")
    outside.library("libOpenCL.so")
    return programs("gcc", EXAMPLES / "opencl/pipeline.c", "-lOpenCL")


@pytest.fixture(scope="module")
def tab():
    """One for a whole file, as a new one costs more than most tests."""
    from playwright.sync_api import sync_playwright

    chromium = outside.program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
        tab.set_default_timeout(20_000)
        tab.troubles = []
        tab.on("pageerror", lambda error: tab.troubles.append(error.stack))
        tab.on("console", lambda message: tab.troubles.append(message.text))
        tab.on("request", lambda request: request.is_navigation_request() or tab.troubles.append(request.url))
        yield tab
        browser.close()


@pytest.fixture
def browse(tab):
    """The test fails if a page throws, logs or fetches anything."""

    def browse(path, view=None):
        tab.goto(path.as_uri())
        return show(tab, view) if view else tab

    tab.troubles.clear()
    yield browse
    assert tab.troubles == []
