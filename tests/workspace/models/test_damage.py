"""Images that go missing or change, a damaged feature cache, and a full disk."""

import random
import re
import resource
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
import torch
from formats.dicom_files import RAMP, write_series

from evidraft import Case, EvidraftError, Workspace
from evidraft.cases import is_held_out
from evidraft.images.cache import FeatureCache, keep_features
from evidraft.images.encoder import EncoderId, Features
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.database import connect


@pytest.fixture(scope="module")
def hasty(quick_settings):
    return replace(
        quick_settings,
        keyword_network=replace(quick_settings.keyword_network, epochs=1),
        decoder=replace(quick_settings.decoder, epochs=1),
    )


@pytest.fixture
def small(tmp_path, phantoms, trained):
    """A workspace with its own copies of the images, whose features are cached, and its cases."""
    chosen = [case for case in phantoms[:20] if not is_held_out(case.patient)][:8]
    (tmp_path / "images").mkdir()
    cases = [replace(c, patient=c.id, images=(shutil.copy(c.images[0], tmp_path / "images"),)) for c in chosen]
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases(
        [replace(case, split="train") for case in cases[:-1]] + [replace(cases[-1], split="validation")]
    )
    shutil.copy(trained.path / "features.sqlite", workspace.path)
    return workspace, cases


@contextmanager
def disk_with_room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_missing_and_changed_images_are_named_and_stop_no_training(small, hasty):
    workspace, (gone, changed, offline, other, *_) = small
    with transaction(connect(workspace.path / "workspace.sqlite")) as store:
        keep_features(workspace.path / "features.sqlite", store.digests(store.cases().keys() - {gone.id}))
    gone.images[0].unlink()
    offline.images[0].unlink()
    shutil.copy(other.images[0], changed.images[0])
    problems = workspace.train(hasty).problems
    assert [problem.id for problem in problems] == [gone.id, changed.id, offline.id]
    for problem, case, words in zip(
        problems, (gone, changed, offline), ("missing.*passed over", "changed.*passed over", "were used"), strict=True
    ):
        assert str(case.images[0]) in problem.error and re.search(words, problem.error)
    assert workspace.versions()[0].record.fitted_on == 5
    workspace.sign(other.id, "A left nodule.", "a")
    assert workspace.learn().problems == problems
    forgotten = workspace.forget(other.patient)
    assert (forgotten.model, forgotten.problems) == (3, problems)


def test_an_archive_that_is_gone_stops_training_but_no_deletion(small, hasty, tmp_path):
    workspace, cases = small
    workspace.train(hasty)
    shutil.rmtree(tmp_path / "images")
    (workspace.path / "features.sqlite").unlink()
    with pytest.raises(EvidraftError, match=r"no image left to learn from.*missing"):
        workspace.train(hasty)
    assert workspace.forget(cases[0].patient).model == 2


def test_a_changed_image_is_not_drafted_until_it_is_imported_again(own_trained, phantoms, tmp_path):
    case = Case("new", images=(shutil.copy(phantoms[200].images[0], tmp_path),), yes=("nodule",))
    own_trained.import_cases(case)
    shutil.copy(phantoms[201].images[0], case.images[0])
    exported = own_trained.export("jsonl", tmp_path / "out", drafts=True)
    assert exported.drafts == 0 and "has changed" in exported.problems[0].error
    assert own_trained.import_cases(case).updated == 1
    assert own_trained.export("jsonl", tmp_path / "out", drafts=True).drafts == 1


def test_a_series_is_drafted_from_its_sample_and_says_so(trained, tmp_path):
    series = write_series(tmp_path, 16, pixels=lambda at: RAMP % (300 + 200 * at))
    whole, sample = trained.draft([tmp_path, Case("b", images=series[1::2])])
    assert (whole.views, whole.seen, sample.views) == (16, list(range(1, 16, 2)), 8)
    for name, opinion in whole.keywords.items():
        assert opinion.probability == pytest.approx(sample.keywords[name].probability, abs=1e-4)


def test_a_full_disk_is_named_and_loses_nothing(small, hasty, monkeypatch):
    workspace, _ = small
    workspace.train(hasty)
    weights = (workspace.path / "models/0001/weights.safetensors").read_bytes()
    with disk_with_room_for(2**17), pytest.raises(EvidraftError, match="models cannot be written: File too large"):
        workspace.train(hasty)
    monkeypatch.setattr("evidraft.spool.MOST_IN_MEMORY", 1)
    with disk_with_room_for(2**15 + 1000), pytest.raises(EvidraftError, match="temporary file: File too large"):
        workspace.train(hasty)
    (workspace.path / "features.sqlite").unlink()
    with disk_with_room_for(2**16), pytest.raises(EvidraftError, match=r"features\.sqlite cannot be used now"):
        workspace.train(hasty)
    assert [path.name for path in (workspace.path / "models").iterdir()] == ["0001"]
    assert (workspace.path / "models/0001/weights.safetensors").read_bytes() == weights
    assert workspace.train(hasty).model == 2


def test_no_trace_stays_of_the_features_that_are_not_kept(tmp_path):
    path, view = tmp_path / "features.sqlite", Features(*torch.ones(3, 8).bfloat16())
    digests = [f"{'kept' if n % 2 else 'gone'}-{n:059}" for n in range(400)]
    FeatureCache(path, EncoderId("name", "revision")).put(dict.fromkeys(digests, view))
    keep_features(path, set(digests[1::2]))
    assert b"gone-" not in path.read_bytes()
    assert FeatureCache(path, EncoderId("name", "revision")).lacking(digests) == set(digests[::2])


def test_a_damaged_cache_never_gives_wrong_features_and_fills_again(tmp_path):
    path, generator = tmp_path / "a #?.sqlite", random.Random(0)
    cache = FeatureCache(path, EncoderId("name", "revision"))
    given = {str(n): Features(*(torch.full((900,), n + part).bfloat16() for part in range(3))) for n in range(6)}
    cache.put(given)
    whole = path.read_bytes()
    damaged = [b"not a database" * 99, whole[: len(whole) // 2], whole.replace(b"tensors", b"another")]
    for start in [*range(0, 100, 4), *(generator.randrange(len(whole)) for _ in range(60))]:
        damaged.append(whole[:start] + generator.randbytes(8) + whole[start + 8 :])
    for content in damaged:
        path.write_bytes(content)
        cache.lacking(given)
        found = cache.get(given)
        assert all(all(map(torch.equal, found[digest][:3], given[digest][:3], strict=True)) for digest in found)
        cache.put(given)
        assert cache.get(given).keys() == given.keys()


def test_the_commands_name_the_images_that_they_passed_over(small, hasty, cli, monkeypatch):
    workspace, (changed, other, *_) = small
    shutil.copy(other.images[0], changed.images[0])
    monkeypatch.setattr("evidraft.cli.Settings", lambda *_, **__: hasty)
    for command in ("train", "learn"):
        status, _, notes = cli(command, workspace.path)
        assert status == 0 and re.search(f"note: {changed.id}: .*changed.*passed over", notes)
        workspace.sign(other.id, "A left nodule.", "a")
