"""What is learned from a reviewer who signs the model's own drafts."""

import shutil
from dataclasses import replace

import pytest
from archives import renal_reports

from evidraft import Case, Settings, Workspace
from evidraft.cases import Split
from evidraft.learning.effort import editing_keys, efforts
from evidraft.learning.fit_decoder import _written_words
from evidraft.workspace.models.examples import examples_of
from evidraft.workspace.models.splits import by_split
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.storage.cases import StoredCase, transaction
from evidraft.workspace.work import Answer, Reply, Work

CYST, STONE, WALL = "kidney cyst", "kidney stone", "thick bladder wall"
DRAFT = "The kidneys are normal in size. Kidney cyst: left."


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    workspace, usual = Workspace(tmp_path_factory.mktemp("renal")), Settings()
    workspace.import_cases(
        [Case(f"c{n}", keywords=tuple(tags), caption=text) for n, (text, tags) in enumerate(renal_reports(100))]
    )
    small = {
        name: replace(getattr(usual, name), width=16, blocks=1, epochs=2) for name in ("keyword_network", "decoder")
    }
    workspace.train(replace(usual, **small))
    return workspace


@pytest.fixture
def workspace(first, tmp_path):
    return Workspace(shutil.copytree(first.path, tmp_path / "workspace"))


def sign(workspace, ids, edit=str, draft=None, split=Split.TRAIN, **more):
    """Each case has a cyst. Without a `draft`, the text begins as the model's."""
    workspace.import_cases([Case(id_, keywords=(CYST,), split=split) for id_ in ids])
    desk, work = workspace.desk(), Work((Answer(CYST, Reply.YES, ("left",)),), **more)
    with transaction(workspace._database()) as store:
        refs = store.reviews.refs_of(ids).values()
    for ref in refs:
        sheet = desk.save(ref, "reviewer", desk.open(ref, "reviewer").revision, work)
        began = sheet.suggestions.report.text if draft is None else draft
        desk.sign(ref, "reviewer", sheet.revision, replace(work, text=edit(began), draft=began), True)


def model_of(workspace, number=1):
    return load_version(workspace.path / "models", number)


def example_of(workspace, case_id):
    [item] = (item for item in by_split(workspace._stored())[Split.TRAIN] if item.case.id == case_id)
    return examples_of([item], model_of(workspace).reader, None)[0]


@pytest.mark.parametrize(
    ("review", "unknown"),
    [
        ({}, {STONE, WALL}),
        ({"edit": lambda text: text.replace("left", "left, small")}, {STONE, WALL}),
        ({"edit": lambda text: f"{text} No kidney stone."}, {WALL}),
        ({"rest_normal": True}, set()),
        ({"edit": lambda _: "A small kidney cyst lies at the left upper pole."}, set()),
        ({"edit": lambda _: DRAFT, "draft": ""}, set()),
    ],
    ids=["unedited", "mended", "denied", "rest normal", "rewritten", "typed"],
)
def test_what_a_draft_left_out_is_absent_only_after_rest_normal_or_in_the_reviewers_own_text(
    review, unknown, workspace
):
    sign(workspace, ["new"], **{"draft": DRAFT} | review)
    example, names = example_of(workspace, "new"), model_of(workspace).vocabulary.names
    assert ({names[k] for k in example.keywords}, {names[k] for k in example.unknown}) == ({CYST}, unknown)


def test_of_an_edited_draft_only_the_reviewers_sentences_are_learned(workspace):
    note = "There is a left kidney cyst."
    draft = f"The kidneys are normal in size. {note}"
    sign(workspace, ["a", "b", "c", "d"], lambda text: f"{text} The ureters are normal.", draft)
    assert _written_words(example_of(workspace, "a")) == [0] * 14 + [1] * 5
    workspace.learn()
    before, after = (
        {p.text: p.reports for p in model_of(workspace, n).description.phrasebook.patterns} for n in (1, 2)
    )
    assert after == before | {"The ureters are normal.": 4}


def test_ten_updates_on_unedited_drafts_leave_the_drafts_as_they_were(workspace):
    def drafts():
        results = (workspace.draft(Case(""), yes=[name], rest_normal=rest) for name in (CYST, WALL) for rest in (0, 1))
        return [[draft.text for draft in result.drafts] for [result] in results]

    before = drafts()
    for update in range(10):
        sign(workspace, [f"{update}-{n}" for n in range(3)], rest_normal=update % 2 == 0)
        sign(workspace, [f"held-{update}"], split=Split.VALIDATION)
        last = workspace.learn()
    assert (last.number, last.live, drafts()) == (11, True, before)
    assert model_of(workspace, 11).description.phrasebook == model_of(workspace).description.phrasebook


def test_updates_are_held_against_a_better_version_for_as_long_as_it_is_kept(workspace, monkeypatch):
    def update(name):
        sign(workspace, [name])
        return workspace.learn().record.better

    monkeypatch.setattr("evidraft.learning.promotion.NOISE", 1e9)  # so that a bad version goes live
    for item in by_split(workspace._stored())[Split.TRAIN]:
        workspace.sign(item.case.id, "The ureters are normal.", "careless")
    assert 1 in update("a") and 1 in update("b")
    shutil.rmtree(workspace.path / "models" / "0001")
    assert 1 not in update("c")


@pytest.mark.parametrize(
    ("draft", "text", "keys"),
    [
        ("No mass.", "No mass.", 0),
        ("A big mass. No fluid.", "A small mass.", 9),
        ("", "A mass.", 7),
        ("a x b x", "a b", 4),
    ],
)
def test_an_edit_costs_its_letters_and_two_keys_a_place(draft, text, keys):
    assert editing_keys(draft, text) == keys


def test_a_report_costs_its_questions_findings_and_edits(first):
    model = model_of(first)
    [result] = first.draft(Case(""), no=[CYST, STONE, WALL], rest_normal=True)
    usual = result.drafts[0].text
    cases = [StoredCase(Case("", keywords=(), caption=text), ()) for text in (usual, f"{usual} Thanks.")]
    found = efforts(model, examples_of(cases, model.reader, None))
    assert [(own.answering, own.editing) for own in found] == [(3 + 1, 0), (3 + 1, 2 + 7)]
