"""Where a compendium keeps its files."""

from pathlib import Path

from .errors import InputError

ROSTER = Path("data/models.toml")
PARTS = (
    "data/models.toml",
    "data/prompts/*",
    "data/reference/**/*",
    "data/replies/*.gz",
    "docs/*",
    "notebooks/*.ipynb",
)
IGNORED = (
    ".env",
    ".lock",
    ".ipynb_checkpoints/",
    "build/",
    "results/",
    "data/replies/local/",
    "data/imports/",
    "data/sources/",
)


def packaged() -> Path:
    """The compendium that came with this package: inside the wheel, or the checkout around it."""
    here = Path(__file__).resolve().parent
    return here / "compendium" if (here / "compendium").is_dir() else here.parents[1]


def nearest() -> Path | None:
    """The compendium that the working folder lies in."""
    return next((p for p in (Path.cwd(), *Path.cwd().parents) if (p / ROSTER).is_file()), None)


def roster() -> Path:
    return (nearest() or packaged()) / ROSTER


def required() -> Path:
    if (root := nearest()) is None:
        raise InputError(
            f"No compendium here: no folder above {Path.cwd()} holds {ROSTER}. Go to one, or make "
            "one with `llmgames init DIR`."
        )
    return root


def create(folder: Path) -> int:
    """Copy the packaged compendium into `folder`, unless any of its files is there already."""
    source = packaged()
    found = (path for part in PARTS for path in source.glob(part) if path.is_file())
    files = {folder / path.relative_to(source): path.read_bytes() for path in found}
    files[folder / ".gitignore"] = "\n".join([*IGNORED, ""]).encode()
    if taken := [path for path in files if path.exists() or path.is_symlink()]:
        raise InputError(f"{taken[0]} exists, and init never overwrites. Name another folder.")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return len(files)
