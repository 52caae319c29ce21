"""Importing a case again whose views have grown, moved or changed."""

import io
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from formats.dicom_files import write, write_rejection, write_series
from PIL import Image
from pydicom import dcmread

from evidraft import Case, Workspace
from evidraft.images.stored import FileState
from evidraft.workspace.storage.cases import restamped, transaction
from evidraft.workspace.storage.database import connect


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


def stored(workspace):
    with transaction(connect(workspace.path / "workspace.sqlite")) as store:
        return list(store.cases().values())


def picture(path, angle=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.linear_gradient("L").rotate(angle).save(path)
    return path


def test_a_study_that_gains_slices_keeps_its_report(workspace, tmp_path):
    series = write_series(tmp_path / "all", 12)
    series[5].rename(tmp_path / "late")
    workspace.import_cases(tmp_path / "all")
    workspace.sign("2.25.1", "No bleed.", "a")
    (tmp_path / "late").rename(series[5])
    outcome = workspace.import_cases(tmp_path / "all")
    assert (outcome.updated, outcome.problems) == (1, [])
    assert "views were added" in outcome.notes[0] and "8 of 12" in outcome.notes[1]
    assert [(list(case.images), case.caption) for case in workspace.cases()] == [(series, "No bleed.")]
    assert workspace.import_cases(tmp_path / "all").unchanged == 1


def test_a_study_that_arrives_in_parts_is_the_same_as_whole(workspace, tmp_path):
    files = write_series(tmp_path, 9) + write_series(tmp_path, 3, "2.25.1.2")
    files.append(write(tmp_path / "scout", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]))
    for at, file in enumerate(files):
        (folder := tmp_path / "parts" / str(at % 3 + 1 if at < 12 else 0)).mkdir(parents=True, exist_ok=True)
        file.rename(folder / file.name)
    outcomes = [workspace.import_cases(tmp_path / "parts" / part) for part in "012310"]
    assert [outcome.updated for outcome in outcomes] == [0, 1, 1, 1, 0, 0]
    whole = Workspace(tmp_path / "whole")
    whole.import_cases(tmp_path / "parts")
    assert stored(workspace) == stored(whole) and [stack.count for stack in stored(whole)[0].stacks] == [9, 3]


def test_a_sample_of_an_earlier_release_is_completed_and_gains_its_issuer(workspace, tmp_path):
    series = write_series(tmp_path / "ct", 16, IssuerOfPatientID="NORTH")
    dose = write(tmp_path / "ct/dose", SeriesDescription="Dose Report")
    sample = Case("2.25.1", "P1", (*series[1:15:2], dose), caption="No bleed.")
    workspace.import_cases(sample)
    with closing(sqlite3.connect(workspace.path / "workspace.sqlite")) as database:
        database.executescript("UPDATE cases SET issuer = ''; UPDATE images SET stamp = NULL")
    assert workspace.import_cases(tmp_path / "ct").updated == 1
    [case] = workspace.cases()
    assert (list(case.images), case.patient, case.issuer, case.caption) == (series, "P1", "NORTH", "No bleed.")
    assert workspace.import_cases(sample).unchanged == 1


@pytest.mark.parametrize("header", [{"PatientID": "P2"}, {"IssuerOfPatientID": "SOUTH"}])
def test_another_patients_slices_never_join_a_study(workspace, tmp_path, header):
    first = write_series(tmp_path / "a", 2, IssuerOfPatientID="NORTH")
    write_series(tmp_path / "b", 2, **header)
    workspace.import_cases(tmp_path / "a")
    assert "other images" in workspace.import_cases(tmp_path / "b").problems[0].error
    assert list(workspace.cases()[0].images) == first


def test_a_rejected_image_stays_out_and_a_lost_one_goes(workspace, tmp_path):
    series = write_series(tmp_path / "ct", 4)
    workspace.import_cases(tmp_path / "ct")
    note = write_rejection(tmp_path / "ct/note", series[0])
    assert workspace.import_cases(tmp_path / "ct").updated == 1
    note.unlink()
    assert workspace.import_cases(tmp_path / "ct").unchanged == 1
    series[1].unlink()
    assert any("were taken out" in note for note in workspace.import_cases(tmp_path / "ct").notes)
    assert list(workspace.cases()[0].images) == series[2:]


