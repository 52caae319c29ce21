"""The live model, kept in memory for reviewers, and what it says about one case."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from pathlib import Path

from PIL import Image
from sqlalchemy import Engine
from torch import Tensor

from evidraft.cases import Case, Split
from evidraft.decoding.decoder import Memory
from evidraft.drafting.brief import Brief
from evidraft.drafting.completion import complete
from evidraft.drafting.model import Model
from evidraft.drafting.results import Draft, Result
from evidraft.drafting.reviewing import ReviewModel, ReviewQuery
from evidraft.errors import AnswerError, EncoderError, ImageError
from evidraft.images.encoder import EncoderId, Features
from evidraft.images.extraction import Extractor
from evidraft.learning.feedback import word_uncertainty
from evidraft.learning.resizing import sources_of
from evidraft.prediction.attribution import attribution
from evidraft.reading.answers import Answers
from evidraft.reading.vocabulary import Keyword
from evidraft.settings import Settings, Writer
from evidraft.workspace.models.examples import teaching_sides, views_of
from evidraft.workspace.models.live import current_keywords, load_live, with_keywords
from evidraft.workspace.models.versions import live_number
from evidraft.workspace.storage.cases import StoredCase, transaction
from evidraft.workspace.storage.folder import FEATURES, MODELS
from evidraft.workspace.work import Answer, checked

REMEMBERED = 64  # sets of answers: typing, undoing and signing ask about the same ones again
MOST_RECOUNTED = 2000  # cases after a rename, while every request waits; the next update counts them all
_SERIALS = count()
_TURN = threading.Lock()  # the tensors are tiny: threads that alternate at each one only slow each other


@dataclass(frozen=True)
class Advice:
    answers: Answers
    result: Result
    brief: Brief
    memory: Memory
    problem: str | None  # why the images could not be looked at, or no draft written


class Advisor:
    """One model version with one list of keywords. It is replaced, never changed."""

    def __init__(self, model: ReviewModel, taught: frozenset[int], extractor: Extractor | None) -> None:
        self.model, self.taught, self._extractor = model, taught, extractor
        self.serial = next(_SERIALS)
        self.advise = lru_cache(REMEMBERED)(self._advise)

    def views(self, stored: Sequence[StoredCase]) -> list[list[Features] | ImageError]:
        if self._extractor is None:
            return [[] for _ in stored]
        return list(views_of([s.case for s in stored], self._extractor, [d for s in stored for d in s.digests]))

    def complete(self, advice: Advice, text: str) -> str:
        if not self.model.version:
            return ""
        with _TURN:
            return complete(self.model, advice.memory, advice.brief, text)

    def attention(self, stored: StoredCase, keyword: int, usual: Tensor) -> list[list[list[float]]]:
        """A grid for each view, or none where the model knows nothing of the keyword or the images."""
        [views] = self.views([stored])
        if isinstance(views, ImageError) or not views or keyword not in self.taught:
            return []
        with _TURN:
            return attribution(self.model.predictor, views, keyword, usual).double().round(decimals=3).tolist()

    def word_uncertainty(self, draft: Draft) -> list[float]:
        return word_uncertainty(self.model, draft)

    def _advise(self, stored: StoredCase, given: tuple[Answer, ...]) -> Advice:
        answers, unsure = checked(stored.case, given, self.model.vocabulary)
        [found] = self.views([stored])
        views, problem = ([], str(found)) if isinstance(found, ImageError) else (found, None)
        unreadable = bool(self.model.version and stored.case.images and not views)
        query = ReviewQuery(stored.case.id, views, answers, unreadable, unsure)
        with _TURN:
            prepared = self.model.prepare([query])
            try:
                [result] = self.model.write(prepared)
            except AnswerError as error:  # no draft can word the answers, and the reviewer can still type
                result, problem = replace(self.model.write(prepared, Writer.BEAM)[0], drafts=[]), str(error)
        return Advice(answers, result, prepared.briefs[0], prepared.memory, problem)


class Advisors:
    """Gives the advisor for the version that is live and the keywords that are listed, whoever changed them."""

    def __init__(self, path: Path, engine: Engine) -> None:
        self._path, self._engine, self._lock = path, engine, threading.Lock()
        self._live: Model | None = None
        self._current: tuple[tuple[int, list[Keyword]], Advisor] | None = None
        self._extractors: dict[EncoderId, Extractor] = {}

    def current(self) -> Advisor:
        with self._lock:
            with transaction(self._engine) as store:
                number, listed = live_number(self._path / MODELS), store.keywords()
            if self._current is None or self._current[0] != (number, listed):
                self._current = (number, listed), self._load(number, listed)
            return self._current[1]

    def _load(self, number: int, listed: list[Keyword]) -> Advisor:
        if self._live is None or self._live.version != number:
            self._live = load_live(self._path / MODELS, Settings())
        keywords, encoder = current_keywords(self._live, listed), self._live.description.encoder
        if encoder and encoder not in self._extractors:
            self._extractors = {encoder: Extractor(encoder, self._path / FEATURES)}
            # Loading changes torch's default type for every thread, so it must not wait for the first new image.
            with _TURN, suppress(EncoderError):  # cached features need no encoder
                self._extractors[encoder].encoder.resize(Image.new("RGB", (1, 1)))
        sources = sources_of(keywords, self._live.vocabulary)
        return Advisor(
            with_keywords(self._live, keywords, self._training_cases),
            frozenset(at for at, source in enumerate(sources) if source is not None),
            self._extractors[encoder] if encoder else None,
        )

    def _training_cases(self) -> list[Case]:
        with transaction(self._engine) as store:
            training = teaching_sides(list(store.cases().values()))[Split.TRAIN]
        return [item.case for item in training[:: len(training) // MOST_RECOUNTED + 1]]
