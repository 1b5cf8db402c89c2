"""What is handed on: the parts of a compendium that a package takes, and the pages beside them."""

import gzip
import io
import json
import re
import tomllib
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w
from jinja2 import Environment, PackageLoader, StrictUndefined

from .. import home
from ..errors import InputError
from ..exhibits.writing import markdown_text
from ..models import secrets, weights
from ..models.model import Model
from ..models.roster import read_roster, roster_text
from ..play import log_files
from ..play.log import USUAL
from ..play.settled import settled_files
from ..study import imports
from ..study.notebooks import read

Files = dict[str, bytes]  # by their paths in the package
NEVER = ".ipynb", ".gguf", ".safetensors"
APART = USUAL, imports.FOLDER, Path("data/sources"), home.ROSTER  # not taken whole


def files_in(folder: Path) -> list[Path]:
    """But for hidden files and Python's caches."""
    return [
        path
        for path in log_files.files_under(folder, strict=False)
        if not any(part.startswith((".", "__pycache__")) for part in path.relative_to(folder).parts)
    ]


def everything_in(folder: Path, name: str) -> Files:
    return {f"{name}/{p.relative_to(folder).as_posix()}": p.read_bytes() for p in files_in(folder)}


def inputs(root: Path) -> Files:
    """Prompts, published numbers, and whatever else a notebook may read beside itself or in data/."""
    found = [
        path.relative_to(root) for path in files_in(root / "data") + files_in(root / "notebooks")
    ]
    return {
        path.as_posix(): (root / path).read_bytes()
        for path in found
        if path.suffix.lower() not in NEVER and not any(map(path.is_relative_to, APART))
    }


def notebooks(paths: Iterable[Path]) -> Files:
    """With no outputs, since those may be of other models."""
    files = {}
    for path in paths:
        notebook = read(path)
        for cell in notebook["cells"]:
            cell.update({"outputs": [], "execution_count": None} if "outputs" in cell else {})
        text = json.dumps(notebook, indent=1, ensure_ascii=False)
        files[f"notebooks/{path.name}"] = text.encode()
    return files


def roster(root: Path, asked: Iterable[Model]) -> Files:
    """It names no weights on this machine, and no password."""
    tables = tomllib.loads(roster_text(root / home.ROSTER))
    known = read_roster(root / home.ROSTER)
    unlisted = {model.name: model for model in asked if on_this_machine(model)}
    for name, model in (unlisted | known).items():
        settings = model.model_dump(exclude_none=True, exclude={"weights"})
        if model.api_base:
            settings["api_base"] = re.sub(r"(?<=://)[^/]*@|\?.*", "", model.api_base)
        if on_this_machine(model) or model.api_base != settings.get("api_base"):
            tables[name] = settings
    return {home.ROSTER.as_posix(): tomli_w.dumps(tables).encode()}


def on_this_machine(model: Model) -> bool:
    return model.id.startswith((weights.PULLED, weights.GGUF))


def imported(root: Path, asked: Sequence[tuple[str, Model]]) -> Files:
    """The imports of these models, in the designs of these names."""
    return {
        path.relative_to(root).as_posix(): json.dumps(imports.mapped_only(content)).encode()
        for path, content in imports.stored(root).items()
        if any(imports.is_of(content, design, model.id) for design, model in asked)
    }


def replies(root: Path, keys: Collection[str]) -> Files:
    """The log's lines that have these keys, unchanged, each file's apart from the others'."""
    paths = log_files.in_order(log_files.sizes(root / USUAL))
    kept = {
        path: [(k, line) for line in log_files.lines(path) if (k := key_of(line)) in keys]
        for path in paths
    }
    copies = Counter(key for pairs in kept.values() for key in dict(pairs))
    files: Files = {}
    for path, pairs in kept.items():
        lines = [line for _, line in pairs]
        # A file's first line decides which copy counts.
        if any(copies[key] > 1 for key, _ in pairs):
            lines = list(dict.fromkeys([next(log_files.lines(path)), *lines]))
        if lines:
            spare = f"{log_files.SPARE}/" * log_files.rank(path.relative_to(root / USUAL))
            files[f"{USUAL.as_posix()}/{spare}{len(files) + 1:04}.jsonl"] = b"".join(lines)
    for number, path in enumerate(sorted(settled_files(root / USUAL)), 1):
        files[f"{USUAL.as_posix()}/{number:04}{path.suffix}"] = path.read_bytes()
    return files


def key_of(line: bytes) -> str:
    try:
        return str(json.loads(line)["key"])
    except ValueError:  # a blank line, or one torn by a stop
        return ""


def refuse_secrets(files: Files, models: Sequence[Model]) -> None:
    known = secrets.known(
        {model.api_key_env or "" for model in models}, [m.api_base for m in models]
    )
    for model in models:
        known |= secrets.in_params(model.params)
    for name, content in files.items():
        if what := secrets.found_in(text_of(content), known):
            raise InputError(
                f"{name} holds {what}, so nothing was written. Remove it there, and keep keys "
                "in .env. A server that takes any key needs none there."
            )


def text_of(content: bytes) -> str:
    """All the ASCII of a file, to search for keys: also in UTF-16 or -32, gzipped, or in a workbook."""
    with suppress(OSError, EOFError, zlib.error):
        content = gzip.decompress(content)
    with suppress(zipfile.BadZipFile, RuntimeError, zlib.error):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"\n".join(map(archive.read, archive.namelist()))
    wide = b"\n" + content.replace(b"\0", b"") if b"\0" in content else b""
    return (content + wide).decode(errors="replace")


def filled(template: str, **facts: Any) -> str:
    """A page for a reader: a package's README, a new compendium's, or a registration."""
    pages = Environment(
        loader=PackageLoader("llmgames.submission", "readmes"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters["text"] = lambda value: markdown_text(str(value))
    return pages.get_template(template).render(version=version("llmgames"), **facts)
