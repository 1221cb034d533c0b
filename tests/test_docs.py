import re
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from lanewise.cli import commands
from lanewise.machines.fields import FIELDS
from scripts import list_instructions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MANUAL = "".join(page.read_text() for page in PAGES)


def test_the_instruction_page_matches_the_table():
    assert list_instructions.PAGE.read_text() == list_instructions.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_headings_find_them(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / target if target else page).read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], target


def test_the_readme_lists_every_page():
    listed = re.findall(r"\((docs/[\w/-]+\.md)\)", PAGES[0].read_text().partition("## Documentation")[2])
    assert sorted(listed) == sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))


def test_the_readmes_report_is_what_its_command_prints(command):
    quoted = PAGES[0].read_text().partition("the report follows:")[2].partition("\n| family")[0]
    printed = command("time", ROOT / "examples/sgemm.sim", "--machine", "mi300x").err.splitlines()
    assert [line[4:] for line in quoted.splitlines() if line[4:] not in printed] == ["  ..."]


def test_the_python_manual_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["result"].cycles > 0


@pytest.mark.parametrize("name", commands.list_commands(None))
def test_every_flag_is_documented(name):
    options = [each for each in commands.get_command(None, name).params if isinstance(each, click.Option)]
    flags = [flag for option in options if not option.hidden for flag in option.opts]
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", MANUAL)] == []


def test_every_field_of_a_machine_is_documented():
    assert [key for key in FIELDS if not re.search(rf"[`.]{key.rpartition('.')[2]}`", MANUAL)] == []


def test_the_list_of_commands_cuts_no_summary_short():
    listed = CliRunner().invoke(commands, ["--help"], terminal_width=78).output.partition("Commands:\n")[2]
    assert len(listed.splitlines()) == len(commands.list_commands(None))
    assert "..." not in listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_it_names_exist(page):
    paths = re.findall(r"`((?:[a-z][\w-]*/)+(?:[\w-]+\.(?:py|h|c|cl))?)`", page.read_text())
    folders = [ROOT, ROOT / "examples", *(init.parent for init in ROOT.glob("src/**/__init__.py"))]
    folders += [ROOT / "src/lanewise/compiler/library", ROOT / "examples/family"]
    folders += [ROOT / "src/lanewise/compiler/hip/include"]
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []


def test_the_pages_that_the_source_names_exist():
    named = {page for path in ROOT.glob("src/**/*.py") for page in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert [page for page in sorted(named) if not (ROOT / page).exists()] == []
