"""Training with lenses, on the real networks. They are shown small pictures, for speed."""

import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from evidraft import EvidraftError, Settings, Workspace
from evidraft.images.encoder import Encoder, EncoderId
from evidraft.images.pixels import read_shown
from evidraft.learning import loop
from evidraft.learning.sight import mixing
from evidraft.workspace.models import lenses
from evidraft.workspace.models.weights import load_version


@pytest.fixture(scope="module", autouse=True)
def every_lens_pays():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mixing, "LEAST_GAIN", -math.inf)
        patch.setattr(mixing, "CHANCE_GAIN", -math.inf)
        patch.setattr(loop, "FEWEST_STEPS", 1)
        yield


@pytest.fixture(scope="module")
def brief(hasty_settings):
    small = {"close": replace(Settings.close, side=70), "tuned": replace(Settings.tuned, side=64, epochs=2)}
    return replace(hasty_settings, quick=False, **small)


def imported(folder, cases, trained):
    workspace = Workspace(folder)
    workspace.import_cases(cases)
    shutil.copy(trained.path / "features.sqlite", folder)
    return workspace


@pytest.fixture(scope="module")
def seeing(tmp_path_factory, few_cases, trained, brief):
    workspace = imported(tmp_path_factory.mktemp("seeing"), few_cases, trained)
    picks = workspace.train(brief).picks
    assert [str(pick).partition(":")[0] for pick in picks] == [
        "Kept facebook/dinov2-small at 70 px",
        "Kept microsoft/resnet-18 at 64 px, tuned",
    ]
    return workspace


@pytest.fixture
def moved(seeing, tmp_path):
    seeing.back_up(tmp_path / "moved")
    return Workspace(tmp_path / "moved")


def tuned_weights(workspace):
    return [path.read_bytes() for path in workspace.path.glob("models/tuned-*/model.safetensors")]


def test_a_moved_workspace_drafts_the_same_and_its_updates_share_the_tuned_network(seeing, moved, phantoms):
    assert moved.draft(phantoms[-1].images[0]) == seeing.draft(phantoms[-1].images[0])
    assert str(seeing.path) not in (moved.path / "models/0001/model.json").read_text()
    moved.import_cases(phantoms[200:206])
    assert moved.learn().number == 2
    first, second = (load_version(moved.path / "models", number) for number in (1, 2))
    assert second.description.lenses == first.description.lenses and len(tuned_weights(moved)) == 1
    before, after = (model.predictor.sight.heads[0].fine.value for model in (first, second))
    assert 0.5 < torch.cosine_similarity(before.flatten(), after.flatten(), 0) < 1


def test_interrupted_tuning_resumes_and_ends_with_the_same_weights(
    seeing, few_cases, trained, brief, tmp_path, monkeypatch
):
    workspace, save, saved = imported(tmp_path, few_cases, trained), lenses.save, []

    def interrupted(file, content):
        save(file, content)
        saved.append(file.name)
        if len(saved) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(lenses, "save", interrupted)
    with pytest.raises(KeyboardInterrupt):
        workspace.train(brief)
    assert workspace.train(brief).model == 1
    assert saved.count(lenses.STATE) == brief.tuned.epochs
    assert tuned_weights(workspace) == tuned_weights(seeing)
    assert not list(tmp_path.rglob(lenses.STATE))


def test_a_light_model_runs_the_tuned_network_alone(moved, brief, phantoms):
    weights = tuned_weights(moved)
    assert moved.train(replace(brief, encoder=Settings.encoder, light=True)).model == 2
    [encoder] = load_version(moved.path / "models", 2).description.encoders
    assert encoder.name.startswith("tuned-") and tuned_weights(moved) == weights
    assert moved.draft(phantoms[-1].images[0])[0].questions
    with pytest.raises(EvidraftError, match="a light model has a small encoder of its own"):
        replace(brief, light=True)


