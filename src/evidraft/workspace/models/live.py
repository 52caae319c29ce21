"""The live version, brought up to the workspace's keywords without any training."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Engine

from evidraft.drafting.model import Model
from evidraft.drafting.phrasebook.book import Template
from evidraft.errors import WorkspaceError
from evidraft.images.extraction import Extractor
from evidraft.learning.resizing import grown, sources_of
from evidraft.learning.training import describe
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.settings import Settings
from evidraft.workspace.models.features import extractor_for
from evidraft.workspace.models.versions import live_number
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.models.wording import current_keywords, live_phrasebook
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.folder import MODELS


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
            if self._version is None or self._version.version != live_number(self._path / MODELS):
                self._version = load_live(self._path, self._engine, Settings())
            with transaction(self._engine) as store:
                listed = store.keywords(), store.keywords(deleted=True)
                state = self._version, listed, store.templates()
                if self._current is None or self._current[0] != state:
                    keywords = current_keywords(self._version.description.keywords, store)
                    self._current = state, self._load(self._version, keywords, state[2])
            return self._current[1]

    def trained(self) -> Live:
        """With a template of the user's, there is something to write before the first version too."""
        live = self.current()
        if not (live.model.version or live.model.description.templates):
            raise WorkspaceError(f"{self._path} has no model yet: run `evidraft train {self._path}`")
        return live

    def _load(self, version: Model, keywords: Sequence[Keyword], templates: tuple[Template, ...]) -> Live:
        needed = extractor_for(version.description.encoders, self._path)
        if not (needed and self._extractor and needed.identities == self._extractor.identities):
            self._extractor = needed
        taught = frozenset(
            at for at, source in enumerate(sources_of(keywords, version.vocabulary)) if source is not None
        )
        return Live(with_keywords(version, keywords, templates), taught, self._extractor)


def load_live(path: Path, engine: Engine, settings: Settings) -> Model:
    """Before the first version it is version 0, which has no keywords and has seen no image."""
    if number := live_number(path / MODELS):
        return load_version(path / MODELS, number, live_phrasebook(path, engine))
    return grown(describe([], Reader(Vocabulary([])), (), settings), None)


def with_keywords(model: Model, keywords: Sequence[Keyword], templates: tuple[Template, ...] = ()) -> Model:
    description = replace(model.description, keywords=tuple(keywords), templates=templates)
    return model if description == model.description else grown(description, model)
