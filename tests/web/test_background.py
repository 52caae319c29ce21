"""What the server does between requests."""

import threading
from types import SimpleNamespace

from evidraft.web.background import LULL, PATIENCE
from tests.web.serving import ok


def test_the_survey_takes_no_step_during_a_request_or_just_after(client, monkeypatch):
    services, pauses = client.app.state.services, []
    background, request, resumed = services.background, services.background.giving_way(), threading.Event()

    def survey():
        request.__enter__()
        yield
        resumed.set()

    def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 3:
            request.__exit__(None, None, None)

    steps = survey()
    monkeypatch.setattr("evidraft.web.background.time", SimpleNamespace(monotonic=lambda: sum(pauses), sleep=sleep))
    monkeypatch.setattr(services.desk.worklist, "score_pending", lambda: steps)
    with background.running():
        assert resumed.wait(60)
    assert round(sum(pauses[3:]), 6) >= LULL and sum(pauses) < PATIENCE


def test_an_upload_ends_the_pause_of_the_survey(client, phantoms, monkeypatch):
    monkeypatch.setattr("evidraft.web.background.PAUSE", 3600)
    services, surveys = client.app.state.services, threading.Semaphore(0)
    monkeypatch.setattr(services.desk.worklist, "score_pending", lambda: surveys.release() or ())
    with services.background.running():
        assert surveys.acquire(timeout=60)
        ok(client.post("/api/uploads", files={"files": ("new.png", phantoms[0].images[0].read_bytes())}))
        assert surveys.acquire(timeout=60)
