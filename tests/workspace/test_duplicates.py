"""One image never becomes two patients' cases by way of a folder. All images are synthetic."""

import io
import shutil

import pytest
from formats.dicom_files import write
from PIL import Image

from evidraft import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for at, name in enumerate("xyz"):
        Image.linear_gradient("L").rotate(40 * at).save(tmp_path / "images" / f"{name}.png")
    return tmp_path / "images"


@pytest.fixture
def listing(table, folder):
    return table(("id", "patient", "image", "report"), ("x", "P1", "images/x.png;images/y.png", "A mass."))


def patients(workspace):
    return {case.id: case.patient for case in workspace.cases()}


@pytest.mark.parametrize("prefix", ["", "new/"])
def test_a_folder_adds_only_the_images_that_no_case_has(workspace, folder, listing, prefix):
    workspace.import_cases(listing)
    outcome = workspace.import_cases(folder, prefix=prefix)
    assert (outcome.added, outcome.unchanged, outcome.problems) == (1, 2, [])
    assert outcome.notes[0].endswith(f"not added again as 2 cases: {prefix}x.png (in x), {prefix}y.png (in x)")
    assert patients(workspace) == {"x": "P1", f"{prefix}z.png": f"{prefix}z.png"}


def test_a_folder_and_its_table_may_come_at_once(workspace, folder, listing):
    assert workspace.import_cases([folder, listing]).added == 2
    assert list(patients(workspace)) == ["x", "z.png"]


def test_a_copy_or_a_changed_file_is_no_new_case(workspace, folder, listing):
    workspace.import_cases(listing)
    shutil.copy(folder / "z.png", folder / "zz.png")
    Image.radial_gradient("L").save(folder / "y.png")
    assert workspace.import_cases(folder).known_as == {"x.png": "x", "y.png": "x", "zz.png": "z.png"}


def test_a_moved_folder_mends_the_cases_that_miss_its_files(workspace, folder, listing):
    workspace.import_cases(listing)
    moved = folder.rename(folder.with_name("moved"))
    assert workspace.import_cases(moved).updated == 1
    assert workspace.cases()[0].images == (moved / "x.png", moved / "y.png")


def test_an_upload_of_a_known_image_leads_to_its_case(workspace, folder, listing):
    workspace.import_cases(listing)
    outcome = workspace.upload([("other.png", io.BytesIO((folder / "y.png").read_bytes()))])
    assert (outcome.added, list(outcome.refs), list(workspace.path.glob("uploads/*"))) == (0, ["x"], [])


def test_a_later_table_takes_a_folders_images_over_and_no_work_is_lost(workspace, folder, listing):
    workspace.import_cases(folder)
    workspace.sign("y.png", "Clear.", "a")
    notes = workspace.import_cases(listing).notes
    assert [note.rpartition(": ")[2] for note in notes[-2:]] == ["x.png", "y.png"]
    assert workspace.import_cases(folder).added == 0
    assert patients(workspace) == {"x": "P1", "y.png": "P1", "z.png": "z.png"}
    assert workspace.cases()[1].caption == "Clear."


def test_a_row_without_an_id_is_the_case_that_has_its_file(workspace, folder, table):
    workspace.import_cases(table(("id", "image"), ("x", "images/x.png")))
    assert workspace.import_cases(table(("image", "report"), ("images/x.png", "Clear."))).updated == 1
    assert [(case.id, case.caption) for case in workspace.cases()] == [("x", "Clear.")]


def test_an_image_that_two_tables_give_to_two_patients_is_named(workspace, listing, table):
    workspace.import_cases(listing)
    outcome = workspace.import_cases(table(("id", "patient", "image"), ("b", "P2", "images/x.png")))
    assert "also belong to other patients" in outcome.notes[-1] and len(workspace.cases()) == 2


@pytest.mark.parametrize("step", [1, -1])
def test_a_listed_dicom_study_is_one_case_in_either_order(workspace, table, tmp_path, step):
    write(tmp_path / "disc" / "IM1")
    for source in [table(("id", "patient", "image"), ("x", "Q", "disc/IM1")), tmp_path / "disc"][::step]:
        workspace.import_cases(source)
    assert patients(workspace) == {"x": "Q"}
