"""A table of decisions from a spreadsheet of replies or choices, under its own column names."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from ..answers.parsing import Parser
from ..answers.reading import Reading
from ..errors import InputError, unknown
from ..files import Row
from ..games.game import Game
from .choices import typed
from .sheets import Sheet, read_sheet

Columns = Mapping[str, str | Sequence[str]]  # ours: theirs
IMPORTED = "imported"
KNOWN = (
    "reply choice other_choice model other_model match round seat finish reasoning tokens".split()
)
COMPUTED = "design trial scripted status payoff steps complete kind origin".split()
FINISHES = {
    "length": "length",
    "max_tokens": "length",
    "refusal": "refusal",
    "content_filter": "refusal",
}


def read_decisions(
    path: str | Path,
    game: Game,
    columns: Columns | None = None,
    *,
    model: str | None = None,
    parser: Parser | None = None,
) -> pd.DataFrame:
    """The table of decisions in a CSV or xlsx file, with one row for each move or for each round.

    `columns` maps our names to the file's. It needs `reply` or `choice`, and for repeated play
    `match`, `round`, and `seat` or `other_choice`. Any other name that it maps is a factor.
    """
    sheet, columns = open_decisions(path, columns or {})
    labels = {
        name: typed(sheet, sheet.place(str(columns[name]))) for name in columns if name not in KNOWN
    }
    table = tabulate(sheet, columns, pd.DataFrame(labels), lambda _: game, model, parser)
    used = {sheet.place(name) for theirs in columns.values() for name in several(theirs)}
    rest = {name: typed(sheet, i) for i, name in sheet.names.items() if i not in used}
    extra = pd.DataFrame(rest, range(len(sheet.body))).iloc[table.pop("row")].reset_index(drop=True)
    extra = extra.rename(columns={name: f"{name}_as_written" for name in table})
    return table.join(extra).assign(design=Path(path).stem)


def several(theirs: str | Sequence[str]) -> list[str]:
    return [theirs] if isinstance(theirs, str) else list(theirs)


def open_decisions(
    path: str | Path, columns: Columns, also: Sequence[str] = ()
) -> tuple[Sheet, dict[str, Any]]:
    """The sheet, and the mapping with each column added that already has one of our names."""
    for name in set(columns) & set(COMPUTED):
        raise InputError(
            f"{name!r} is worked out, not read. Map one of {', '.join(KNOWN)}, or a factor."
        )
    said = [str(columns[name]) for name in ("reply", "choice") if name in columns]
    sheet = read_sheet(path, said[0]) if said else read_sheet(path, "reply", "choice")
    present = {name.casefold() for name in sheet.names.values()}
    present -= {name.casefold() for theirs in columns.values() for name in several(theirs)}
    usual = [name for name in [*KNOWN, *also] if name.casefold() in present]
    found = {name: name for name in usual if not (said and name in ("reply", "choice"))} | dict(
        columns
    )
    if "round" in found and "match" not in found:
        raise InputError(
            f"{path} has rounds, so it needs a column that tells its matches apart. Map `match` to "
            f"one or more of: {', '.join(sheet.names.values())}."
        )
    if not sheet.body:
        raise InputError(f"{path} has a header and no rows.")
    return sheet, found


def tabulate(
    sheet: Sheet,
    columns: Columns,
    labels: pd.DataFrame,
    game_of: Callable[[dict[str, Any]], Game],
    model: str | None = None,
    parser: Parser | None = None,
) -> pd.DataFrame:
    """`labels` has each row's factors, from which `game_of` gives its game."""
    places = {
        name: [sheet.place(each) for each in several(theirs)] for name, theirs in columns.items()
    }
    cells = labels.astype(object).to_dict("records") or [{} for _ in sheet.body]
    rows = []
    for number, (row, cell) in enumerate(zip(sheet.body, cells, strict=True)):
        for move in moves_in(sheet, row, places, game_of(cell), parser):
            rows.append(
                cell
                | move
                | {"row": number, "model": move["model"] or model or Path(sheet.path).stem}
            )
    table = numbered(pd.DataFrame(rows, dtype=object), sheet, list(labels))
    table = with_rivals(table, [game_of(cells[number]) for number in table["row"]])
    about = {"origin": IMPORTED, "design_factors": " ".join(labels), "design_balance": ""}
    return table.assign(scripted=False, kind="model", **about)


