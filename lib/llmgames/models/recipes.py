"""How each kind of local model is brought into our own Ollama store."""

import json
import mmap
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from ..errors import CollectionError
from . import weights
from .model import Model

# ChatML that leaves a final assistant message open, which prefilling needs.
TEMPLATE = """{{- range $i, $m := .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if eq (len (slice $.Messages $i)) 1 }}{{ if ne .Role "assistant" }}<|im_end|>
<|im_start|>assistant
{{ end }}{{ else }}<|im_end|>
{{ end }}{{ end }}"""
CHATML = f'TEMPLATE """{TEMPLATE}"""\nPARAMETER stop <|im_end|>\n'
SAMPLER = "PARAMETER top_k 0\nPARAMETER top_p 1\nPARAMETER repeat_penalty 1\n"


@dataclass(frozen=True)
class Recipe:
    served: str
    base: str  # what follows FROM
    modelfile: str  # all but that line
    quantisation: str = ""
    files: Sequence[Path] = ()  # that must stand beside the Modelfile

    @property
    def tag(self) -> str:
        return "llmgames-" + short_hash(f"{self.served} {self.quantisation} {self.modelfile}")


def short_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def store() -> Path:
    return weights.cache() / "ollama"


def recipe(model: Model) -> Recipe:
    if model.id.startswith(weights.PULLED):
        return from_store(model)
    return from_gguf(model) if model.id.startswith(weights.GGUF) else from_safetensors(model)


def from_safetensors(model: Model, download: bool = True) -> Recipe:
    repo, _, quantisation = model.id.removeprefix("local/").partition(":")
    folder = weights.safetensors(repo, model.revision, download)
    files = [file for file in folder.iterdir() if file.is_file()]
    templates = [f for f in files if f.name in ("tokenizer_config.json", "chat_template.jinja")]
    chatml = any("<|im_start|>" in file.read_text("utf-8") for file in templates)
    modelfile = CHATML * chatml + SAMPLER + threads()
    return Recipe(f"{repo}@{folder.name}", ".", modelfile, quantisation, files)


def from_gguf(model: Model) -> Recipe:
    source = model.weights or model.id.removeprefix(weights.GGUF)
    file = weights.gguf_file(source, download=True)
    served = checked(model, weights.gguf_hash(source))
    return Recipe(served, json.dumps(str(file), ensure_ascii=False), settings(model, file))


def from_store(model: Model) -> Recipe:
    """Its files are linked into our store, so the user's own is only read."""
    name = model.id.removeprefix(weights.PULLED)
    theirs, manifest = weights.pulled(name, model.revision)
    served = checked(model, weights.file_hash(manifest))
    listed = json.loads(manifest.read_text("utf-8"))
    layers = filter(None, [listed.get("config"), *(listed.get("layers") or ())])
    kinds = {weights.blob(theirs, layer): layer["mediaType"] for layer in layers}
    ggufs = [blob for blob, kind in kinds.items() if kind.endswith(".model")]
    if not ggufs:
        raise CollectionError(f"{name} has no weights on this machine. Name one that runs here.")
    base = store().joinpath("manifests", *weights.REGISTRY, f"pulled-{short_hash(served)}")
    base.mkdir(parents=True, exist_ok=True)
    (store() / "blobs").mkdir(exist_ok=True)
    with FileLock(store() / "import.lock"):
        for blob in kinds:
            if not (ours := store() / "blobs" / blob.name).exists():
                ours.unlink(missing_ok=True)
                link(blob.resolve(), ours, os.symlink)
        shutil.copyfile(manifest, base / "latest")
    return Recipe(served, base.name, settings(model, ggufs[0]))


def checked(model: Model, found: str) -> str:
    if not found.startswith(model.revision or ""):
        raise CollectionError(
            f"{model.name} now has the hash {found}, not its revision {model.revision}. Restore "
            "those weights, or change the revision to start afresh."
        )
    return f"{model.id.partition('/')[2]}@{found}"


def settings(model: Model, gguf: Path) -> str:
    """A GGUF may bring samplers of its own, so more are turned off."""
    others = "PARAMETER min_p 0\nPARAMETER presence_penalty 0\nPARAMETER frequency_penalty 0\n"
    context = f"PARAMETER num_ctx {model.context}\n"
    return CHATML * uses_chatml(gguf) + SAMPLER + others + context + threads()


def uses_chatml(gguf: Path) -> bool:
    """Whether the file's own chat template is plain ChatML, with no thinking of its own."""
    with gguf.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        name = b"tokenizer.chat_template"
        if (at := content.find(name, 0, 100_000_000)) < 0:
            return False
        content.seek(at + len(name) + 4)  # past the value's type; its length comes next
        length = int.from_bytes(content.read(8), "little")
        template = content.read(min(100_000, length))
    return b"<|im_start|>" in template and b"im_sep" not in template and b"<think>" not in template


def link(source: Path, target: Path, otherwise: Callable[[Path, Path], object]) -> None:
    try:
        os.link(source, target)
    except OSError:
        otherwise(source, target)


def threads() -> str:
    """Ollama takes every core, and crawls when it must share them. LLMGAMES_THREADS caps it."""
    count = os.environ.get("LLMGAMES_THREADS", "")
    if count and not count.isdecimal():
        raise CollectionError(f"LLMGAMES_THREADS is a number of cores, not {count!r}.")
    return f"PARAMETER num_thread {count}\n" if count else ""
