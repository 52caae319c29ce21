"""Servers over synthetic cases."""

import shutil
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from evidraft import Workspace
from evidraft.web.app import create_app
from evidraft.web.guard import Access

TOKEN = "a-token-for-tests"


def waiting(cases):
    return [replace(case, keywords=None, caption=None) for case in cases]


@pytest.fixture(scope="session")
def queued(trained, phantoms, tmp_path_factory):
    """The trained workspace with twelve cases waiting. Tests take copies."""
    workspace = Workspace(shutil.copytree(trained.path, tmp_path_factory.mktemp("queued") / "workspace"))
    workspace.import_cases(waiting(phantoms[200:]))
    list(workspace.desk().worklist.score_pending())
    return workspace


@pytest.fixture
def workspace(queued, tmp_path):
    return Workspace(shutil.copytree(queued.path, tmp_path / "workspace"))


@pytest.fixture
def client(workspace):
    """In this process, and with nothing running in the background."""
    app = create_app(workspace, Access("owner", TOKEN), 0, "")
    return TestClient(app, "http://localhost:8765", headers={"Authorization": f"Bearer {TOKEN}"})


@pytest.fixture
def second(client, workspace):
    """Another reviewer of the same server."""
    token = workspace.reviewers().add("second")
    return TestClient(client.app, "http://localhost:8765", headers={"Authorization": f"Bearer {token}"})
