"""Imports run one way, and no module reads another's private members."""

import ast
import json
import re

import llmgames as lg
import pytest
from examples import ROOT

LIBRARY = ROOT / "lib/llmgames"
MAY_IMPORT = {
    "games": "",
    "models": "",
    "answers": "games",
    "design": "games answers models",
    "play": "games answers models design",
    "collect": "games answers models design play",
    "datasets": "games answers",
    "measure": "games",
    "exhibits": "games models measure",
}


def nodes(room, kind):
    for path in (LIBRARY / room).rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        yield from ((path, node) for node in ast.walk(tree) if isinstance(node, kind))


@pytest.mark.parametrize("room", MAY_IMPORT)
def test_a_room_imports_only_the_rooms_before_it(room):
    used = {
        (node.module or "").split(".")[0]
        for path, node in nodes(room, ast.ImportFrom)
        if node.level == len(path.relative_to(LIBRARY).parts)
    }
    assert used - {"", "errors", "files", "labelling"} <= set(MAY_IMPORT[room].split())


def test_no_module_reads_anothers_private_members():
    attributes = list(nodes("", ast.Attribute))
    own = {(path, node.attr) for path, node in attributes if ast.unparse(node.value) == "self"}
    private = {
        (path, node.attr) for path, node in attributes if node.attr[0] == "_" != node.attr[1]
    }
    standard = {"_replace", "_fields", "_asdict", "_run_exitfuncs"}  # of Python's own library
    assert {name for _, name in private - own} <= standard


def test_the_notebooks_and_their_studies_use_only_public_names():
    sources = [path.read_text("utf-8") for path in ROOT.glob("notebooks/studies/**/*.py")]
    for path in ROOT.glob("notebooks/*.ipynb"):
        cells = json.loads(path.read_text("utf-8"))["cells"]
        sources += ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    code = "\n".join(sources)
    assert set(re.findall(r"(?:from|import) llmgames.*", code)) == {"import llmgames as lg"}
    assert set(re.findall(r"\blg\.(\w+)", code)) <= set(lg.__all__)
    assert set(re.findall(r"\blg\.table\.(\w+)", code)) <= set(lg.table.__all__)
    assert set(re.findall(r"\blg\.draw\.(\w+)", code)) <= set(dir(lg.draw))
    assert "lg.draw._" not in code
    assert not re.findall(r"\b(?:study|lg|design)\._\w+", code)


def test_the_library_imports_no_study():
    imports = nodes("", ast.Import | ast.ImportFrom)
    assert [path for path, node in imports if "studies" in ast.unparse(node)] == []
