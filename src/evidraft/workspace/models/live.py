"""The live version, brought up to the workspace's keywords without any training."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Engine

from evidraft.cases import Case, Split
from evidraft.drafting.model import Model
from evidraft.drafting.style import Style
from evidraft.errors import WorkspaceError
from evidraft.images.extraction import Extractor
from evidraft.learning.resizing import grown, sources_of, with_more_keywords
from evidraft.learning.training import describe
from evidraft.reading.corpus import TaggedText
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.mentions import stated_keywords
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.settings import Settings
from evidraft.workspace.models.examples import by_split, lexicon_for
from evidraft.workspace.models.features import extractor_for
from evidraft.workspace.models.versions import live_number
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.folder import MODELS

MOST_RECOUNTED = 2000  # cases after a rename, while every request waits; the next update counts them all


@dataclass(frozen=True, eq=False)
class Live:
    """One model version with one list of keywords. It is replaced, never changed."""

    model: Model
    taught: frozenset[int]  # the keywords that the version was trained on
    extractor: Extractor | None


class LiveModel:
    """Gives the version that is live with the keywords that are listed, whoever changed them."""

    def __init__(self, path: Path, engine: Engine) -> None:
        self._path, self._engine, self._lock = path, engine, threading.Lock()
        self._version: Model | None = None
        self._extractor: Extractor | None = None
        self._current: tuple[object, Live] | None = None

    def current(self) -> Live:
        """Before the first version, its model is version 0."""
        with self._lock:
            with transaction(self._engine) as store:
                state = live_number(self._path / MODELS), store.keywords()
            if self._current is None or self._current[0] != state:
                self._current = state, self._load(*state)
            return self._current[1]

    def trained(self) -> Live:
        if not (live := self.current()).model.version:
            raise WorkspaceError(f"{self._path} has no model yet: run `evidraft train {self._path}`")
        return live

    def _load(self, number: int, listed: list[Keyword]) -> Live:
        if self._version is None or self._version.version != number:
            self._version = load_live(self._path / MODELS, Settings())
        keywords, encoder = current_keywords(self._version, listed), self._version.description.encoder
        if self._extractor is None or self._extractor.encoder.identity != encoder:
            self._extractor = extractor_for(encoder, self._path)
        sources = sources_of(keywords, self._version.vocabulary)
        taught = frozenset(at for at, source in enumerate(sources) if source is not None)
        return Live(with_keywords(self._version, keywords, self._training_cases), taught, self._extractor)

    def _training_cases(self) -> list[Case]:
        with transaction(self._engine) as store:
            training = by_split(list(store.cases().values()))[Split.TRAIN]
        return [item.case for item in training[:: len(training) // MOST_RECOUNTED + 1]]


def load_live(folder: Path, settings: Settings) -> Model:
    """Before the first version it is version 0, which has no keywords and has seen no image."""
    if number := live_number(folder):
        return load_version(folder, number)
    return grown(describe([], Lexicon(Vocabulary([])), None, settings), None)


def current_keywords(model: Model, listed: Sequence[Keyword]) -> tuple[Keyword, ...]:
    """The model's keywords as the workspace now has them, in their order, and then the workspace's others."""
    table = Vocabulary(listed)
    own = (keyword if (at := table.get(keyword.name)) is None else listed[at] for keyword in model.vocabulary)
    return tuple(dict.fromkeys([*own, *listed]))


def with_keywords(model: Model, keywords: Sequence[Keyword], training: Callable[[], Sequence[Case]]) -> Model:
    """Added keywords need no archive. After a rename or a merge, the wording is counted again from `training`."""
    description, count = model.description, len(model.vocabulary)
    if tuple(keywords) == description.keywords:
        return model
    if tuple(keywords[:count]) == description.keywords:
        return grown(with_more_keywords(description, keywords[count:]), model)
    cases, vocabulary = training(), Vocabulary(keywords)
    lexicon = lexicon_for(cases, vocabulary)

    def holding(case: Case) -> frozenset[int]:
        tagged = (vocabulary.get(name) for name in case.keywords or ())
        return frozenset(k for k in tagged if k is not None) or frozenset(stated_keywords(case.caption or "", lexicon))

    style = Style.from_reports([TaggedText(c.patient, c.caption, holding(c)) for c in cases if c.caption], lexicon)
    return grown(replace(description, keywords=tuple(keywords), style=style), model)
