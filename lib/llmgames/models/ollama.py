"""A private Ollama server for one local model."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock

from ..errors import CollectionError
from . import weights
from .model import Model
from .recipes import CHATML, Recipe, from_safetensors, link, recipe, store

SLOTS = 4
NO_SAFETENSORS = 0, 34, 1  # the first Ollama that cannot import them
# Holds the server for as long as our end of a pipe is open, so even `kill -9` stops it.
WATCHDOG = """import subprocess, sys, threading
server = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
threading.Thread(target=lambda: (sys.stdin.read(), server.terminate()), daemon=True).start()
import os; os._exit(server.wait())"""


@dataclass(frozen=True)
class LocalServer:
    address: str
    tag: str
    served: str
    versions: dict[str, str]
    prefills: bool  # whether its template leaves a last assistant message open

    async def count_tokens(self, messages: list[dict[str, str]], room: int) -> int:
        """A prompt's tokens, at most. If its bytes do not fit the `room`, the server counts them."""
        most = sum(len(each["content"].encode(errors="replace")) + 8 for each in messages)
        if most <= room:
            return most
        answer = await asyncio.to_thread(chat, self.address, self.tag, messages, truncate=False)
        return int(answer.get("prompt_eval_count") or most)  # it refuses what is too long


def chat(address: str, tag: str, messages: list[dict[str, str]], **options: bool) -> Any:
    request = {"model": tag, "messages": messages, "stream": False, "options": {"num_predict": 1}}
    url = f"{address}/api/chat"
    return httpx.post(url, json=request | options, timeout=3600, trust_env=False).json()


def program() -> str:
    found = shutil.which("ollama") or shutil.which("ollama", path=Path(sys.executable).parent)
    if found is None:
        raise CollectionError(
            "Local models need Ollama: install it from ollama.com, or use the conda environment "
            "in environment.yml."
        )
    return found


def command(port: int, *words: str) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_MODELS": str(store())}
    return subprocess.run([program(), *words], env=environment, capture_output=True, text=True)


def version() -> str:
    """Of the program itself, whatever server may be running."""
    done = command(free_port(), "--version")
    return str([*re.findall(r"\d+\.\d+\.\d+", done.stdout + done.stderr), "0.0.0"][0])


def check(model: Model) -> None:
    """Before any download: a newer Ollama can serve safetensors only if an older one imported them."""
    found = version()
    if not model.id.startswith("local/") or tuple(map(int, found.split("."))) < NO_SAFETENSORS:
        return
    with suppress(CollectionError, OSError):
        tag = from_safetensors(model, download=False).tag
        if store().joinpath("manifests", *weights.REGISTRY, tag).is_dir():
            return
    raise CollectionError(
        f"Ollama {found} cannot import the safetensors of {model.name}. Either name a GGUF file or "
        "a model from `ollama pull` instead, or use Ollama 0.24.0 from the conda environment in "
        "environment.yml."
    )


@contextmanager
def serve(model: Model) -> Iterator[LocalServer]:
    found, port = recipe(model), free_port()
    store().mkdir(parents=True, exist_ok=True)
    with server(port, model.context):
        with FileLock(store() / "import.lock"):
            if command(port, "show", found.tag).returncode:
                create(port, found, model)
        address = f"http://127.0.0.1:{port}"
        prefills = CHATML in found.modelfile or leaves_open(address, found.tag, model)
        yield LocalServer(address, found.tag, found.served, {"ollama": version()}, prefills)


def create(port: int, found: Recipe, model: Model) -> None:
    print(f"Importing {model.name} into Ollama, once.", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=store()) as folder:
        for file in found.files:  # Ollama refuses the cache's symbolic links
            link(file.resolve(), Path(folder, file.name), shutil.copyfile)
        modelfile = Path(folder, "Modelfile")
        modelfile.write_text(f"FROM {found.base}\n{found.modelfile}", "utf-8")
        flags = ["-q", found.quantisation] if found.quantisation else []
        done = command(port, "create", found.tag, "-f", str(modelfile), *flags)
    if done.returncode:
        reason = done.stderr.rpartition("Error:")[2].strip()[-300:]
        raise CollectionError(
            f"Ollama could not import {model.name}: {reason}. Serve it yourself and give its api_base."
        )


def leaves_open(address: str, tag: str, model: Model) -> bool:
    """Whether a model's own template can be prefilled. With no template it would see no roles."""
    messages = [{"role": "user", "content": "ASKED"}, {"role": "assistant", "content": "BEGUN"}]
    answer = chat(address, tag, messages, _debug_render_only=True)
    rendered = (answer.get("_debug_info") or {}).get("rendered_template")
    if "error" in answer or (rendered and not re.sub(r"ASKED|BEGUN|\s", "", rendered)):
        fault = answer.get("error", "it knows no chat template for it")
        raise CollectionError(
            f"Ollama cannot chat with {model.name}: {fault}. Use a model from `ollama pull`."
        )
    return bool(rendered and rendered.endswith("BEGUN"))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def server(port: int, context: int | None) -> Iterator[None]:
    environment = os.environ | {
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(store()),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_GO_TEMPLATE": "1",  # else a newer Ollama may prefer the model's own to ours
        "OLLAMA_NOPRUNE": "1",
        "OLLAMA_CONTEXT_LENGTH": str(context),
        "OLLAMA_NUM_PARALLEL": str(SLOTS),
        "OLLAMA_KEEP_ALIVE": "-1",
    }
    with (store() / "server.log").open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-c", WATCHDOG, program(), "serve"],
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
                raise CollectionError(f"Ollama did not start. See {output.name}.")
            time.sleep(0.1)
        yield
    finally:
        process.communicate()


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
