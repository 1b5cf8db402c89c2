"""The manual's examples run, and it names what there is."""

import re

import llmgames as lg
import pytest
from examples import ROOT, records
from llmgames.models.roster import read_roster


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def blocks(name, language):
    found = re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("name", ["own-study", "api"])
def test_the_python_examples_and_their_assertions_hold(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(name, "python")), {})


def test_the_prompt_example_makes_a_surface(tmp_path):
    (file := tmp_path / "prompt.txt").write_text(blocks("own-study", "text")[0])
    design = lg.Design(
        "d", lg.StagHunt(), lg.Prompt.read(file), {"role": ["self", "pair"]}, rounds=2
    )
    assert len(design.surface().cells) == 4
    assert design.messages([("Stag", "Hare")], role="pair")[1]["content"].endswith(
        "you Stag, they Hare."
    )


def test_the_roster_examples_load(tmp_path):
    (file := tmp_path / "models.toml").write_text("\n".join(blocks("collecting", "toml")))
    assert list(read_roster(file)) == ["mine", "cluster"]


@pytest.mark.parametrize(
    "name, words",
    [
        ("api", [f"lg.{name}" for name in lg.__all__]),
        ("collecting", set(lg.Model.model_fields) - {"name"}),
        ("data", [*records(ROOT / "tests/format_1")[0], "trials"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_page_names_all_that_it_documents(name, words):
    assert [word for word in words if f"`{word}" not in page(name)] == []


def test_every_exhibit_on_the_map_is_committed():
    names = re.findall(r"\| `(\w+)` \| [A-Z0-9]", page("exhibits"))
    assert names and [name for name in names if not (ROOT / f"figures/{name}.csv").exists()] == []
