"""The live model, kept in memory for reviewers, and what it says about one case."""

import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count

import torch
from torch import Tensor

from evidraft.drafting.brief import Brief
from evidraft.drafting.model import Look, Prepared, Query
from evidraft.drafting.pretrained.accepting import rewritten
from evidraft.drafting.results import Draft, Result
from evidraft.errors import EncoderError, ImageError
from evidraft.images.encoder import Features
from evidraft.images.stored import StoredView
from evidraft.prediction.attribution import attribution
from evidraft.reading.answers import Answers
from evidraft.workspace.models.features import views_of
from evidraft.workspace.models.live import Live, LiveModel
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.work import Feedback

REMEMBERED = 64  # sets of answers: typing, undoing and signing ask about the same ones again
OPEN_CASES = 16
_SERIALS = count()
_TURN = threading.Lock()  # the tensors are tiny: threads that alternate at each one only slow each other


@dataclass(frozen=True, eq=False)
class Advice:
    answers: Answers
    result: Result
    prepared: Prepared
    problem: str | None  # why the images could not be looked at

    @property
    def brief(self) -> Brief:
        return self.prepared.briefs[0]


@dataclass(frozen=True)
class _Pictured:
    """A case, which equals any other with the same images."""

    digests: tuple[str, ...]
    stored: StoredCase = field(compare=False)


class Suggester:
    """What one live model says about cases under review."""

    def __init__(self, live: Live) -> None:
        self.model, self.taught, self._extractor = live.model, live.taught, live.extractor
        self.serial = next(_SERIALS)
        self._advice = lru_cache(REMEMBERED)(self._advise)
        self._seen = lru_cache(OPEN_CASES)(self._see)
        if live.extractor:
            # Loading changes torch's default type for every thread, so it must not wait for the first new image.
            with _TURN, suppress(EncoderError):  # cached features need no encoder
                live.extractor.load()

    def advise(self, stored: StoredCase, given: Feedback) -> Advice:
        seen = stored.sampled()
        return self._advice(seen, given, str(seen.changed() or ""))

    def views(self, stored: Sequence[StoredCase]) -> list[list[Features] | ImageError]:
        if self._extractor is None:
            return [[] for _ in stored]
        stored = [item.sampled() for item in stored]
        return list(views_of([s.case for s in stored], self._extractor, [d for s in stored for d in s.digests]))

    def unencoded(self, digests: Collection[str]) -> set[str]:
        return self._extractor.unencoded(digests) if self._extractor else set()

    def encode(self, view: StoredView) -> bool:
        """Keeps its features for later, and tells whether it could be read."""
        return self._extractor is not None and isinstance(self._extractor.by_digest([view])[view.digest], Features)

    def rewritten(self, texts: Sequence[str], writer: str, advice: Advice) -> Draft | None:
        with _TURN:
            return rewritten(texts, writer, self.model, advice.prepared)

    def attention(self, stored: StoredCase, keyword: int, usual: Tensor | None) -> list[list[list[float]]]:
        """A grid for each view, or none where the model knows nothing of the keyword or the images."""
        [views] = self.views([stored])
        if isinstance(views, ImageError) or not views or keyword not in self.taught:
            return []
        predictor = self.model.predictor
        with _TURN:
            if predictor.sight.share[keyword].any():
                grids = predictor.sight.attention(views, keyword)
            else:
                grids = torch.zeros(0) if usual is None else attribution(predictor, views, keyword, usual)
        return grids.double().round(decimals=3).tolist()

    def _advise(self, stored: StoredCase, given: Feedback, fault: str) -> Advice:
        answers = given.checked(stored.case, self.model.reader)
        try:
            if fault:
                raise ImageError(fault)
            (query, look), problem = self._seen(_Pictured(stored.digests, stored)), None
        except ImageError as error:  # which is not remembered: the file may come back
            query, look, problem = Query("", [], answers, bool(self.model.version)), None, str(error)
        with _TURN:
            prepared = self.model.prepare([replace(query, id=stored.case.id, answers=answers)], look)
            [result] = self.model.write(prepared)
        return Advice(answers, result, prepared, problem)

    def _see(self, pictured: _Pictured) -> tuple[Query, Look]:
        """Attention to a study's patches takes longer than all the rest of an answer, and no answer changes it."""
        [views] = self.views([pictured.stored])
        if isinstance(views, ImageError):
            raise views
        query = Query("", views, Answers(), bool(self.model.version and pictured.digests and not views))
        with _TURN:
            look = self.model.look([query])
        return replace(query, views=[view._replace(patches={}) for view in views]), look


class Suggesters:
    """Gives the suggester of the live model."""

    def __init__(self, live: LiveModel) -> None:
        self._live, self._suggester = live, lru_cache(1)(Suggester)
        self._lock = threading.Lock()

    def current(self) -> Suggester:
        with self._lock:
            return self._suggester(self._live.current())
