"""Batches whose replies have yet to be taken in. Each is on disk before it is submitted."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import LogError
from ..models.model import Model
from ..play.keys import canonical, digest
from ..play.log import Log
from ..play.log_files import files_under

FORMAT = 1
SUFFIX = ".batch"


@dataclass
class Batch:
    token: str  # ours; it starts the name of each request, so that results can be traced to it
    account: str
    made: float
    requests: dict[str, dict[str, Any]]  # by name: the `record` so far, and the dollars `reserved`
    remote: str | None = None  # the provider's id, once it has answered
    others: list[str] = field(default_factory=list)  # batches that were found not to be this one
    format: int = FORMAT

    @property
    def reserved(self) -> float:
        return float(sum(request["reserved"] for request in self.requests.values()))

    @property
    def keys(self) -> set[str]:
        return {request["record"]["key"] for request in self.requests.values()}

    def save(self, path: Path) -> None:
        draft = path.with_name(f".{path.name}.draft")
        with draft.open("w", encoding="utf-8") as file:
            file.write(json.dumps(vars(self)))
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)


def account_of(model: Model) -> str:
    """Where a batch can be asked after. It is hashed, since a URL may hold a password."""
    return digest(
        canonical([model.id, model.revision, model.api_base and model.api_base.rstrip("/")])
    )


def batches(log: Log) -> dict[Path, Batch]:
    found = {}
    for path in (path for path in files_under(log.folder) if path.suffix == SUFFIX):
        try:
            content = json.loads(path.read_text("utf-8"))
            if content["format"] > FORMAT:
                raise LogError(f"{path} is from a newer llmgames. Upgrade.")
            found[path] = Batch(**content)
        except (ValueError, KeyError, TypeError):
            raise LogError(
                f"{path} is damaged. Restore it, or delete it to buy its replies again."
            ) from None
    return found


def pending_keys(log: Log) -> set[str]:
    return {key for batch in batches(log).values() for key in batch.keys}
