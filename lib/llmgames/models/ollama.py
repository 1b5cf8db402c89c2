"""A private Ollama server for one local model, downloaded from Hugging Face."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from ..errors import CollectionError
from .model import Model

SLOTS = 4
# ChatML that leaves a final assistant message open, which prefilling needs.
TEMPLATE = """{{- range $i, $m := .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if eq (len (slice $.Messages $i)) 1 }}{{ if ne .Role "assistant" }}<|im_end|>
<|im_start|>assistant
{{ end }}{{ else }}<|im_end|>
{{ end }}{{ end }}"""
SAMPLER = "PARAMETER top_k 0\nPARAMETER top_p 1\nPARAMETER repeat_penalty 1\n"
# Holds the server for as long as our end of a pipe is open, so even `kill -9` stops it.
WATCHDOG = """import subprocess, sys, threading
server = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
threading.Thread(target=lambda: (sys.stdin.read(), server.terminate()), daemon=True).start()
import os; os._exit(server.wait())"""


@dataclass(frozen=True)
class LocalServer:
    api_base: str
    tag: str
    served: str
    versions: dict[str, str]
    count_tokens: Callable[[str], int]


def program() -> str:
    found = shutil.which("ollama") or shutil.which("ollama", path=Path(sys.executable).parent)
    if found is None:
        raise CollectionError(
            "Local models need Ollama: install it from ollama.com, or use the conda environment "
            "in environment.yml."
        )
    return found


@contextmanager
def serve(model: Model) -> Iterator[LocalServer]:
    from tokenizers import Tokenizer

    ollama = program()
    repo, _, quantisation = model.id.removeprefix("local/").partition(":")
    weights = download(repo, model.revision)
    recipe = modelfile(weights, model) + threads()
    served = f"{repo}@{weights.name}"
    tag = "llmgames-" + sha256(f"{served} {quantisation} {recipe}".encode()).hexdigest()[:16]
    store = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "llmgames" / "ollama"
    store.mkdir(parents=True, exist_ok=True)
    with server(ollama, store, model.context) as environment:

        def command(*arguments: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(
                [ollama, *arguments], env=environment, capture_output=True, text=True
            )

        with FileLock(store / "import.lock"), tempfile.TemporaryDirectory(dir=store) as folder:
            if command("show", tag).returncode:
                print(f"Importing {repo} into Ollama, once.", file=sys.stderr)
                copy_without_links(weights, Path(folder))
                (file := Path(folder, "Modelfile")).write_text(f"FROM .\n{recipe}")
                flags = ["-q", quantisation] if quantisation else []
                if (done := command("create", tag, "-f", str(file), *flags)).returncode:
                    reason = done.stderr.rpartition("Error:")[2].strip()[-300:]
                    raise CollectionError(
                        f"Ollama could not import {repo}: {reason}. Serve it yourself and give "
                        "its api_base."
                    )
        tokenizer = Tokenizer.from_file(str(weights / "tokenizer.json"))
        api_base = f"http://{environment['OLLAMA_HOST']}/v1"
        versions = {"ollama": command("--version").stdout.split()[-1]}
        yield LocalServer(api_base, tag, served, versions, lambda text: len(tokenizer.encode(text)))


def download(repo: str, revision: str | None) -> Path:
    """The folder of one commit of a model. Its name is the commit."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError

    def fetch(revision: str | None) -> Path:
        wanted = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
        return Path(
            snapshot_download(repo, revision=revision, allow_patterns=wanted, ignore_patterns="*/*")
        )

    try:
        return fetch(revision)
    except (HfHubHTTPError, OSError, ValueError) as error:
        with suppress(HfHubHTTPError, OSError, ValueError):  # a mirror may hold only the head
            if revision and (head := fetch(None)).name == revision:
                return head
        raise CollectionError(
            f"Could not download {repo} from Hugging Face ({type(error).__name__}). Check the "
            "name, the revision and the network."
        ) from None


def modelfile(weights: Path, model: Model) -> str:
    files = [weights / "tokenizer_config.json", weights / "chat_template.jinja"]
    if any(file.is_file() and "<|im_start|>" in file.read_text("utf-8") for file in files):
        return f'TEMPLATE """{TEMPLATE}"""\nPARAMETER stop <|im_end|>\n{SAMPLER}'
    if model.logprobs == "prefill":
        raise CollectionError(
            f'{model.name} does not use ChatML, so it cannot be prefilled. Set logprobs = "none".'
        )
    return SAMPLER


def threads() -> str:
    """Ollama takes every core, and crawls when it must share them. LLMGAMES_THREADS caps it."""
    count = os.environ.get("LLMGAMES_THREADS", "")
    if count and not count.isdecimal():
        raise CollectionError(f"LLMGAMES_THREADS is a number of cores, not {count!r}.")
    return f"PARAMETER num_thread {count}\n" if count else ""


def copy_without_links(weights: Path, folder: Path) -> None:
    """Ollama refuses the symbolic links of Hugging Face's cache."""
    for file in filter(Path.is_file, weights.iterdir()):
        try:
            os.link(file.resolve(), folder / file.name)
        except OSError:
            shutil.copyfile(file, folder / file.name)


@contextmanager
def server(ollama: str, store: Path, context: int | None) -> Iterator[dict[str, str]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(store),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",
        "OLLAMA_CONTEXT_LENGTH": str(context),
        "OLLAMA_NUM_PARALLEL": str(SLOTS),
        "OLLAMA_KEEP_ALIVE": "-1",
    }
    with (store / "server.log").open("wb") as output:
        command = [sys.executable, "-c", WATCHDOG, ollama, "serve"]
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C must let calls in flight finish
        )
    try:
        deadline = time.monotonic() + 60
        while not listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise CollectionError(f"Ollama did not start. See {store / 'server.log'}.")
            time.sleep(0.1)
        yield environment
    finally:
        process.communicate()


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
