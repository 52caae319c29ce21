"""The live model's first look at every case: it orders the worklist, and finds likely and similar cases."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from sqlalchemy import Engine
from torch import Tensor

from evidraft.drafting.model import Query
from evidraft.errors import ImageError
from evidraft.images.encoder import EncoderId
from evidraft.images.views import SUMMARY_WIDTH
from evidraft.reading.resolving import answers_of
from evidraft.settings import QUESTIONS
from evidraft.workspace.review.case_index import CaseIndex, widened
from evidraft.workspace.review.suggestions import Suggester
from evidraft.workspace.storage.cases import StoredCase, transaction

UNSIGNED_PER_SIGNED = 3  # so that there are similar cases to show before a long queue has been gone through
DIGITS = 6
SPARE_ROWS = 4096  # so that an upload seldom makes the large arrays move

_SCORE = np.dtype(
    [
        ("tried_by", np.int64),  # the serial number of a suggester, plus 1
        ("change", np.int64),  # of the case, as it was then
        ("seen_by", np.int64),  # as `tried_by`, of the last suggester that could read its images
        ("images", np.int64),  # a hash of those that it saw
        ("version", np.int64),  # of that suggester's model
        ("informativeness", np.float64),  # the mean KQF (Eq. 13) of its questions
        ("unfamiliar", bool),
    ],
    align=True,
)


class Scorer:
    """Its rows are the index's. A score by an earlier version stands until the live one has had its turn.

    A case with a score is encoded, and is handed out before any without. So no score outlasts a change of encoder.
    """

    def __init__(self, engine: Engine, index: CaseIndex) -> None:
        self._engine, self._index, self._lock = engine, index, threading.Lock()
        self._encoders: tuple[EncoderId, ...] = ()
        self._scores = np.zeros(0, _SCORE)
        self._likeness = np.zeros((0, SUMMARY_WIDTH), np.float16)  # unit vectors
        self._probability = np.zeros((0, 0), np.float16)  # [rows, keywords]; 0 where unknown, and for signed cases
        self._columns: dict[str, int] = {}
        self._grids: dict[EncoderId | None, tuple[Tensor, int]] = {}  # their sum and their number

    def _rows(self) -> np.ndarray:
        """One for each row of the index."""
        count = len(self._index)
        return widened(self._scores, count)[:count]

    def informativeness(self) -> np.ndarray:
        """For each row of the index; 0 where it is unknown."""
        return self._rows()["informativeness"]

    def scores(self, rows: np.ndarray) -> list[tuple[float | None, bool]]:
        """Each one's informativeness, or None until a model has looked at it, and whether it is unfamiliar."""
        chosen = self._rows()[["seen_by", "informativeness", "unfamiliar"]][rows].tolist()
        return [(worth if seen else None, unfamiliar) for seen, worth, unfamiliar in chosen]

    def probabilities(self, suggester: Suggester, keyword: int) -> np.ndarray:
        """For each row of the index, by the suggester's version, under any name of the keyword; 0 if unknown."""
        count, model = len(self._index), suggester.model
        with self._lock:
            columns = [column for name, column in self._columns.items() if model.vocabulary.get(name) == keyword]
            chances = self._probability[:count, columns].astype(float).max(1, initial=0)
            return widened(chances, count) * (self._rows()["version"] == model.version)

    def unscored(self, suggester: Suggester) -> np.ndarray:
        """For each row of the index, whether the suggester's version has yet to look at it."""
        scores = self._rows()
        is_seen = (scores["seen_by"] > 0) & (scores["version"] == suggester.model.version)
        return ~is_seen & (scores["tried_by"] != suggester.serial + 1)

    def due(self, suggester: Suggester, most: int, upcoming: Sequence[int]) -> list[str]:
        """The refs of cases that it has yet to look at: `upcoming` rows, then the longest unseen, the newest first."""
        with self._index.current():
            scores = self._rows()
            has_changed = scores["change"] != self._index.change  # its images may be mended or replaced
            is_due = self._index.has_images & ((scores["tried_by"] != suggester.serial + 1) | has_changed)
            first = np.array([row for row in dict.fromkeys(upcoming) if is_due[row]], int)
            is_due[first] = False
            rows, turns = [], []
            for kind, pace in ((self._index.waiting, 1), (self._index.signed, UNSIGNED_PER_SIGNED)):
                own = np.flatnonzero(is_due & kind)[::-1]
                rows.append(own[scores["tried_by"][own].argsort(kind="stable")][:most])
                turns.append(pace * np.arange(1, len(rows[-1]) + 1))
            others = np.concatenate(rows)[np.concatenate(turns).argsort(kind="stable")]
            return self._index.refs_of(np.concatenate([first, others])[:most])

    def look(self, suggester: Suggester, refs: Sequence[str]) -> None:
        with self._index.current() as reviews:
            ids, rows = [case.id for case in reviews.listed(refs)], self._index.rows_of(refs)
            changes = self._index.change[rows]
        with transaction(self._engine) as store:
            stored = store.cases(ids)
        batch = {row: stored[id_] for row, id_ in zip(rows, ids, strict=True) if id_ in stored}
        with self._lock:
            self._make_room()
            if self._encoders != suggester.model.description.encoders:
                self._encoders, self._scores[:] = suggester.model.description.encoders, 0
            seen = {row: self._scores[["seen_by", "images"]][row].item() for row in batch}
        self._look(
            suggester, {r: own for r, own in batch.items() if seen[r] != (suggester.serial + 1, hash(own.digests))}
        )
        with self._lock:
            self._scores["tried_by"][rows], self._scores["change"][rows] = suggester.serial + 1, changes

    def most_similar(self, suggester: Suggester, ref: str, count: int) -> list[str]:
        """The refs of the signed cases that are most like this one, among those that the suggester has seen."""
        with self._index.current():
            rows = self._index.rows_of([ref])
            is_seen = (self._rows()["seen_by"][rows] == suggester.serial + 1).all()
        if not is_seen:
            self.look(suggester, [ref])
        with self._index.current():
            seen = self._rows()["seen_by"] == suggester.serial + 1
            others = np.flatnonzero(seen & self._index.signed)
        if not (rows and seen[rows[0]]):
            return []
        likeness = torch.from_numpy(self._likeness)
        nearest = (likeness @ likeness[rows[0]])[torch.from_numpy(others)].topk(min(count, len(others))).indices
        return self._index.refs_of(others[nearest.numpy()])

    def usual_grid(self, suggester: Suggester) -> Tensor | None:
        """The mean features of each part of the picture, over the views seen so far."""
        found = self._grids.get(suggester.model.description.encoder)
        return found[0] / found[1] if found else None

    def _look(self, suggester: Suggester, batch: Mapping[int, StoredCase]) -> None:
        vocabulary, encoder = suggester.model.vocabulary, suggester.model.description.encoder
        queries = {
            row: Query(item.case.id, views, answers_of(item.case, suggester.model.reader))
            for (row, item), views in zip(batch.items(), suggester.views(list(batch.values())), strict=True)
            if views and not isinstance(views, ImageError)
        }
        if not queries:
            return
        grids = torch.stack([view.grid for query in queries.values() for view in query.views]).float()
        views, opinions = suggester.model.consider(list(queries.values()))
        scores = opinions.query_score.topk(min(QUESTIONS, len(vocabulary))).values.mean(1)
        rows, taught = np.array(list(queries)), sorted(suggester.taught)
        unsigned = np.array([not batch[row].case.caption for row in queries])
        chances = opinions.probability[:, taught].clamp(min=float(np.finfo(np.float16).tiny)).cpu().numpy()
        with self._lock:
            total, count = self._grids.get(encoder, (0, 0))
            self._grids[encoder] = total + grids.sum(0), count + len(grids)
            columns = [self._columns.setdefault(vocabulary.names[k], len(self._columns)) for k in taught]
            self._make_room()
            self._likeness[rows] = torch.nn.functional.normalize(views.summary).cpu().numpy()
            self._probability[rows] = 0
            self._probability[np.ix_(rows[unsigned], columns)] = chances[unsigned]
            self._scores["informativeness"][rows] = scores.cpu().double().round(decimals=DIGITS).numpy()
            self._scores["images"][rows] = [hash(batch[row].digests) for row in queries]
            self._scores["unfamiliar"][rows] = opinions.unfamiliar.cpu().numpy()
            self._scores["seen_by"][rows], self._scores["version"][rows] = suggester.serial + 1, suggester.model.version

    def _make_room(self) -> None:
        rows = -(-len(self._index.refs) // SPARE_ROWS) * SPARE_ROWS
        self._scores, self._likeness = widened(self._scores, rows), widened(self._likeness, rows)
        self._probability = widened(self._probability, rows, len(self._columns))
