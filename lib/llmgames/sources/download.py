"""Getting the pinned files, from GitHub or from a copy on disk."""

import tomllib
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from ..errors import InputError

HOST = "https://raw.githubusercontent.com"


def fetch(manifest: Path, folder: Path, copy: Path | None = None, host: str = HOST) -> Path:
    """A folder in which every file of `manifest` has its pinned hash."""
    for name, source in tomllib.loads(manifest.read_text("utf-8")).items():
        for file, pinned in source["sha256"].items():
            path = (copy or folder) / name / file
            if path.is_file() and sha256(path.read_bytes()).hexdigest() == pinned:
                continue
            if copy:
                fault = "is damaged or incomplete" if path.is_file() else "is missing"
                raise InputError(
                    f"{path} {fault}. Take it from {source['repository']} at commit "
                    f"{source['commit']}. The summaries are unchanged."
                )
            download(
                f"{host}/{source['repository']}/{source['commit']}/{quote(file)}", path, pinned
            )
    return copy or folder


def download(url: str, path: Path, pinned: str) -> None:
    try:
        with urlopen(url, timeout=60) as response:
            content = response.read()
    except (OSError, HTTPException) as error:
        raise InputError(
            f"Could not download {url} ({error}). Try again, or name a copy with --from DIR. The "
            "summaries are unchanged."
        ) from None
    if sha256(content).hexdigest() != pinned:
        raise InputError(f"{url} arrived damaged. Try again. The summaries are unchanged.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
