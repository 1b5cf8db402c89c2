"""`llmgames package`: one zip from which a stranger rebuilds a user's exhibits, offline."""

import gzip
import platform
import shlex
import subprocess
import sys
import zipfile
from collections.abc import Collection, Sequence
from hashlib import sha256
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import home
from ..errors import InputError
from ..exhibits.folder import contents as captions_in
from ..exhibits.writing import write_whole
from ..models.model import Model
from ..models.roster import read_roster
from ..study.notebooks import find
from ..study.paper import Built
from . import contents, versions
from .contents import Files, filled, refuse_secrets

EXHIBITS, REBUILT, PROMPTS = "exhibits", "rebuilt", "prompts"  # folders of a package
COMPARED = (".csv", ".md", ".tex")


def gather(
    root: Path,
    built: Sequence[Built],
    exhibits: Path,
    keys: Collection[str],
    prompts: str | None,
) -> Files:
    """The user's part of a package. `keys` are those of the replies that the notebooks read."""
    replays = [replay for each in built for replay in each.replays]
    asked = [(each["design"], Model(**model)) for each in replays for model in each["models"]]
    models = [model for _, model in asked]
    files = contents.inputs(root) | contents.roster(root, models)
    files |= contents.notebooks(find(root, [name for each in built for name in each.notebooks]))
    files |= contents.imported(root, asked) | contents.replies(root, keys)
    files |= contents.everything_in(exhibits, EXHIBITS)
    files |= contents.everything_in(Path(prompts), PROMPTS) if prompts else {}
    refuse_secrets(files, [*models, *read_roster(root / home.ROSTER).values()])
    return dict(packed(name, content) for name, content in files.items())


def packed(name: str, content: bytes) -> tuple[str, bytes]:
    log = name.startswith("data/replies/") and name.endswith(".jsonl")
    return (f"{name}.gz", gzip.compress(content, mtime=0)) if log else (name, content)


def write_package(target: Path, files: Files, arguments: Sequence[str], exhibits: Path) -> None:
    """`arguments` are those of the `paper` that rebuilds it. It is written only if that works."""
    command = ["paper", *arguments, "--out", REBUILT]
    check(files, command)
    files |= {f"library/{name}": content for name, content in versions.library().items()}
    files["requirements.txt"] = f"{versions.pinned()}./library\n".encode()
    files["README.md"] = readme(command, captions_in(exhibits), files).encode()
    sums = (f"{sha256(content).hexdigest()}  {name}\n" for name, content in sorted(files.items()))
    files["SHA256SUMS"] = "".join(sums).encode()
    stream = BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{target.stem}/{name}")
            entry.external_attr = 0o100644 << 16  # a plain file that all may read
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    write_whole(target, stream.getvalue())


def check(files: Files, command: Sequence[str]) -> None:
    """Rebuild from these files alone, and compare every table."""
    cure = (
        "Keep every file that a notebook reads in data/ or notebooks/, and seed its random draws."
    )
    with TemporaryDirectory() as name:
        for path, content in files.items():
            write_whole(Path(name, path), content)
        done = subprocess.run(
            [sys.executable, "-m", "llmgames", *command],
            cwd=name,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise InputError(f"The package would not build. {cure}\n{done.stderr.strip()}")
        for built in sorted(Path(name, EXHIBITS).glob("*")):
            again = Path(name, REBUILT, built.name)
            if built.suffix in COMPARED and not (
                again.is_file() and again.read_bytes() == built.read_bytes()
            ):
                raise InputError(f"The package would rebuild another {built.name}. {cure}")


def readme(command: Sequence[str], notebooks: dict[str, dict[str, Any]], files: Files) -> str:
    runs = {
        (run["design"], run["model"]): run for each in notebooks.values() for run in each["runs"]
    }
    return filled(
        "package.md",
        command=shlex.join(["llmgames", *command]),
        notebooks=notebooks,
        runs=list(runs.values()),
        folders={name.rpartition("/")[0] for name in files},
        python=platform.python_version(),
        system=platform.system(),
    )


def starter() -> dict[str, str]:
    """What `init` writes beside the compendium."""
    pins = f"llmgames=={version('llmgames')}\n{versions.pinned()}"
    return {"README.md": filled("study.md"), "constraints.txt": pins}
