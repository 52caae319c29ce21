import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from formats.dicom_files import AXIAL, write
from PIL import Image
from pydicom import uid

from evidraft import Case, Workspace
from evidraft.cases import Split, Stack, is_held_out, patient_splits
from evidraft.errors import ReportError
from evidraft.reading.reader import Reader
from evidraft.reading.resolving import answers_of
from evidraft.reading.vocabulary import Keyword, Vocabulary

VOCABULARY = Vocabulary(
    [
        *(Keyword(name, "modality", True) for name in ("computed tomography", "mri", "drawing")),
        *(Keyword(name) for name in ("axial", "sagittal", "left", "right", "mass")),
        Keyword("liver", "anatomy"),
    ]
)
HEADER = (("modality", "CT"), ("plane", "axial"), ("region", "liver"), ("side", "left"))


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


def test_bad_rows_are_reported_by_line_and_the_rest_go_in(cli, table, tmp_path):
    Image.linear_gradient("L").save(tmp_path / "a.png")
    path = table(("id", "Bild", "report"), ("a", "a.png", "One."), ("a", "a.png", "Two."), ("b", "gone.png", "Three."))
    status, output, error = cli("import", tmp_path / "workspace", path, "--column", "image=Bild")
    assert (status, output) == (1, "1 added, 0 updated, 0 unchanged, 2 left out\n")
    assert error.splitlines()[-2:] == [
        f"error: a: this id is used twice, for different cases ({path}, line 3)",
        f"error: b: {tmp_path / 'gone.png'}: No such file or directory ({path}, line 4)",
    ]


def test_keywords_match_whatever_their_case_spacing_or_commas(workspace, table):
    cells = ["Pleural Effusion;nodule", " pleural_effusion ", "NODULE, pleural  effusion", "Hernia, Hiatal"]
    workspace.import_cases(table(("id", "keywords"), *enumerate(cells)))
    both = ("Pleural Effusion", "nodule")
    assert [case.keywords for case in workspace.cases()] == [both, both[:1], both, ("Hernia, Hiatal",)]


