"""A network with only a loopback interface, for servers that listen on every interface or call other hosts."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from formats.dicom_files import lacking, program


@dataclass(frozen=True)
class Served:
    server: subprocess.Popen
    python: list[str]  # the start of a command that runs Python beside the server

    def run(self, *arguments):
        done = subprocess.run([*self.python, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout


@contextmanager
def served_privately(command, folder, ready):
    """Starts a server in a network of its own, and waits until it prints `ready`."""
    as_root = os.geteuid() == 0
    unshare = [program("unshare"), "--net", *([] if as_root else ["--map-root-user"])]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        lacking("a network namespace")
    script, log = ["sh", "-c", '"$0" link set lo up && exec "$@"', program("ip"), *command], folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen([*unshare, *script], cwd=folder, stdout=output, stderr=output) as server,
    ):
        head = psutil.Process(server.pid)
        try:
            deadline = time.monotonic() + 120
            while ready not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            assert Path(f"/proc/{server.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()
            enter = [program("nsenter"), f"--target={server.pid}", "--net"]
            yield Served(server, [*enter, *([] if as_root else ["--user", "--preserve-credentials"]), sys.executable])
        finally:
            for process in [head, *head.children(recursive=True)] if head.is_running() else ():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
