"""The verbs of evidraft. The model code is imported inside those that need it, since torch takes seconds to load."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Engine

from evidraft.cases import Case, Problem, Split
from evidraft.errors import ReportError, WorkspaceError
from evidraft.formats.dicom.server import Server, is_address
from evidraft.formats.reports import Format
from evidraft.formats.reports.document import Document
from evidraft.formats.sources import Sources, read_sources
from evidraft.formats.tables import read_keywords, write_keywords
from evidraft.keywords.answers import Answers
from evidraft.keywords.archive import Report
from evidraft.keywords.proposal import propose_keywords
from evidraft.keywords.vocabulary import Keyword, Vocabulary
from evidraft.settings import MIN_PATIENTS, Settings, Writer
from evidraft.workspace.database import connect
from evidraft.workspace.exporting import Exported, export
from evidraft.workspace.facts import with_header_terms
from evidraft.workspace.importing import Imported, import_cases
from evidraft.workspace.store import StoredCase, transaction

if TYPE_CHECKING:
    from evidraft.drafting.model import Model
    from evidraft.drafting.results import Result
    from evidraft.images.extraction import Extractor
    from evidraft.learning.evaluation import Evaluation

DATABASE = "workspace.sqlite"
RETRIEVED = "dicom"  # the folder for images from a server
PROPOSAL = "proposed-keywords.csv"


@dataclass(frozen=True)
class Trained:
    model: int
    cases: int
    held_out: int
    keywords: int
    proposal: Path | None  # the keyword table that was proposed, where the cases came without keywords


class Workspace:
    """The workspace in a folder. `import_cases` creates it; every other verb needs it to exist."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self._engine = connect(self.path / DATABASE) if (self.path / DATABASE).is_file() else None
        self._loaded: tuple[Model, Extractor | None] | None = None

    def import_cases(
        self,
        source: Sources | Server,
        keywords: str | PathLike[str] | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> Imported:
        """Adds the cases of a table, folder, data set or DICOMweb server.

        Those that cannot be read are returned as problems; the rest go in. `columns` gives a table's own headings for
        ours, as in {"caption": "Befund"}.
        """
        table = read_keywords(Path(keywords)) if keywords else []
        source = Server(str(source)) if is_address(source) else source
        if isinstance(source, Server):
            from evidraft.formats.dicom.web import Client

            engine = self._create()
            return import_cases(engine, Client(source).read_studies(self.path.resolve() / RETRIEVED), table)
        found = read_sources(source, columns)
        return import_cases(self._create(), found, table)

    def cases(self) -> list[Case]:
        return [stored.case for stored in self._contents()[0]]

    def keywords(self) -> list[Keyword]:
        with transaction(self._database()) as store:
            return store.keywords()

    def sign(self, case_id: str, text: str, reviewer: str) -> Case:
        """Adds a signed report, and returns the case with it. Earlier reports stay as its history.

        Keywords that went with another text no longer count: they are read from this one.
        """
        text, reviewer = text.strip(), " ".join(reviewer.split())
        if not (text and reviewer):
            raise ReportError("a signed report needs a text and the reviewer's name")
        with transaction(self._database(), writing=True) as store:
            stored = store.cases(case_id).get(case_id)
            if stored is None:
                raise ReportError(f"the workspace has no case '{case_id}'")
            keywords = stored.case.keywords if text == stored.case.caption else None
            store.add_report(replace(stored.case, caption=text, keywords=keywords, reviewer=reviewer, signed=None))
            return store.cases(case_id)[case_id].case

    def export(
        self, format: Format | str, out: str | PathLike[str] | Server, drafts: bool = False, organization: str = ""
    ) -> Exported:
        """Writes the signed reports. With `drafts`, each unsigned case's first draft goes too, marked unverified."""
        form, target = (
            Format(format),
            out if isinstance(out, Server) else Server(str(out)) if is_address(out) else Path(out),
        )
        if isinstance(target, Server) and form != Format.DICOM_SR:
            raise ReportError("a DICOMweb server takes only the format dicom-sr")
        if isinstance(target, Path) and target.resolve() == (self.path / DATABASE).resolve():
            raise ReportError(f"{target} is the workspace's own database")
        stored, now = self._contents()[0], datetime.now(UTC).replace(microsecond=0)
        documents = [
            Document(s.case, s.case.caption, s.case.signed or now, len(s.history), s.digests, s.uids)
            for s in stored
            if s.case.caption
        ]
        unsigned, problems = [item for item in stored if drafts and not item.case.caption], []
        for item, result in zip(
            unsigned, self.draft([item.case for item in unsigned]) if unsigned else (), strict=True
        ):
            if isinstance(result, Problem):
                problems.append(result)
            elif result.drafts:
                documents.append(Document(item.case, result.drafts[0].text, now, 0, item.digests, item.uids))
            else:
                problems.append(Problem(result.id, "no draft: nothing is sure enough to write yet"))
        outcome = export(documents, form, target, organization)
        return replace(outcome, problems=problems + outcome.problems)

    def train(self, settings: Settings | None = None) -> Trained:
        """Trains the next model version from scratch."""
        stored, keywords = self._contents()
        from evidraft.images.encoder import EncoderId
        from evidraft.learning.training import train
        from evidraft.workspace import modelling
        from evidraft.workspace.versions import save_version

        settings = settings or Settings()
        sides = modelling.teaching_sides(stored)
        modelling.require_training_cases(sides)
        keywords = modelling.without_test_keywords(keywords, sides)
        stored = sides[Split.TRAIN] + sides[Split.VALIDATION]
        proposal, count = None if keywords else self.path / PROPOSAL, len(sides[Split.TRAIN])
        if not any(item.case.keywords for item in stored):  # an empty column says nothing
            stored = [replace(item, case=replace(item.case, keywords=None)) for item in stored]
        cases = [item.case for item in stored]
        lexicon = modelling.lexicon_for(cases[:count], Vocabulary(keywords or self._propose(cases[:count])))
        encoder = EncoderId.from_name(settings.encoder) if any(case.images for case in cases) else None
        examples = modelling.examples_of(stored, lexicon, modelling.extractor_for(encoder, self.path))
        training, held_out = examples[:count], examples[count:]
        version = save_version(self.path / "models", train(training, held_out, lexicon, encoder, settings))
        return Trained(version, len(training), len(held_out), len(lexicon.vocabulary), proposal)

    def draft(
        self,
        source: Sources,
        yes: Iterable[str] = (),
        no: Iterable[str] = (),
        writer: Writer | str = Writer.CHECKED,
        columns: Mapping[str, str] | None = None,
    ) -> "list[Result | Problem]":
        """Keywords, questions and drafts for each case, in order. `yes` and `no` are answers for all of them."""
        return list(self.iter_drafts(source, yes, no, writer, columns))

    def iter_drafts(
        self,
        source: Sources,
        yes: Iterable[str] = (),
        no: Iterable[str] = (),
        writer: Writer | str = Writer.CHECKED,
        columns: Mapping[str, str] | None = None,
    ) -> "Iterator[Result | Problem]":
        """As `draft`, yielding each result when it is ready."""
        yes, no = ((given,) if isinstance(given, str) else tuple(given) for given in (yes, no))
        found = read_sources(source, columns)
        cases = [replace(case, yes=case.yes + yes, no=case.no + no) for case in found.cases]
        model, extractor = self._model()
        from evidraft.workspace.modelling import draft_cases

        Answers.from_text(yes, no, model.vocabulary)  # a mistake here is one error, and not one for each case
        return chain(draft_cases(model, cases, extractor, Writer(writer)), found.problems)

    def evaluate(
        self,
        source: Sources | None = None,
        writer: Writer | str = Writer.CHECKED,
        columns: Mapping[str, str] | None = None,
    ) -> "Evaluation":
        """Scores the latest model on a table of labelled cases or else on the test split, or the held-out patients."""
        model, extractor = self._model()
        from evidraft.learning.evaluation import evaluate
        from evidraft.workspace import modelling

        sides = modelling.teaching_sides(self._contents()[0])
        archive = [item.case.caption for item in sides[Split.TRAIN] if item.case.caption]
        if source is None:
            chosen = sides[Split.TEST] or sides[Split.VALIDATION]
        else:
            chosen = modelling.teaching_cases([StoredCase(case, ()) for case in read_sources(source, columns).cases])
        if not chosen:
            raise WorkspaceError("nothing to evaluate on: give a table of cases with keywords or captions")
        return evaluate(
            model, modelling.examples_of(chosen, model.composer.check.lexicon, extractor), archive, Writer(writer)
        )

    def _create(self) -> Engine:
        if self._engine is None:
            try:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise WorkspaceError(f"{self.path} cannot be made a workspace: {error.strerror}") from None
            self._engine = connect(self.path / DATABASE)
        return self._engine

    def _database(self) -> Engine:
        if self._engine is None:
            raise WorkspaceError(f"{self.path} is not a workspace: create it with `evidraft import`")
        return self._engine

    def _contents(self) -> tuple[list[StoredCase], list[Keyword]]:
        with transaction(self._database()) as store:
            return list(store.cases().values()), store.keywords()

    def _propose(self, cases: list[Case]) -> list[Keyword]:
        captions = [Report(c.patient, c.caption, frozenset()) for c in cases if c.caption]
        proposed = with_header_terms(propose_keywords(captions), cases)
        if not proposed:
            raise WorkspaceError(
                f"no keywords, and no phrase that {MIN_PATIENTS} patients' captions share to propose as one"
            )
        if not (self.path / PROPOSAL).exists():  # the user may be editing it
            write_keywords(self.path / PROPOSAL, proposed)
        return read_keywords(self.path / PROPOSAL)

    def _model(self) -> "tuple[Model, Extractor | None]":
        self._database()
        from evidraft.workspace.modelling import extractor_for
        from evidraft.workspace.versions import load_version, version_numbers

        numbers = version_numbers(self.path / "models")
        if not numbers:
            raise WorkspaceError(f"{self.path} has no model yet: run `evidraft train {self.path}`")
        if self._loaded is None or self._loaded[0].version != numbers[-1]:
            model = load_version(self.path / "models", numbers[-1])
            self._loaded = model, extractor_for(model.description.encoder, self.path)
        return self._loaded
