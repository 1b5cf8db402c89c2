"""Where a local model's weights are, and the hash that is its revision."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import CollectionError, InputError

PULLED, GGUF = "pulled/", "gguf/"  # start the ids of models that are not safetensors
STORES = (
    "~/.ollama/models",
    "/usr/share/ollama/.ollama/models",
    "/var/lib/ollama/.ollama/models",
    "/var/lib/ollama",
)
REGISTRY = ("registry.ollama.ai", "library")


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "llmgames"


def manifest(name: str, revision: str | None = None) -> tuple[Path, Path] | None:
    """The store of a model that the user's Ollama has, and its manifest there.

    A newer Ollama keeps it under manifests-v2, and may leave an altered copy in the old place.
    That copy serves only if `revision` is its hash.
    """
    *owner, last = name.split("/")
    model, _, tag = last.partition(":")
    whole: list[str] = [*REGISTRY[: max(0, 2 - len(owner))], *owner, model, tag or "latest"]
    host, *parts = whole
    new_host = "ollama.com" if host == REGISTRY[0] else host.replace(":", "%3A")
    places = Path("manifests-v2", new_host, *parts), Path("manifests", host, *parts)
    stores = [own] if (own := os.environ.get("OLLAMA_MODELS")) else STORES
    for store in (Path(each).expanduser() for each in stores if ".." not in whole):
        found = [runnable(store, store / at) for at in places if os.path.isfile(store / at)]
        if found:
            return store, max(found, key=lambda path: file_hash(path).startswith(revision or ""))
    return None


def runnable(store: Path, path: Path) -> Path:
    """A tag may name a list of manifests, one for each runner. Ours is the first GGUF at hand."""
    for each in json.loads(path.read_bytes()).get("manifests") or ():
        if each.get("format", "gguf") == "gguf" and blob(store, each).is_file():
            return blob(store, each)
    return path


def blob(store: Path, entry: dict[str, Any]) -> Path:
    return store / "blobs" / str(entry["digest"]).replace(":", "-")


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def pulled(name: str, revision: str | None) -> tuple[Path, Path]:
    if (found := manifest(name, revision)) is None:
        raise InputError(
            f"Ollama has no model {name}. Run `ollama pull {name}`, or set OLLAMA_MODELS to its "
            "store. To replay without it, give its `revision` in the roster."
        )
    return found


def pulled_digest(name: str, revision: str | None = None) -> str:
    return file_hash(pulled(name, revision)[1])


def gguf_file(source: str, download: bool) -> Path:
    """A path, or `ORG/REPO/FILE.gguf` on Hugging Face. A copy that is at hand is never replaced."""
    if (path := Path(source).expanduser()).is_file():
        return path.resolve()
    if source.count("/") < 2 or source.startswith((".", "/", "~")):
        raise InputError(
            f"There is no file {source}. Give a path, or ORG/REPO/FILE.gguf on Hugging Face."
        )
    from huggingface_hub import hf_hub_download

    owner, repo, file = source.split("/", 2)
    for offline in True, not download:
        with suppress(OSError, ValueError):
            return Path(
                hf_hub_download(f"{owner}/{repo}", file, local_files_only=offline)
            ).resolve()
    raise CollectionError(
        f"Could not download {source} from Hugging Face. Check the name and the network."
    )


def gguf_hash(source: str) -> str:
    """Hashing takes seconds, so the result is kept until the file changes."""
    try:
        path = gguf_file(source, download=False)
    except CollectionError:
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        owner, repo, file = source.split("/", 2)
        try:
            return str(get_hf_file_metadata(hf_hub_url(f"{owner}/{repo}", file)).etag)
        except Exception as error:  # its network errors share no base
            raise InputError(
                f"{source} is neither a file nor found on Hugging Face ({type(error).__name__})."
            ) from None
    stamp = json.dumps([str(path), path.stat().st_size, path.stat().st_mtime_ns])
    note = cache() / "hashes" / hashlib.sha256(stamp.encode()).hexdigest()
    if not note.is_file() or note.stat().st_size != 64:
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(file_hash(path))
    return note.read_text()


def safetensors(repo: str, revision: str | None, download: bool = True) -> Path:
    """The folder of one commit of a model. Its name is the commit."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError

    kinds = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
    wanted = {"allow_patterns": kinds, "ignore_patterns": "*/*", "local_files_only": not download}
    try:
        return Path(snapshot_download(repo, revision=revision, **wanted))
    except (HfHubHTTPError, OSError, ValueError) as error:
        with suppress(HfHubHTTPError, OSError, ValueError):  # a mirror may hold only the head
            if revision and (head := Path(snapshot_download(repo, **wanted))).name == revision:
                return head
        raise CollectionError(
            f"Could not download {repo} from Hugging Face ({type(error).__name__}). Check the "
            "name, the revision and the network."
        ) from None
