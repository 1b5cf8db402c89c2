"""Where a compendium keeps its files."""

from pathlib import Path

ROSTER = Path("data/models.toml")


def packaged() -> Path:
    """The compendium that came with this package: inside the wheel, or the checkout around it."""
    here = Path(__file__).resolve().parent
    return here / "compendium" if (here / "compendium").is_dir() else here.parents[1]


def nearest() -> Path | None:
    """The compendium that the working folder lies in."""
    return next((p for p in (Path.cwd(), *Path.cwd().parents) if (p / ROSTER).is_file()), None)


def roster() -> Path:
    return (nearest() or packaged()) / ROSTER
