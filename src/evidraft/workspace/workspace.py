"""The verbs of evidraft. The model code is imported inside those that need it, since torch takes seconds to load."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

from sqlalchemy import Engine

from evidraft.cases import Case, Problem
from evidraft.errors import ReportError, WorkspaceError
from evidraft.formats.dicom.server import Server, is_address
from evidraft.formats.intake import DateOrder
from evidraft.formats.reports import Format
from evidraft.formats.sources import Sources, read_sources
from evidraft.formats.tables import read_keywords
from evidraft.reading.resolving import answers_of
from evidraft.reading.vocabulary import Keyword
from evidraft.settings import Settings, Writer
from evidraft.workspace.backup import back_up
from evidraft.workspace.exporting import Exported, export
from evidraft.workspace.importing import Imported, import_cases
from evidraft.workspace.models.versions import Version, list_versions, roll_back
from evidraft.workspace.models.writer import Writers
from evidraft.workspace.renaming import Renamer, delete_keyword, drop_synonym, rename_keyword
from evidraft.workspace.reviewers import Reviewers
from evidraft.workspace.storage.cases import StoredCase, transaction
from evidraft.workspace.storage.database import connect
from evidraft.workspace.storage.folder import DATABASE, MODELS, RETRIEVED
from evidraft.workspace.uploading import Uploaded, upload

if TYPE_CHECKING:
    from evidraft.drafting.results import Result
    from evidraft.learning.evaluation import Evaluation
    from evidraft.workspace.forgetting import Forgotten
    from evidraft.workspace.labelling import Labelled
    from evidraft.workspace.models.live import LiveModel
    from evidraft.workspace.models.training import Trained
    from evidraft.workspace.review.desk import Desk
    from evidraft.workspace.wordings import Wordings


class Workspace:
    """The workspace in a folder. `import_cases` creates it; every other verb needs it to exist."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self._engine = connect(self.path / DATABASE) if (self.path / DATABASE).is_file() else None

    def import_cases(
        self,
        source: Sources | Server,
        keywords: str | PathLike[str] | None = None,
        columns: Mapping[str, str] | None = None,
        *,
        images: str | PathLike[str] | None = None,
        dates: DateOrder | str | None = None,
        prefix: str = "",
        overwrite: bool = False,
        dry_run: bool = False,
    ) -> Imported:
        """Adds the cases of a table, folder, data set or DICOMweb server.

        Those that cannot be read are returned as problems; the rest go in. `columns` gives a table's own headings for
        ours, as in {"caption": "Befund"}, `images` the folder of its images, and `dates` their order: "dmy" or "mdy".
        `prefix` goes before each id. With `overwrite`, a row corrects the case with its id, however unlike they are.
        A `dry_run` gives the same outcome, and changes nothing.
        """
        table = read_keywords(Path(keywords)) if keywords else []
        source = Server(str(source)) if is_address(source) else source
        if not isinstance(source, Server):
            found = read_sources(source, columns, images, dates)
        elif dry_run or images:
            raise WorkspaceError("--dry-run and --images are for files: a server's images are fetched as they are read")
        else:
            from evidraft.formats.dicom.web import Client

            self._create()
            found = Client(source).read_studies(self.path.resolve() / RETRIEVED)
        found.rename({case.id: prefix + case.id for case in found.cases if prefix})
        if dry_run and self._engine is None:
            with TemporaryDirectory() as scratch:
                return import_cases(connect(Path(scratch, DATABASE)), found, table, dry_run, overwrite)
        return import_cases(self._create(), found, table, dry_run, overwrite)

    def upload(self, files: Sequence[tuple[str, BinaryIO]]) -> Uploaded:
        """Adds images, each with its file's name, and keeps them in the workspace."""
        return upload(self.path, self._database(), files)

    def cases(self) -> list[Case]:
        with transaction(self._database()) as store:
            renamer = Renamer(store)
            return [renamer.case(item.case) for item in store.cases().values()]

    def keywords(self) -> list[Keyword]:
        with transaction(self._database()) as store:
            return store.keywords()

    def sign(self, case_id: str, text: str, reviewer: str) -> Case:
        """Adds a signed report, and returns the case with it. Earlier reports stay as its history.

        Keywords that went with another text no longer count: they are read from this one.
        """
        text, reviewer = text.strip(), " ".join(reviewer.split())
        with transaction(self._database(), writing=True) as store:
            stored = store.cases(case_id).get(case_id)
            if stored is None:
                raise ReportError(f"the workspace has no case '{case_id}'")
            case = stored.case if text == stored.case.caption else replace(stored.case, keywords=None, findings=None)
            store.sign(replace(case, caption=text, reviewer=reviewer, signed=None))
            return store.cases(case_id)[case_id].case

    def export(
        self,
        format: Format | str,
        out: str | PathLike[str] | Server,
        drafts: bool = False,
        organization: str = "",
        labels: bool = False,
    ) -> Exported:
        """Writes the signed reports. With `drafts`, each unsigned case's first draft goes too, marked unverified.

        With `labels`, a table also gets the unsigned cases that have answers or keywords.
        """
        target = out if isinstance(out, Server) else Server(str(out)) if is_address(out) else Path(out)
        return export(
            self._database(), Format(format), target, organization, self._draft_stored if drafts else None, labels
        )

    def train(self, settings: Settings | None = None, cluster: str | None = None) -> Trained:
        """Trains the next model version from scratch. With a Ray `cluster`'s address, the images are encoded there."""
        engine, settings = self._database(), settings or Settings()
        from evidraft.workspace.models.training import train

        return train(self.path, engine, settings, cluster)

    def learn(self, settings: Settings | None = None) -> Version | None:
        """Updates the live version from what has been reviewed since, or gives None where nothing has.

        `settings` count only where there is no version yet.
        """
        engine = self._database()
        from evidraft.workspace.models.training import learn

        return learn(self.path, engine, settings or Settings())

    def versions(self) -> list[Version]:
        self._database()
        return list_versions(self.path / MODELS)

    def roll_back(self, version: int) -> None:
        """Makes this version the live one. The next update starts from it."""
        self._database()
        roll_back(self.path, version)

    def desk(self) -> Desk:
        """Where cases are handed out, answered and signed. It keeps the live model in memory."""
        engine = self._database()
        from evidraft.workspace.review.desk import Desk

        return Desk(self.path, engine, self._live)

    def reviewers(self) -> Reviewers:
        return Reviewers(self._database())

    def writers(self) -> Writers:
        """Chooses, tunes and removes the pretrained model that words drafts beside evidraft's own writer."""
        self._database()
        return Writers(self.path)

    def rename_keyword(self, old: str, new: str) -> Keyword:
        """Renames a keyword or, where `new` is a keyword already, merges it into that. The old name stays a synonym."""
        return rename_keyword(self.path, self._database(), old, new)

    def delete_keyword(self, name: str) -> None:
        delete_keyword(self.path, self._database(), name)

    def drop_synonym(self, keyword: str, synonym: str) -> Keyword:
        return drop_synonym(self.path, self._database(), keyword, synonym)

    def wordings(self, create: bool = False) -> Wordings:
        """Lists, approves, vetoes and edits the wordings and the usual reports. `create` makes the workspace too."""
        from evidraft.workspace.wordings import Wordings

        return Wordings(self.path, self._create() if create else self._database())

    def read(self, source: Sources, columns: Mapping[str, str] | None = None) -> Iterator[Labelled | Problem]:
        """The sections and findings of each case's report, trained or not."""
        from evidraft.workspace.labelling import label

        return label(self.path, self._database(), read_sources(source, columns))

    def forget(self, patient: str, issuer: str = "", dry_run: bool = False) -> Forgotten:
        """Deletes a patient's cases, history and features, and replaces every version by one trained without them.

        Keywords that no other patient has go too. With `dry_run`, it only says what it would delete.
        """
        engine = self._database()
        from evidraft.workspace.forgetting import forget

        return forget(self.path, engine, patient, issuer, dry_run)

    def back_up(self, out: str | PathLike[str]) -> None:
        """Copies the workspace, which may be in use, to a new folder."""
        self._database()
        back_up(self.path, Path(out))

    def draft(
        self,
        source: Sources,
        yes: Iterable[str] = (),
        no: Iterable[str] = (),
        writer: Writer | str = Writer.CHECKED,
        columns: Mapping[str, str] | None = None,
        cluster: str | None = None,
        resume: str | PathLike[str] | None = None,
        say: str = "",
        rest_normal: bool = False,
        images: str | PathLike[str] | None = None,
    ) -> list[Result | Problem]:
        """Keywords, questions and drafts for each case, in order. `yes`, `no`, `say` and `rest_normal` hold for all.

        `cluster` is the address of a Ray cluster to work on. `resume` is a file that keeps the finished results, so
        that a second call skips them. `images` is the folder of a table's images.
        """
        return list(self.iter_drafts(source, yes, no, writer, columns, cluster, resume, say, rest_normal, images))

    def iter_drafts(
        self,
        source: Sources,
        yes: Iterable[str] = (),
        no: Iterable[str] = (),
        writer: Writer | str = Writer.CHECKED,
        columns: Mapping[str, str] | None = None,
        cluster: str | None = None,
        resume: str | PathLike[str] | None = None,
        say: str = "",
        rest_normal: bool = False,
        images: str | PathLike[str] | None = None,
    ) -> Iterator[Result | Problem]:
        """As `draft`, yielding each result when it is ready."""
        yes, no = ((given,) if isinstance(given, str) else tuple(given) for given in (yes, no))
        found = read_sources(source, columns, images)
        cases = [
            replace(
                case,
                yes=case.yes + yes,
                no=case.no + no,
                say="; ".join(filter(None, [case.say, say])),
                rest_normal=case.rest_normal or rest_normal,
            )
            for case in found.cases
        ]
        live = self._live.trained()
        from evidraft.workspace.models.batch import Drafter
        from evidraft.workspace.models.resuming import draft_resuming

        answers_of(Case("", yes=yes, no=no, say=say), live.model.reader)  # a mistake is one error, not one a case
        drafter = Drafter(self.path, live.model, live.extractor, Writer(writer))
        outcomes = draft_resuming(Path(resume), drafter, cases, cluster) if resume else drafter.draft(cases, cluster)
        return chain(outcomes, found.problems)

    def evaluate(
        self,
        source: Sources | None = None,
        writer: Writer | str = Writer.CHECKED,
        columns: Mapping[str, str] | None = None,
        images: str | PathLike[str] | None = None,
    ) -> Evaluation:
        """Scores the live model on a table of labelled cases or else on the test split, or the held-out patients."""
        live = self._live.trained()
        from evidraft.workspace.models.evaluating import evaluate_live

        table = None if source is None else read_sources(source, columns, images)
        return evaluate_live(live, self._stored(), table, Writer(writer))

    def _draft_stored(self, stored: Sequence[StoredCase]) -> Iterator[Result | Problem]:
        """As the page would draft them, with the answers given so far."""
        live = self._live.trained()
        from evidraft.workspace.models.batch import Drafter

        return Drafter(self.path, live.model, live.extractor, Writer.CHECKED).draft_stored(stored)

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

    def _stored(self) -> list[StoredCase]:
        with transaction(self._database()) as store:
            return list(store.cases().values())

    @cached_property
    def _live(self) -> LiveModel:
        engine = self._database()
        from evidraft.workspace.models.live import LiveModel

        return LiveModel(self.path, engine)
