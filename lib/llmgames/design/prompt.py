"""Prompt templates: placeholders, parts that depend on the cell, and alternative wordings."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from ..errors import InputError, check_names, unknown
from ..files import read_text
from ..games.players import Cell
from .summary import as_html, as_lines

NAME = r"[A-Za-z_]\w*"
FORM = r":\+?,?\.\d{1,2}[f%]"  # how a number is written, as in {other_choice:.1f}
TOKEN = re.compile(rf"\\[A-Za-z]+(?:\{{[^{{}}]*\}})+|\{{\{{|\}}\}}|\{{({NAME}(?:{FORM})?)\}}")
HEADING = re.compile(r"(?i)\s*-{2,}\s*(?:(system|user|history)[\s:-]*|part\s+(.*))")
PART = re.compile(rf"({NAME})\s*(?::([^()]*))?(?:\((.*)\))?\s*")
HISTORY = "Round {round}: you {choice} ({payoff} points), other {other_choice} ({other_payoff})"
PHRASES = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Part:
    """Text for the placeholder `name`, under one `wording`, in cells that meet `conditions`."""

    name: str
    wording: str | None
    conditions: tuple[tuple[str, str], ...]
    text: str

    @cached_property
    def needs(self) -> set[tuple[str, str]]:
        """The labels that a cell must have, in any letter case."""
        pairs = [*self.conditions, (self.name, self.wording)] if self.wording else self.conditions
        return {(name, label.casefold()) for name, label in pairs}


@dataclass(frozen=True)
class Prompt:
    """A template, with placeholders such as `{answer}`, `{history}` and a factor's name.

    user, system: the texts of those two messages.
    history: the line that `{history}` holds for each past round.
    parts: `{heading: text}`. "tone: warm" is one wording of `{tone}`, and "duty (role = pair)"
        fills `{duty}` in some cells. A part may hold placeholders.
    source: what error messages call it.
    """

    user: str
    system: str | None = None
    history: str = HISTORY
    parts: Mapping[str, str] = field(default_factory=dict, hash=False)
    source: str = field(default="the prompt", compare=False, repr=False)
    path: Path | None = field(default=None, init=False, compare=False, repr=False)  # if it was read

    def __post_init__(self) -> None:
        if not isinstance(self.user, str) or not self.user.strip():
            raise InputError(f"No user text in {self.source}. Give it a '--- USER' part.")

    @staticmethod
    def read(path: str | Path) -> "Prompt":
        """A file with `--- SYSTEM`, `--- USER`, `--- HISTORY` and `--- PART` headings."""
        prompt = Prompt.parse(read_text(path), path)
        vars(prompt).update(path=Path(path).absolute())
        return prompt

    @staticmethod
    def parse(content: str, path: str | Path) -> "Prompt":
        """The `content` of such a file. `path` names it in messages."""
        lines = [line.replace("\xa0", " ").rstrip() for line in content.strip().split("\n")]
        if lines[0].startswith("```") and lines[-1] == "```":
            lines = ["", *lines[1:-1]]
        sections: dict[str, list[str]] = {}
        current = None if any(map(heading, lines)) else sections.setdefault("user", [])
        for number, line in enumerate(lines, 1):
            if title := heading(line):
                if title in sections:
                    raise InputError(f"{path}, line {number}: {line!r} appears twice. Keep one.")
                current = sections[title] = []
            elif re.fullmatch(r"-{2,} *[A-Z]{3,}", line):
                valid = ("SYSTEM", "USER", "HISTORY", "PART name")
                raise unknown("heading", line.strip("- "), valid, f"{path}, line {number}")
            elif current is not None:
                current.append(line)
            elif line and not line.startswith("#"):
                raise InputError(
                    f"{path}, line {number}: text before the first heading. Move it under "
                    "'--- SYSTEM' or '--- USER', or start it with # to make it a comment."
                )
        text = {title: "\n".join(body).strip("\n") for title, body in sections.items()}
        user = text.pop("user", "")
        system = text.pop("system", None)
        history = text.pop("history", "")
        parts = {title.removeprefix("part "): body for title, body in text.items()}
        return Prompt(user, system, history or HISTORY, parts, Path(path).name)

    @cached_property
    def _parts(self) -> list[Part]:
        return [read_part(title, text, self.source) for title, text in self.parts.items()]

    @property
    def wordings(self) -> dict[str, list[str]]:
        """The alternatives declared for each part. The first is the one used by default."""
        found: dict[str, dict[str, None]] = {}
        for part in self._parts:
            if part.wording:
                found.setdefault(part.name, {})[part.wording] = None
        return {name: list(alternatives) for name, alternatives in found.items()}

    def texts(self, name: str) -> dict[str, str]:
        """A part's wordings as `{label: text}`, which can serve as a factor."""
        if name not in self.wordings:
            raise unknown("part", name, self.wordings, self.source)
        return {p.wording: p.text for p in self._parts if p.name == name and p.wording}

    @property
    def ties(self) -> set[tuple[str, str]]:
        """Each (factor, label) that a part's heading names."""
        return {pair for part in self._parts for pair in part.conditions}

    @cached_property
    def _texts(self) -> dict[str, list[str]]:
        """All the texts of each part."""
        found: dict[str, list[str]] = {}
        for part in self._parts:
            found.setdefault(part.name, []).append(part.text)
        return found

    @cached_property
    def _rephrased(self) -> set[str]:
        """The parts that have a phrase's name, and that the template has no use of its own for."""
        named = self._texts.keys() & PHRASES.keys()
        return {name for name in named if name not in split(self.as_file())[1::2]}

    def phrases(self, cell: Cell) -> "Phrases":
        chosen = self._chosen(cell) if self._rephrased else {}
        own = {name: text for name, text in chosen.items() if name in self._rephrased}
        for name, text in own.items():
            allowed = split(PHRASES[name])[1::2]
            check_names("placeholder", split(text)[1::2], allowed, f"{self.source}, {name}")
        return Phrases(own)

    def check_factors(self, factors: Iterable[str]) -> None:
        """Every factor that a part's heading names must exist."""
        known = [*factors, "seat", "stage", "move", *self.wordings]
        for part in self._parts:
            check_names("factor", dict(part.conditions), known, f"{self.source}, {part.name}")

    def as_file(self, with_history: bool = True) -> str:
        parts = {"SYSTEM": self.system, "USER": self.user, "HISTORY": self.history * with_history}
        parts |= {f"PART {heading}": body for heading, body in self.parts.items()}
        return "\n".join(f"--- {heading}\n{body}" for heading, body in parts.items() if body)

    def _summary(self) -> dict[str, str]:
        """Of each part, only the first text that is not empty."""
        rows = {"system": self.system, "user": self.user}
        if self.history != HISTORY:
            rows["history"] = self.history
        for name, texts in self._texts.items():
            count = f", 1 of {len(texts)} texts" if len(texts) > 1 else ""
            rows[f"{{{name}}}{count}"] = next(filter(None, texts), None)
        return {name: text for name, text in rows.items() if text}

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(as_lines("Prompt", self._summary()))

    def _repr_html_(self) -> str:
        return as_html("Prompt", self._summary())

    @cached_property
    def _usual(self) -> dict[str, str]:
        """The labels where a cell has none: of a wording the first, and of a factor the empty one."""
        firsts = {name: first for name, (first, *_) in self.wordings.items()}
        return {name: "" for name, _ in self.ties} | firsts

    def _chosen(self, cell: Cell) -> dict[str, str]:
        """For each part, the text whose heading fits the cell most closely."""
        labels = {name.lower(): str(label) for name, label in cell.items() if label is not None}
        met = {(name, label.casefold()) for name, label in (self._usual | labels).items()}
        parts = sorted(self._parts, key=lambda part: len(part.conditions))
        return {part.name: part.text for part in parts if part.needs <= met}

    def bind(self, template: str, cell: Cell, values: Mapping[str, str], later: set[str]) -> "Text":
        """`template` filled with `values`, leaving open the placeholders named in `later`."""
        parts, pieces = self._chosen(cell), [""]

        def add(text: str, depth: int) -> None:
            if depth > len(parts):
                raise InputError(f"In {self.source}, a part holds itself. Break the loop.")
            for place, token in enumerate(split(text)):
                name, _, form = token.lower().partition(":")
                if place % 2 == 0:
                    pieces[-1] += token
                elif token in parts:
                    add(parts[token], depth + 1)
                elif token in self._texts:
                    raise InputError(
                        f"In {self.source}, no text of part {name!r} fits the cell {dict(cell)}. Add "
                        f"one, or a plain '--- PART {name}' for all other cells."
                    )
                elif name in later:
                    pieces.extend([token.lower(), ""])
                elif name in values:
                    pieces[-1] += formatted(values[name], form)
                elif form:  # no placeholder, but text that shows a format
                    pieces[-1] += f"{{{token}}}"
                else:
                    known = sorted({*values, *later, *parts})
                    raise unknown("placeholder", name, known, self.source)

        add(template, 0)
        return Text(tuple(pieces))


