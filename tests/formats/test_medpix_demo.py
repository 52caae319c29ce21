"""The download, against a local server that holds synthetic cases in MedPix's layout."""

import hashlib
import json
import zipfile
from io import BytesIO

import pytest

from evidraft import Workspace
from evidraft.demo import medpix
from evidraft.errors import ServerError

ROOT = "MedPix-2.0-commit/MedPix-2-0"


@pytest.fixture
def archive(phantoms, monkeypatch):
    cases, content = phantoms[:40], BytesIO()
    entries = [
        {
            "Type": "CT",
            "U_id": f"MPX{n}",
            "image": f"MPX{n}_1",
            "Description": {"Caption": case.caption, "Plane": "Coronal"},
        }
        for n, case in enumerate(cases)
    ]
    with zipfile.ZipFile(content, "w") as packed:
        packed.writestr(f"{ROOT}/Descriptions.json", json.dumps(entries))
        packed.writestr(f"{ROOT}/images/../../../stray.png", "")
        for name, part in {"train": entries[:28], "dev": entries[28:34], "test": entries[34:]}.items():
            packed.writestr(f"{ROOT}/splitted_dataset/descriptions_{name}.jsonl", "\n".join(map(json.dumps, part)))
        for entry, case in zip(entries, cases, strict=True):
            packed.write(case.images[0], f"{ROOT}/images/{entry['image']}.png")
    monkeypatch.setattr(medpix, "DESCRIPTIONS_SHA256", hashlib.sha256(json.dumps(entries).encode()).hexdigest())
    return content.getvalue()


def test_a_failed_download_leaves_nothing_and_can_be_repeated(serve, archive, tmp_path, monkeypatch):
    other = BytesIO()
    with zipfile.ZipFile(other, "w") as packed:
        packed.writestr(f"{ROOT}/Descriptions.json", "[]")
    failures = {
        "interrupted": (200, "application/zip", archive[:5000], ("Content-Length", len(archive))),
        "a part of the archive": (200, "application/zip", archive[:5000]),
        "an error page": (200, "text/html", b"<html>Down for maintenance</html>"),
        "HTTP 503": (503, "text/html", b"<html>Busy</html>"),
        "not the release": (200, "application/zip", other.getvalue()),
    }
    answers = [*failures.values(), (200, "application/zip", archive)]
    monkeypatch.setattr(medpix, "ARCHIVE", serve(lambda _: answers.pop(0)))
    for cause in failures:
        with pytest.raises(ServerError, match=cause):
            medpix.download(tmp_path / "medpix")
        assert list(tmp_path.iterdir()) == []
    for _ in range(2):  # the server has only one answer left
        assert len(list(medpix.download(tmp_path / "medpix").rglob("*.png"))) == 40
    assert [path.name for path in tmp_path.iterdir()] == ["medpix"]


def test_the_demo_shows_the_terms_and_scores_the_test_split(cli, serve, archive, tmp_path, monkeypatch, quick_settings):
    monkeypatch.setattr(medpix, "ARCHIVE", serve(lambda _: (200, "application/zip", archive)))
    monkeypatch.setattr("evidraft.cli.Settings", lambda *_, **__: quick_settings)
    status, output, error = cli("demo", "--data", "medpix", "--folder", tmp_path, "--no-serve")
    assert status == 0
    assert "states no licence" in error
    assert "Model 1 on 6 cases" in output
    assert "After" in output
    workspace = Workspace(tmp_path / "medpix-workspace")
    [result] = workspace.draft(workspace.cases()[0])
    assert (result.keywords["CT"].state, result.keywords["coronal"].state) == ("confirmed", "confirmed")
