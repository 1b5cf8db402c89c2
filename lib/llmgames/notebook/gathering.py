"""Finding what notebooks want collected, so that one process plans it or buys it all."""

import contextlib
import sys
from pathlib import Path
from typing import Any

from ..play.collector import Job
from ..play.log import Log
from ..play.match import matches_of
from . import cells
from .study import Visit, visit


def gather(paths: list[Path], log: Log, parameters: dict[str, Any]) -> list[Job]:
    """One job for each design and model, a model's jobs together so that it loads once."""
    token = visit.set(this := Visit(log, wanted=[]))
    try:
        for path in paths:
            with contextlib.chdir(path.parent):
                cells.run_designs(path, parameters)
            code = "\n".join(source for source, _ in cells.code_cells(path))
            if "lg.run(" in code and not cells.RUNS.search(code):
                print(f"{path.name}: only designs given to study.run count.", file=sys.stderr)
            if cells.recalls(path) and set(paths) < set(cells.find(path.parents[1], [])):
                note = "also shows other notebooks' decisions, which count only if those are named"
                print(f"{path.name} {note}.", file=sys.stderr)
    finally:
        visit.reset(token)
    wanted = this.wanted or []
    order = list(dict.fromkeys(model.name for _, model in wanted))
    return [
        matches_of(*pair) for pair in sorted(wanted, key=lambda pair: order.index(pair[1].name))
    ]
