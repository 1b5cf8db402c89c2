"""A table as CSV, Markdown and LaTeX. Whatever text it holds stays text in each."""

import os
import re
import unicodedata
from math import ceil, inf
from numbers import Integral, Real
from pathlib import Path
from secrets import token_hex
from textwrap import wrap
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
LATEX_ROWS = 48  # lines in one part of a table, which leaves room for its title and note
LATEX_WIDTH = 100  # characters across a page with margins of an inch


def printable(text: str) -> str:
    """Without control characters and lone surrogates, which no page or figure can hold."""
    return CONTROL.sub("\ufffd", text)


def cell(value: Any, column: object = "", digits: int = 6) -> str:
    """A number to `digits` significant digits, less rounding noise; anything else as its text."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, bool | Integral) or not isinstance(value, Real):
        return printable(str(value))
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


def inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    number = re.fullmatch(r"[-+]?(inf|[\d.]+(e[-+]?\d+)?)", text)
    return f"'{text}" if re.match(r"\s*[-+=@]|\t", text) and not number else text


def as_csv(table: pd.DataFrame) -> str:
    header, *rows = ([inert(text) for text in row] for row in texts(table, 6))
    return str(pd.DataFrame(rows, columns=header).to_csv(index=False, lineterminator="\n"))


def markdown_text(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|^#)", r"\\\1", text)


def as_markdown(printed: pd.DataFrame) -> str:
    header, *rows = ([markdown_text(text) for text in row] for row in with_headings(printed))
    rows = [
        [f"*{row[0]}*", *[""] * (len(header) - 1)] if len(row) < len(header) else row
        for row in rows
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def with_headings(printed: pd.DataFrame) -> list[list[str]]:
    """The header and the rows. To save width, an origin heads its rows, as a row of one cell."""
    if "origin" not in printed or len(printed.columns) < 3:
        return texts(printed, 3)
    printed = printed.iloc[
        pd.factorize(printed["origin"], use_na_sentinel=False)[0].argsort(kind="stable")
    ]
    header, *rows = texts(printed.drop(columns="origin"), 3)
    found, last = [header], ""
    for origin, row in zip(map(cell, printed["origin"]), rows, strict=True):
        found += [[origin[:1].upper() + origin[1:]], row] if origin not in (last, "") else [row]
        last = origin
    return found


def latex_text(text: str) -> str:
    """Safe for pdflatex with no package: a character that it lacks is given by its code point."""

    def safe(char: str) -> str:
        accented = "À" <= char <= "ÿ" and unicodedata.decomposition(char)
        return LATEX.get(char) or (char if " " <= char <= "~" or accented else f"U+{ord(char):04X}")

    return "".join(map(safe, " ".join(text.split())))


def latex_widths(header: list[str], rows: list[list[str]]) -> list[float]:
    """In characters. Each column holds its longest word, and the widest give way to fit the line."""
    least, most = [], []
    for name, *cells in zip(header, *(row for row in rows if len(row) == len(header)), strict=True):
        word = max(map(len, " ".join([name, *cells]).split()), default=1)
        least.append(min(word, 22) + 1)
        most.append(max(least[-1], len(name) // 2, *map(len, cells)) + 1)
    room = LATEX_WIDTH - 1.5 * len(header)
    for cap in range(max(most), 0, -1):
        widths = [max(a, min(b, cap)) for a, b in zip(least, most, strict=True)]
        if sum(widths) <= room:
            break
    return [width * min(1, room / sum(widths)) for width in widths]


def latex_pages(rows: list[list[str]], widths: list[float]) -> list[list[list[str]]]:
    """Rows in parts that each fit a page. A part repeats the heading that it falls under."""
    pages: list[list[list[str]]] = [[]]
    heading, lines = None, 0
    for row in rows:
        is_heading = len(row) < len(widths)
        height = 2 if is_heading else max(map(lines_of, row, widths))
        if lines + height > LATEX_ROWS and pages[-1] and pages[-1][-1] is not heading:
            pages.append([heading] if heading and not is_heading else [])
            lines = 0
        heading, lines = row if is_heading else heading, lines + height
        pages[-1].append(row)
    return pages


def lines_of(text: str, width: float) -> int:
    return len(wrap(text, ceil(width))) or 1


def as_latex(printed: pd.DataFrame, title: str, note: str = "") -> str:
    """Needs the packages array and booktabs."""
    header, *rows = with_headings(printed)
    widths = latex_widths(header, rows)
    column = ">{{\\raggedright\\arraybackslash}}p{{{:.3f}\\linewidth}}"
    columns = "".join(column.format(width / LATEX_WIDTH) for width in widths)

    def line(row: list[str]) -> str:
        if len(row) == len(header):
            return " & ".join(map(latex_text, row)) + " \\\\\n"
        wide = f"\\multicolumn{{{len(header)}}}{{p{{0.9\\linewidth}}}}"
        return f"\\addlinespace\n{wide}{{\\emph{{{latex_text(row[0])}}}}} \\\\\n"

    parts = [
        "\\smallskip\\footnotesize\\setlength{\\tabcolsep}{3pt}\n"
        f"\\begin{{tabular}}{{{columns}}}\n\\toprule\n{line(header)}\\midrule\n"
        f"{''.join(map(line, page))}\\bottomrule\n\\end{{tabular}}\n"
        for page in latex_pages(rows, widths)
    ]
    begin, end = "\\begin{table}[htbp]\n\\centering\n", "\\end{table}\n"
    body = f"{end}{begin}(continued)\\par\n".join(parts)
    if note:
        body += f"\\par\\smallskip\n\\parbox{{\\linewidth}}{{\\emph{{Note.}} {latex_text(note)}}}\n"
    return f"{begin}\\caption{{{latex_text(title)}}}\n{body}{end}"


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
