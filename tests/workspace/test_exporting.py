import base64
import csv
import json

import highdicom
import numpy as np
import pydicom
import pytest
from fhirclient.models.bundle import Bundle
from fhirclient.models.diagnosticreport import DiagnosticReport
from formats.dicom_files import RAMP, validation_errors, write
from formats.structured_reports import referenced_images, report_text, sections
from PIL import Image

from evidraft import Case, Workspace
from evidraft.cases import Split
from evidraft.errors import WorkspaceError

TEXT = 'Nodule ≥ 5 mm; "new".\nFollow up.'
REVIEWER = "試験^読影医"


@pytest.fixture
def workspace(tmp_path):
    """Signed cases of DICOM frames, of a PNG and of text alone, and one unsigned."""
    header = {"SpecificCharacterSet": "ISO_IR 144", "PatientName": "Тест^Пациент", "Modality": "US"}
    loop = write(
        tmp_path / "loop", np.stack([RAMP] * 2), SOPClassUID=pydicom.uid.UltrasoundMultiFrameImageStorage, **header
    )
    Image.linear_gradient("L").save(tmp_path / "a.png")
    made = Workspace(tmp_path / "workspace")
    made.import_cases(
        [
            Case("dicom", images=(loop,), caption="An earlier text."),
            Case("../picture", "P2", (tmp_path / "a.png",), ("mass", "hernia, hiatal"), "=1+1", split=Split.TEST),
            Case("text", keywords=(), caption="- Clear lungs.", header=(("plane", "frontal"),)),
            Case("unsigned", images=(tmp_path / "a.png",)),
        ]
    )
    made.sign("dicom", TEXT, REVIEWER)
    return made


def only(folder, pattern):
    [path] = folder.glob(pattern)
    return path


def test_json_lines_import_again_without_loss(cli, workspace, tmp_path):
    out = tmp_path / "out" / "reports.jsonl"
    assert cli("export", workspace.path, "--format", "jsonl", "--out", out) == (
        0,
        "3 signed, 0 unverified, 0 left out\n",
        "",
    )
    assert out.stat().st_mode & 0o077 == 0
    copy = Workspace(tmp_path / "copy")
    copy.import_cases(out)
    assert copy.cases() == workspace.cases()[:3]
    copy.export("jsonl", tmp_path / "again.jsonl")
    assert (tmp_path / "again.jsonl").read_bytes() == out.read_bytes()
    assert workspace.import_cases(out).unchanged == 3


def test_a_renamed_keyword_is_exported_under_its_new_name_and_imports_unchanged(workspace, tmp_path):
    workspace.export("jsonl", tmp_path / "before.jsonl")
    workspace.rename_keyword("mass", "tumour")
    assert workspace.cases()[0].keywords == ("tumour", "hernia, hiatal")
    workspace.rename_keyword("hernia, hiatal", "tumour")
    workspace.export("jsonl", tmp_path / "after.jsonl")
    workspace.export("fhir", tmp_path / "after.json")
    assert json.loads((tmp_path / "after.jsonl").read_text().splitlines()[0])["keywords"] == ["tumour"]
    report = json.loads((tmp_path / "after.json").read_text())["entry"][0]["resource"]
    assert report["conclusionCode"] == [{"text": "tumour"}]
    assert [workspace.import_cases(tmp_path / f"{name}.jsonl").unchanged for name in ("before", "after")] == [3, 3]


@pytest.mark.parametrize("caption", [None, ""])
def test_drafts_without_a_model_are_refused_before_any_file_is_written(tmp_path, caption):
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases([Case("a", caption="Text."), Case("b", keywords=("mass",), caption=caption)])
    with pytest.raises(WorkspaceError, match="no model yet"):
        workspace.export("fhir", tmp_path / "out", drafts=True)
    assert not (tmp_path / "out").exists()


