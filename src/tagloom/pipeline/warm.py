"""A Python that has done its imports. Local jobs start as forks of it, and so a second sooner.

Snakemake still runs each job as a command: `warm_client.py`, which stands in for the fork.
"""

import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path

from tagloom.startup import collect_seldom

PRELOADED = (
    "cv2",
    "scipy.cluster.hierarchy",
    "numba",
    "pyarrow.parquet",
    "sklearn.base",
    "tagloom.pipeline.fitting",
    "tagloom.report.tagging",
)
# Jobs ask for their threads themselves.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


@cache
def warm_python() -> list[str]:
    """Return a command that runs a script as `python` does. The server ends with this process."""
    if sys.platform != "linux":  # elsewhere, system libraries do not survive a fork
        return [sys.executable]
    folder = tempfile.TemporaryDirectory(prefix="tagloom-", dir="/tmp")  # short, as sockets need
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder.name}/socket")
        listener.listen(1024)
        command = [sys.executable, "-P", "-m", __name__, str(listener.fileno())]
        server = subprocess.Popen(
            command, stdin=subprocess.PIPE, env=os.environ | ONE_THREAD, pass_fds=[listener.fileno()]
        )
    atexit.register(folder.cleanup)
    atexit.register(server.communicate)
    return [sys.executable, "-IS", str(Path(__file__).with_name("warm_client.py")), f"{folder.name}/socket"]


class _Fork(socketserver.BaseRequestHandler):
    """Runs one script with the client's folder, arguments and streams, and sends its exit status."""

    def handle(self) -> None:
        message, streams, *_ = socket.recv_fds(self.request, 1 << 16, 2)
        folder, *sys.argv = json.loads(message)
        os.chdir(folder)
        for number, stream in enumerate(streams, start=1):
            os.dup2(stream, number)
        _end_with(self.request.fileno())
        status = 1
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
            status = 0
        except SystemExit as error:
            print(error, file=sys.stderr)
        except Exception:
            traceback.print_exc()
        sys.stdout.flush()
        self.request.sendall(bytes([status]))


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = 1 << 16


def _end_with(descriptor: int) -> None:
    """End this process as soon as the other end of a pipe or socket closes."""

    def wait() -> None:
        os.read(descriptor, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _serve(descriptor: int) -> None:
    collect_seldom()
    for module in PRELOADED:
        import_module(module)
    import_module("numba.core.registry").cpu_target.target_context.refresh()
    gc.freeze()
    gc.set_threshold(5000)  # jobs do make garbage
    server = _Server("", _Fork, bind_and_activate=False)
    server.socket = socket.socket(fileno=descriptor)
    while sys.stdin not in select.select([sys.stdin, server], [], [])[0]:
        server.handle_request()
        server.collect_children()
    for child in server.active_children or ():  # the run is over, so none may go on writing
        os.kill(child, signal.SIGKILL)
    server.server_close()
    os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the clients end, and their forks with them
    _serve(int(sys.argv[1]))
