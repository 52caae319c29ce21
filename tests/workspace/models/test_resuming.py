import shutil
from dataclasses import replace

import pytest

from evidraft.cases import Case, Problem
from evidraft.errors import WorkspaceError
from evidraft.workspace.models.batch import Drafter


@pytest.fixture
def drafted(monkeypatch):
    """The ids of the cases that reach the model."""
    seen, draft_batch = [], Drafter.draft_batch
    monkeypatch.setattr(
        Drafter, "draft_batch", lambda self, cases: (seen.extend(c.id for c in cases), draft_batch(self, cases))[1]
    )
    return seen


def test_a_rerun_drafts_only_what_is_new_changed_or_failed(trained, phantoms, tmp_path, drafted):
    names, file = ("same", "answered", "redrawn", "missing", "new"), tmp_path / "finished"
    cases = [Case(name, images=(tmp_path / f"{name}.png",)) for name in names]
    for case, phantom in zip(cases, phantoms[200:], strict=False):
        if case.id != "missing":
            shutil.copy(phantom.images[0], case.images[0])
    first = trained.draft(cases[:4], resume=file)
    assert isinstance(first[3], Problem)

    drafted.clear()
    cases[1] = replace(cases[1], yes=("nodule",))
    shutil.copy(phantoms[0].images[0], cases[2].images[0])
    second = trained.draft(cases, resume=file)
    assert drafted == list(names[1:])
    assert (second[0], [outcome.id for outcome in second]) == (first[0], list(names))
    assert "nodule" in second[1].drafts[0].text.lower()

    drafted.clear()
    trained.draft(cases[0], writer="beam", resume=file)
    assert drafted == ["same"]


def test_another_file_is_refused_and_left_as_it_is(own_trained, phantoms, table):
    for file in (table(["id"], ["a" * 200]), own_trained.path / "features.sqlite", own_trained.path):
        before = file.is_file() and file.read_bytes()
        with pytest.raises(WorkspaceError, match="cannot keep finished drafts"):
            own_trained.draft(phantoms[200], resume=file)
        assert before == (file.is_file() and file.read_bytes())
