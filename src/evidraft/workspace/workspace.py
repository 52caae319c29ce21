"""The verbs of evidraft. The model code is imported inside those that need it, since torch takes seconds to load."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from evidraft.cases import Case, Problem, is_held_out
from evidraft.errors import WorkspaceError
from evidraft.formats.sources import Sources, read_sources
from evidraft.formats.tables import read_keywords, write_keywords
from evidraft.keywords.answers import Answers
from evidraft.keywords.archive import Report
from evidraft.keywords.proposal import propose_keywords
from evidraft.keywords.vocabulary import Keyword, Vocabulary
from evidraft.settings import MIN_PATIENTS, Settings, Writer
from evidraft.workspace.database import connect
from evidraft.workspace.importing import Imported, import_cases
from evidraft.workspace.store import StoredCase, transaction

if TYPE_CHECKING:
    from evidraft.drafting.model import Model
    from evidraft.drafting.results import Result
    from evidraft.images.extraction import Extractor
    from evidraft.learning.evaluation import Evaluation

DATABASE = "workspace.sqlite"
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

    def import_cases(self, source: Sources, keywords: str | PathLike[str] | None = None) -> Imported:
        """Adds the cases of a table or folder. Those that cannot be read are returned as problems; the rest go in."""
        cases, table = read_sources(source), read_keywords(Path(keywords)) if keywords else []
        if self._engine is None:
            try:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise WorkspaceError(f"{self.path} cannot be made a workspace: {error.strerror}") from None
            self._engine = connect(self.path / DATABASE)
        return import_cases(self._engine, cases, table)

    def cases(self) -> list[Case]:
        return [stored.case for stored in self._contents()[0]]

    def train(self, settings: Settings | None = None) -> Trained:
        """Trains the next model version from scratch."""
        stored, keywords = self._contents()
        from evidraft.images.encoder import EncoderId
        from evidraft.learning.training import train
        from evidraft.workspace import modelling
        from evidraft.workspace.versions import save_version

        settings = settings or Settings()
        stored = modelling.teaching_cases(stored)
        modelling.require_training_cases([item.case for item in stored])
        proposal = None if keywords else self.path / PROPOSAL
        if not any(item.case.keywords for item in stored):  # an empty column says nothing
            stored = [replace(item, case=replace(item.case, keywords=None)) for item in stored]
        cases = [item.case for item in stored]
        lexicon = modelling.lexicon_for(cases, Vocabulary(keywords or self._propose(cases)))
        encoder = EncoderId.from_name(settings.encoder) if any(case.images for case in cases) else None
        examples = modelling.examples_of(stored, lexicon, modelling.extractor_for(encoder, self.path))
        training = [example for example in examples if not is_held_out(example.patient)]
        held_out = [example for example in examples if is_held_out(example.patient)]
        version = save_version(self.path / "models", train(training, held_out, lexicon, encoder, settings))
        return Trained(version, len(training), len(held_out), len(lexicon.vocabulary), proposal)

    def draft(
        self, source: Sources, yes: Iterable[str] = (), no: Iterable[str] = (), writer: Writer | str = Writer.CHECKED
    ) -> "list[Result | Problem]":
        """Keywords, questions and drafts for each case, in order. `yes` and `no` are answers for all of them."""
        return list(self.iter_drafts(source, yes, no, writer))

    def iter_drafts(
        self, source: Sources, yes: Iterable[str] = (), no: Iterable[str] = (), writer: Writer | str = Writer.CHECKED
    ) -> "Iterator[Result | Problem]":
        """As `draft`, yielding each result when it is ready."""
        yes, no = ((given,) if isinstance(given, str) else tuple(given) for given in (yes, no))
        cases = [replace(case, yes=case.yes + yes, no=case.no + no) for case in read_sources(source)]
        model, extractor = self._model()
        from evidraft.workspace.modelling import draft_cases

        Answers.from_text(yes, no, model.vocabulary)  # a mistake here is one error, and not one for each case
        return draft_cases(model, cases, extractor, Writer(writer))

    def evaluate(self, source: Sources | None = None, writer: Writer | str = Writer.CHECKED) -> "Evaluation":
        """Scores the latest model on a table of labelled cases or, without one, on the held-out patients."""
        model, extractor = self._model()
        from evidraft.learning.evaluation import evaluate
        from evidraft.workspace import modelling

        stored = modelling.teaching_cases(self._contents()[0])
        archive = [item.case.caption for item in stored if item.case.caption and not is_held_out(item.case.patient)]
        if source is None:
            chosen = [item for item in stored if is_held_out(item.case.patient)]
        else:
            chosen = modelling.teaching_cases([StoredCase(case, ()) for case in read_sources(source)])
        if not chosen:
            raise WorkspaceError("nothing to evaluate on: give a table of cases with keywords or captions")
        return evaluate(
            model, modelling.examples_of(chosen, model.composer.check.lexicon, extractor), archive, Writer(writer)
        )

    def _contents(self) -> tuple[list[StoredCase], list[Keyword]]:
        if self._engine is None:
            raise WorkspaceError(f"{self.path} is not a workspace: create it with `evidraft import`")
        with transaction(self._engine) as store:
            return list(store.cases().values()), store.keywords()

    def _propose(self, cases: list[Case]) -> list[Keyword]:
        captions = [
            Report(c.patient, c.caption, frozenset()) for c in cases if c.caption and not is_held_out(c.patient)
        ]
        proposed = propose_keywords(captions)
        if not proposed:
            raise WorkspaceError(
                f"no keywords, and no phrase that {MIN_PATIENTS} patients' captions share to propose as one"
            )
        if not (self.path / PROPOSAL).exists():  # the user may be editing it
            write_keywords(self.path / PROPOSAL, proposed)
        return read_keywords(self.path / PROPOSAL)

    def _model(self) -> "tuple[Model, Extractor | None]":
        if self._engine is None:
            raise WorkspaceError(f"{self.path} is not a workspace: create it with `evidraft import`")
        from evidraft.workspace.modelling import extractor_for
        from evidraft.workspace.versions import load_version, version_numbers

        numbers = version_numbers(self.path / "models")
        if not numbers:
            raise WorkspaceError(f"{self.path} has no model yet: run `evidraft train {self.path}`")
        if self._loaded is None or self._loaded[0].version != numbers[-1]:
            model = load_version(self.path / "models", numbers[-1])
            self._loaded = model, extractor_for(model.description.encoder, self.path)
        return self._loaded
