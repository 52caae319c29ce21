"""A model as a review uses it: the reviewer may be unable to tell, and has a text of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from evidraft.drafting.model import Model, Query
from evidraft.images.views import Views
from evidraft.prediction.predictor import Opinions


@dataclass(frozen=True)
class ReviewQuery(Query):
    unsure: frozenset[int] = frozenset()  # answered with "can't tell": neither asked again nor written


class ReviewModel(Model):
    def consider(self, queries: Sequence[Query]) -> tuple[Views, Opinions]:
        views, opinions = super().consider(queries)
        unsure = torch.zeros_like(opinions.settled)
        for row, query in enumerate(queries):
            if isinstance(query, ReviewQuery):
                unsure[row, list(query.unsure)] = True
        return views, replace(
            opinions,
            weight=opinions.weight * ~unsure,
            surely_present=opinions.surely_present & ~unsure,
            surely_absent=opinions.surely_absent & ~unsure,
            settled=opinions.settled | unsure,
        )
