import json
import re
import shutil
import sqlite3
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from archives import chest_reports
from PIL import Image

from evidraft import Case, EvidraftError, Workspace
from evidraft.cases import Problem, is_held_out
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.storage import schema
from evidraft.workspace.storage.database import connect


def text_cases(count, **changes):
    reports = enumerate(chest_reports(count))
    return [replace(Case(f"c{n}", caption=text, keywords=tuple(tags)), **changes) for n, (text, tags) in reports]


@pytest.fixture(scope="module")
def planted(tmp_path_factory, quick_settings):
    """Text alone. Two patients' reports hold a name many times over; the held-out patients' hold a word of theirs."""
    cases = text_cases(250)
    named = "Zebulon Quartermaine has a nodule. No pneumothorax in Zebulon Quartermaine."
    cases += [Case(f"n{n}", f"planted-{n % 2}", caption=named, keywords=("nodule",)) for n in range(40)]
    cases += [Case(f"x{n}", caption="Replace this description") for n in range(20)]
    cases = [replace(c, caption=f"{c.caption} Unseen.") if is_held_out(c.patient) else c for c in cases]
    workspace = Workspace(tmp_path_factory.mktemp("planted"))
    workspace.import_cases(cases)
    workspace.train(quick_settings)
    return workspace


def test_no_name_patient_placeholder_or_held_out_word_reaches_a_model_or_draft(planted):
    assert not is_held_out("planted-0") or not is_held_out("planted-1")
    stored = b"".join(path.read_bytes() for path in (planted.path / "models").rglob("*.*")).lower()
    assert b"pneumothorax" in stored
    assert not re.search(rb"zebulon|quartermaine|planted-|replace|unseen", stored)
    for writer in ("checked", "dmmcs", "beam", "nucleus"):
        [result] = planted.draft(Case("new"), yes="nodule", writer=writer)
        assert result.drafts and not any(re.search("(?i)zebulon|<", draft.text) for draft in result.drafts)


def test_text_alone_is_drafted_from_its_answers_and_nothing_else(planted, phantoms):
    alone, pictured = planted.draft([Case("text"), replace(phantoms[0], keywords=None)], yes=["scoliosis"])
    assert (alone.unfamiliar, pictured.unfamiliar) == (False, True)
    assert {span.keyword for result in (alone, pictured) for d in result.drafts for span in d.spans} == {"scoliosis"}


def test_the_model_learns_the_phantoms_findings(trained, phantoms):
    evaluation = trained.evaluate(phantoms[200:])
    assert evaluation.keywords.map > 0.7 and evaluation.keywords.f1_after_answers > 0.9
    assert evaluation.drafts.confirmed_stated == 1 and evaluation.drafts.distinct > 1
    assert evaluation.drafts.finding_micro_f1 > evaluation.constant_report.finding_micro_f1 + 0.5


def test_a_result_holds_every_keyword_and_a_place_for_every_word(trained, phantoms):
    [result] = trained.draft(phantoms[205].images, yes=["nodule: left"], no=["fracture"])
    assert len(result.keywords) == 10 and len(result.questions) == 8
    assert (result.keywords["nodule"].state, result.keywords["fracture"].state) == ("confirmed", "rejected")
    for draft in result.drafts:
        assert draft.checked
        assert [draft.text[word.start : word.end] for word in draft.words] == re.findall(r"\w+|[.,:]", draft.text)
        assert all(0 < word.vacuity <= 1 and 0 <= word.dissonance <= 1 for word in draft.words)


def test_the_order_of_views_makes_no_difference(trained, phantoms):
    views = (*phantoms[201].images, *phantoms[202].images)
    one, other = trained.draft([Case("a", images=views), Case("b", images=views[::-1])])
    for name, opinion in one.keywords.items():
        assert opinion.probability == pytest.approx(other.keywords[name].probability, abs=0.01)


