"""Writing a study's exhibits, each with whose numbers it shows and how many."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakSet

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from ..datasets.decisions import IMPORTED
from ..exhibits.catalogue import Entry
from ..exhibits.folder import Exhibit, Folder
from ..exhibits.writing import write_whole
from ..measure import units
from ..play.decisions import OURS, SCRIPTED
from ..play.exchanges import Replayable
from . import showing
from .missing import in_yellow
from .provenance import ONE_ARM, Recording
from .replaying import Replay

USUAL_ONLY = f"{OURS}, usual prompt only"
FROM_A_FILE = "the decisions were imported, so the prompts and settings behind them are not known"


@dataclass
class Writer:
    """With no `folder`, the notebook runs only for its decisions, and nothing is written."""

    folder: Folder | None
    listing: Path | None = None  # the file from which `paper` learns what was replayed
    replays: list[dict[str, Any]] = field(default_factory=list)  # what that file holds
    known: WeakSet[Replay] = field(default_factory=WeakSet)
    recordings: dict[tuple[str, str], Recording] = field(default_factory=dict)
    own_prompts: dict[str, None] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    lacking: dict[str, bool] = field(default_factory=dict)  # by design, whether it lacks replies

    def learn(self, replay: Replay, missing: str | None) -> None:
        """`missing` is the line that says what it lacks."""
        self.known.add(replay)
        name = replay.declared.name
        self.lacking[name] = bool(replay.lacking)
        self.own_prompts |= dict.fromkeys(replay.declared.own_prompts)
        self.kinds |= units.kinds(replay.decisions)
        for model, recording in replay.recordings.items():
            self.recordings[name, model] = recording
            if self.folder:
                self.folder.runs[f"{name} {model}"] = recording.facts
        if self.listing:
            self.replays.append(summary(replay, missing))
            write_whole(self.listing, json.dumps(self.replays))

    def save(self) -> None:
        if self.folder and (self.folder.exhibits or self.folder.runs):
            self.folder.save()

    def write(
        self,
        name: str,
        entry: Entry,
        table: pd.DataFrame,
        figure: Figure | None,
        data: pd.DataFrame | None,
        models: Sequence[str],
        known: Replayable,
    ) -> None:
        if self.folder is None:
            return
        n, example = "", None
        if data is not None:
            n = self.describe_n(data, models)
            example = showing.for_report(data, entry.shows, models, known)
            table = self.with_origins(table, data) if "model" in table else table
        origins = list(table["origin"].dropna().unique()) if "origin" in table else []
        if data is not None and "model" in table and figure is None:
            table = with_absent(table, data, models)
        origin = "; ".join(origins) or (OURS if data is not None else "computed here")
        kind = "table" if figure is None else "figure"
        exhibit = Exhibit(name, kind, entry.caption, n, origin, example, entry.title)
        exhibit.catalogue = entry.catalogue
        exhibit.imported = data is not None and bool(imported(data))
        lacking = ", ".join(design for design, lacks in self.lacking.items() if lacks)
        earlier = self.folder.path / f"{name}.csv"
        # A command builds in a folder of its own, and decides later what to publish.
        spare = bool(lacking) and not self.folder.notebook and earlier.is_file()
        display(*self.folder.add(exhibit, table, figure, entry.columns, write=not spare))
        if spare:
            in_yellow(
                f"Not saved, since {lacking} lacks replies: the earlier {earlier.parent.name}/{name} "
                "stays. To replace it all the same, delete its .csv."
            )
        if figure is not None and figure.canvas.manager:  # pyplot would show it a second time
            from matplotlib import pyplot

            pyplot.close(figure)

    def quote(self, name: str, text: str) -> None:
        if self.folder:
            self.folder.numbers[re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-")] = text
            self.folder.save()

    def remarks(self, data: pd.DataFrame) -> dict[str, list[str]]:
        """Each remark on how a model was asked, with the models that it is about."""
        found = {FROM_A_FILE: names} if (names := imported(data)) else {}
        for design, model in data[["design", "model"]].drop_duplicates().itertuples(index=False):
            for remark in getattr(self.recordings.get((design, model)), "remarks", ()):
                found[remark] = list(dict.fromkeys([*found.get(remark, []), model]))
        return found

    def describe_n(self, data: pd.DataFrame, models: Sequence[str]) -> str:
        """Each model's valid n out of n, and how it was asked where that departs from the design."""
        counts = []
        for name in dict.fromkeys([*models, *data["model"][~data["scripted"]]]):
            valid = data["status"][data["model"] == name] == "valid"
            share = f"{valid.sum():,} of {len(valid):,}" if len(valid) else "not recorded"
            counts.append(f"{name} {share}")
        shared: dict[str, list[str]] = {}
        for remark, names in self.remarks(data).items():
            shared.setdefault(", ".join(names), []).append(remark)
        sentences = [f"Valid decisions: {'; '.join(counts)}.", self.completion(data)]
        sentences += [f"For {names}: {'; '.join(said)}." for names, said in shared.items()]
        if self.own_prompts:
            sentences.append(f"The user's own prompts: {', '.join(self.own_prompts)}.")
        return " ".join(filter(None, sentences))

    def completion(self, data: pd.DataFrame) -> str:
        """In repeated play, each model's complete matches out of those started, by role if any."""
        repeated = {
            design for (design, _), own in self.recordings.items() if own.facts["rounds"] > 1
        }
        own = data[data["design"].isin(repeated)].reset_index(drop=True)
        own = own.assign(whole=units.finished(own), role=own.get("role"))[~own["scripted"]]
        counts: dict[str, list[str]] = {}
        matches = own.drop_duplicates(["design", "model", "match"])
        for (model, role), cell in units.groups(matches, ["model", "role"]):
            label = f" ({role})" if pd.notna(role) else ""
            counts.setdefault(model, []).append(f"{cell['whole'].sum():,} of {len(cell):,}{label}")
        listed = "; ".join(f"{model} {', '.join(parts)}" for model, parts in counts.items())
        return f"Complete matches: {listed}." if counts else ""

    def with_origins(self, table: pd.DataFrame, data: pd.DataFrame) -> pd.DataFrame:
        """Every row says whose it is. Others' numbers come with an origin already."""
        table = table.reset_index(drop=all(name is None for name in table.index.names))
        kinds = self.kinds | units.kinds(data) | units.kinds(table)
        known = {name: SCRIPTED for name, kind in kinds.items() if kind == "script"}
        for name in self.remarks(data).get(ONE_ARM, []):
            arms = data[data["model"] == name].reindex(columns=units.balanced(data))
            known[name] = USUAL_ONLY if (arms.nunique() <= 1).all() else OURS
        known |= dict.fromkeys(imported(data), IMPORTED)
        ours = table["model"].map(lambda name: known.get(name, OURS)).astype(object)
        origin = table["origin"].astype(object).fillna(ours) if "origin" in table else ours
        return table.drop(columns="origin", errors="ignore").assign(origin=origin)


