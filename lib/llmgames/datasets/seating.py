"""Which of a file's rows make one match, and which of those one group's round."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import pandas as pd

from ..errors import InputError
from ..files import Row
from ..games.game import Game
from ..games.rules import simultaneous
from .columns import GROUPED, PLAYERS, Reader, by_move
from .sheets import MISSING

PLACE = ["match", "round", "group", "seat"]
REPEATS = "repeats an earlier row's match, round and seat. Map the columns that tell them apart."
AGAIN = (
    "If match numbers start again for each treatment or model, map `match` to a list of "
    'columns, as in ["treatment", "session"].'
)
CROWDED = (
    "is one more than its group has seats. Check the game, and map `group`; or if that is a "
    f'treatment, map it under another name, as in {{"treatment": "group"}}. {AGAIN}'
)


def seat_rows(
    reader: Reader, labels: pd.DataFrame, games: Sequence[Game], designed: bool
) -> pd.DataFrame:
    """Each row's `PLACE`, its `model` and its `cell`, and whether its seat was `inferred`.

    `labels` has each row's factors. If they are `designed`, no match has two of their cells.
    """
    rows = zip(reader.sheet.body, games, strict=True)
    table = pd.DataFrame([placed(reader, row, game) for row, game in rows])
    table["round"] += int(table["round"].min() == 0)
    if not (designed or reader.exported):
        again = restarting(reader, table, labels, games[0].players)
        table["match"] = numbered(table[["match"]].join(again))
        for name, levels in [*labels.items(), *table[PLAYERS].items()]:
            check_shared(reader, table, name, levels)
        within = [name for name in labels if varies(labels[name], table).any()]
        labels = labels.drop(columns=within)
    table = table.assign(cell=numbered(labels), inferred=False)
    table["match"] = numbered(table[["cell", "match"]]) + 1
    if by_move(games[0]):
        return table
    if not table.duplicated(["match", "round", "seat"]).any():
        return table.assign(group="")
    if "seat" not in reader.places and set(GROUPED) & reader.places.keys():
        table = table.assign(seat=seats_in_order(reader, table, games), inferred=True)
    reader.refuse(table.duplicated(PLACE), f"{REPEATS} {AGAIN}")
    return table


def placed(reader: Reader, row: Row, game: Game) -> dict[str, Any]:
    name = normalize("NFKC", reader.text(row, "match"))
    if "match" in reader.places and (not name.strip() or (reader.strict and name in MISSING)):
        raise InputError(f"{reader.where(row)} names no match. Fill it in.")
    return {
        "match": name or str(row.number),
        "round": reader.whole(row, "round"),
        "group": normalize("NFKC", reader.text(row, "group")),
        "seat": reader.whole(row, "seat", range(1, game.players + 1)),
        "subject": normalize("NFKC", reader.text(row, "subject")),
        "model": reader.text(row, "model") or reader.model,
        "other_model": reader.text(row, "other_model"),
    }


def numbered(labels: pd.DataFrame) -> pd.Series | int:
    """A number for each combination of labels, from 0, in the order of the rows."""
    if labels.empty:
        return 0
    return labels.groupby(list(labels), sort=False, dropna=False).ngroup()


def groups_only(reader: Reader) -> bool:
    """Then a group's rows all have one place, though they are of different players."""
    return {"seat", *GROUPED} & reader.places.keys() == {"group"}


def restarting(
    reader: Reader, table: pd.DataFrame, labels: pd.DataFrame, size: int
) -> pd.DataFrame:
    """The labels for which match numbers must start again, since nothing else tells two rows apart.

    A match's players are one such label, if every row names both.
    """
    labels = labels.reindex(table.index).add_prefix("factor ")
    first, own, other = table["seat"] == 1, table["model"], table["other_model"]
    if first.all() or other.ne("").all():
        labels["players"] = (own + "\n" + other).where(first, other + "\n" + own)
    by_subject = "subject" in reader.places and "seat" not in reader.places
    place = ["match", "round", "subject"] if by_subject else PLACE
    room = size if groups_only(reader) else 1

    def surplus(told: pd.DataFrame) -> int:
        return int((table[place].join(told).value_counts(dropna=False) - room).clip(0).sum())

    return labels[[name for name in labels if surplus(labels.drop(columns=name)) > surplus(labels)]]


def varies(labels: pd.Series, table: pd.DataFrame, *keys: str) -> pd.Series:
    """Whether a row's label is not that of the first which shares its match and these `keys`."""
    codes = pd.Series(pd.factorize(labels)[0])
    alike = [table[key] for key in ("match", *keys)]
    return codes != codes.groupby(alike).transform("first")


def check_shared(reader: Reader, table: pd.DataFrame, name: str, levels: pd.Series) -> None:
    """Levels may share a match if they meet in a group, or if one player has them in turn."""
    player = ["subject"] if "subject" in reader.places else ["group", "seat"]
    twice = varies(levels, table, "round", *player)
    if not groups_only(reader):
        reader.refuse(twice, f"repeats a player's match and round under another {name}. {AGAIN}")
    grouped = {"seat", "group"} & reader.places.keys()
    met = grouped and varies(levels, table, "round", "group").any()
    in_turn = varies(levels, table, *player).any()
    told = not isinstance(reader.columns.get("match"), str)
    if not told and (twice.any() or not (met or in_turn)):
        cure = f'{AGAIN} If not, map it to a list of one, as in ["session"].'
        reader.refuse(varies(levels, table), f"shares its match with another {name}. {cure}")


def seats_in_order(reader: Reader, table: pd.DataFrame, games: Sequence[Game]) -> pd.Series:
    if "subject" in reader.places:
        twice = table.duplicated(["match", "round", "subject"])
        reader.refuse(twice, f"repeats an earlier row's match, round and subject. {AGAIN}")
    in_turns = pd.Series([not simultaneous(game) for game in games])
    reader.refuse(in_turns, "is of a game that is played in turns. Map `seat`.")
    by_subject = table.sort_values("subject", kind="stable")
    seats = by_subject.groupby(PLACE[:3]).cumcount().sort_index() + 1
    reader.refuse(seats > [game.players for game in games], CROWDED)
    return seats
