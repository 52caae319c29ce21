"""Reading any reports into findings, with a workspace's keywords."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from sqlalchemy import Engine

from evidraft.cases import Case, Problem
from evidraft.findings import Finding
from evidraft.formats.intake import Intake
from evidraft.reading.reader import Reader
from evidraft.reading.sections import joined
from evidraft.reading.vocabulary import Vocabulary
from evidraft.workspace.models.versions import live_number
from evidraft.workspace.models.wording import live_reader, proposed_keywords, reader_for
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.folder import MODELS


@dataclass(frozen=True)
class Labelled:
    id: str
    findings: tuple[Finding, ...]
    sections: dict[str, str]


def label(path: Path, engine: Engine, source: Intake) -> Iterator[Labelled | Problem]:
    reader = live_reader(path, engine) if live_number(path / MODELS) else _untrained(engine, source.cases)
    return chain((_labelled(case, reader) for case in source.cases), source.problems)


def _labelled(case: Case, reader: Reader) -> Labelled | Problem:
    if not case.caption:
        return Problem(case.id, "it has no report to read")
    context = {name: text for name, text in (("indication", case.indication), ("comparison", case.comparison)) if text}
    report = reader.read(case.caption)
    mentioned = reader.findings(f"{joined(context)}\nFINDINGS:") if context else ()
    return Labelled(case.id, (*report.findings, *mentioned), context | report.sections)


def _untrained(engine: Engine, given: list[Case]) -> Reader:
    """With the wordings that the tagged reports teach or, with no keywords, with those that the reports suggest."""
    with transaction(engine) as store:
        keywords, cases = store.keywords(), [item.case for item in store.cases().values()]
    return reader_for(cases, Vocabulary(keywords or proposed_keywords([*cases, *given])))
