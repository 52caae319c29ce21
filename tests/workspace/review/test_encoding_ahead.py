"""The survey encodes what reviewers get next, and no reviewer waits for it."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from evidraft import Case
from evidraft.images.encoder import Encoder
from evidraft.workspace.review import worklist
from evidraft.workspace.review.suggestions import Suggester
from evidraft.workspace.storage.folder import FEATURES
from evidraft.workspace.work import Answer, Reply, Work

PATIENCE = 60  # seconds, after which a test that hangs fails


@pytest.fixture
def encoded(monkeypatch):
    """The number of images in each call of the encoder."""
    calls, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, resized: calls.append(len(resized)) or encode(self, resized))
    return calls


@pytest.fixture
def new(phantoms):
    return [Case(case.id, images=case.images[:1]) for case in phantoms[200:]]


@pytest.fixture
def desk(own_trained, new):
    """Six cases wait, and none of them is encoded."""
    own_trained.import_cases(new[:6])
    return own_trained.desk()


def waiting(desk):
    return desk.worklist.find("one", signed=False).cases


def scored(desk):
    return {entry.id for entry in waiting(desk) if entry.informativeness is not None}


def encode_one(survey, encoded):
    """Lets the survey encode one more image, and score its case."""
    before = len(encoded)
    while len(encoded) == before:
        next(survey)
    next(survey)


def test_cases_are_encoded_in_the_order_in_which_they_are_handed_out(desk, encoded):
    survey = desk.worklist.score_pending()
    for done, entry in enumerate(waiting(desk), 1):
        encode_one(survey, encoded)
        assert (desk.next("one").id, encoded) == (entry.id, [1] * done)
        desk.skip(entry.ref, "one")


def test_a_reviewer_who_skipped_the_ready_cases_gets_others_made_ready(desk, encoded, monkeypatch):
    monkeypatch.setattr(worklist, "AHEAD", 2)
    survey, order = desk.worklist.score_pending(), waiting(desk)
    for entry in order[:2]:
        encode_one(survey, encoded)
        desk.skip(entry.ref, "one")
    desk.open(order[5].ref, "one")
    encode_one(survey, encoded)
    assert scored(desk) == {entry.id for entry in (*order[:3], order[5])}


def test_a_new_case_follows_the_upcoming_ones_and_does_not_wait_for_the_rest(
    own_trained, desk, new, encoded, monkeypatch
):
    monkeypatch.setattr(worklist, "AHEAD", 1)
    survey, first = desk.worklist.score_pending(), waiting(desk)[0]
    encode_one(survey, encoded)
    own_trained.import_cases(new[6])
    encode_one(survey, encoded)
    assert scored(desk) == {first.id, new[6].id}


def test_a_new_model_starts_with_the_case_that_is_open(own_trained, desk, encoded):
    list(desk.worklist.score_pending())
    sheet = desk.open(waiting(desk)[-1].ref, "one")
    desk.curator.add_keyword("goiter")
    (own_trained.path / FEATURES).unlink()
    encoded.clear()
    encode_one(desk.worklist.score_pending(), encoded)
    desk.save(sheet.ref, "one", sheet.revision, Work((Answer("nodule", Reply.NO),)))
    assert encoded == [1]


def test_under_another_encoder_the_cases_that_it_has_seen_come_first(own_trained, desk):
    list(desk.worklist.score_pending())
    live, last = own_trained._live.current(), waiting(desk)[-1]
    model = copy.copy(live.model)
    model.description = replace(model.description, encoder=replace(model.description.encoder, revision="another"))
    list(desk.worklist.score(Suggester(replace(live, model=model)), [last.ref]))
    assert (scored(desk), desk.next("one").id) == ({last.id}, last.id)


def test_a_study_is_encoded_an_image_a_step_and_so_are_images_that_join_it(own_trained, new, encoded):
    desk = own_trained.desk()
    for views, added in ((new[:3], 3), (new[:5], 2)):
        own_trained.import_cases(Case("study", images=tuple(case.images[0] for case in views)))
        encoded.clear()
        counts = [len(encoded) for _ in desk.worklist.score_pending()]
        assert set(counts) >= set(range(1, added + 1))
        desk.next("one")
        assert encoded == [1] * added


def test_a_review_goes_on_while_the_encoder_is_busy(desk, encoded, monkeypatch):
    survey, busy, released = desk.worklist.score_pending(), threading.Event(), threading.Event()
    for _ in range(2):
        encode_one(survey, encoded)
    encode = Encoder.encode

    def stalled(self, resized):
        busy.set()
        released.wait()
        return encode(self, resized)

    def review():
        sheet = desk.next("one")
        sheet = desk.save(sheet.ref, "one", sheet.revision, Work((Answer("nodule", Reply.NO),)))
        desk.insight(sheet.ref, "nodule")
        desk.sign(sheet.ref, "one", sheet.revision, replace(sheet.work, text="No nodule."))
        return desk.next("one")

    monkeypatch.setattr(Encoder, "encode", stalled)
    with ThreadPoolExecutor(2) as pool:
        try:
            pool.submit(encode_one, survey, encoded)
            assert busy.wait(PATIENCE)
            assert pool.submit(review).result(PATIENCE).id in scored(desk)
        finally:
            released.set()