def test_a_foreign_image_is_flagged_and_a_blank_one_refused(trained, phantoms, tmp_path):
    Image.fromarray(np.uint8(np.indices((200, 200)).sum(0) // 20 % 2 * 255)).save(tmp_path / "stripes.png")
    Image.new("L", (200, 200), 90).save(tmp_path / "blank.png")
    foreign, blank, usual = trained.draft([tmp_path / "stripes.png", tmp_path / "blank.png", *phantoms[0].images])
    assert foreign.unfamiliar and not foreign.drafts and not usual.unfamiliar
    assert min(k.vacuity for k in foreign.keywords.values()) > max(k.vacuity for k in usual.keywords.values())
    assert isinstance(blank, Problem) and "blank" in blank.error


def test_a_seed_makes_training_repeatable_and_versions_are_numbered(tmp_path, hasty_settings):
    workspace = Workspace(tmp_path)
    workspace.import_cases(text_cases(20))
    versions = [workspace.train(replace(hasty_settings, seed=seed)).model for seed in (1, 1, 2)]
    weights = [(tmp_path / f"models/000{n}/weights.safetensors").read_bytes() for n in versions]
    assert versions == [1, 2, 3] and weights[0] == weights[1] != weights[2]


def test_captions_without_keywords_train_on_a_proposal_that_the_user_can_edit(tmp_path, hasty_settings):
    workspace = Workspace(tmp_path)
    workspace.import_cases(text_cases(120, keywords=None))
    proposal = workspace.train(hasty_settings).proposal
    assert "pleural effusion" in workspace.draft(Case("a"), yes="pleural effusion")[0].drafts[0].text.lower()
    proposal.write_text("keyword,synonyms\neffusion,pleural effusion\nnodule,\n")
    assert workspace.train(hasty_settings).keywords == 2


def test_training_that_is_interrupted_while_saving_leaves_the_last_model(
    planted, tmp_path, hasty_settings, monkeypatch
):
    def interrupt(_):
        raise KeyboardInterrupt

    workspace = Workspace(shutil.copytree(planted.path, tmp_path / "copy"))
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        workspace.train(hasty_settings)
    assert [path.name for path in (workspace.path / "models").iterdir() if path.is_dir()] == ["0001"]
    assert Workspace(workspace.path).draft(Case("a"), yes="nodule")[0].model == 1


def test_an_import_that_is_killed_halfway_leaves_nothing_behind(tmp_path, table):
    source = table(["id", "caption"], *([f"c{n}", "A nodule."] for n in range(50)))
    script = (
        "import os, sys, evidraft; from evidraft.workspace.storage.cases import Store; put = Store.put_cases\n"
        "Store.put_cases = lambda store, changed: (put(store, changed[:30]), os._exit(9))\n"
        "evidraft.Workspace(sys.argv[1]).import_cases(sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "w", source]).returncode == 9
    assert Workspace(tmp_path / "w").cases() == []
    assert Workspace(tmp_path / "w").import_cases(source).added == 50


def test_formats_from_a_newer_release_are_refused_by_name(own_trained):
    description = own_trained.path / "models/0001/model.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"format": 99}))
    with pytest.raises(EvidraftError, match="model version 1 was written by a newer evidraft"):
        own_trained.draft(Case("a"))
    with sqlite3.connect(own_trained.path / "workspace.sqlite") as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(EvidraftError, match="written by a newer evidraft"):
        Workspace(own_trained.path)


def test_the_migrations_build_the_schema(tmp_path):
    with connect(tmp_path / "new.sqlite").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_the_model_code_imports_without_the_database_web_and_dicom_libraries():
    script = "import sys, evidraft.learning.training; print({'sqlalchemy', 'fastapi', 'pydicom'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_a_renamed_keyword_is_drafted_and_scored_under_its_new_name_before_any_update(own_trained, phantoms):
    [before], scores = own_trained.draft(phantoms[200], yes="nodule: left"), own_trained.evaluate().keywords
    own_trained.rename_keyword("nodule", "coin lesion")
    for name in ("coin lesion", "nodule"):
        [after] = own_trained.draft(phantoms[200], yes=f"{name}: left")
        assert after.keywords["coin lesion"] == before.keywords["nodule"]
        assert all(d.checked and "coin lesion" in d.text.lower() and "nodule" not in d.text for d in after.drafts)
    assert own_trained.evaluate().keywords == scores


def test_a_model_of_the_first_release_opens_with_the_network_that_it_was_trained_with(own_trained, trained, phantoms):
    file = own_trained.path / "models" / "0001" / "model.json"
    stored, first = json.loads(file.read_bytes()), ("width", "blocks", "heads", "epochs", "learning_rate", "kl_weight")
    for network in ("keyword_network", "decoder"):
        stored["settings"][network] = {name: stored["settings"][network][name] for name in first}
    file.write_text(json.dumps(stored))
    assert load_version(file.parents[1], 1).description.settings.keyword_network.most_together is None
    assert own_trained.draft(phantoms[200], yes="nodule") == trained.draft(phantoms[200], yes="nodule")
