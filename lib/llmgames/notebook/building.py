"""Running notebooks side by side through papermill, in this environment's own kernel."""

import json
import logging
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from ..errors import InputError
from ..exhibits.folder import publish
from ..exhibits.report import write_report
from ..exhibits.writing import write_whole
from . import cells
from .study import BUILD

MOST_AT_ONCE = 6


def own_kernel(folder: Path, variables: dict[str, str]) -> type[AsyncKernelManager]:
    """The kernel that a notebook names may belong to another environment, so we run this one."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]

    class Kernel(AsyncKernelManager):
        kernel_spec = KernelSpec(argv=[*command, "--log-level=CRITICAL"], language="python")

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(
                **options | {"env": os.environ | variables, "cwd": str(folder)}
            )

    return Kernel


def execute(
    path: Path, build: Path, common: dict[str, Any], parameters: dict[str, Any]
) -> str | None:
    """Run one notebook, with its exhibits going to a folder of its own. Returns what went wrong."""
    stage, copy = build / path.stem, build / path.name
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir(parents=True)
    context = {"notebook": path.stem, "out": str(stage), "parameters": parameters}
    kernel = own_kernel(path.parent, {BUILD: json.dumps(context)})
    known = cells.defaults(path)
    given = {name: value for name, value in (common | parameters).items() if name in known}
    try:
        papermill.execute_notebook(
            path, copy, given, kernel_name="python3", language="python", progress_bar=False,
            request_save_on_cell_execute=False, kernel_manager_class=kernel,
        )  # fmt: skip
    except papermill.PapermillExecutionError:
        pass  # found below, as is the sys.exit(0) that papermill takes for success
    except DeadKernelError:
        return f"{path.name}: its kernel died. Run it in JupyterLab to see where."
    own = [
        c
        for c in read(copy).cells
        if c.cell_type == "code" and "injected-parameters" not in c.metadata.get("tags", ())
    ]
    for number, cell in enumerate(own, 1):
        for output in cell.outputs:
            if output.output_type == "error":
                start = cell.source.strip().partition("\n")[0][:60]
                return f"{path.name}, code cell {number} ({start}): {output.ename}: {output.evalue} [see {copy}]"
            if output.get("name") == "stderr":
                print(f"{path.name}: {output.text.strip()}", file=sys.stderr)
    print(f"Ran {path.name}")
    return None


def read(path: Path) -> Any:
    return nbformat.read(path, as_version=4)


def execute_all(
    paths: list[Path], build: Path, common: dict[str, Any], parameters: dict[str, Any]
) -> None:
    logging.getLogger("papermill").setLevel(logging.ERROR)
    with ThreadPoolExecutor(min(MOST_AT_ONCE, os.cpu_count() or 1)) as pool:
        # The later notebooks take longest, so they start first.
        results = pool.map(lambda path: execute(path, build, common, parameters), reversed(paths))
        failures = sorted(filter(None, results))
    if failures:
        raise InputError("\n".join([*failures, "No exhibit was changed."]))


def paper(
    paths: list[Path], root: Path, out: Path, common: dict[str, Any], parameters: dict[str, Any]
) -> None:
    execute_all(paths, root / "build", common, parameters)
    publish({path.stem: root / "build" / path.stem for path in paths}, out)
    write_report(out)


def refresh(paths: list[Path], root: Path) -> None:
    """Store fresh outputs in the notebooks themselves, without papermill's timings."""
    execute_all(paths, root / "build", {}, {})
    for path in paths:
        notebook = read(root / "build" / path.name)
        notebook.metadata = read(path).metadata
        for cell in notebook.cells:
            cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
        write_whole(path, nbformat.writes(notebook) + "\n")
