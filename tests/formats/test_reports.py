"""Sections, findings and amendments in DICOM SR and FHIR. All patients and reports are synthetic."""

import datetime as dt
import json

import pydicom
import pytest
from fhirclient.models.bundle import Bundle
from fhirclient.models.diagnosticreport import DiagnosticReport
from formats.dicom_files import item, validation_errors, write
from formats.structured_reports import coded_findings, listed, referenced_images, sections
from hypothesis import given, settings
from hypothesis import strategies as st

from evidraft import Case, Workspace
from evidraft.findings import Finding
from evidraft.formats.reports import sr
from evidraft.formats.reports.document import Document, Provenance, Sourced
from evidraft.reading.vocabulary import Vocabulary

KEYWORDS = [("keyword", "code"), ("nodule", "RADLEX:RID3875"), ("pleural effusion", "SCT:60046008")]
KEYWORDS += [(name, "") for name in ("mass", "pneumothorax", "pneumonia", "CT", "left")]
REPORT = """TECHNIQUE: Chest CT.
FINDINGS: A spiculated 8 x 6 mm nodule in the right upper lobe. Left pleural effusion. No pneumothorax.
IMPRESSION: Possible pneumonia.
RECOMMENDATION: Follow up."""
EVIDENCE, PREDECESSORS = "CurrentRequestedProcedureEvidenceSequence", "PredecessorDocumentsSequence"


@pytest.fixture
def workspace(tmp_path, table):
    made = Workspace(tmp_path / "workspace")
    made.import_cases([], table(*KEYWORDS, name="keywords.csv"))
    return made


def structured(workspace, folder):
    assert workspace.export("dicom-sr", folder).problems == []
    [path] = folder.iterdir()
    assert validation_errors(path) == []
    return pydicom.dcmread(path)


def transaction(workspace, path):
    assert workspace.export("fhir", path).problems == []
    bundle = json.loads(path.read_bytes())
    assert Bundle(bundle).type == "transaction"
    return bundle["entry"]


def told(observation):
    site = observation.get("bodySite", {}).get("text")
    return observation["code"]["text"], observation["valueCodeableConcept"]["text"], site, observation["status"]


def test_a_structured_report_has_sections_and_codes_its_certain_findings(workspace, tmp_path):
    workspace.import_cases(Case("a", images=(write(tmp_path / "a"),), caption=REPORT, indication="History of a mass."))
    report = structured(workspace, tmp_path / "sr")
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "2000"
    assert sections(report) == {
        "Indications for Procedure": "History of a mass.",
        "Current Procedure Descriptions": "Chest CT.",
        "Findings": REPORT.splitlines()[1].removeprefix("FINDINGS: "),
        "Impressions": "Possible pneumonia.",
        "Recommendations": "Follow up.",
    }
    nodule = [("Laterality", ("SCT", "24028007", "Right")), ("Site", "upper lobe"), ("Size", "8 x 6 mm")]
    nodule += [("Descriptor", "spiculated"), ("Length", (8, "mm")), ("Length", (6, "mm"))]
    assert coded_findings(report) == [
        (("RADLEX", "RID3875", "nodule"), nodule),
        (("SCT", "60046008", "pleural effusion"), [("Laterality", ("SCT", "7771000", "Left"))]),
    ]


def test_a_keyword_is_coded_where_the_text_is_silent_and_not_where_it_denies(workspace, tmp_path):
    workspace.import_cases(Case("a", keywords=("mass", "nodule", "CT"), caption="No nodule."))
    [((scheme, _, name), details)] = coded_findings(structured(workspace, tmp_path / "sr"))
    assert (scheme, name, details) == ("99EVIDRAFT", "mass", [])
    report, observation = (entry["resource"] for entry in transaction(workspace, tmp_path / "out.json"))
    assert (report["conclusionCode"], told(observation)[:2]) == (
        [{"text": "mass"}, {"text": "CT"}],
        ("mass", "Present"),
    )


def test_an_amendment_names_every_report_that_it_replaces(workspace, tmp_path):
    workspace.import_cases(Case("a", images=(write(tmp_path / "a"),), caption="Left effusion."))
    sent = [structured(workspace, tmp_path / "first")]
    for text, reviewer in (("Right effusion.", "One^A"), ("Right effusion.", "Two^B"), ("Left effusion.", "One^A")):
        workspace.sign("a", text, reviewer)
        sent.append(structured(workspace, tmp_path / str(len(sent))))
    uids = [report.SOPInstanceUID for report in sent]
    assert [listed(report, PREDECESSORS) for report in sent] == [uids[:count] for count in range(4)]
    assert (len(set(uids)), len({report.SeriesInstanceUID for report in sent})) == (4, 1)
    assert structured(workspace, tmp_path / "again").SOPInstanceUID == uids[-1]


def test_a_report_keeps_the_uid_that_the_last_release_gave_it(workspace, tmp_path):
    signed = dt.datetime(2024, 5, 6, 7, 8, 9, tzinfo=dt.UTC)
    workspace.import_cases(Case("a", "P1", caption="Left effusion.\nNo mass.", reviewer="One^A", signed=signed))
    report = structured(workspace, tmp_path / "sr")
    assert report.SOPInstanceUID == "2.25.73254381355225311719698482657655172637"
    assert report.VerifyingObserverSequence[0].VerificationDateTime == "20240506070809+0000"
    assert EVIDENCE not in report


