"""A real server under many reviewers, and under kills. The tests run these small, and benchmarks/soak.py in full."""

import os
import random
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx2 as httpx
from web.serving import answer_questions, ok, serving, sign

from evidraft import Workspace


def stored_reports(path):
    with closing(sqlite3.connect(path / "workspace.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return database.execute(
            "SELECT case_id, caption, reviewer FROM reports JOIN reviews ON id = report_id"
        ).fetchall()


def crowd(path, reviewers, *options):
    """They empty the queue together. Gives the reports that were acknowledged."""
    tokens = {f"reviewer {n}": Workspace(path).reviewers().add(f"reviewer {n}") for n in range(reviewers)}

    def work(name):
        client, signed = server.client(tokens[name]), []
        while sheet := ok(client.post("/api/next")):
            text = f"No pneumothorax. Report {len(signed)} of {name}."
            ok(sign(client, answer_questions(client, sheet, (), count=1), text))
            signed.append((sheet["id"], text, name))
        return signed

    with serving(path, *options) as server, ThreadPoolExecutor(reviewers) as pool:
        return [report for signed in pool.map(work, tokens) for report in signed]


def kills(path, count, longest):
    """Amends reports without a pause, and kills the server with its update within `longest` seconds, `count` times.

    Gives the reports that were acknowledged, and how many kills fell during an update.
    """
    acknowledged, during_update, chance = [], 0, random.Random(0)

    def keep_signing(client, refs, run):
        with suppress(httpx.TransportError):
            while True:
                sheet = ok(client.post(f"/api/cases/{chance.choice(refs)}/open"))
                text = f"{sheet['history'][0]['text']} Amendment {run}.{len(acknowledged)}."
                ok(sign(client, sheet, text, despite_conflicts=True))
                acknowledged.append((sheet["id"], text, "owner"))

    for run in range(count):
        with serving(path, "--learn-every=1", start_new_session=True) as server, ThreadPoolExecutor(1) as pool:
            try:
                refs = [case["ref"] for case in ok(server.client().get("/api/cases?signed=true"))]
                signing = pool.submit(keep_signing, server.client(), refs, run)
                time.sleep(longest * (run + 1) / count)
                during_update += ok(server.client().get("/api/status"))["learning"]
            finally:
                os.killpg(server.process.pid, signal.SIGKILL)
            signing.result()
    return acknowledged, during_update
