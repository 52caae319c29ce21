"""The desk and the workspace's own verbs, which must agree."""

import json
from dataclasses import replace

import pytest

from evidraft.workspace.work import Answer, Reply, Work


@pytest.fixture
def waiting(own_trained, phantoms):
    own_trained.import_cases(replace(phantoms[200], keywords=None, caption=None))
    desk = own_trained.desk()
    return desk, desk.next("one")


def test_an_exported_draft_is_the_one_on_the_page(own_trained, waiting, tmp_path):
    desk, sheet = waiting
    answers = (Answer("nodule", Reply.NO), Answer("pneumothorax", Reply.YES, ("left",)))
    shown = desk.save(sheet.ref, "one", sheet.revision, Work(answers)).suggestions.report.text
    own_trained.export("jsonl", tmp_path / "out.jsonl", drafts=True)
    exported = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1])
    assert exported["draft"] == shown and "left" in shown


def test_signing_from_python_ends_the_work_under_way(own_trained, waiting):
    desk, sheet = waiting
    desk.save(sheet.ref, "one", sheet.revision, Work(text="Half typ"))
    own_trained.sign(sheet.id, "No nodule.", "two")
    reopened = desk.open(sheet.ref, "three")
    assert (reopened.work.text, reopened.held_by) == ("No nodule.", None)


def test_a_keyword_added_on_the_page_is_drafted_at_once(own_trained, waiting, phantoms):
    waiting[0].curator.add_keyword("goiter")
    [result] = own_trained.draft(phantoms[201], yes=["goiter"])
    assert "goiter" in result.drafts[0].text.lower()
