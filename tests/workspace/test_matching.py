"""Importing into a workspace that has cases already. All rows are synthetic."""

import shutil

import pytest
from openpyxl import Workbook
from PIL import Image

from evidraft import Case, Workspace

FIRST = (("id", "report"), (1, "Left pneumothorax."), (2, "Normal."))


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def picture(tmp_path):
    def draw(name, angle=0):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.linear_gradient("L").rotate(angle).save(tmp_path / name)
        return tmp_path / name

    return draw


def counts(outcome):
    return outcome.added, outcome.updated, outcome.unchanged, len(outcome.problems)


def test_a_dry_run_shows_what_the_import_does_and_changes_nothing(cli, table, tmp_path):
    folder, path = tmp_path / "new", table(("id", "MRN", "tags", "report", "Ward"), (1, "P1", "mass", "A mass.", "B"))
    status, output, notes = cli("import", folder, path, "--dry-run")
    assert (status, folder.exists()) == (0, False)
    assert output.splitlines()[:4] == ["1", "  patient     P1", "  keywords    mass", "  caption     A mass."]
    assert notes.splitlines() == [
        f"note: {path}: took patient from 'MRN'; keywords from 'tags'; caption from 'report'",
        f"note: {path}: ignored 'Ward'",
    ]
    assert cli("import", folder, path) == (0, output.splitlines(keepends=True)[-1], notes)
    workspace = Workspace(folder)
    before = workspace.cases(), workspace.keywords()
    outcome = workspace.import_cases(table(("id", "tags"), (1, "cyst"), (2, "cyst")), dry_run=True)
    assert (counts(outcome), outcome.first[0]) == ((1, 1, 0, 0), Case("1", "P1", (), ("cyst",), "A mass."))
    assert (workspace.cases(), workspace.keywords()) == before


def test_many_rows_with_one_cause_give_one_message(cli, table, tmp_path):
    path = table(("id", "image"), *((f"c{n}", f"gone {n}.png") for n in range(40)), ("bare", ""))
    status, output, error = cli("import", tmp_path / "workspace", path)
    assert (status, output) == (1, "0 added, 0 updated, 0 unchanged, 41 left out\n")
    assert [line for line in error.splitlines() if line.startswith("error")] == [
        f"error: c0: {tmp_path}/gone 0.png: No such file or directory ({path}, line 2). "
        "The same holds for 39 cases: c1, c2, c3, c4, c5, ...",
        f"error: bare: it has no image, caption or keyword ({path}, line 42)",
    ]
    assert cli("import", tmp_path / "workspace", path, "--verbose")[2].count("error:") == 41


@pytest.mark.parametrize("rounded", ["1.2E+10", "1,23457E+11", "1e+15", "1.2E10"])
def test_a_rounded_id_is_refused(workspace, table, rounded):
    rows = [("a", rounded, "A."), (rounded, "P1", "B."), ("c", "12E10", "C.")]
    outcome = workspace.import_cases(table(("id", "patient", "caption"), *rows))
    assert [f"to '{rounded}'" in problem.error for problem in outcome.problems] == [True, True]
    assert workspace.cases() == [Case("c", "12E10", caption="C.")]


def test_a_workbook_keeps_fifteen_digits(workspace, tmp_path):
    book = Workbook()
    for row in (("id", "patient", "caption"), ("a", 123456789012345, "A."), ("b", 123456789012345000, "B.")):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert "rounded the patient id" in workspace.import_cases(tmp_path / "a.xlsx").problems[0].error
    assert workspace.cases() == [Case("a", "123456789012345", caption="A.")]


def test_a_later_import_adds_or_corrects_a_patient(workspace, table, picture):
    picture("a.png")
    workspace.import_cases(table(("id", "image", "report"), (1, "a.png", "A mass.")))
    for patient, more in (("P1", {"image": "a.png"}), ("P2", {"report": "A mass."}), ("P3", {})):
        outcome = workspace.import_cases(table(("id", "patient", *more), (1, patient, *more.values())))
        assert (counts(outcome), workspace.cases()[0].patient) == ((0, 1, 0, 0), patient)
    assert outcome.notes[-1] == "the patient was replaced for 1 case: 1"
    assert counts(workspace.import_cases(table(("id", "patient"), (1, "NULL")))) == (0, 0, 1, 0)
    other = table(("id", "patient", "report"), (1, "P4", "A cyst."))
    assert "for another patient" in workspace.import_cases(other).problems[0].error
    assert [(case.patient, case.caption) for case in workspace.cases()] == [("P3", "A mass.")]


