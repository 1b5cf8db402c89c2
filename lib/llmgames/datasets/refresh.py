"""`llmgames sources`: recompute every summary, and replace the old ones only if all succeed."""

from pathlib import Path

from ..exhibits.writing import as_csv, write_whole
from . import lee_kader, responsibility
from .download import HOST, fetch


def refresh(root: Path, copy: Path | None = None, host: str = HOST) -> list[Path]:
    reference, downloads = root / "data" / "reference", root / "data" / "sources"
    folder = fetch(reference / "sources.toml", downloads, copy, host)
    tables = lee_kader.summaries(folder / "kader-lee")
    tables |= responsibility.summaries(folder / "responsibility")
    texts = {
        reference / "computed" / f"{name}.csv": as_csv(table) for name, table in tables.items()
    }
    texts[downloads / "prompts" / "stag_hunt.txt"] = responsibility.template(
        folder / "responsibility"
    )
    for path, text in texts.items():
        write_whole(path, text)
    return list(texts)
