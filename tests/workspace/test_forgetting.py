"""What `forget` deletes beside a patient's cases, and what it leaves. All patients are synthetic."""

import io
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from evidraft import Case, Workspace
from evidraft.errors import WorkspaceError
from evidraft.findings import Finding
from evidraft.formats.tables import read_keywords
from evidraft.workspace.work import Answer, Reply, Work

RARE = "zebulonosis"
TEXTS = ["There is a small nodule. There is an effusion.", "There is a large nodule.", "There is an effusion."]


@pytest.fixture
def brief(quick_settings):
    once = replace(quick_settings.decoder, epochs=1)
    return replace(quick_settings, decoder=once, keyword_network=once)


@pytest.fixture
def workspace(tmp_path):
    made = Workspace(tmp_path / "workspace")
    made.import_cases([Case(f"c{n}", keywords=("nodule",), caption=TEXTS[1]) for n in range(8)])
    return made


def holding(workspace, word):
    files = (file for file in workspace.path.rglob("*") if file.is_file())
    return sorted(file.name for file in files if word.encode() in file.read_bytes().lower())


def names(workspace):
    return [keyword.name for keyword in workspace.keywords()]


@pytest.mark.parametrize(
    "own",
    [{"keywords": (RARE, "nodule")}, {"yes": (f"{RARE}: left",)}, {"caption": "Text.", "findings": (Finding(RARE),)}],
)
def test_a_keyword_goes_with_its_only_patient(workspace, own):
    workspace.import_cases(Case("a", "P", **own))
    assert holding(workspace, RARE)
    assert workspace.forget("P").keywords == [RARE]
    assert (holding(workspace, RARE), names(workspace)) == ([], ["nodule"])


@pytest.mark.parametrize(
    "since",
    [
        lambda workspace: workspace.sign("a", "A nodule.", "one"),
        lambda workspace: workspace.delete_keyword(RARE),
        lambda workspace: workspace.rename_keyword(RARE, "rarity"),
        lambda workspace: workspace.rename_keyword(RARE, "nodule"),
    ],
    ids=["amended", "deleted", "renamed", "merged"],
)
def test_it_goes_whatever_became_of_it(workspace, since):
    workspace.import_cases(Case("a", "P", keywords=(RARE,), caption="Text."))
    since(workspace)
    workspace.forget("P")
    assert (holding(workspace, RARE), holding(workspace, "rarity"), names(workspace)) == ([], [], ["nodule"])


def test_it_leaves_the_model_and_the_answers_of_other_patients(workspace, brief):
    workspace.import_cases([Case("a", "P", keywords=(RARE,)), Case("b", yes=("nodule",)), Case("d", yes=("nodule",))])
    workspace.train(brief)
    desk, answers = workspace.desk(), (Answer("nodule", Reply.YES), Answer(RARE, Reply.NO))
    refs = {entry.id: entry.ref for entry in desk.worklist.find("one").cases}
    for case_id, keep in (("b", desk.sign), ("d", desk.save)):
        keep(refs[case_id], "one", desk.open(refs[case_id], "one").revision, Work(answers, "A nodule."))
    assert "model.json" in holding(workspace, RARE)
    assert workspace.forget("P").model == 2
    assert holding(workspace, RARE) == []
    assert [desk.open(refs[case_id], "one").work.answers for case_id in "bd"] == [answers[:1]] * 2
    with closing(sqlite3.connect(workspace.path / "workspace.sqlite")) as database:
        for statement in ("DELETE FROM answers", "UPDATE reports SET caption = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(statement)


@pytest.mark.parametrize("other", [{"keywords": (RARE,)}, {"yes": (RARE,)}, {"caption": f"No {RARE}."}])
def test_a_keyword_stays_where_another_patient_has_it_or_a_text_names_it(workspace, table, other):
    listed = table(("keyword",), ("unused",), ("denied",), name="keywords.csv")
    workspace.import_cases([Case("a", "P", keywords=(RARE, "left"), no=("denied",)), Case("b", **other)], listed)
    before = workspace.keywords()
    assert (workspace.forget("P").keywords, workspace.keywords()) == ([], before)


def test_the_proposal_loses_the_keyword_and_the_example_and_keeps_the_edits(tmp_path, brief):
    workspace, proposal = Workspace(tmp_path), tmp_path / "proposed-keywords.csv"
    cases = [Case(f"c{n}", caption=TEXTS[n % 3]) for n in range(15)]
    workspace.import_cases([*cases, Case("a", "P", caption=f"There is {RARE}.")])
    workspace.train(brief)
    edited = proposal.read_text().replace("There is a small nodule.", "Words of theirs.")
    proposal.write_text(f"{edited}{RARE},finding,no,,,,,\nmass,finding,no,tumour,,,,\n")
    workspace.train(brief)
    assert {"model.json", proposal.name, "workspace.sqlite"} <= {*holding(workspace, RARE)} and "theirs" in edited
    workspace.forget("P")
    assert holding(workspace, RARE) == holding(workspace, "theirs") == []
    assert {k.name: k.synonyms for k in read_keywords(proposal)} == {"nodule": (), "effusion": (), "mass": ("tumour",)}


def test_it_shows_what_will_go_before_anything_does(workspace, cli, monkeypatch):
    workspace.import_cases([Case("a", "P", keywords=(RARE,), caption="Text."), Case("b", "P", keywords=("nodule",))])
    shown = f"To be deleted:\n  2 cases, with 1 reports: a, b\n  keywords that no other patient has: {RARE}\n"
    assert cli("forget", workspace.path, "P", "--dry-run") == (0, shown, "")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    status, _, asked = cli("forget", workspace.path, "P")
    assert (status, asked.startswith(shown), len(workspace.cases())) == (1, True, 10)
    assert workspace.forget("P", dry_run=True) == workspace.forget("P")
    assert len(workspace.cases()) == 8


def test_one_id_of_two_issuers_is_two_patients(workspace):
    workspace.import_cases([Case(issuer, "P", caption="Text.", issuer=issuer) for issuer in ("east", "west")])
    with pytest.raises(WorkspaceError, match="name one of east, west with --issuer"):
        workspace.forget("P")
    assert workspace.forget("P", "west").ids == ["west"]
    assert "east" in [case.id for case in workspace.cases()]


def test_a_retrieved_file_that_no_case_names_goes_and_the_users_own_stays(workspace):
    (folder := workspace.path / "dicom").mkdir()
    for name in ("0a1b2c3d-0000-5000-8000-000000000000.dcm", "mine.dcm"):
        (folder / name).touch()
    workspace.forget("c0")
    assert [file.name for file in folder.iterdir()] == ["mine.dcm"]