def test_importing_again_parts_the_patients_that_null_had_merged(workspace, table):
    workspace.import_cases([Case("1", "NULL", caption="A."), Case("2", "NULL", caption="B.")])
    workspace.import_cases(table(("id", "patient", "caption"), (1, "NULL", "A."), (2, "NULL", "B.")))
    assert [case.patient for case in workspace.cases()] == ["1", "2"]


@pytest.mark.parametrize(
    ("caption", "keywords"),
    [("No pneumothorax. Skin fold.", None), ("Normal.", None), ("FINDINGS: left pneumothorax", ("pneumothorax",))],
)
def test_keywords_go_with_the_caption_that_they_were_for(workspace, table, caption, keywords):
    workspace.import_cases(table(("id", "keywords"), (1, "pneumothorax")))
    workspace.import_cases(table(*FIRST[:2]))
    assert workspace.cases()[0].keywords == ("pneumothorax",)
    outcome = workspace.import_cases(table(("id", "report"), (1, caption)))
    assert workspace.cases() == [Case("1", keywords=keywords, caption=caption)]
    assert outcome.notes[-1] == "the report was replaced for 1 case: 1"


def test_an_empty_cell_means_none_only_beside_a_report_that_states_none(workspace, table):
    captions = ["A stent.", "Large pneumothorax.", "No stent or effusion.", "History: fracture.\nFindings: Normal."]
    workspace.import_cases(Case("1", keywords=(), caption=captions[0]))
    path = table(("id", "labels", "report"), (0, "stent", "A stent."), *((n, "", c) for n, c in enumerate(captions, 1)))
    workspace.import_cases(path)
    assert [case.keywords for case in workspace.cases()] == [("stent",), None, None, (), ()]
    assert counts(workspace.import_cases(path)) == (0, 0, 5, 0)


def test_ids_that_start_again_replace_nothing(workspace, table):
    workspace.import_cases(table(*FIRST))
    before, second = workspace.cases(), table(("id", "report"), (1, "Rib fracture."), (2, "Cardiomegaly."))
    outcome = workspace.import_cases(second)
    assert (counts(outcome), workspace.cases()) == ((0, 0, 0, 2), before)
    assert "ids seem to start again" in outcome.problems[0].error
    assert counts(workspace.import_cases(second, prefix="b-")) == (2, 0, 0, 0)
    assert workspace.cases()[2] == Case("b-1", caption="Rib fracture.")
    assert counts(workspace.import_cases(second, overwrite=True)) == (0, 2, 0, 0)


def test_a_shared_template_does_not_hide_that_ids_start_again(workspace, table):
    def rows(*findings):
        routine = "The heart is normal in size. The mediastinum is unremarkable. No effusion."
        return table(("id", "report"), *((n, f"{routine} {text}") for n, text in enumerate(findings)))

    workspace.import_cases(rows("", "Left rib fracture.", "", "Right nodule.", ""))
    assert counts(workspace.import_cases(rows("", "", "Right nodule.", "", "Old fracture."))) == (0, 0, 1, 4)
    assert counts(workspace.import_cases(rows("", "Right rib fracture.", "", "Left nodule.", ""))) == (0, 2, 3, 0)


def test_a_patient_shows_that_rows_are_corrections(workspace, table):
    workspace.import_cases(table(("id", "patient", "report"), (1, "P1", "A mass."), (2, "P2", "Normal.")))
    outcome = workspace.import_cases(table(("id", "patient", "report"), (1, "P1", "Edema."), (2, "P2", "Fracture.")))
    assert counts(outcome) == (0, 2, 0, 0)


def test_equal_file_names_in_different_folders(workspace, table, picture, tmp_path):
    images = [picture(f"p{n}/view.png", 40 * n) for n in range(3)]
    workspace.import_cases(table(("image", "report"), ("p0/view.png", "Zero.")))
    workspace.import_cases(table(("image", "report"), ("p1/view.png", "One.")))
    workspace.import_cases(tmp_path / "p2")
    both = table(("image",), *((f"p{n}/view.png",) for n in range(3)))
    assert counts(workspace.import_cases(both)) == (0, 0, 3, 0)
    assert workspace.cases() == [
        Case("p1/view.png", "", images[1:2], caption="One."),
        Case("p2/view.png", "", images[2:]),
        Case("view.png", "", images[:1], caption="Zero."),
    ]
    shutil.move(tmp_path / "p0", tmp_path / "moved")
    assert counts(workspace.import_cases(tmp_path / "moved")) == (0, 1, 0, 0)


def test_a_table_finds_the_cases_that_its_folder_gave(cli, workspace, table, picture, tmp_path):
    image = picture("scans/a.png")
    workspace.import_cases(tmp_path)
    assert cli("import", workspace.path, table(("file", "report"), ("a", "Text.")), "--images", image.parent)[0] == 0
    assert workspace.cases() == [Case("scans/a.png", "", (image,), caption="Text.")]