def moves_in(
    sheet: Sheet, row: Row, places: Mapping[str, list[int]], game: Game, parser: Parser | None
) -> list[dict[str, Any]]:
    """One move; or both of a round, where the row names the other player and has no seat."""

    def text(name: str) -> str:
        return "\n".join(row.cells[place] for place in places.get(name, ()))

    def whole(name: str, valid: range | None = None) -> int:
        found = sheet.numbers(row, places[name][0]) if name in places else {1}
        if len(found) != 1 or min(found) % 1 or (valid and min(found) not in valid):
            raise unknown(
                name, text(name), valid or ["whole numbers"], f"{sheet.path}, row {row.number}"
            )
        return int(min(found))

    def choice(name: str, seat: int) -> Reading:
        found = sheet.read(row, places[name][0], game, seat, parser=parser)
        if text(name) and found.status != "valid" and not game.numeric(seat):
            valid = map(game.label, game.actions(seat))
            raise unknown("choice", text(name), valid, f"{sheet.path}, row {row.number}")
        return found

    if "match" in places and not text("match").strip():
        raise InputError(f"{sheet.path}, row {row.number} names no match. Fill it in.")
    seat = whole("seat", range(1, game.players + 1))
    finish = FINISHES.get(text("finish").lower(), "stop")
    own = (
        sheet.read(row, places["reply"][0], game, seat, finish, parser)
        if "reply" in places
        else choice("choice", seat)
    )
    other = choice("other_choice", 3 - seat) if "other_choice" in places else None
    shared = {"trial": normalize("NFKC", text("match")) or row.number, "round": whole("round")}
    move = shared | {
        "model": text("model"),
        "seat": seat,
        "choice": own.choice,
        "status": own.status,
    }
    move |= {"other_choice": other and other.choice, "other_model": text("other_model") or None}
    move |= {
        "reply": text("reply") if "reply" in places else None,
        "reasoning": text("reasoning") or None,
    }
    move |= {"tokens": whole("tokens") if text("tokens") else None, "steps": own.steps}
    if other is None or "seat" in places or not text("other_model"):
        return [move]
    return [
        move,
        shared
        | {"model": text("other_model"), "seat": 2, "choice": other.choice, "status": other.status},
    ]


def numbered(table: pd.DataFrame, sheet: Sheet, factors: list[str]) -> pd.DataFrame:
    """Matches and rounds from 1. The file's match names may start again in each cell or model."""
    table = table.where(table.notna(), None)
    for names in [*factors, "trial"], [*factors, "model", "trial"]:
        table["match"] = table.groupby(names, sort=False, dropna=False).ngroup() + 1
        if not (twice := table.duplicated(["match", "round", "seat"])).any():
            break
    else:
        raise InputError(
            f"{sheet.path}, row {sheet.body[table['row'][twice].iloc[0]].number} repeats an earlier "
            "row's match, round and seat. Map the columns that tell them apart."
        )
    table["round"] += int(table["round"].min() == 0)
    table["trial"] = table.groupby([*factors, "model"], dropna=False)["match"].rank(method="dense")
    kinds = dict.fromkeys(("row", "trial", "round", "seat"), "int64") | {"tokens": "float64"}
    return table.astype(kinds).sort_values(["match", "round", "seat"], ignore_index=True)


def with_rivals(table: pd.DataFrame, games: Sequence[Game]) -> pd.DataFrame:
    """In a two-player game, each row gains the other seat's player and choice, and its payoff."""
    if games[0].players == 2:
        others = table.assign(seat=3 - table["seat"]).set_index(["match", "round", "seat"])
        others = others.reindex(pd.MultiIndex.from_frame(table[["match", "round", "seat"]]))
        for name in "choice", "model":
            theirs = others[name].reset_index(drop=True)
            table[f"other_{name}"] = theirs.where(theirs.notna(), table[f"other_{name}"])
    moves = zip(games, table["choice"], table["other_choice"], table["seat"], strict=True)
    payoffs = [
        None if pd.isna(a) or pd.isna(b) else game.payoff(a, b, seat) for game, a, b, seat in moves
    ]
    usable = (table["status"] == "valid") & (
        table["other_choice"].notna() | table["other_choice"].isna().all()
    )
    table = table.assign(
        payoff=pd.Series(payoffs, dtype=float),
        complete=usable.groupby(table["match"]).transform("all"),
    )
    return table.astype({"choice": float, "other_choice": float} if games[0].numeric() else {})
