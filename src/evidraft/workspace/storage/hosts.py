"""Keeping a workspace to one host at a time.

SQLite's write-ahead log is indexed in shared memory, so two hosts that open one database on a share damage it. Not
every share passes file locks on. Each process therefore keeps a file of its own fresh in the workspace.
"""

import atexit
import os
import socket
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

from evidraft.errors import WorkspaceError
from evidraft.workspace.storage.folder import IN_USE

BEAT = 10  # seconds between two signs of life
LAPSE = 60  # seconds without one, after which a process counts as dead

_claimed: dict[Path, float] = {}  # this process's files, and when each last found the workspace free


def claim(workspace: Path) -> None:
    """Holds the workspace for this host until the process ends. It is cheap enough to call before every use."""
    host = quote(socket.gethostname(), safe="")
    own = workspace / f"{IN_USE}{os.getpid()}@{host}"
    if abs(time.time() - _claimed.get(own, 0)) < BEAT:
        return
    try:
        own.touch()  # before looking, so that of two hosts that come at once, at least one sees the other
        now = own.stat().st_mtime  # by the share's clock, since the hosts' may differ
    except OSError:  # a workspace that cannot be written is only read
        now = time.time()
    for file in workspace.glob(f"{IN_USE}*"):
        with suppress(OSError):
            if now - file.stat().st_mtime > LAPSE:
                file.unlink()
            elif (other := file.name.partition("@")[2]) != host:
                _release(own)
                raise WorkspaceError(
                    f"{workspace} is in use on the host {unquote(other)}, and two hosts would damage its database: "
                    f"work there, or end evidraft there (after a crash, wait {LAPSE} seconds)"
                )
    _claimed[own] = time.time()
    _keep_claims()


@cache
def _keep_claims() -> None:
    threading.Thread(target=_beat, daemon=True).start()
    atexit.register(lambda: _release(*_claimed))


def _beat() -> None:
    """It makes no file: a claim that lapsed while the machine slept has to be made again."""
    while True:
        time.sleep(BEAT)
        for file in list(_claimed):
            with suppress(OSError):
                os.utime(file)


def _release(*files: Path) -> None:
    for file in files:
        _claimed.pop(file, None)
        with suppress(OSError):
            file.unlink()
