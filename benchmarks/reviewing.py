"""A simulated reviewer at a real server: how quickly it answers, and how it learns from nothing.

PYTHONPATH=tests python benchmarks/reviewing.py latency|cold-start cases.csv keywords.csv FOLDER [features.sqlite]
"""

import hashlib
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from web.serving import answer_questions, ok, serving, sign, wait_for_update

from evidraft import Workspace
from evidraft.formats.sources import read_sources
from evidraft.learning.metrics import set_f1

REVIEWS = 165
CHECKPOINTS = (25, 100, 400)


def prepared(signed, waiting):
    workspace = Workspace(folder / "workspace")
    workspace.import_cases(signed + [replace(case, keywords=None, caption=None) for case in waiting], keywords)
    for cache in features:
        shutil.copy(cache, workspace.path)
    return workspace


def review(client, times=None):
    """Answers 8 questions truthfully, and signs the published caption."""
    sheet = ok(client.post("/api/next"))
    case = truth[sheet["id"]]
    sheet = answer_questions(client, sheet, case.keywords, times=times)
    ok(sign(client, sheet, case.caption, despite_conflicts=True))


def show_times(label, times):
    median, p95, most = 1000 * np.quantile(times, [0.5, 0.95, 1])
    print(f"{label}: {len(times)} answers, median {median:.0f} ms, p95 {p95:.0f} ms, most {most:.0f} ms", flush=True)


def keyword_f1(workspace):
    """On the patients that were set aside, before any answer."""
    results = workspace.draft([replace(case, keywords=None, caption=None) for case in aside], writer="beam")
    guesses = [{name for name, opinion in r.keywords.items() if opinion.state == "predicted"} for r in results]
    return set_f1(guesses, [case.keywords for case in aside]).micro


def latency():
    workspace = prepared(others, aside)
    workspace.train()
    quiet, busy = [], []
    with serving(workspace.path, "--learn-every=0") as server:
        client = server.client()
        for _ in range(REVIEWS):
            review(client, quiet)
        show_times("no update", quiet)
        workspace.back_up(folder / "copy")
        ok(client.post("/api/learn"))
        started = time.perf_counter()
        while ok(client.get("/api/status"))["learning"]:
            review(client, busy)
        show_times(f"during an update of {time.perf_counter() - started:.1f} s", busy)
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "evidraft", "learn", folder / "copy"], check=True)
    print(f"evidraft learn after {REVIEWS} reviews: {time.perf_counter() - started:.1f} s")
    print(Workspace(folder / "copy").versions()[-1])


def cold_start():
    """The reviewer waits for each update that falls due, as one at a human pace would hardly outrun it."""
    workspace = prepared([], others)
    with serving(workspace.path, "--learn-every=100") as server:
        client = server.client()
        for count in range(1, CHECKPOINTS[-1] + 1):
            review(client)
            if count in CHECKPOINTS or ok(client.get("/api/status"))["reports_to_update"] == 0:
                ok(client.post("/api/learn"))
                status = wait_for_update(client)
                assert not status["failure"], status
            if count in CHECKPOINTS:
                print(f"{count} cases: model {status['model']}, keyword F1 {keyword_f1(workspace):.3f}", flush=True)


if __name__ == "__main__":
    task, table, keywords, folder, *features = sys.argv[1], *map(Path, sys.argv[2:])
    truth = {case.id: case for case in read_sources(table).cases if case.caption}
    aside = [case for case in truth.values() if hashlib.sha256(case.patient.encode()).digest()[0] < 256 / 5]
    others = [case for case in truth.values() if case not in aside]
    {"latency": latency, "cold-start": cold_start}[task]()
