"""What the server does while reviewing goes on: it looks at waiting cases, and learns from signed ones."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evidraft.errors import EvidraftError
from evidraft.parallel import on_half_the_cores
from evidraft.workspace.review.desk import Desk
from evidraft.workspace.review.statistics import Overview

PAUSE = 1.0  # seconds between looks at the workspace, which a command may have changed
PATIENCE = 0.5  # seconds that a step of the survey waits for requests to end
LULL = 0.1  # seconds after a request in which another is likely: signing is followed by the next case and its images
FIRST_UPDATE = 8  # reports


def reports_due(overview: Overview, every: int) -> int:
    """A small archive learns sooner: whenever it has grown by half."""
    return min(every, max(FIRST_UPDATE, (overview.signed - overview.unlearned) // 2))


class Background:
    """An update is `evidraft learn` in a process of its own, which shares no interpreter lock with the reviewers."""

    def __init__(self, path: Path, desk: Desk, every: int, encoder: str) -> None:
        self.every, self.learning = every, False
        self.outcome: str | None = None
        self._failures = dict.fromkeys(("update", "records", "survey"), "")  # each lasts until that work succeeds
        self._command = [sys.executable, "-P", "-m", "evidraft", "learn", f"--encoder={encoder}", str(path.resolve())]
        self._desk, self._stopping, self._asked = desk, threading.Event(), threading.Event()
        self._news = threading.Event()
        self._failed_at = 0  # unlearned reports
        self._requests, self._quiet_from, self._counting = 0, 0.0, threading.Lock()

    @contextmanager
    def running(self) -> Iterator[None]:
        threads = [threading.Thread(target=loop, daemon=True) for loop in (self._keep_looking, self._keep_learning)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            self.look_now()
            for thread in threads:
                thread.join()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Around a request, which would otherwise take turns with the survey at the interpreter's lock."""
        with self._counting:
            self._requests += 1
        try:
            yield
        finally:
            with self._counting:
                self._quiet_from = time.monotonic() + LULL
                self._requests -= 1

    def look_now(self) -> None:
        """Ends the survey's pause, as there are new cases or a new version."""
        self._news.set()

    def learn_now(self) -> None:
        self._asked.set()

    @property
    def busy(self) -> bool:
        return self._asked.is_set() or self.learning

    @property
    def failure(self) -> str | None:
        """For the page alone: it may name a patient's file."""
        return next(filter(None, self._failures.values()), None)

    @contextmanager
    def _noting(self, work: str) -> Iterator[None]:
        try:
            yield
            self._failures[work] = ""
        except EvidraftError as error:
            self._failures[work] = str(error)

    def _keep_looking(self) -> None:
        while not self._stopping.is_set():
            with self._noting("survey"):
                for _ in self._desk.worklist.score_pending():
                    self._wait_for_quiet()
                    if self._stopping.is_set():
                        return
            self._news.wait(PAUSE)
            self._news.clear()

    def _wait_for_quiet(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while (now := time.monotonic()) < deadline and (self._requests or now < self._quiet_from):
            time.sleep(LULL / 2)

    def _keep_learning(self) -> None:
        while not self._stopping.wait(PAUSE):
            with self._noting("records"):
                overview = self._desk.statistics.overview()
                is_due = self.every and overview.unlearned >= self._failed_at + reports_due(overview, self.every)
                if is_due or self._asked.is_set():
                    self.learning = True
                    self._asked.clear()
                    self._failures["update"] = self._learn() or ""
                    self._failed_at = overview.unlearned if self._failures["update"] else 0
                    self.learning = False
                    self.look_now()

    def _learn(self) -> str | None:
        with subprocess.Popen(
            self._command, env=on_half_the_cores(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            while not self._stopping.is_set():
                try:
                    said, last_line = (own.strip().rpartition("\n")[2] for own in process.communicate(timeout=PAUSE))
                except subprocess.TimeoutExpired:
                    continue
                self.outcome = said or None
                return (last_line.removeprefix("error: ") or "the update was stopped") if process.returncode else None
            process.kill()
        return None
