"""The live model, kept in memory for reviewers, and what it says about one case."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

from PIL import Image
from torch import Tensor

from evidraft.decoding.decoder import Memory
from evidraft.drafting.brief import Brief
from evidraft.drafting.completion import complete
from evidraft.drafting.model import Query
from evidraft.drafting.results import Draft, Result
from evidraft.errors import EncoderError, ImageError
from evidraft.images.encoder import Features
from evidraft.learning.feedback import word_uncertainty
from evidraft.prediction.attribution import attribution
from evidraft.reading.answers import Answers
from evidraft.workspace.models.features import views_of
from evidraft.workspace.models.live import Live, LiveModel
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.work import Answer, checked

REMEMBERED = 64  # sets of answers: typing, undoing and signing ask about the same ones again
_SERIALS = count()
_TURN = threading.Lock()  # the tensors are tiny: threads that alternate at each one only slow each other


@dataclass(frozen=True)
class Advice:
    answers: Answers
    result: Result
    brief: Brief
    memory: Memory
    problem: str | None  # why the images could not be looked at


class Suggester:
    """What one live model says about cases under review."""

    def __init__(self, live: Live) -> None:
        self.model, self.taught, self._extractor = live.model, live.taught, live.extractor
        self.serial = next(_SERIALS)
        self.advise = lru_cache(REMEMBERED)(self._advise)
        if live.extractor:
            # Loading changes torch's default type for every thread, so it must not wait for the first new image.
            with _TURN, suppress(EncoderError):  # cached features need no encoder
                live.extractor.encoder.resize(Image.new("RGB", (1, 1)))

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
        answers = checked(stored.case, given, self.model.vocabulary)
        [found] = self.views([stored])
        views, problem = ([], str(found)) if isinstance(found, ImageError) else (found, None)
        unreadable = bool(self.model.version and stored.case.images and not views)
        query = Query(stored.case.id, views, answers, unreadable)
        with _TURN:
            prepared = self.model.prepare([query])
            [result] = self.model.write(prepared)
        return Advice(answers, result, prepared.briefs[0], prepared.memory, problem)


class Suggesters:
    """Gives the suggester of the live model."""

    def __init__(self, live: LiveModel) -> None:
        self._live, self._suggester = live, lru_cache(1)(Suggester)
        self._lock = threading.Lock()

    def current(self) -> Suggester:
        with self._lock:
            return self._suggester(self._live.current())
