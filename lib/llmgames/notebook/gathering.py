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
                print(
                    f"{path.name}: only designs given to study.run are seen here.", file=sys.stderr
                )
    finally:
        visit.reset(token)
    wanted = {(repr(design), model.name): (design, model) for design, model in this.wanted or ()}
    order = list(dict.fromkeys(name for _, name in wanted))
    return [matches_of(*wanted[key]) for key in sorted(wanted, key=lambda key: order.index(key[1]))]
