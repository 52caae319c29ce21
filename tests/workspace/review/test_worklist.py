"""The worklist, which is kept in memory, against what the database holds."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidraft import Case, Workspace
from evidraft.errors import WorkspaceError
from evidraft.workspace.review import text_index as searching
from evidraft.workspace.work import Reply

TEXTS = st.text("abAßs1. \n\u2003", max_size=12)


def ids(desk, **asked):
    return [entry.id for entry in desk.worklist.find("one", **asked).cases]


@given(st.lists(TEXTS, max_size=8), TEXTS.map(lambda text: text[:4]))
def test_the_index_finds_what_reading_every_text_would(texts, words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searching, "BLOCK", 2)
        index = searching.TextIndex()
        assert [index.add(text) for text in texts] == list(range(len(texts)))
    expected = [all(word in text.casefold() for word in words.casefold().split()) for text in texts]
    assert index.matches(words).tolist() == expected


def test_the_worklist_follows_what_another_process_imports_signs_and_forgets(tmp_path):
    other = Workspace(tmp_path)
    other.import_cases([])
    desk = Workspace(tmp_path).desk()
    assert (ids(desk), desk.next("one")) == ([], None)
    other.import_cases([Case("a", "p1", caption="A cyst."), Case("b", "p2", keywords=("mass",))])
    assert (ids(desk), ids(desk, text="yst"), ids(desk, text="P2"), ids(desk, signed=True)) == (
        ["b", "a"],
        ["a"],
        ["b"],
        ["a"],
    )
    other.sign("b", "A mass.", "two")
    other.sign("a", "A mass, too.", "two")
    assert (ids(desk, text="mass"), ids(desk, text="cyst"), desk.next("one")) == (["a", "b"], [], None)

    other.forget("p1")
    other.import_cases(Case("a", "p3", keywords=("mass",)))  # the number of cases is as it was
    assert (ids(desk, text="mass"), ids(desk, text="p1"), ids(desk)) == (["b"], [], ["a", "b"])
    overview = desk.statistics.overview()
    assert (overview.waiting, overview.signed) == (1, 1)


def test_pages_join_up_to_the_whole_list_with_skipped_cases_last(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.import_cases(
        [Case(f"c{n}", keywords=("mass",), caption="A mass." * (n % 2) or None) for n in range(2100)]
    )
    desk = workspace.desk()
    skipped = desk.next("one")
    desk.skip(skipped.ref, "one")
    whole = ids(desk)
    assert whole[1049:] == [skipped.id, *(f"c{n}" for n in range(2099, 0, -2))]
    assert [name for at in range(0, 2100, 800) for name in ids(desk, offset=at, limit=800)] == whole
    assert (desk.next("one").id, desk.next("two").id, desk.next("three").id) == (whole[0], skipped.id, whole[1])


def test_the_survey_takes_up_new_and_mended_cases_and_tries_a_missing_image_once(own_trained, phantoms, tmp_path):
    desk, image = own_trained.desk(), tmp_path / "gone.png"
    list(desk.worklist.score_pending())
    image.write_bytes(phantoms[205].images[0].read_bytes())
    own_trained.import_cases(
        [Case("gone", images=(image,)), replace(phantoms[206], caption=None, keywords=("nodule",))]
    )
    image = image.rename(tmp_path / "found.png")
    assert [bool(list(desk.worklist.score_pending())) for _ in range(2)] == [True, False]
    assert [(case.id, case.probability) for case in desk.curator.likely("nodule", 5)] == [("gone", None)]

    own_trained.import_cases(Case("gone", images=(image,)))
    list(desk.worklist.score_pending())
    [likely] = desk.curator.likely("nodule", 5)
    assert 0 < likely.probability < 1
    desk.curator.answer("nodule", {likely.ref: Reply.NO}, "one")
    assert (desk.curator.likely("nodule", 5), len(desk.curator.likely("fracture", 5))) == ([], 2)


def test_a_writer_that_waits_in_vain_gets_a_plain_error(tmp_path, monkeypatch):
    monkeypatch.setattr("evidraft.workspace.storage.database.PATIENCE", 0)
    workspace = Workspace(tmp_path)
    workspace.import_cases(Case("a", caption="Text."))
    with closing(sqlite3.connect(tmp_path / "workspace.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(WorkspaceError, match="nothing was saved: database is locked"):
            workspace.sign("a", "Other text.", "one")
