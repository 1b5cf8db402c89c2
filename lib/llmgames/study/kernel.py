"""Running one notebook, whole, through papermill and in this environment's own kernel."""

import logging
import os
import re
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from ..exhibits.writing import write_whole
from .notebooks import code_cells, place, read, tagged

CELL_FILE = re.compile(r"^.*ipykernel_\d+.\d+\.py:\d+: ", re.MULTILINE)  # starts a warning
OURS = "llmgames-end"  # tags the cell that we add
# Imports and replays make millions of objects that last, and that each collection would visit.
# The libraries' are set aside before the first cell. A notebook's own must not be: it may leave a
# file for the last collection to close.
AT_START = "--IPKernelApp.exec_lines="
SELDOM_GC = [
    f"{AT_START}__import__('gc').set_threshold(300_000)",
    f"{AT_START}__import__('llmgames'), __import__('seaborn');",
    f"{AT_START}__import__('gc').freeze()",
]


def own_kernel(folder: Path, variables: dict[str, str], first: str) -> type[AsyncKernelManager]:
    """The kernel that a notebook names may belong to another environment, so we run this one."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    start = {"env": dict(os.environ) | variables, "cwd": str(folder)}

    class Kernel(AsyncKernelManager):
        kernel_spec = KernelSpec(
            argv=[*command, "--log-level=CRITICAL", *SELDOM_GC, f"{AT_START}{first}"],
            language="python",
        )

        shutdown_wait_time = 120.0  # killed sooner on a busy machine, it would lose unwritten files

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            if sys.platform == "linux":
                from .forking import Forking

                self.provisioner = Forking(kernel_spec=self.kernel_spec, parent=self)
            await super().start_kernel(**options | start)

    return Kernel


def execute(
    path: Path,
    copy: Path,
    parameters: dict[str, Any],
    variables: dict[str, str],
    first: str = "pass",
    last: str = "pass",
) -> tuple[list[str], str]:
    """What the notebook said on stderr, and the error that stopped it, if any.

    The statement `first` runs before its cells, and `last` as a cell after them.
    """
    notebook = nbformat.read(path, as_version=4)
    notebook = nbformat.v4.upgrade(notebook)  # so that its cells may have an id, as ours has
    notebook.cells.append(nbformat.v4.new_code_cell(last, metadata={"tags": [OURS]}))
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        papermill.execute_notebook(
            notebook,
            copy,
            parameters,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            start_timeout=600,
            request_save_on_cell_execute=False,
            kernel_manager_class=own_kernel(path.parent, variables, first),
        )
    except papermill.PapermillExecutionError:
        pass  # found below, as is the sys.exit(0) that papermill takes for success
    except DeadKernelError:
        return [], f"{path.name}: its kernel died. Run it in JupyterLab to see where."
    said: list[str] = []
    own = [cell for cell in code_cells(read(copy)) if not tagged(cell, "injected-parameters")]
    for number, cell in enumerate(own, 1):
        where = f"{path.name}, at its end" if tagged(cell, OURS) else place(path, number, cell)
        for output in cell["outputs"]:
            if output["output_type"] == "error":
                return said, f"{where}: {output['ename']}: {output['evalue']}"
            if output.get("name") == "stderr":
                text = CELL_FILE.sub("", "".join(output["text"]).strip())
                said.append(f"{where.partition(' (')[0]}: {text}")
    return said, ""


def store_outputs(copy: Path, path: Path) -> None:
    """Put an executed copy's outputs in the notebook itself, without papermill's timings."""
    notebook = nbformat.read(copy, as_version=4)
    notebook.metadata = nbformat.read(path, as_version=4).metadata
    notebook.cells = [cell for cell in notebook.cells if not tagged(cell, OURS)]
    for cell in notebook.cells:
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
    write_whole(path, nbformat.writes(notebook) + "\n")
