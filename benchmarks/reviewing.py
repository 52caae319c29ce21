"""The next case and an answer's drafts over HTTP, for a simulated reviewer who answers truthfully without a pause."""

import gc
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import Row
from benchmarks.wide import wide_workspace
from evidraft import Case, Settings, Workspace
from evidraft.learning import loop
from tests.web.serving import answer_questions, ok, save, serving, sign

SIGNED = 2000  # enough for each of 2,000 keywords to occur
WAITING = 200
REVIEWS = 10  # of 8 answers each
EPOCHS = {"keyword_network": 1, "decoder": 3}  # enough for the decoder to end its texts


def run(scratch: Path) -> Iterator[Row]:
    for keywords in (50, 2000):
        workspace, truth = prepared(scratch / str(keywords), keywords)
        with serving(workspace.path, "--learn-every=0") as server:
            client = server.client()
            yield from figures(f"{keywords:,} keywords", client, truth)
            ok(client.post("/api/learn"))
            yield from figures(f"{keywords:,} keywords, during an update", client, truth)
            assert ok(client.get("/api/status"))["learning"], "the update ended before the answers did"


def prepared(folder: Path, keywords: int) -> tuple[Workspace, dict[str, Case]]:
    loop.FEWEST_STEPS = 1  # a small archive would get more epochs
    workspace = wide_workspace(folder, SIGNED, keywords)
    workspace.train(
        Settings(quick=True, **{name: replace(getattr(Settings, name), epochs=n) for name, n in EPOCHS.items()})
    )
    truth = {f"again-{case.id}": case for case in workspace.cases()[:WAITING]}
    workspace.import_cases(Case(name, images=case.images) for name, case in truth.items())
    return workspace, truth


def figures(name: str, client, truth: dict[str, Case]) -> Iterator[Row]:
    gc.freeze()  # or this process's own collections, through torch and the archive, would be timed with the server
    answers, nexts = [], []
    for _ in range(REVIEWS):
        started = time.perf_counter()
        sheet = ok(client.post("/api/next"))
        nexts.append(time.perf_counter() - started)
        case = truth[sheet["id"]]
        confirmed = [{"keyword": keyword, "reply": "yes"} for keyword in case.keywords[:2]]  # so that there are drafts
        sheet = answer_questions(client, ok(save(client, sheet, answers=confirmed)), case.keywords, times=answers)
        assert sheet["suggestions"]["drafts"]
        ok(sign(client, sheet, case.caption, despite_conflicts=True))
    for request, times in (("answer to drafts", answers), ("next case", nexts)):
        for label, share in (("median", 0.5), ("95th percentile", 0.95)):
            yield Row(f"{request}, {name}: {label}", 1000 * float(np.quantile(times, share)), unit="ms")
