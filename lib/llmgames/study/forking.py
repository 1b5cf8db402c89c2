"""Starting kernels as forks of one process, so that the libraries and the log are read only once.

It is for Linux, since the system libraries of macOS are not safe to fork.
"""

import atexit
import gc
import os
import signal
import sys
import threading
from multiprocessing import forkserver, parent_process
from multiprocessing.context import ForkServerProcess
from typing import Any
from unittest.mock import patch

from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from . import paper

PRELOADED = ["seaborn", "matplotlib.backends.backend_pdf", "ipykernel.kernelapp", __name__]
INLINE = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}  # as a kernel sets it
STARTING = threading.Lock()


class KernelProcess(ForkServerProcess):
    """With the members of a `Popen` that a provisioner uses."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return self.exitcode

    wait = poll  # it is asked only once the process has ended

    def send_signal(self, number: int) -> None:
        if self.pid and self.is_alive():
            os.kill(self.pid, number)


def warm_up(variables: dict[str, str]) -> None:
    """Start the process that forks, unless it runs already. It imports while we go on."""
    with STARTING, patch.dict(os.environ, INLINE | variables):
        forkserver.set_forkserver_preload(PRELOADED)
        forkserver.ensure_running()


class Forking(LocalProvisioner):
    process: Any

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        arguments = cmd[cmd.index("-f") :], options["env"], options["cwd"]
        warm_up(options["env"])
        with STARTING:
            self.process = process = KernelProcess(target=serve, args=arguments)
            process.start()
        return self.connection_info


def serve(arguments: list[str], variables: dict[str, str], folder: str) -> None:
    import pandas as pd
    from ipykernel.kernelapp import IPKernelApp

    pd.set_option("display.max_columns", 20)  # as in a kernel: it was imported outside one
    threading.Thread(target=end_with_command, daemon=True).start()
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    imported = set(sys.modules)
    IPKernelApp.launch_instance(arguments)
    # Its control thread still flushes output, and would wait 10 s for a thread that `atexit` stops.
    if control := IPKernelApp.instance().control_thread:
        control.stop()
        control.join()
    # A fork skips Python's own ending, which closes the files that a notebook has left open.
    atexit._run_exitfuncs()
    for name in set(sys.modules) - imported:
        del sys.modules[name]
    gc.collect()


def end_with_command() -> None:
    if command := parent_process():
        command.join()
        os.kill(os.getpid(), signal.SIGKILL)


if paper.AHEAD in os.environ:  # only in the process that forks, which imports this module
    paper.read_ahead()
