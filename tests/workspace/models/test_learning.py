"""From reviews to model versions."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
import torch

from evidraft import Case, Workspace
from evidraft.cases import is_held_out
from evidraft.demo.reports import KEYWORDS
from evidraft.drafting.model import Query
from evidraft.errors import NotFoundError, WorkspaceError
from evidraft.learning.feedback import feedback_targets
from evidraft.learning.resizing import grown
from evidraft.reading.answers import Answers
from evidraft.reading.labels import labels_for
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.storage.folder import models_lock
from evidraft.workspace.work import Answer, Reply, Work


def review(workspace, cases, ending=""):
    """Imports the cases without their labels, and reviews them truthfully."""
    workspace.import_cases([replace(case, keywords=None, caption=None) for case in cases])
    desk, truth = workspace.desk(), {case.id: case for case in cases}
    while sheet := desk.next("reviewer"):
        case = truth[sheet.id]
        answers = [Answer(q, Reply.YES if q in case.keywords else Reply.NO) for q in sheet.suggestions.questions]
        desk.sign(sheet.ref, "reviewer", sheet.revision, Work(tuple(answers), case.caption + ending), True)


def test_feedback_has_weight_one_and_a_guess_one_minus_its_uncertainty():
    labels, known, guess = torch.tensor([[1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 1, 0]]).bool()
    targets = feedback_targets(labels, known, guess, torch.tensor([0.9, 0.9, 0.2, 1.0]), share=0.5)
    assert targets.labels.tolist() == [True, False, True, False]
    assert targets.weights.tolist() == pytest.approx([1, 1, 0.4, 0])


def test_a_signed_text_and_the_answers_are_read_together():
    keywords = [Keyword(name, "modality", True) for name in ("CT", "MRI")] + [Keyword("brain", "region")]
    vocabulary = Vocabulary(keywords + [Keyword(name) for name in ("mass", "edema", "cyst", "fluid")])
    answers = Answers(no=frozenset({vocabulary.index("edema")}), unsure=frozenset({vocabulary.index("cyst")}))

    def named(text):
        labels = labels_for(Case("", caption=text), answers, Reader(vocabulary))
        return [{vocabulary.names[k] for k in own} for own in (labels.holds, labels.unknown, labels.undecided)]

    assert named("CT shows a mass with edema.") == [{"CT", "mass"}, {"brain"}, {"edema", "cyst"}]
    assert named(None) == [set(), {"CT", "MRI", "brain", "mass", "fluid"}, {"cyst"}]


def test_room_for_a_keyword_leaves_the_others_as_they_were(trained):
    old = load_version(trained.path / "models", 1)
    new = grown(replace(old.description, keywords=(*old.description.keywords, Keyword("atelectasis"))), old)
    query = [Query("", [], Answers(frozenset({0}), frozenset({1})))]
    before, after = (model.consider(query)[1].probability[0].tolist() for model in (old, new))
    assert after[:-1] == pytest.approx(before, abs=0.02)
    assert after[-1] < 0.1


def test_an_update_learns_new_keywords_and_words_and_can_be_rolled_back(own_trained, phantoms, cli):
    workspace = own_trained
    assert cli("learn", workspace.path)[1] == "nothing new to learn from\n"
    workspace.desk().curator.add_keyword("atelectasis")
    review(workspace, phantoms[200:], " There is atelectasis, discoid.")
    assert "model 2 is live: no worse on" in cli("learn", workspace.path)[1]
    assert workspace.learn() is None

    [result] = workspace.draft(phantoms[-1].images[0])
    assert (result.model, "atelectasis" in result.keywords) == (2, True)
    assert "discoid" in load_version(workspace.path / "models", 2).words.words
    assert b"synthetic-0" not in b"".join(file.read_bytes() for file in workspace.path.glob("models/*/*"))

    with models_lock(workspace.path):
        assert "under way" in cli("rollback", workspace.path, 1)[2]
    assert cli("rollback", workspace.path, 1)[0] == 0
    assert workspace.draft(phantoms[-1].images[0])[0].model == 1
    assert "1 live" in cli("versions", workspace.path)[1]
    assert "no model version 9" in cli("rollback", workspace.path, 9)[2]
    assert (workspace.learn().record.parent, [v.live for v in workspace.versions()]) == (1, [False, False, True])


def test_a_version_that_learned_wrong_reports_does_not_go_live(own_trained, phantoms):
    for case in phantoms[:200]:
        if not is_held_out(case.patient):
            own_trained.sign(case.id, "There is a nodule. There is a pacemaker.", "careless")
    version = own_trained.learn()
    assert (version.live, "worse" in version.record.reason) == (False, True)
    assert own_trained.draft(phantoms[-1].images[0])[0].model == 1
    assert own_trained.learn() is None


def test_a_cold_start_suggests_after_a_few_dozen_reviews(tmp_path, trained, phantoms, quick_settings):
    workspace = Workspace(tmp_path / "cold")
    workspace.import_cases(replace(phantoms[0], keywords=None, caption=None))
    shutil.copy(trained.path / "features.sqlite", workspace.path)
    desk = workspace.desk()
    assert desk.next("reviewer").suggestions.questions == []
    with pytest.raises(WorkspaceError, match="nothing to learn"):
        workspace.learn(quick_settings)
    for keyword in KEYWORDS:
        desk.curator.add_keyword(keyword.name)
    sheet = desk.next("reviewer")
    sheet = desk.save(sheet.ref, "reviewer", 0, Work((Answer("nodule", Reply.YES, ("left",)),)))
    assert sheet.suggestions.model == 0
    assert all(word in sheet.suggestions.report.text.lower() for word in ("left", "nodule"))

    review(workspace, phantoms[:48])
    assert workspace.learn(quick_settings).live
    results = workspace.draft([case.images[0] for case in phantoms[100:160]])
    chances = {True: [], False: []}
    for case, result in zip(phantoms[100:160], results, strict=True):
        for name, opinion in result.keywords.items():
            chances[name in case.keywords].append(opinion.probability)
    ranked_right = torch.tensor(chances[True])[:, None] > torch.tensor(chances[False])
    assert ranked_right.float().mean() > 0.7


def test_a_patient_is_forgotten_whole(tmp_path, phantoms, quick_settings, cli):
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases(phantoms[:6])
    with phantoms[6].images[0].open("rb") as image:
        workspace.upload([("secret-name.png", image)])
    desk = workspace.desk()
    sheet = desk.next("reviewer")
    desk.sign(sheet.ref, "reviewer", 0, Work((Answer(workspace.keywords()[0].name, Reply.NO),), "A secret history."))
    workspace.train(quick_settings)

    def features():
        with closing(sqlite3.connect(workspace.path / "features.sqlite")) as database:
            return database.execute("SELECT count(*) FROM features").fetchone()[0]

    assert features() == 7
    assert cli("forget", workspace.path, "secret-name.png", "--yes")[1].startswith("1 cases deleted; model 2")
    files = [file for file in workspace.path.rglob("*") if file.is_file()]
    assert not any("secret" in file.name or b"secret" in file.read_bytes() for file in files)
    assert (features(), len(workspace.cases()), [v.number for v in workspace.versions()]) == (6, 6, [2])
    with pytest.raises(NotFoundError):
        workspace.forget("secret-name.png")


def test_a_backup_taken_during_a_write_opens_and_drafts(own_trained, tmp_path, cli):
    own_trained.sign("synthetic-0-000", "Before the backup.", "reviewer")
    with closing(sqlite3.connect(own_trained.path / "workspace.sqlite")) as writer:
        writer.execute("INSERT INTO reviewers VALUES ('uncommitted', NULL)")
        assert cli("backup", own_trained.path, tmp_path / "copy")[0] == 0
    copy = Workspace(tmp_path / "copy")
    assert (copy.cases(), copy.reviewers().listed()) == (own_trained.cases(), {})
    assert copy.draft(Case("answers"), yes="nodule")[0].drafts
    assert "exists" in cli("backup", own_trained.path, tmp_path / "copy")[2]


def test_reviewers_are_added_listed_and_revoked(own_trained, cli):
    token = cli("reviewers", "add", own_trained.path, "second")[1].strip()
    assert own_trained.reviewers().named_by(token) == "second"
    assert cli("reviewers", "revoke", own_trained.path, "second")[0] == 0
    assert cli("reviewers", "list", own_trained.path)[1] == "second\trevoked\n"
    assert "no reviewer" in cli("reviewers", "revoke", own_trained.path, "third")[2]