def test_a_dicom_folder_is_imported_without_a_patients_name_in_the_output_or_database(workspace, tmp_path):
    image = write(tmp_path / "disc" / "IM1", Modality="CT", ImageOrientationPatient=AXIAL, PatientName="Test^Subject")
    image.write_bytes(image.read_bytes().replace(b"2.25.1.1", b"Subject1"))  # an invalid UID, which pydicom would quote
    write(tmp_path / "disc" / "SR1", None, SOPClassUID=uid.EnhancedSRStorage)
    command = [sys.executable, "-m", "evidraft", "import", workspace.path, tmp_path / "disc"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1 added, 0 updated, 0 unchanged, 1 without pixels skipped, 0 left out\n", "")
    assert Workspace(workspace.path).cases() == [
        Case("2.25.1", "P1", (image,), header=HEADER[:2], stacks=(Stack("CT", 0, 1),))
    ]
    assert b"Test^Subject" not in (workspace.path / "workspace.sqlite").read_bytes()


def test_a_file_name_that_is_not_utf8_is_a_problem(workspace, tmp_path):
    outcome = workspace.import_cases([Case("a", images=(tmp_path / "caf\udce9.png",)), Case("b", caption="Text.")])
    assert (outcome.added, [problem.error for problem in outcome.problems]) == (
        1,
        ["the file's name is not UTF-8: rename it"],
    )


def test_a_link_that_loops_is_one_problem(workspace, table, tmp_path):
    Image.linear_gradient("L").save(tmp_path / "a.png")
    (tmp_path / "loop.png").symlink_to("loop.png")
    for source in (table(["image"], ["a.png"], ["loop.png"]), tmp_path):
        [problem] = workspace.import_cases(source).problems
        assert (problem.id, "Too many levels of symbolic links" in problem.error) == ("loop.png", True)
    assert [case.id for case in workspace.cases()] == ["a.png"]


def test_an_id_is_known_again_many_batches_later(workspace):
    cases = [Case(f"c{n}", caption=f"Text {n}.") for n in range(2500)]
    outcome = workspace.import_cases([*cases, cases[0], Case("c1", caption="Another.")])
    assert (outcome.added, outcome.unchanged, [problem.id for problem in outcome.problems]) == (2500, 1, ["c1"])
    assert workspace.cases() == sorted(cases, key=lambda case: case.id)


def test_images_can_follow_their_text(workspace, tmp_path):
    Image.linear_gradient("L").save(tmp_path / "a.png")
    workspace.import_cases(Case("a", caption="Text."))
    assert workspace.import_cases(Case("a", images=(tmp_path / "a.png",))).updated == 1
    assert workspace.cases() == [Case("a", images=(tmp_path / "a.png",), caption="Text.")]


def test_signing_appends_and_an_old_table_does_not_undo_it(workspace):
    original = Case("a", keywords=("mass",), caption="A mass.")
    workspace.import_cases(original)
    signed = workspace.sign("a", " No mass. ", "Reviewer 1")
    assert signed == Case("a", caption="No mass.", reviewer="Reviewer 1")
    assert workspace.import_cases(original).unchanged == 1
    assert workspace.cases() == [signed]
    with closing(sqlite3.connect(workspace.path / "workspace.sqlite")) as database:
        history = database.execute("SELECT caption, reviewer FROM reports ORDER BY id").fetchall()
    assert history == [("A mass.", ""), ("No mass.", "Reviewer 1")]
    for arguments in (("b", "Text.", "Reviewer 1"), ("a", " ", "Reviewer 1"), ("a", "Text.", "")):
        with pytest.raises(ReportError):
            workspace.sign(*arguments)


@pytest.mark.parametrize(
    ("yes", "no", "confirmed", "rejected"),
    [
        ((), (), "computed tomography;axial;left", "mri;sagittal;right"),
        (("mri",), ("axial",), "mri;left", "axial;right"),
        (("drawing", "sagittal", "right"), (), "drawing;sagittal;right", ""),
        (("mass: right lobe",), (), "mass;computed tomography;axial", "mri;sagittal"),
    ],
)
def test_the_header_answers_what_the_user_left_open(yes, no, confirmed, rejected):
    answers = answers_of(Case("a", yes=yes, no=no, header=HEADER), Reader(VOCABULARY))
    assert {VOCABULARY.names[k] for k in answers.yes} == set(confirmed.split(";"))
    assert ";".join(VOCABULARY.names[k] for k in sorted(answers.no)) == rejected


def test_a_patient_goes_whole_to_the_strictest_split():
    patients = [f"P{n}" for n in range(40)]
    cases = [Case(name, split=Split.TRAIN) for name in patients] + [Case("again", "P0", split=Split.TEST)]
    lent = {name: Split.VALIDATION if is_held_out(name) else Split.TRAIN for name in patients}
    assert Split.VALIDATION in lent.values()
    assert patient_splits(cases) == lent | {"P0": Split.TEST}
    kept = dict.fromkeys(patients, Split.TRAIN) | {"P0": Split.TEST, "V": Split.VALIDATION}
    assert patient_splits([*cases, Case("V", split=Split.VALIDATION)]) == kept


def test_test_cases_leave_no_trace_in_a_model_and_headers_spare_questions(tmp_path, quick_settings):
    def cases(split, count, finding):
        kinds = [(("CT", finding), f"CT shows a {finding}."), (("MRI",), "MRI is normal.")]
        return [Case(f"{split}{n}", "", (), *kinds[n % 2], split=split) for n in range(count)]

    learned = cases("train", 12, "nodule") + cases("validation", 4, "nodule")
    straddling = Case("straddling", "test0", (), ("cyst",), "A cyst.", split=Split.TRAIN)
    workspaces = Workspace(tmp_path / "without"), Workspace(tmp_path / "with")
    for workspace, more in zip(workspaces, ([], [*cases("test", 8, "cyst"), straddling]), strict=True):
        workspace.import_cases(learned + more)
        trained = workspace.train(quick_settings)
        assert (trained.cases, trained.held_out) == (12, 4)
    for name in ("model.json", "weights.safetensors"):
        assert len({(workspace.path / "models" / "0001" / name).read_bytes() for workspace in workspaces}) == 1
    assert [workspace.evaluate().cases for workspace in workspaces] == [4, 9]

    [result] = workspaces[0].draft(write(tmp_path / "IM1", Modality="MR"))
    assert (result.keywords["MRI"].state, result.keywords["CT"].state) == ("confirmed", "rejected")
    assert result.questions == ["nodule"]
