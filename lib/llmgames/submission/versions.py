"""The exact software that is running, in forms that pip installs again."""

from importlib.metadata import distribution, metadata, requires, version
from pathlib import Path

import tomli_w
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

LIBRARY = Path(__file__).parents[1]


def needs(name: str, extra: str = "") -> list[Requirement]:
    listed = map(Requirement, requires(name) or [])
    return [each for each in listed if not each.marker or each.marker.evaluate({"extra": extra})]


def pinned() -> str:
    """All that llmgames needs, directly or not, each at its installed version."""
    wanted = [("llmgames", "")]
    for name, extra in wanted:
        for each in needs(name, extra):
            pairs = {(canonicalize_name(each.name), extra) for extra in ("", *each.extras)}
            wanted += sorted(pairs - set(wanted))
    names = sorted({name for name, _ in wanted[1:]})
    return "".join(f"{name}=={version(name)}\n" for name in names)


def library() -> dict[str, bytes]:
    """The source of llmgames itself, which no registry holds, as a folder to install."""
    files = {
        f"llmgames/{path.relative_to(LIBRARY).as_posix()}": path.read_bytes()
        for path in LIBRARY.rglob("*")
        if path.is_file() and not {"compendium", "__pycache__"} & {*path.relative_to(LIBRARY).parts}
    }
    about = metadata("llmgames")
    project = {
        "name": "llmgames",
        "version": about["Version"],
        "requires-python": about["Requires-Python"],
        "dependencies": list(map(str, needs("llmgames"))),
        "scripts": {"llmgames": "llmgames.cli:main"},
    }
    build = {"requires": ["hatchling"], "build-backend": "hatchling.build"}
    files["pyproject.toml"] = tomli_w.dumps({"build-system": build, "project": project}).encode()
    licences = [file for file in distribution("llmgames").files or [] if file.name == "LICENSE"]
    return files | {file.name: file.read_binary() for file in licences}
