"""Drafting many cases with one model version, here or on a cluster."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from pydantic import TypeAdapter

from evidraft.cases import Case, Problem
from evidraft.cluster import spread
from evidraft.drafting.model import Model, Query
from evidraft.drafting.pretrained.accepting import accepted
from evidraft.drafting.pretrained.request import requests_for
from evidraft.drafting.results import Result
from evidraft.errors import AnswerError, ImageError
from evidraft.images.encoder import Features
from evidraft.images.extraction import Extractor
from evidraft.images.pixels import file_digest
from evidraft.progress import batches, track
from evidraft.reading.header import answers_of
from evidraft.reading.vocabulary import Keyword
from evidraft.settings import DRAFTS, Writer
from evidraft.workspace.models.examples import views_of
from evidraft.workspace.models.live import renamed
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.models.writer import Pretrained, Writers
from evidraft.workspace.storage.folder import MODELS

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
            version, keywords = self.model.version, self.model.description.keywords
            start = partial(_remote_drafter, self.workspace.resolve(), version, keywords, self.writer)
            done = map(_OUTCOMES.validate_json, spread(start, jobs, cluster))
        else:
            done = map(self.draft_batch, jobs)
        for _, outcomes in zip(track(jobs, "Drafting"), done, strict=True):
            yield from outcomes

    def draft_batch(self, cases: Sequence[Case]) -> list[Result | Problem]:
        queries = [self._query(case, views) for case, views in zip(cases, views_of(cases, self.extractor), strict=True)]
        valid = [query for query in queries if isinstance(query, Query)]
        results = iter(self.model.draft(valid, self.writer) if valid else ())
        return [
            self._rewritten(next(results), query, case) if isinstance(query, Query) else query
            for case, query in zip(cases, queries, strict=True)
        ]

    def fingerprint(self) -> str:
        """Differs between any two drafters that could word a case differently."""
        files = sorted((self.workspace / MODELS / f"{self.model.version:04}").iterdir())
        choices = (self.writer, self.model.version, self.model.vocabulary.names, self.pretrained)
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
        texts = self.pretrained.author.write(requests_for(prepared.briefs[0], self.model, case.images))
        if not (kept := accepted(texts, self.pretrained.label, prepared.briefs[0], self.model.composer, result.drafts)):
            return result
        text, writer = kept
        [[draft]], own = self.model.as_drafts([[text]], prepared), (d for d in result.drafts if d.text != text)
        return replace(result, drafts=[replace(draft, writer=writer), *own][:DRAFTS])

    def _query(self, case: Case, views: list[Features] | ImageError) -> Query | Problem:
        if isinstance(views, ImageError):
            return Problem(case.id, str(views))
        try:
            answers = answers_of(case, self.model.vocabulary)
        except AnswerError as error:
            return Problem(case.id, str(error))
        return Query(case.id, views, answers, unreadable=bool(case.images) and not views)


def _remote_drafter(
    workspace: Path, version: int, keywords: Sequence[Keyword], writer: Writer
) -> Callable[[Sequence[Case]], bytes]:
    """It opens no database, since SQLite's locks do not hold between machines."""
    model = renamed(load_version(workspace / MODELS, version), keywords)
    encoder = model.description.encoder
    drafter = Drafter(workspace, model, Extractor(encoder, None) if encoder else None, writer)
    return lambda cases: _OUTCOMES.dump_json(drafter.draft_batch(cases))
