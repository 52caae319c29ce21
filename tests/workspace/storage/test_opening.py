"""Workspaces that cannot be written, and those that several hosts can reach."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from formats.dicom_files import lacking, program

from evidraft import Case, Workspace
from evidraft.errors import WorkspaceError
from evidraft.workspace.storage import hosts


def apart(kind, prepare, folder, *arguments):
    """Runs evidraft in a namespace of its own. Permissions would not bind root, and a mount does."""
    unshare = [program("unshare"), kind, *([] if os.geteuid() == 0 else ["--map-root-user"])]
    if subprocess.run([*unshare, "sh", "-c", prepare, folder], capture_output=True).returncode:
        lacking(f"unshare {kind}")
    command = [*unshare, "sh", "-c", f'{prepare} && exec "$@"', folder, sys.executable, "-m", "evidraft"]
    return subprocess.run([*command, arguments[0], folder, *arguments[1:]], capture_output=True, text=True)


def read_only(folder, *arguments):
    return apart("--mount", 'mount --bind -o ro "$0" "$0"', folder, *arguments)


def elsewhere(folder, *arguments):
    return apart("--uts", "hostname second-host", folder, *arguments)


def captions(path):
    return [json.loads(line)["caption"] for line in path.read_text().splitlines()]


@pytest.fixture
def workspace(tmp_path):
    made = Workspace(tmp_path / "work space #1")
    made.import_cases(Case("a", keywords=("mass",), caption="A mass."))
    return made


def test_a_read_only_workspace_is_exported_and_copied_and_refuses_changes(workspace, tmp_path):
    assert read_only(workspace.path, "export", "--format", "jsonl", "--out", tmp_path / "out").stderr == ""
    assert captions(tmp_path / "out") == ["A mass."]
    assert read_only(workspace.path, "backup", tmp_path / "copy").stderr == ""
    assert Workspace(tmp_path / "copy").sign("a", "No mass.", "one").caption == "No mass."
    for command in (("rename", "mass", "tumour"), ("rollback", "1")):
        refused = read_only(workspace.path, *command)
        assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
        assert "readonly" in refused.stderr.replace("-", "")


def test_a_read_only_workspace_gives_the_reports_that_are_still_in_its_log(workspace, tmp_path):
    with closing(sqlite3.connect(workspace.path / "workspace.sqlite")) as other:
        other.execute("SELECT count(*) FROM cases")  # an open connection keeps the log from being merged
        workspace.sign("a", "No mass.", "one")
        snapshot = shutil.copytree(workspace.path, tmp_path / "snapshot")
    assert read_only(snapshot, "export", "--format", "jsonl", "--out", tmp_path / "out").stderr == ""
    assert captions(tmp_path / "out") == ["No mass."]


def test_a_read_only_workspace_of_the_first_release_opens(tmp_path):
    (home := tmp_path / "old").mkdir()
    with closing(sqlite3.connect(home / "workspace.sqlite")) as stored:
        stored.executescript((Path(__file__).parent / "schema_0001.sql").read_text())
        stored.execute("PRAGMA journal_mode = WAL")
    assert read_only(home, "export", "--format", "jsonl", "--out", tmp_path / "out").stderr == ""
    Workspace(home).export("jsonl", tmp_path / "migrated")
    assert captions(tmp_path / "out") == captions(tmp_path / "migrated") != []


def test_a_second_host_is_refused_until_the_first_has_ended(workspace, tmp_path):
    refused = elsewhere(workspace.path, "versions")
    assert (refused.returncode, f"in use on the host {os.uname().nodename}," in refused.stderr) == (1, True)
    workspace.back_up(tmp_path / "copy")
    assert elsewhere(tmp_path / "copy", "versions").returncode == 0
    assert len(Workspace(tmp_path / "copy").cases()) == len(workspace.cases()) == 1


def test_a_host_that_took_over_is_noticed_and_one_that_died_is_not_in_the_way(workspace, monkeypatch):
    monkeypatch.setattr(hosts, "BEAT", 0.01)
    (other := workspace.path / ".in-use-7@second-host").touch()
    time.sleep(0.02)
    with pytest.raises(WorkspaceError, match="in use on the host second-host"):
        workspace.sign("a", "No mass.", "one")
    os.utime(other, (0, time.time() - hosts.LAPSE - 1))
    assert (workspace.cases()[0].caption, other.exists()) == ("A mass.", False)