def test_a_long_series_is_listed_whole_as_evidence(workspace, tmp_path):
    files = [write(tmp_path / "in" / str(number), InstanceNumber=number) for number in range(40)]
    workspace.import_cases(Case("a", images=tuple(files), caption="No mass."))
    report = structured(workspace, tmp_path / "sr")
    assert sorted(listed(report, EVIDENCE)) == sorted(pydicom.dcmread(file).SOPInstanceUID for file in files)
    assert referenced_images(report) == []


def test_the_issuer_goes_with_the_patient(workspace, tmp_path):
    qualifiers = [item(UniversalEntityID="2.25.7", UniversalEntityIDType="ISO")]
    write(tmp_path / "in" / "a", IssuerOfPatientIDQualifiersSequence=qualifiers, StudyDate="20240506")
    workspace.import_cases(tmp_path / "in")
    workspace.sign("2.25.1", "No mass.", "One^A")
    assert structured(workspace, tmp_path / "sr").IssuerOfPatientIDQualifiersSequence == qualifiers
    workspace.import_cases(Case("b", "P1", caption="Text.", issuer="East clinic"))
    first, observation, second = (entry["resource"] for entry in transaction(workspace, tmp_path / "out.json"))
    identifier = {"system": "urn:oid:2.25.7", "value": "P1", "assigner": {"display": "2.25.7"}}
    assert first["subject"]["identifier"] == observation["subject"]["identifier"] == identifier
    assert second["subject"]["identifier"] == {"value": "P1", "assigner": {"display": "East clinic"}}
    assert first["effectiveDateTime"] == "2024-05-06"
    workspace.export("dicom-sr", tmp_path / "both")
    assert pydicom.dcmread(next((tmp_path / "both").glob("b-*"))).IssuerOfPatientID == "East clinic"


def test_fhir_has_an_observation_for_each_finding(workspace, tmp_path):
    workspace.import_cases(Case("a", caption=REPORT))
    entries = transaction(workspace, tmp_path / "out.json")
    report, *observations = (entry["resource"] for entry in entries)
    assert list(map(told, observations)) == [
        ("nodule", "Present", "right upper lobe", "final"),
        ("pleural effusion", "Present", "left", "final"),
        ("pneumothorax", "Absent", None, "final"),
        ("pneumonia", "Suspected", None, "final"),
    ]
    assert [part["valueQuantity"]["value"] for part in observations[0]["component"][-2:]] == [8, 6]
    coding = {"system": "http://snomed.info/sct", "code": "60046008", "display": "pleural effusion"}
    assert (
        report["conclusionCode"][1:] == [observations[1]["code"]] == [{"text": "pleural effusion", "coding": [coding]}]
    )
    assert [result["reference"] for result in report["result"]] == [entry["fullUrl"] for entry in entries[1:]]
    workspace.export("fhir", tmp_path / "folder")
    alone = DiagnosticReport(json.loads(next((tmp_path / "folder").iterdir()).read_bytes())).as_json()
    assert [result["reference"] for result in alone["result"]] == [f"#{own['id']}" for own in alone["contained"]]


def test_an_amended_transaction_leaves_no_earlier_finding_standing(workspace, tmp_path):
    workspace.import_cases(Case("a", caption="Left pleural effusion. There is a mass."))
    before = transaction(workspace, tmp_path / "first.json")
    workspace.sign("a", "Right pleural effusion.", "One^A")
    entries = before + transaction(workspace, tmp_path / "second.json")
    assert {entry["request"]["method"] for entry in entries} == {"PUT"}
    report, *observations = {entry["request"]["url"]: entry["resource"] for entry in entries}.values()
    assert (report["status"], len(report["result"])) == ("amended", 1)
    assert list(map(told, observations)) == [
        ("pleural effusion", "Present", "right", "amended"),
        ("mass", "Present", None, "entered-in-error"),
    ]


@pytest.mark.parametrize("form", ["csv", "jsonl", "fhir", "dicom-sr"])
def test_no_format_puts_a_report_beside_an_image_that_has_changed(workspace, tmp_path, form):
    workspace.import_cases(Case("a", images=(write(tmp_path / "a", SOPInstanceUID="2.25.5"),), caption="No mass."))
    write(tmp_path / "a", SOPInstanceUID="2.25.5", PatientID="P9")
    outcome = workspace.export(form, tmp_path / "out")
    assert (outcome.signed, ["has changed" in problem.error for problem in outcome.problems]) == (0, [True])


WORDS = st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=80).filter(str.strip)
FINDINGS = st.builds(Finding, WORDS.map("a{}".format), site=WORDS, size=WORDS)


@settings(max_examples=25)
@given(st.sampled_from(["", "Findings:", "Impression: "]), WORDS, FINDINGS)
def test_any_words_give_a_valid_structured_report(tmp_path_factory, heading, text, finding):
    found, now = (Sourced(finding, Provenance.REPORT, ""),), dt.datetime.now(dt.UTC)
    [report] = sr.as_datasets(Document(Case("a"), heading + text, now, 1, (), (), Vocabulary([]), found))
    (path := tmp_path_factory.getbasetemp() / "any.dcm").write_bytes(sr.encoded(report))
    assert validation_errors(path) == []
