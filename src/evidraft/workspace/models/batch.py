"""Drafting many cases with one model version, here or on a cluster."""

import gc
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from pydantic import TypeAdapter

from evidraft.cases import Case, Problem
from evidraft.cluster import spread
from evidraft.drafting.model import Description, Model, Query
from evidraft.drafting.pretrained.accepting import rewritten
from evidraft.drafting.pretrained.request import requests_for
from evidraft.drafting.results import Result
from evidraft.errors import AnswerError, EvidraftError, ImageError
from evidraft.images.encoder import Features
from evidraft.images.extraction import Extractor
from evidraft.images.pixels import file_digest
from evidraft.images.sampling import sample_of, sampled
from evidraft.learning.resizing import grown
from evidraft.parallel import batches
from evidraft.progress import track
from evidraft.reading.answers import Answers
from evidraft.reading.resolving import answers_of
from evidraft.settings import DRAFTS, Writer
from evidraft.workspace.models.features import extractor_for, views_of
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.models.writer import Pretrained, Writers
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.storage.folder import MODELS
from evidraft.workspace.work import work_on

BATCH = 32
_OUTCOMES = TypeAdapter(list[Result | Problem], config={"defer_build": True})


@dataclass(frozen=True)
class Drafter:
    workspace: Path
    model: Model
    extractor: Extractor | None
    writer: Writer

    def draft(self, cases: Sequence[Case], cluster: str | None = None) -> Iterator[Result | Problem]:
        """An outcome for each case, in order."""
        if cluster:  # a worker has another working directory
            cases = [replace(case, images=tuple(view.absolute() for view in case.images)) for case in cases]
        jobs = batches(cases, 1 if self.pretrained else BATCH)  # a pretrained writer takes seconds for a case
        if cluster and jobs:
            version, description = self.model.version, self.model.description
            start = partial(_remote_drafter, self.workspace.resolve(), version, description, self.writer)
            done = map(_OUTCOMES.validate_json, spread(start, jobs, cluster))
        else:
            done = map(self.draft_batch, jobs)
        for _, outcomes in zip(track(jobs, "Drafting"), done, strict=True):
            yield from outcomes

    def draft_batch(self, cases: Sequence[Case]) -> list[Result | Problem]:
        return self._drafted(cases, [self._answers(case) for case in cases])

    def draft_stored(self, stored: Sequence[StoredCase]) -> Iterator[Result | Problem]:
        """The workspace's own cases, with their saved answers."""
        for batch in batches(stored, BATCH):
            reader = self.model.reader
            answers = [
                item.changed() or work_on(item.case, item.feedback, None).feedback.settled(item.case, reader)
                for item in batch
            ]
            yield from self._drafted([item.case for item in batch], answers)

    def fingerprint(self) -> str:
        """Differs between any two drafters that could word a case differently."""
        files = sorted((self.workspace / MODELS).glob(f"{self.model.version:04}/*"))
        choices = (
            self.writer,
            self.model.version,
            self.model.vocabulary.keywords,
            self.model.description.templates,
            self.pretrained,
        )
        return hashlib.sha256(ascii([*choices, *map(file_digest, files)]).encode()).hexdigest()

    @cached_property
    def pretrained(self) -> Pretrained | None:
        """The free writers are the decoder's own."""
        return Writers(self.workspace).current() if self.writer == Writer.CHECKED else None

    def _rewritten(self, result: Result, query: Query, case: Case) -> Result:
        """With the pretrained writer's draft first, if there is one that passes the check."""
        if not (self.pretrained and result.drafts):
            return result
        prepared = self.model.prepare([query])
        requests = requests_for(prepared.briefs[0], self.model.composer.habits, sampled(case).images)
        texts = self.pretrained.author.write(requests)
        if not (draft := rewritten(texts, self.pretrained.label, self.model, prepared)):
            return result
        return replace(result, drafts=[draft, *(own for own in result.drafts if own.text != draft.text)][:DRAFTS])

    def _drafted(self, cases: Sequence[Case], answers: Sequence[Answers | EvidraftError]) -> list[Result | Problem]:
        query = partial(_query, is_trained=bool(self.model.version))
        queries = list(map(query, cases, views_of(cases, self.extractor), answers, strict=True))
        with _collector_paused():
            results = iter(self.model.draft([query for query in queries if isinstance(query, Query)], self.writer))
        return [
            self._rewritten(_counted(next(results), query, case), query, case) if isinstance(query, Query) else query
            for case, query in zip(cases, queries, strict=True)
        ]

    def _answers(self, case: Case) -> Answers | AnswerError:
        try:
            return answers_of(case, self.model.reader)
        except AnswerError as error:
            return error


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A batch's opinions hold no cycles, but are so many that making them would set off a full collection."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def _query(
    case: Case, views: list[Features] | ImageError, answers: Answers | EvidraftError, is_trained: bool
) -> Query | Problem:
    if isinstance(views, ImageError):
        return Problem(case.id, str(views))
    if isinstance(answers, EvidraftError):
        return Problem(case.id, str(answers))
    return Query(case.id, views, answers, unreadable=is_trained and bool(case.images) and not views)


def _counted(result: Result, query: Query, case: Case) -> Result:
    return replace(result, views=len(case.images), seen=sample_of(case) if query.views else [])


def _remote_drafter(
    workspace: Path, version: int, description: Description, writer: Writer
) -> Callable[[Sequence[Case]], bytes]:
    """It opens no database, since SQLite's locks do not hold between machines."""
    model = grown(description, load_version(workspace / MODELS, version) if version else None)
    drafter = Drafter(workspace, model, extractor_for(model.description.encoders, workspace, cached=False), writer)
    return lambda cases: _OUTCOMES.dump_json(drafter.draft_batch(cases))
