"""Training each keyword's attention to the patches."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from evidraft.learning.examples import Example, known_of, labels_of, prevalence_of, weights_of
from evidraft.learning.feedback import Targets
from evidraft.learning.loop import Rehearsal, optimise
from evidraft.prediction.sight import Sight, patches_of
from evidraft.settings import MIN_PATIENTS

EPOCHS = 8
RATE = 5e-3
MOST_KEYWORDS = 128  # the commonest; each costs time at every patch
FEW_KEYWORDS = 32  # with more, an update rehearses fewer cases, so that it takes no longer
MOST_VIEWS = 8  # of a case in one step
STANDARD_VIEWS = 64
RARITY = 0.5  # a keyword that is a hundred times rarer weighs ten times as much where it holds


class Objective:
    """The log loss of the odds that attention gives, on the keywords that enough patients have."""

    def __init__(
        self, examples: Sequence[Example], count: int, device: torch.device, targets: Targets | None = None
    ) -> None:
        pairs = {(keyword, example.patient) for example in examples for keyword in example.keywords}
        patients = Counter(sorted(keyword for keyword, _ in pairs)).most_common(MOST_KEYWORDS)
        self.keywords = torch.tensor([k for k, own in patients if own >= MIN_PATIENTS], dtype=torch.long)
        given = targets or (labels_of(examples, count), known_of(examples, count))
        self._labels, trust = (own[:, self.keywords].to(device).float() for own in given)
        weights = weights_of(examples).to(device)
        prevalence = prevalence_of(self._labels, trust, weights)
        self._trust, self._boost = trust * weights[:, None], (prevalence.clamp(max=0.25) / 0.25) ** -RARITY
        self._prior = prevalence.logit() + self._boost.log()  # which takes the boost out of the odds again

    def loss(self, odds: Tensor, rows: Tensor) -> Tensor:
        labels, trust = self._labels[rows], self._trust[rows]
        total = binary_cross_entropy_with_logits(
            self._prior + odds, labels, trust, reduction="sum", pos_weight=self._boost
        )
        return total / len(rows)


def fit_sight(
    sight: Sight, examples: Sequence[Example], targets: Targets | None = None, rehearsal: Rehearsal | None = None
) -> None:
    """Each head learns alone, and so does each of its scales."""
    seen = torch.tensor([row for row, example in enumerate(examples) if example.views], dtype=torch.long)
    if not (sight.lenses and len(seen)):
        return
    objective = Objective(examples, len(sight.attends), sight.attends.device, targets)
    sight.attends.zero_()[objective.keywords] = True
    lengths = torch.tensor([min(len(example.views), MOST_VIEWS) for example in examples]).float()
    rows = seen
    if rehearsal is not None:  # its length is meant for cases of one view, and for few keywords
        cost = lengths[seen].mean() * max(1, len(objective.keywords) / FEW_KEYWORDS)
        rows = rehearsal.rows[lengths[rehearsal.rows] > 0]
        rows = rows[torch.rand(len(rows)) * cost < 1]
        rehearsal = Rehearsal(torch.arange(len(rows)), rehearsal.rate)

    def loss(lens: str, places: Tensor) -> Tensor:
        cases = [patches_of(some_of(examples[row].views, MOST_VIEWS), lens) for row in rows[places]]
        fine, coarse = sight.head(lens)(cases, objective.keywords)
        return objective.loss(fine.odds, rows[places]) + objective.loss(coarse.odds, rows[places])

    for lens in sight.lenses if len(objective.keywords) and len(rows) else ():
        if rehearsal is None:
            views = [some_of(examples[row].views, 1)[0] for row in some_of(seen.tolist(), STANDARD_VIEWS)]
            sight.head(lens).standardise_on(patches_of(views, lens))
        optimise(
            sight.head(lens), partial(loss, lens), lengths[rows], EPOCHS, RATE, "Learning where to look", rehearsal
        )


def some_of[T](items: Sequence[T], most: int) -> list[T]:
    """By torch's generator."""
    return [items[at] for at in torch.randperm(len(items))[:most].tolist()]
