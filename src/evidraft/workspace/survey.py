"""The live model's first look at every case: it orders the worklist, and finds likely and similar cases."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from evidraft.drafting.model import Query
from evidraft.errors import ImageError
from evidraft.images.encoder import EncoderId
from evidraft.progress import batches
from evidraft.settings import QUESTIONS
from evidraft.workspace.advisor import Advisor
from evidraft.workspace.facts import answers_of
from evidraft.workspace.store import StoredCase

BATCH = 16


@dataclass(frozen=True)
class Glance:
    advisor: int  # the serial number of the one that looked
    informativeness: float  # the mean KQF (Eq. 13) of its questions
    unfamiliar: bool
    probability: dict[str, float]  # of each keyword that the model was taught
    likeness: Tensor  # a unit vector


class Survey:
    """A glance by an earlier version stands until the live one has had its turn."""

    def __init__(self) -> None:
        self.glances: dict[str, Glance] = {}
        self._grids: dict[EncoderId | None, tuple[Tensor, int]] = {}  # their sum and their number

    def unseen(self, advisor: Advisor, stored: Sequence[StoredCase]) -> list[Sequence[StoredCase]]:
        """Batches of the cases that this advisor has yet to look at, unsigned ones first."""
        due = [item for item in stored if item.digests and not self._is_current(item.case.id, advisor)]
        return batches(sorted(due, key=lambda item: bool(item.case.caption)), BATCH)

    def informativeness(self, case_id: str) -> float | None:
        return glance.informativeness if (glance := self.glances.get(case_id)) else None

    def most_similar(self, advisor: Advisor, stored: StoredCase, among: Sequence[str], count: int) -> list[str]:
        if not self._is_current(stored.case.id, advisor):
            self.look(advisor, [stored])
        among = [other for other in among if self._is_current(other, advisor)]
        if not among or not self._is_current(stored.case.id, advisor):
            return []
        cosines = torch.stack([self.glances[other].likeness for other in among]) @ self.glances[stored.case.id].likeness
        return [among[at] for at in cosines.topk(min(count, len(among))).indices.tolist()]

    def usual_grid(self, advisor: Advisor) -> Tensor | None:
        """The mean features of each part of the picture, over the views seen so far."""
        found = self._grids.get(advisor.model.description.encoder)
        return found[0] / found[1] if found else None

    def _is_current(self, case_id: str, advisor: Advisor) -> bool:
        return case_id in self.glances and self.glances[case_id].advisor == advisor.serial

    def look(self, advisor: Advisor, batch: Sequence[StoredCase]) -> None:
        vocabulary = advisor.model.vocabulary
        queries = [
            Query(item.case.id, views, answers_of(item.case, vocabulary))
            for item, views in zip(batch, advisor.views(batch), strict=True)
            if views and not isinstance(views, ImageError)
        ]
        if not queries:
            return
        grids = torch.stack([view.grid for query in queries for view in query.views]).float()
        total, count = self._grids.get(advisor.model.description.encoder, (0, 0))
        self._grids[advisor.model.description.encoder] = total + grids.sum(0), count + len(grids)
        views, opinions = advisor.model.consider(queries)
        scores = opinions.query_score.topk(min(QUESTIONS, len(vocabulary))).values.mean(1).tolist()
        likeness = torch.nn.functional.normalize(views.summary).cpu()
        for row, (query, chances) in enumerate(zip(queries, opinions.probability.tolist(), strict=True)):
            probability = {vocabulary.names[keyword]: chances[keyword] for keyword in advisor.taught}
            unfamiliar = bool(opinions.unfamiliar[row])
            self.glances[query.id] = Glance(advisor.serial, scores[row], unfamiliar, probability, likeness[row])