def test_a_report_lists_the_images_of_another_study_apart(tmp_path):
    own, other = write(tmp_path / "own"), write(tmp_path / "other", StudyInstanceUID="2.25.9")
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases(Case("a", images=(own, other), caption="Text."))
    workspace.export("dicom-sr", tmp_path / "sr")
    report = highdicom.sr.srread(only(tmp_path / "sr", "*.dcm"))
    assert [study for study, *_ in report.get_evidence()] == ["2.25.1", "2.25.9"]
    assert [study for study, *_ in report.get_evidence(current_procedure_only=True)] == ["2.25.1"]
    assert report_text(report) == "Text."


def test_csv_holds_no_formula(workspace, tmp_path):
    workspace.export("csv", tmp_path / "reports.csv")
    with (tmp_path / "reports.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["caption"] for row in csv.DictReader(file)] == ["'=1+1", TEXT, "'- Clear lungs."]
    copy = Workspace(tmp_path / "copy")
    copy.import_cases(tmp_path / "reports.csv")
    assert [case.caption for case in copy.cases()] == ["=1+1", TEXT, "- Clear lungs."]


def test_structured_reports_keep_their_text_and_links(workspace, tmp_path):
    assert workspace.export("dicom-sr", tmp_path / "sr", organization="Teaching file").signed == 3
    report = pydicom.dcmread(only(tmp_path / "sr", "dicom-*"))
    assert (report_text(report), report.PatientName) == (TEXT.replace("\n", "\r\n"), "Тест^Пациент")
    assert (report.VerificationFlag, report.CompletionFlag, report.StudyInstanceUID) == (
        "VERIFIED",
        "COMPLETE",
        "2.25.1",
    )
    [observer], [image] = report.VerifyingObserverSequence, referenced_images(report)
    assert (observer.VerifyingObserverName, observer.VerifyingOrganization) == (REVIEWER, "Teaching file")
    source = pydicom.dcmread(tmp_path / "loop")
    assert (image.ReferencedSOPInstanceUID, image.ReferencedFrameNumber) == (source.SOPInstanceUID, [1, 2])

    capture, report = map(pydicom.dcmread, sorted((tmp_path / "sr").glob("picture-*")))
    assert referenced_images(report)[0].ReferencedSOPInstanceUID == capture.SOPInstanceUID
    assert (capture.pixel_array == np.asarray(Image.open(tmp_path / "a.png"))).all()
    assert "Referenced SOP Instance UID" not in str(pydicom.dcmread(only(tmp_path / "sr", "text-*")))


def test_structured_reports_are_valid(workspace, tmp_path):
    workspace.export("dicom-sr", tmp_path / "sr")
    assert [validation_errors(path) for path in (tmp_path / "sr").iterdir()] == [[]] * 4


def test_a_header_that_breaks_the_rules_gives_a_valid_report_or_none(tmp_path):
    odd = {"StudyTime": "14:04:38", "PatientBirthDate": "00000000", "PatientSex": "U", "StudyID": "x" * 40}
    write(
        tmp_path / "in" / "odd",
        SOPClassUID="1.2.840.10008.5.1.4.1.1.6",
        PatientAge="22Y",
        PatientIdentityRemoved="YES",
        **odd,
    )
    write(tmp_path / "in" / "hashed", StudyInstanceUID="05fa")
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases(tmp_path / "in")
    for case in workspace.cases():
        workspace.sign(case.id, TEXT, REVIEWER)
    [problem] = workspace.export("dicom-sr", tmp_path / "sr").problems
    assert "UIDs are not valid" in problem.error
    assert pydicom.dcmread(only(tmp_path / "sr", "*")).StudyTime == "140438"
    assert validation_errors(only(tmp_path / "sr", "*")) == []


def test_a_report_whose_image_was_replaced_is_left_out(workspace, tmp_path):
    write(tmp_path / "loop", PatientID="P9")
    Image.radial_gradient("L").save(tmp_path / "a.png")
    outcome = workspace.export("dicom-sr", tmp_path / "sr")
    assert outcome.signed == 1
    assert ["has changed" in problem.error for problem in outcome.problems] == [True, True]


def test_fhir(workspace, tmp_path):
    workspace.export("fhir", tmp_path / "fhir")
    workspace.export("fhir", tmp_path / "bundle.json")
    entries = Bundle(json.loads((tmp_path / "bundle.json").read_bytes())).entry
    reports = [entry.resource for entry in entries if isinstance(entry.resource, DiagnosticReport)]
    assert [report.status for report in reports] == ["final", "amended", "final"]
    report = DiagnosticReport(json.loads(only(tmp_path / "fhir", "dicom-*").read_bytes()))
    assert report.as_json() == reports[1].as_json()
    assert report.conclusion == base64.b64decode(report.presentedForm[0].data).decode() == TEXT
    assert (report.subject.identifier.value, report.resultsInterpreter[0].display) == ("P1", REVIEWER)
    assert report.imagingStudy[0].identifier.value == "urn:oid:2.25.1"


@pytest.mark.parametrize(("out", "cause"), [(".", "is a folder"), ("workspace.sqlite", "own database")])
def test_a_wrong_place_loses_nothing(cli, workspace, out, cause):
    status, _, error = cli("export", workspace.path, "--format", "csv", "--out", workspace.path / out)
    assert (status, cause in error, len(workspace.cases())) == (1, True, 4)


def test_a_draft_is_exported_only_on_request_and_marked(trained, phantoms, tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases([Case(case.id, images=case.images) for case in phantoms[200:204]])
    (workspace.path / "models").symlink_to(trained.path / "models")
    workspace.export("jsonl", tmp_path / "none.jsonl")
    assert (tmp_path / "none.jsonl").read_bytes() == b""
    for form, out in {"jsonl": "drafts.jsonl", "fhir": "fhir", "dicom-sr": "sr"}.items():
        outcome = workspace.export(form, tmp_path / out, drafts=True)
        assert outcome.signed == 0 < outcome.drafts
    record = json.loads((tmp_path / "drafts.jsonl").read_text().splitlines()[0])
    assert (record["status"], record["caption"]) == ("unverified", None)
    workspace.import_cases(tmp_path / "drafts.jsonl")
    assert not any(case.caption for case in workspace.cases())
    resource = DiagnosticReport(json.loads(only(tmp_path / "fhir", f"{record['id']}-*").read_bytes()))
    assert resource.status == "partial"
    path = max((tmp_path / "sr").glob(f"{record['id']}-*"))
    report = pydicom.dcmread(path)
    assert (report.VerificationFlag, report.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    assert resource.conclusion.startswith("UNVERIFIED") and resource.conclusion.endswith(record["draft"])
    mark, *texts = "\r\n".join(sections(report).values()).splitlines()
    assert mark.startswith("UNVERIFIED") and texts and all(text in record["draft"] for text in texts)
    assert validation_errors(path) == []
    workspace.sign(record["id"], "No nodule.", REVIEWER)
    workspace.export("dicom-sr", tmp_path / "sr")
    signed = pydicom.dcmread(path)
    assert (signed.StudyInstanceUID, signed.SeriesNumber, report.SeriesNumber) == (report.StudyInstanceUID, 9001, 9002)
    assert signed.SeriesInstanceUID != report.SeriesInstanceUID


def test_imageclef_submissions(cli, own_trained, table, tmp_path):
    name = own_trained.keywords()[0].name
    own_trained.import_cases([], table(("keyword", "implied_by"), (name, "C0000001"), name="keywords.csv"))
    cases = table(("id", "yes"), ("test_1.jpg", name))
    [result] = own_trained.draft(cases)
    text = " ".join(result.drafts[0].sections.values())

    def submitted(task):
        assert cli("draft", own_trained.path, cases, "--submission", tmp_path / "out.csv", "--task", task)[0] == 0
        return (tmp_path / "out.csv").read_text()

    assert list(csv.reader(submitted("captions").splitlines())) == [["ID", "Caption"], ["test_1", text]]
    assert submitted("captions-2023") == f"test_1|{text}\n"
    assert submitted("concepts") == "ID,CUIs\ntest_1,C0000001\n"
    assert submitted("concepts-2023") == "test_1|C0000001\n"
