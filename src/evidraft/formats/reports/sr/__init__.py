"""A report as a DICOM Enhanced SR (PS3.3 A.35.2). Importing this package loads highdicom."""

from io import BytesIO

import highdicom as hd
from pydicom import Dataset, uid

from evidraft.formats.dicom.uids import Uids, derived_uid
from evidraft.formats.reports.document import Document
from evidraft.formats.reports.sr.content import PRIVATE_SCHEME, content_of
from evidraft.formats.reports.sr.evidence import StudyEvidence, evidence_of, identified
from evidraft.formats.reports.sr.values import MANUFACTURER, UNKNOWN, UTF8, short, text_value
from evidraft.quiet import silenced

SIGNED_SERIES, DRAFT_SERIES = 9001, 9002  # after the study's own series


@silenced(module="pydicom|highdicom")  # their warnings quote names
def as_datasets(document: Document, organization: str = "") -> list[Dataset]:
    """The report, and before it a Secondary Capture of each view that is not DICOM, for it to refer to."""
    evidence = evidence_of(document)
    organization = short(organization or evidence.study.InstitutionName or UNKNOWN, "the organization's name")
    return [*evidence.captures, _report(document, evidence, organization)]


@silenced(module="pydicom")
def encoded(dataset: Dataset) -> bytes:
    content = BytesIO()
    dataset.save_as(content, enforce_file_format=True)
    return content.getvalue()


def _report(document: Document, evidence: StudyEvidence, organization: str) -> Dataset:
    study, is_signed = evidence.study.StudyInstanceUID, document.verified
    own, local = _uids(document, study, organization), document.time.astimezone()  # as the study's own times are
    # All of them, since nobody knows which of them an archive was sent.
    earlier = dict.fromkeys(_uids(version, study, organization) for version in document.earlier)
    predecessors = [identified(uids) for uids in earlier if uids != own]
    reviewer = short(document.case.reviewer or UNKNOWN, "the reviewer's name") if is_signed else None
    content = content_of(document, evidence.images, reviewer)
    report = hd.sr.EnhancedSR(
        evidence=[evidence.study, *(identified(uids) for uids in evidence.images)],
        content=content,
        series_instance_uid=own.series,
        series_number=SIGNED_SERIES if is_signed else DRAFT_SERIES,
        series_description="Report" if is_signed else "Unverified draft",
        sop_instance_uid=own.instance,
        instance_number=document.revision + 1,
        manufacturer=MANUFACTURER,
        institution_name=evidence.study.InstitutionName or None,
        is_complete=is_signed,
        is_final=is_signed,
        is_verified=is_signed,
        verifying_observer_name=reviewer,
        verifying_organization=organization,
        previous_versions=predecessors or None,
        content_date=local.date(),
        content_time=local.time(),
        specific_character_set=UTF8,
    )
    _drop_stand_in(report)
    if is_signed:  # highdicom takes the time of writing
        report.VerifyingObserverSequence[0].VerificationDateTime = f"{document.time:%Y%m%d%H%M%S%z}"
    if predecessors:
        report.CompletionFlagDescription = "Replaces an earlier report"
    report.CodingSchemeIdentificationSequence = [PRIVATE_SCHEME]
    return report


def _drop_stand_in(report: Dataset) -> None:
    """highdicom takes the patient from the first evidence, and lists it. That is no image: a report may have none."""
    [study] = report.CurrentRequestedProcedureEvidenceSequence
    del study.ReferencedSeriesSequence[0]
    if not study.ReferencedSeriesSequence:
        del report.CurrentRequestedProcedureEvidenceSequence


def _uids(document: Document, study: str, organization: str) -> Uids:
    """A change to how these are derived would double the reports that archives hold, and break amendments' links."""
    case = document.case
    series = derived_uid("reports" if document.verified else "drafts", study, case.id)
    parts = document.revision, text_value(document.marked_text), case.reviewer, case.signed, organization
    return Uids(study, series, derived_uid(series, *parts), uid.EnhancedSRStorage)
