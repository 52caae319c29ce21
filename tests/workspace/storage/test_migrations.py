"""Workspaces that an earlier release wrote, and workspaces that have moved."""

import io
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from formats.dicom_files import write
from PIL import Image

from evidraft import Case, Workspace
from evidraft.findings import Finding, Status
from evidraft.images.pixels import file_digest
from evidraft.workspace.storage import database, schema
from evidraft.workspace.work import Answer, Reply, Work

DUMP = Path(__file__).with_name("schema_0001.sql")
RETRIEVED = "dicom/0f8fad5b-d9cb-569f-a165-70867728950e.dcm"
UPLOADED = "uploads/lynse0o6/uploaded.png"
TOKEN = "dE6Hc3pLhZ6B4z4DUpO04fEnoZSF36CtUbCy7yJJE3w"  # of the reviewer "first", in that dump alone


def released(root):
    home = root / "workspace"
    write(home / RETRIEVED)
    (home / UPLOADED).parent.mkdir(parents=True)
    Image.radial_gradient("L").save(home / UPLOADED)
    with closing(sqlite3.connect(home / "workspace.sqlite")) as stored:
        stored.executescript(DUMP.read_text().replace("/archive/", f"{root}/"))
    return home


def rows_of(home, *tables):
    with closing(sqlite3.connect(home / "workspace.sqlite")) as stored:
        return {table: stored.execute(f"SELECT * FROM {table}").fetchall() for table in tables}


def test_the_schema_names_the_latest_migration():
    assert ScriptDirectory(str(database.MIGRATIONS)).get_current_head() == schema.REVISION


def test_a_workspace_of_schema_0001_opens_whole(tmp_path):
    home, scan = released(tmp_path), tmp_path / "scans/a.png"
    tables = "keywords", "cases", "reports", "reviews", "answers", "work", "reviewers"
    before, workspace = rows_of(home, *tables), Workspace(home)
    after = rows_of(home, *tables)
    assert {name: [row[: len(before[name][0])] for row in after[name]] for name in tables} == before
    assert [(case.id, case.images, case.caption) for case in workspace.cases()] == [
        ("imported", (scan,), "A nodule."),
        ("retrieved", (home / RETRIEVED,), None),
        ("reviewed", (scan,), "A left nodule. No effusion."),
        ("skipped", (), None),
        ("uploaded.png", (home / UPLOADED,), None),
    ]
    assert workspace.cases()[0].signed == datetime(2024, 3, 31, 14, 5, tzinfo=UTC)
    assert workspace.reviewers().listed() == {"first": True, "second": False}
    assert workspace.reviewers().named_by(TOKEN) == "first"

    desk = workspace.desk()
    entries = {entry.id: entry for entry in desk.worklist.find("first").cases}
    assert [entries[name].status for name in sorted(entries)] == ["signed", "waiting", "signed", "skipped", "begun"]
    assert [entry.id for entry in desk.worklist.find("first", text="LEFT nod").cases] == ["reviewed"]
    assert desk.open(entries["uploaded.png"].ref, "first").work == Work(
        (Answer("effusion", Reply.UNSURE),), "Half writ"
    )
    sheet = desk.open(entries["reviewed"].ref, "first")
    assert sheet.work.answers == (Answer("mass", Reply.YES, ("left",)), Answer("effusion", Reply.NO))
    assert [report.text for report in sheet.history] == ["A left nodule.", "A left nodule. No effusion."]


@pytest.mark.parametrize("opened_before", [False, True])
def test_a_workspace_of_schema_0001_finds_its_images_after_a_move(tmp_path, opened_before):
    home = released(tmp_path)
    if opened_before:
        Workspace(home)
    moved = home.rename(tmp_path / "moved")
    views = {view for case in Workspace(moved).cases() for view in case.images}
    assert views == {tmp_path / "scans/a.png", moved / RETRIEVED, moved / UPLOADED}


def test_a_backup_has_its_own_uploaded_and_retrieved_images(tmp_path):
    workspace, outside = Workspace(tmp_path / "workspace"), write(tmp_path / "dicom/a.dcm")
    workspace.import_cases([Case("a", images=(outside,)), Case("b", images=(write(workspace.path / RETRIEVED),))])
    picture = io.BytesIO()
    Image.radial_gradient("L").save(picture, "PNG")
    workspace.upload([("c.png", io.BytesIO(picture.getvalue()))])
    workspace.back_up(tmp_path / "copy")
    shutil.rmtree(workspace.path)

    copy = Workspace(tmp_path / "copy")
    Image.linear_gradient("L").save(picture := io.BytesIO(), "PNG")
    assert copy.upload([("d.png", io.BytesIO(picture.getvalue()))]).added == 1  # it clears away unused uploads
    first, *kept = (case.images[0] for case in copy.cases())
    assert first == outside and len(kept) == 3
    assert all(view.is_file() and view.is_relative_to(copy.path) for view in kept)


def test_a_reviewed_report_is_read_again_and_its_text_stays_guarded(tmp_path):
    home = released(tmp_path)
    with closing(sqlite3.connect(home / "workspace.sqlite")) as stored, stored:
        misread = (
            "INSERT INTO reports (case_id, caption, keywords, reviewer, signed) VALUES (?, ?, ?, 'first', '2026-01-01')"
        )
        report = stored.execute(
            misread, ("skipped", "Effusion: None. 8 mm left mass.", '["effusion", "mass"]')
        ).lastrowid
        stored.execute("INSERT INTO reviews VALUES (?, '[]', 0, '', '[]', '[]', NULL, 1)", [report])
    case = next(case for case in Workspace(home).cases() if case.id == "skipped")
    assert case.keywords == ("mass",)
    assert case.findings == (Finding("effusion", Status.ABSENT), Finding("mass", side="left", size="8 mm"))
    with (
        closing(sqlite3.connect(home / "workspace.sqlite")) as stored,
        pytest.raises(sqlite3.Error, match="append-only"),
    ):
        stored.execute("UPDATE reports SET caption = ''")


def test_a_workspace_of_schema_0001_that_moved_with_its_images_finds_them(tmp_path):
    home, scan = released(tmp_path / "old"), tmp_path / "old/scans/a.png"
    scan.parent.mkdir()
    Image.radial_gradient("L").save(scan)
    with closing(sqlite3.connect(home / "workspace.sqlite")) as stored, stored:
        stored.execute("UPDATE images SET digest = ? WHERE path = ?", (file_digest(scan), str(scan)))
    (tmp_path / "old").rename(tmp_path / "new")
    assert Workspace(tmp_path / "new/workspace").cases()[0].images == (tmp_path / "new/scans/a.png",)