@dataclass(frozen=True)
class Text:
    """Literal text and open placeholders by turns. Filled text is never scanned again."""

    pieces: tuple[str, ...]

    @cached_property
    def names(self) -> set[str]:
        return {token.partition(":")[0] for token in self.pieces[1::2]}

    def fill(self, values: Mapping[str, str]) -> str:
        pieces = list(self.pieces)
        for place in range(1, len(pieces), 2):
            name, _, form = pieces[place].partition(":")
            pieces[place] = formatted(values[name], form) if form else values[name]
        return "".join(pieces).strip()


@dataclass(frozen=True)
class Phrases:
    """The built-in text of a prompt, with the `own` texts that replace some of it."""

    own: Mapping[str, str]

    def say(self, phrase: str, /, **values: object) -> str:
        if phrase not in self.own:
            return str(PHRASES[phrase].format_map(values))
        return Text(split(self.own[phrase])).fill({name: str(v) for name, v in values.items()})


def formatted(text: str, form: str) -> str:
    """A name stays as it is, whatever the form."""
    try:
        return format(float(text), form) if form else text
    except ValueError:
        return text


def heading(line: str) -> str | None:
    found = HEADING.fullmatch(line)
    return (found[1].lower() if found[1] else f"part {found[2]}") if found else None


def read_part(title: str, text: str, source: str) -> Part:
    found = PART.fullmatch(title.strip())
    pairs = [pair.split("=") for pair in found[3].split(",")] if found and found[3] else []
    if not found or any(len(pair) != 2 for pair in pairs):
        raise InputError(
            f"In {source}, cannot read the part heading {title!r}. Write 'name', 'name: wording' "
            "or 'name: wording (factor = label)'."
        )
    conditions = tuple((name.strip().lower(), label.strip()) for name, label in pairs)
    return Part(found[1].lower(), (found[2] or "").strip() or None, conditions, text)


@lru_cache(maxsize=1024)
def split(template: str) -> tuple[str, ...]:
    pieces, position, open_braces = [""], 0, 0
    for token in TOKEN.finditer(template):
        literal = template[position : token.start()]
        pieces[-1] += literal
        position = token.end()
        open_braces = max(0, open_braces + literal.count("{") - literal.count("}"))
        if token[1]:
            pieces += [token[1] if ":" in token[1] else token[1].lower(), ""]
        elif token[0] == "}}" and open_braces >= 2:  # the end of nested JSON, not an escape
            pieces[-1] += "}}"
            open_braces -= 2
        else:
            pieces[-1] += {"{{": "{", "}}": "}"}.get(token[0], token[0])
    pieces[-1] += template[position:]
    return tuple(pieces)
