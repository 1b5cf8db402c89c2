"""Batches whose replies have yet to be taken in. Each is on disk before it is submitted."""

import json
import os
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..errors import LogError
from ..models.model import Model
from ..play.keys import canonical, digest, spellings
from ..play.log import Log
from ..play.log_files import files_under

FORMAT = 2
SUFFIX = ".batch"


class State(StrEnum):
    """In each, what a batch reserves counts as spent, and no run sends its requests again.

    A request leaves its batch when it is taken in or given up. The file goes with the last one.
    """

    WRITTEN = "written"  # nothing that can be billed was sent; only earlier releases store this
    UNSURE = "perhaps submitted"  # we have no answer, so it is looked for
    RUNNING = "running"
    ENDED = "ended"  # by the provider's word, but these requests' results have not come


@dataclass
class Batch:
    token: str  # ours; it starts the name of each request, so that results can be traced to it
    account: str
    made: float
    requests: dict[str, dict[str, Any]]  # by name: the `record` so far, and the dollars `reserved`
    remote: str | None = None  # the provider's id, once it has answered
    others: list[str] = field(default_factory=list)  # batches that were found not to be this one
    state: State = State.WRITTEN
    since: float = 0  # when it entered that state
    format: int = FORMAT

    @property
    def day(self) -> date:
        return datetime.fromtimestamp(self.made, UTC).date()

    @property
    def reserved(self) -> float:
        return float(sum(request["reserved"] for request in self.requests.values()))

    @property
    def keys(self) -> set[str]:
        return {key for request in self.requests.values() for key in spellings(request["record"])}

    @property
    def asked(self) -> tuple[str, str | None]:
        """The id and revision of its model."""
        record = next(iter(self.requests.values()))["record"]
        return record["model"], record["revision"]


def write_durably(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)


def account_of(model: Model, revision: str | None) -> str:
    """Where a batch can be asked after. It is hashed, since a URL may hold a password."""
    address = model.address
    return digest(canonical([model.id, revision, address and address.rstrip("/")]))


def files(log: Log) -> list[Path]:
    return sorted(path for path in files_under(log.folder) if path.suffix == SUFFIX)


def read(path: Path) -> Batch | None:
    """None if the file is damaged."""
    try:
        content = json.loads(path.read_text("utf-8"))
        if content["format"] > FORMAT:
            raise LogError(f"{path} is from a newer llmgames. Upgrade.")
        if content["format"] == 1:
            state = State.RUNNING if content["remote"] else State.UNSURE
            content |= {"state": state, "since": content["made"], "format": FORMAT}
        batch = Batch(**content | {"state": State(content["state"])})
        return batch if batch.keys else None
    except (ValueError, KeyError, TypeError):
        return None


def batches(log: Log) -> dict[Path, Batch]:
    found = {}
    for path in files(log):
        if (batch := read(path)) is None:
            raise LogError(
                f"{path} is damaged. Restore it, or run `llmgames batches --give-up {path.stem}` "
                "to buy its replies again."
            )
        found[path] = batch
    return found
