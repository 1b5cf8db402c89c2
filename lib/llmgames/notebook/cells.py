"""Reading a notebook's parameters, and running it as far as its last design, in this process."""

import ast
import io
import json
import re
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ..errors import InputError, LLMGamesError, unknown

RUNS = re.compile(r"\bstudy\.run\(")
TEMPLATE = "template"


def find(root: Path, names: list[str]) -> list[Path]:
    """By name or number, as in `01` or `01_targeted_depth`. No name means all but the template."""
    paths = {path.stem: path for path in sorted((root / "notebooks").glob("*.ipynb"))}
    chosen = []
    for name in (Path(name).name.removesuffix(".ipynb") for name in names):
        fits = [name] if name in paths else [stem for stem in paths if stem.startswith(f"{name}_")]
        if len(fits) != 1:
            raise unknown("notebook", name, paths)
        chosen += fits
    return [path for stem, path in paths.items() if (stem in chosen if names else stem != TEMPLATE)]


def code_cells(path: Path) -> list[tuple[str, bool]]:
    """Each code cell's source, and whether it is the parameters cell."""
    try:
        return [
            ("".join(cell["source"]), "parameters" in cell["metadata"].get("tags", ()))
            for cell in json.loads(path.read_text("utf-8"))["cells"]
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a readable notebook. Repair it or move it away.") from None


def recalls(path: Path) -> bool:
    """Whether it shows other notebooks' decisions."""
    return any("study.recall(" in source for source, _ in code_cells(path))


def defaults(path: Path) -> dict[str, Any]:
    """The parameters cell's names and values. A value that is no literal is given as None."""
    found = {}
    for source in (source for source, is_parameters in code_cells(path) if is_parameters):
        try:
            statements = ast.parse(source).body
        except SyntaxError as error:
            raise InputError(f"{path.name}: its parameters cell is not Python: {error}.") from None
        for statement in statements:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                target = (
                    statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
                )
                try:
                    found[ast.unparse(target)] = ast.literal_eval(statement.value)
                except ValueError:
                    found[ast.unparse(target)] = None
    return found


def typed(name: str, text: str, default: Any) -> Any:
    """`-p name=text` as the kind of value that the notebook has for it."""
    try:
        value = json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        value = None if text == "None" else text
    if isinstance(default, str):
        return text
    if isinstance(default, list | tuple):
        return (
            value
            if isinstance(value, list)
            else [typed(name, t.strip(), None) for t in text.split(",")]
        )
    kinds = {bool: (bool,), int: (int, float), float: (int, float)}.get(type(default))
    if kinds and type(value) not in kinds:
        raise InputError(f"Parameter {name} takes a value like {default!r}, not {text!r}.")
    return value


def run_designs(path: Path, parameters: dict[str, Any]) -> dict[str, Any]:
    """Run the cells up to the last that calls `study.run`, and return their variables."""
    cells = code_cells(path)
    last = max((n for n, (source, _) in enumerate(cells, 1) if RUNS.search(source)), default=0)
    known = defaults(path)
    variables: dict[str, Any] = {"display": print, "__name__": "__main__"}
    for number, (source, is_parameters) in enumerate(cells[:last], 1):
        python = re.sub(r"(?m)^[%!][a-z].*", "", source)
        try:
            with redirect_stdout(io.StringIO()):
                exec(compile(python, f"{path.name}, code cell {number}", "exec"), variables)
        except (Exception, SystemExit) as error:
            cause = (
                error if isinstance(error, LLMGamesError) else f"{type(error).__name__}: {error}"
            )
            kind = type(error) if isinstance(error, LLMGamesError) else InputError
            raise kind(f"{path.name}, code cell {number}: {cause}") from error
        if is_parameters:
            variables |= {name: value for name, value in parameters.items() if name in known}
    return variables
