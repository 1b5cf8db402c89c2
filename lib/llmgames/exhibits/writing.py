"""A table as CSV, Markdown and LaTeX. Whatever text it holds stays text in each."""

import os
import re
import unicodedata
from math import inf
from numbers import Integral, Real
from pathlib import Path
from secrets import token_hex
from typing import Any

import pandas as pd

P_VALUE = re.compile(r"(\w+_)?p(_holm|_mixer)?")
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", "`": r"\textasciigrave{}", '"': "''", "∞": r"$\infty$", "τ": r"$\tau$",
    "χ": r"$\chi$", "²": "$^2$", "ℓ": r"$\ell$", "±": r"$\pm$", "−": "$-$", "×": r"$\times$",
    "–": "--", "—": "---", "…": r"\ldots{}", "’": "'", "‘": "`", "“": "``", "”": "''",
    "≈": r"$\approx$", "≤": r"$\leq$", "≥": r"$\geq$", "→": r"$\to$",
}  # fmt: skip
LATEX_ROWS = 30  # a longer table is split, so that each part fits a page


def cell(value: Any, column: object = "", digits: int = 6) -> str:
    """A number to `digits` significant digits, less rounding noise; anything else as its text."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, bool | Integral) or not isinstance(value, Real):
        return CONTROL.sub("\ufffd", str(value))
    number = float(value) if P_VALUE.fullmatch(str(column)) else round(float(value), 10) + 0.0
    number = float(f"{number:.11g}")  # so that a tie rounds the same way on every machine
    if digits < 6 and abs(number) == inf:
        return "∞" if number > 0 else "−∞"
    return f"{number:.0f}" if 10**digits <= abs(number) < 1e6 else f"{number:.{digits}g}"


def texts(table: pd.DataFrame, digits: int) -> list[list[str]]:
    """The header and the rows."""
    rows = table.astype(object).itertuples(index=False, name=None)
    body = [[cell(v, name, digits) for name, v in zip(table, row, strict=True)] for row in rows]
    return [[cell(name) for name in table], *body]


def as_csv(table: pd.DataFrame) -> str:
    def inert(text: str) -> str:
        """A spreadsheet would run text that starts like a formula."""
        number = re.fullmatch(r"[-+]?(inf|[\d.]+(e[-+]?\d+)?)", text)
        return f"'{text}" if re.match(r"\s*[-+=@]|\t", text) and not number else text

    header, *rows = ([inert(text) for text in row] for row in texts(table, 6))
    return str(pd.DataFrame(rows, columns=header).to_csv(index=False, lineterminator="\n"))


def markdown_text(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|^#)", r"\\\1", text)


def as_markdown(table: pd.DataFrame) -> str:
    rows = [[markdown_text(text) for text in row] for row in texts(table, 3)]
    rows.insert(1, ["---"] * len(table.columns))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def latex_text(text: str) -> str:
    """Safe for pdflatex with no package: a character that it lacks is given by its code point."""

    def safe(char: str) -> str:
        accented = "À" <= char <= "ÿ" and unicodedata.decomposition(char)
        return LATEX.get(char) or (char if " " <= char <= "~" or accented else f"U+{ord(char):04X}")

    return "".join(map(safe, " ".join(text.split())))


def latex_column(column: list[str], numeric: bool) -> str:
    """Long text is wrapped, unless a word of it would not fit."""
    wraps = max(map(len, column)) > 45 and all(len(w) < 35 for c in column for w in c.split())
    return "p{6cm}" if wraps else "r" if numeric else "l"


def as_latex(table: pd.DataFrame, caption: str) -> str:
    """Needs the packages booktabs and graphicx. To save width, an origin heads its rows."""
    origins = [""] * len(table)
    if "origin" in table and len(table.columns) > 1:
        origins, table = list(map(cell, table["origin"])), table.drop(columns="origin")
    raw = texts(table, 3)
    kinds = "".join(
        latex_column(list(column), pd.api.types.is_numeric_dtype(kind))
        for column, kind in zip(zip(*raw, strict=True), table.dtypes, strict=True)
    )
    header, *rows = (" & ".join(map(latex_text, row)) + " \\\\\n" for row in raw)
    for i, origin in enumerate(origins):
        if origin != (origins[i - 1] if i % LATEX_ROWS else ""):
            heading = f"\\multicolumn{{{len(raw[0])}}}{{l}}{{\\emph{{{latex_text(origin)}}}}}"
            rows[i] = f"{heading} \\\\\n{rows[i]}"
    return "".join(
        "\\begin{table}[htbp]\n\\centering\n"
        + (f"\\caption{{{latex_text(caption)}}}\n" if start == 0 else "(continued)\\par\n")
        + "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
        + f"\\begin{{tabular}}{{{kinds}}}\n\\toprule\n{header}\\midrule\n"
        + "".join(rows[start : start + LATEX_ROWS])
        + "\\bottomrule\n\\end{tabular}}\n\\end{table}\n"
        for start in range(0, max(1, len(rows)), LATEX_ROWS)
    )


def as_macros(numbers: dict[str, str]) -> str:
    head = (
        "% \\llmnum{name} prints a quoted number. An unknown name is an error.\n"
        "\\providecommand{\\llmnum}[1]{\\ifcsname llmnum:#1\\endcsname\\csname llmnum:#1\\endcsname"
        "\\else\\errmessage{No quoted number is called #1}\\fi}\n"
    )
    return head + "".join(
        f"\\expandafter\\def\\csname llmnum:{name}\\endcsname{{{latex_text(text)}}}\n"
        for name, text in sorted(numbers.items())
    )


def write_whole(path: Path, content: str | bytes) -> None:
    """The file appears complete or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{token_hex(4)}")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