def test_a_change_is_noticed_whatever_the_files_size_and_time_say(workspace, tmp_path):
    file = picture(tmp_path / "images/a.bmp")
    workspace.import_cases(tmp_path / "images")
    [item], status = stored(workspace), file.stat()
    os.utime(file, (0, 0))
    assert item.changed() is None
    [fresh] = restamped(connect(workspace.path / "workspace.sqlite"), [item])
    assert stored(workspace)[0].stamps == fresh.stamps != item.stamps
    os.utime(picture(file, 90), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert file.stat().st_size == status.st_size and "has changed" in str(item.changed())
    file.unlink()
    assert (item.changed(), item.views[0].state()) == (None, FileState.MISSING)


def test_a_report_does_not_pass_to_another_picture_unless_the_import_says_so(workspace, tmp_path):
    file = picture(tmp_path / "images/a.png")
    workspace.import_cases(tmp_path / "images")
    workspace.sign("a.png", "A left nodule.", "a")
    picture(file, 90)
    assert "a new one is awaited" in workspace.import_cases(tmp_path / "images").notes[-1]
    [item] = stored(workspace)
    assert (item.changed(), item.case.caption, item.history) == (None, None, ("A left nodule.",))
    row = Case("a.png", images=(file,), caption="Clear.")
    workspace.import_cases(row)
    picture(file, 180)
    assert workspace.import_cases(row).updated == 1 and workspace.cases()[0].caption == "Clear."
    assert workspace.import_cases(replace(row, images=(picture(tmp_path / "b.png"),))).problems


def test_a_dicom_file_whose_header_was_corrected_keeps_its_report(workspace, tmp_path):
    file = write(tmp_path / "ct/a")
    workspace.import_cases(tmp_path / "ct")
    workspace.sign("2.25.1", "No bleed.", "a")
    write(file, SOPInstanceUID=dcmread(file).SOPInstanceUID, StudyDescription="HEAD")
    assert workspace.import_cases(tmp_path / "ct").updated == 1
    [item] = stored(workspace)
    assert (item.changed(), item.case.caption, item.case.description) == (None, "No bleed.", "HEAD")


@pytest.mark.parametrize("home", ["workspace", "deep/workspace", "."])
def test_a_workspace_that_moved_with_its_images_finds_them(tmp_path, home):
    old, new = tmp_path / "old", tmp_path / "elsewhere/new"
    stays = picture(tmp_path / "stays.png", 90)
    Workspace(old / home).import_cases([picture(old / "images/a.png"), stays, write(old / "b.dcm")])
    shutil.move(old, new)
    for _ in range(2):  # the second time, one case has been written in the new place
        found = stored(Workspace(new / home))
        assert [item.case.images for item in found] == [(new / "images/a.png",), (new / "b.dcm",), (stays,)]
        assert {view.state() for item in found for view in item.views} == {FileState.SAME}
        Workspace(new / home).import_cases(Case("a.png", caption="Clear."))
        new = shutil.move(new, new.with_name(f"{new.name}er"))


def test_two_rows_with_one_id_and_other_reports_are_named(workspace, tmp_path):
    rows = [Case("a", images=(picture(tmp_path / f"{n}.png", n),), caption=f"Report {n}.") for n in (0, 90)]
    assert [own.error for own in workspace.import_cases(rows).problems] == [
        "this id is used twice, for different cases"
    ]


def upload(workspace, *files):
    return workspace.upload([(file.name, io.BytesIO(file.read_bytes())) for file in files])


def test_an_upload_in_batches_is_one_study(workspace, tmp_path):
    workspace.import_cases([])
    scout = write(tmp_path / "scout", SeriesInstanceUID="2.25.1.2", Modality="CT", SeriesDescription="Scout")
    series = write_series(tmp_path, 12)
    outcomes = [upload(workspace, *batch) for batch in ([scout], series[::2], series[1:6], series[6:])]
    assert [(own.problems, list(own.refs)) for own in outcomes] == [([], ["2.25.1"])] * 4
    [case] = workspace.cases()
    assert [view.read_bytes() for view in case.images] == [file.read_bytes() for file in series]
    assert sorted(workspace.path.glob("uploads/*/*")) == sorted(case.images)


@pytest.mark.parametrize("name", ["a.jfif", "a.jpe"])
def test_another_picture_of_the_same_name_is_another_case(workspace, tmp_path, name):
    workspace.import_cases([])
    outcomes = [upload(workspace, picture(tmp_path / name, angle)) for angle in (0, 90, 90, 0)]
    assert [(own.added, own.problems) for own in outcomes] == [(1, []), (1, []), (0, []), (0, [])]
    assert (outcomes[2].refs, outcomes[3].refs) == (outcomes[1].refs, outcomes[0].refs)
