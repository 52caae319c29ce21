"""How a real server learns from nothing, with a simulated reviewer who knows a table's keywords and captions.

python -m benchmarks.cold_start cases.csv keywords.csv FOLDER [features.sqlite]
"""

import hashlib
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from evidraft import Workspace
from evidraft.formats.sources import read_sources
from evidraft.learning.metrics import set_f1
from tests.web.serving import answer_questions, ok, serving, sign, wait_for_update

CHECKPOINTS = (25, 100, 400)


def review(client):
    """Answers 8 questions truthfully, and signs the published caption."""
    sheet = ok(client.post("/api/next"))
    case = truth[sheet["id"]]
    sheet = answer_questions(client, sheet, case.keywords)
    ok(sign(client, sheet, case.caption, despite_conflicts=True))


def keyword_f1(workspace):
    """On the patients that were set aside, before any answer."""
    results = workspace.draft([replace(case, keywords=None, caption=None) for case in aside], writer="beam")
    guesses = [{name for name, opinion in r.keywords.items() if opinion.state == "predicted"} for r in results]
    return set_f1(guesses, [case.keywords for case in aside]).micro


def cold_start():
    """The reviewer waits for each update that falls due, as one at a human pace would hardly outrun it."""
    workspace = Workspace(folder / "workspace")
    workspace.import_cases([replace(case, keywords=None, caption=None) for case in others], keywords)
    for cache in features:
        shutil.copy(cache, workspace.path)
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
    table, keywords, folder, *features = map(Path, sys.argv[1:])
    truth = {case.id: case for case in read_sources(table).cases if case.caption}
    aside = [case for case in truth.values() if hashlib.sha256(case.patient.encode()).digest()[0] < 256 / 5]
    others = [case for case in truth.values() if case not in aside]
    cold_start()