def summary(replay: Replay, missing: str | None) -> dict[str, Any]:
    """What a command must know of a replay, as JSON can hold it."""
    return {
        "design": replay.declared.name,
        "notebook": replay.declared.notebook,
        "models": [model.model_dump(mode="json") for model in replay.declared.models],
        "played": list(replay.decisions["model"].unique()),
        "settled": list(replay.full),
        "owed": replay.owed,
        "complaint": missing if replay.broken else None,
    }


def imported(data: pd.DataFrame) -> list[str]:
    origins = units.ours(data, "origin")
    return [] if origins is None else list(data["model"][origins == IMPORTED].unique())


def with_absent(table: pd.DataFrame, data: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """Adds a row for each model that has none, to say why."""
    ours = table["origin"].isin([OURS, USUAL_ONLY, SCRIPTED, IMPORTED])
    reasons = dict.fromkeys(data["model"], "no valid replies")
    reasons |= dict.fromkeys(data["model"][data["status"] == "valid"], "too few valid replies")
    baselines = set(table["baseline"]) if "baseline" in table else set()  # of an effect by model
    absent = [name for name in models if name not in set(table["model"][ours]) | baselines]
    rows = [{"model": name, "origin": reasons.get(name, "not recorded")} for name in absent]
    return pd.concat([table.astype(object), pd.DataFrame(rows, dtype=object)]).infer_objects()
