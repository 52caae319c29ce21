"""Writing reports to a file, a folder or a DICOMweb server. They are read and written a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Engine

from evidraft.cases import Problem
from evidraft.errors import ImageError, NoAnswerError, ReportError, ServerError
from evidraft.files import save
from evidraft.formats.dicom.server import Server
from evidraft.formats.reports import Format, fhir, tables
from evidraft.formats.reports.document import Document
from evidraft.parallel import in_threads
from evidraft.progress import track
from evidraft.workspace.documents import Documents
from evidraft.workspace.storage.cases import Store, StoredCase
from evidraft.workspace.storage.database import begun, home_of
from evidraft.workspace.storage.folder import DATABASE
from evidraft.workspace.storage.outgoing import in_portions

if TYPE_CHECKING:
    from evidraft.drafting.results import Result

Drafting = Callable[[list[StoredCase]], "Iterable[Result | Problem]"]


@dataclass
class Exported:
    signed: int = 0
    drafts: int = 0
    problems: list[Problem] = field(default_factory=list)
    labelled: int = 0  # unsigned cases that went with their labels alone

    def counted(self, outcomes: Iterable[Document | Problem]) -> Iterator[Document]:
        for outcome in outcomes:
            if isinstance(outcome, Problem):
                self.problems.append(outcome)
                continue
            self.signed += outcome.verified
            self.drafts += bool(outcome.text) and not outcome.verified
            self.labelled += not outcome.text
            yield outcome


def export(
    engine: Engine, form: Format, out: Path | Server, organization: str, draft: Drafting | None, labels: bool
) -> Exported:
    """The signed reports and, with `draft`, the first draft of each unsigned case."""
    if isinstance(out, Server) and form != Format.DICOM_SR:
        raise ReportError("a DICOMweb server takes only the format dicom-sr")
    if labels and form not in (Format.CSV, Format.JSONL):
        raise ReportError("only the formats csv and jsonl take labels")
    if isinstance(out, Path) and out.resolve() == (home_of(engine) / DATABASE).resolve():
        raise ReportError(f"{out} is the workspace's own database")
    outcome, documents = Exported(), _documents(engine, draft, labels)
    if isinstance(out, Path) and (whole := _one_file(form, out)):
        save(out, whole(outcome.counted(documents)))
        return outcome
    write = partial(
        _attempt, _sender(out, organization) if isinstance(out, Server) else _saver(form, out, organization)
    )
    for _ in outcome.counted(map(write, documents) if isinstance(out, Server) else in_threads(write, documents)):
        pass
    return outcome


def _documents(engine: Engine, draft: Drafting | None, labels: bool) -> Iterator[Document | Problem]:
    with begun(engine) as connection:
        store = Store(connection)
        signed = list(in_portions(connection, store.case_ids(signed=True)))
        unsigned = list(in_portions(connection, store.case_ids(signed=False))) if draft or labels else []
    documents = Documents(engine)
    if draft and unsigned:
        draft([])  # without a model, it fails before anything is written
    for portion in track(signed, "Exporting reports"):
        yield from (_unless_changed(item, document) for item, document in documents.read(portion) if document.verified)
    for own in map(documents.read, unsigned):
        results = draft([item for item, _ in own]) if draft else [None] * len(own)
        for (item, document), result in zip(own, results, strict=True):
            if result and not isinstance(result, Problem) and result.drafts:
                yield _unless_changed(item, replace(document, text=result.drafts[0].text))
                continue
            if is_labelled := labels and bool(item.feedback or item.case.keywords is not None or item.case.findings):
                yield (outcome := _unless_changed(item, document))
                if isinstance(outcome, Problem):
                    continue
            if isinstance(result, Problem):
                yield result
            elif result and not is_labelled:
                yield Problem(result.id, "no draft: nothing is sure enough to write yet")


def _unless_changed(item: StoredCase, document: Document) -> Document | Problem:
    """What was said of one image must not go out beside another."""
    fault = item.changed()
    return Problem(item.case.id, str(fault)) if fault else document


def _one_file(form: Format, out: Path) -> Callable[[Iterable[Document]], Iterator[bytes]] | None:
    if form == Format.FHIR and out.suffix.lower() == ".json":
        return fhir.as_bundle
    return {Format.CSV: tables.as_csv, Format.JSONL: tables.as_jsonl}.get(form)


def _attempt(write: Callable[[Document], None], document: Document | Problem) -> Document | Problem:
    if isinstance(document, Problem):
        return document
    try:
        write(document)
    except NoAnswerError:  # each further report would wait as long
        raise
    except (ImageError, ReportError, ServerError) as error:
        return Problem(document.case.id, str(error))
    return document


def _sender(server: Server, organization: str) -> Callable[[Document], None]:
    from evidraft.formats.dicom.web import Client
    from evidraft.formats.reports import sr

    client = Client(server)
    return lambda document: client.store(sr.as_datasets(document, organization))


def _saver(form: Format, folder: Path, organization: str) -> Callable[[Document], None]:
    if form == Format.FHIR:
        return lambda document: save(folder / f"{document.file_stem}.json", fhir.as_resource(document))
    from evidraft.formats.reports import sr

    def save_report(document: Document) -> None:
        datasets = sr.as_datasets(document, organization)
        endings = [*(f"-view{number}" for number in range(1, len(datasets))), ""]
        for dataset, ending in zip(datasets, endings, strict=True):
            save(folder / f"{document.file_stem}{ending}.dcm", sr.encoded(dataset))

    return save_report
