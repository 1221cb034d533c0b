import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp

import lanewise
from lanewise.gpus.amd.meanings import MEANINGS


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("lanewise", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in sorted(graph.modules)}
    assert "lanewise.cpu.linux.tasks" in imports["lanewise.cpu.linux.kernel"]
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        raise AssertionError(" imports ".join(reversed(error.args[1]))) from None


def test_only_a_familys_own_files_name_it_or_its_instructions():
    """Multi2Sim's flags and files name Southern Islands themselves."""
    package, words = Path(lanewise.__file__).parent, {*MEANINGS, "southern_islands", "tahiti", "amdgcn", "amdgpu"}
    named = {
        str(path): words.intersection(re.findall(r"\w+", path.read_text().lower()))
        for path in package.rglob("*.py")
        if not any(path.is_relative_to(package / own) for own in ("gpus", "machines/presets", "compat/m2s"))
    }
    assert len(named) > 500
    assert {path: found for path, found in named.items() if found} == {}