def test_forgetting_a_patient_removes_the_network_that_was_tuned_on_them(moved, few_cases):
    [before] = moved.path.glob("models/tuned-*")
    revision = EncoderId.from_name(str(before)).revision.encode()
    assert revision in (moved.path / "features.sqlite").read_bytes()
    assert moved.forget(few_cases[0].patient).model == 2
    [after] = moved.path.glob("models/tuned-*")
    assert after != before and revision not in (moved.path / "features.sqlite").read_bytes()


def test_a_lens_that_does_not_pay_or_cannot_be_had_is_left_out_and_never_run(
    few_cases, trained, brief, tmp_path, monkeypatch
):
    monkeypatch.setattr(mixing, "CHANCE_GAIN", math.inf)
    workspace, empty = imported(tmp_path / "workspace", few_cases, trained), tmp_path / "empty"
    empty.mkdir()
    close, tuned = workspace.train(replace(brief, close=replace(brief.close, network=str(empty)))).picks
    assert not close.kept and "holds no encoder weights" in close.reason
    assert not tuned.kept and "hardly lowers" in tuned.reason
    assert len(load_version(workspace.path / "models", 1).description.encoders) == 1


def test_a_small_archive_is_not_kept_waiting_for_what_cannot_be_judged(few_cases, trained, brief, tmp_path):
    picks = imported(tmp_path, few_cases[:43], trained).train(brief).picks
    assert [pick.reason[:31] for pick in picks] == ["3 held-out patients are too few"] * 2


def test_the_page_is_shown_the_keywords_own_attention(moved, phantoms):
    moved.import_cases([replace(phantoms[-1], keywords=None, caption=None)])
    desk = moved.desk()
    [grid] = desk.insight(desk.next("one").ref, "pleural effusion").attention
    assert (np.shape(grid), np.max(grid)) == ((5, 5), 1)


def test_a_model_from_before_lenses_opens_as_a_quick_one(own_trained, trained, phantoms):
    home = own_trained.path / "models/0001"
    stored = json.loads((home / "model.json").read_text())
    stored = {k: own for k, own in stored.items() if k not in ("lenses", "patch_widths", "implications")}
    stored["settings"] = {k: stored["settings"][k] for k in ("encoder", "seed", "keyword_network", "decoder")}
    del stored["encoder"]["side"]
    (home / "model.json").write_text(json.dumps(stored | {"format": 2}))
    weights = load_file(home / "weights.safetensors")
    older = {name: own.clone() for name, own in weights.items() if "sight" not in name and "asking" not in name}
    save_file(older, home / "weights.safetensors")
    assert load_version(home.parent, 1).description.settings.quick
    assert own_trained.draft(phantoms[-1])[0].keywords == trained.draft(phantoms[-1])[0].keywords


def test_a_model_with_one_bar_for_all_questions_keeps_it(own_trained):
    home = own_trained.path / "models/0001"
    (home / "model.json").write_text(json.dumps(json.loads((home / "model.json").read_text()) | {"format": 3}))
    weights = {name: own.clone() for name, own in load_file(home / "weights.safetensors").items()}
    save_file(weights | {"predictor.asking_bar": torch.tensor(0.125)}, home / "weights.safetensors")
    model = load_version(home.parent, 1)
    assert model.predictor.asking_bar.tolist() == [0.125] * len(model.vocabulary)


@pytest.mark.parametrize("network", [Settings.close.network, Settings.tuned.network])
def test_the_quicker_ways_to_run_a_lens_give_its_features(network, phantoms, monkeypatch):
    monkeypatch.setattr("evidraft.images.encoder.fastest_precision", lambda device: torch.float32)
    identity, found = replace(EncoderId.from_name(network), side=112), []
    for is_quick in (True, False):
        monkeypatch.setattr("evidraft.images.encoder.is_attention_slow", lambda device, is_quick=is_quick: is_quick)
        encoder = Encoder(identity)
        found += encoder.encode([encoder.resize(read_shown(case.images[0])) for case in phantoms[:2]])[1:]
        monkeypatch.setattr("evidraft.images.encoder.tuned_for_inference", lambda network: network.eval())
    torch.testing.assert_close(found[0].grid, found[1].grid, atol=0.02, rtol=0.02)
