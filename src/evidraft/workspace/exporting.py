"""Writing reports to a file, a folder or a DICOMweb server."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evidraft.cases import Problem
from evidraft.errors import ImageError, NoAnswerError, ReportError, ServerError
from evidraft.formats.dicom.server import Server
from evidraft.formats.reports import Format, fhir, tables
from evidraft.formats.reports.document import Document
from evidraft.formats.saving import save
from evidraft.progress import track


@dataclass
class Exported:
    signed: int = 0
    drafts: int = 0
    problems: list[Problem] = field(default_factory=list)


def export(documents: Sequence[Document], form: Format, out: Path | Server, organization: str) -> Exported:
    outcome, written = Exported(), []
    if isinstance(out, Path) and (whole := _one_file(form, out)):
        save(out, whole(documents))
        written = list(documents)
    else:
        for document in track(documents, "Exporting reports"):
            try:
                _write(document, form, out, organization)
                written.append(document)
            except NoAnswerError:
                raise
            except (ImageError, ReportError, ServerError) as error:
                outcome.problems.append(Problem(document.case.id, str(error)))
    outcome.signed = sum(document.verified for document in written)
    outcome.drafts = len(written) - outcome.signed
    return outcome


def _one_file(form: Format, out: Path) -> Callable[[Sequence[Document]], Iterator[bytes]] | None:
    if form == Format.FHIR and out.suffix.lower() == ".json":
        return fhir.as_bundle
    return {Format.CSV: tables.as_csv, Format.JSONL: tables.as_jsonl}.get(form)


def _write(document: Document, form: Format, out: Path | Server, organization: str) -> None:
    if form == Format.FHIR and isinstance(out, Path):
        save(out / f"{document.file_stem}.json", fhir.as_resource(document))
        return
    from evidraft.formats.reports import sr

    datasets = sr.as_datasets(document, organization)
    if isinstance(out, Server):
        from evidraft.formats.dicom.web import Client

        Client(out).store(datasets)
        return
    endings = [*(f"-view{number}" for number in range(1, len(datasets))), ""]
    for dataset, ending in zip(datasets, endings, strict=True):
        save(out / f"{document.file_stem}{ending}.dcm", sr.encoded(dataset))
