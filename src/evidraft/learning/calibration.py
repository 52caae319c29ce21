"""What held-out patients say about the keyword network: how far to trust it, and when it is sure enough to write."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.isotonic import IsotonicRegression
from torch import Tensor

from evidraft import evidence as logic
from evidraft.images.views import Views
from evidraft.learning.examples import Example, known_of, labels_of
from evidraft.prediction.predictor import NEVER, WORTH_A_KEY, KeywordPredictor, calibrated
from evidraft.reading.vocabulary import Role

PRECISION_TO_ASSERT = 9 / 10
PRECISION_TO_DENY = 49 / 50
CAUTION = 20.0  # how hard calibration is drawn towards leaving the network as it is
FEWEST_PATIENTS = 10  # with fewer held out, the network stays uncalibrated and no guess is written
REACH = 0.97
BEARABLE = 3.5  # questions a case, on average
ASKING_BARS = (0.002, 0.2)  # to enter a finding that was not asked about takes five keys
RARITY = 0.5  # a keyword that is a hundred times rarer is asked about from a tenth of the probability
MOST_CASES = 4096
MOST_LABELS = 2**20  # cases times keywords


def enough_of(held_out: Sequence[Example], keywords: int) -> Sequence[Example]:
    """All of them or, of a large archive, an even sample: calibrating and comparing versions have a bounded cost."""
    most = min(MOST_CASES, MOST_LABELS // max(keywords, 1))
    return held_out[:: (len(held_out) - 1) // most + 1 or 1]


def is_telling(held_out: Sequence[Example]) -> bool:
    return len({example.patient for example in held_out}) >= FEWEST_PATIENTS


def calibrate(predictor: KeywordPredictor, held_out: Sequence[Example]) -> None:
    held_out = enough_of(held_out, len(predictor.vocabulary))
    if not is_telling(held_out):
        return
    with torch.no_grad():
        views, _ = predictor.look([example.views for example in held_out])
    truth = labels_of(held_out, len(predictor.vocabulary)).to(predictor.scale.device)
    known = known_of(held_out, len(predictor.vocabulary)).to(truth.device)
    unanswered, familiar = torch.zeros_like(truth, dtype=torch.long), torch.zeros(len(truth), device=truth.device)

    _fit_scale(predictor, views, truth, known)
    first = predictor(views, familiar, unanswered)
    predictor.threshold = best_threshold(first.probability[known], truth[known])
    predictor.accuracy = ((first.probability > 0.5) == truth)[known].float().mean()

    # Drafts are written before any answer and after the questions, so the bars must hold for both.
    asked = torch.zeros_like(truth)
    for row, questions in enumerate(predictor.questions(first)):
        asked[row, questions] = True
    second = predictor(views, familiar, (asked & known) * (2 * truth - 1))
    chance, holds = torch.cat([first.probability, second.probability]).cpu().numpy(), truth.repeat(2, 1).cpu().numpy()
    scored = (known & views.present.any(1, keepdim=True)).repeat(2, 1)
    guessed = (~torch.cat([first.settled, second.settled]) & scored).cpu().numpy()
    numbers = np.unique([example.patient for example in held_out] * 2, return_inverse=True)[1]
    patients = np.broadcast_to(numbers[:, None], holds.shape)
    for role in Role:
        columns = predictor.vocabulary.with_role(role)
        own = guessed[:, columns]
        p, y, who = (values[:, columns][own] for values in (chance, holds, patients))
        predictor.presence_bar[columns] = sureness_bar(p, y, who, PRECISION_TO_ASSERT)
        predictor.absence_bar[columns] = sureness_bar(1 - p, ~y, who, PRECISION_TO_DENY)

    if (seen := views.present.any(1)).any():
        final = predictor(views, familiar, unanswered)
        cases = final.probability[seen], final.surely_present[seen], truth[seen]
        predictor.asking_bar = asking_bars(*cases, predictor.network.prevalence)


def asking_bars(probability: Tensor, written: Tensor, truth: Tensor, prevalence: Tensor) -> Tensor:
    """For each keyword, the least probability at which a question pays for its key. The rest is [cases, keywords].

    A likely keyword pays in keys. A less likely one is asked so that it is not overlooked: until the questions and the
    draft name nearly all that holds, or until there are as many questions as a reviewer will bear. A rare keyword is
    asked on less suspicion, as each case of it teaches more.
    """
    least, most = ASKING_BARS
    usual = prevalence**RARITY
    suspicion = (probability / usual).masked_fill(probability < least, 0).masked_fill(probability >= most, torch.inf)
    held, open_ = suspicion[truth].sort().values, suspicion[~written].sort(descending=True).values
    if not len(held):
        return torch.full_like(prevalence, WORTH_A_KEY)
    reaching, bearable = held[int((1 - REACH) * len(held))], int(BEARABLE * len(probability))
    return (reaching.clamp(min=open_[bearable] if bearable < len(open_) else 0) * usual).clamp(least, most)


def best_threshold(probability: Tensor, truth: Tensor) -> Tensor:
    """For calibrated probabilities it is half the best F1, which is steadier than the peak's own place."""
    hits = truth.flatten()[probability.flatten().argsort(descending=True)].cumsum(0)
    f1 = 2 * hits / (truth.sum() + torch.arange(1, len(hits) + 1, device=hits.device))
    return (f1.max() / 2).clamp(0.1, 0.5) if truth.any() else probability.new_tensor(0.5)


def sureness_bar(sureness: np.ndarray, right: np.ndarray, patients: np.ndarray, precision: float) -> float:
    """The lowest sureness at which guesses just that sure, and not merely all surer ones, reach `precision`."""
    if not len(sureness):
        return NEVER
    local = IsotonicRegression().fit_transform(sureness.astype(float), right.astype(float))
    passing = (local >= precision) & (sureness >= precision)
    # Ten right guesses of ten show nothing about 49 in 50: one more wrong guess must not undo the result.
    shown = (
        right[passing].sum() >= precision * (passing.sum() + 1) and len(np.unique(patients[passing])) >= FEWEST_PATIENTS
    )
    return float(sureness[passing].min()) if shown else NEVER


def _fit_scale(predictor: KeywordPredictor, views: Views, truth: Tensor, known: Tensor) -> None:
    """One scale and shift for each role: the network is too modest about a modality and too bold about a finding."""
    log_evidence = predictor.log_evidence(views, torch.zeros_like(truth, dtype=torch.long))
    grid = torch.cartesian_prod(torch.linspace(0.6, 1.6, 11), torch.linspace(-0.4, 0.4, 9)).to(truth.device)
    losses = torch.stack(
        [(logic.negative_log_likelihood(calibrated(log_evidence, *at), truth.long()) * known).sum(0) for at in grid]
    )
    caution = CAUTION * ((grid[:, 0] - 1) ** 2 + grid[:, 1] ** 2)
    for role in Role:
        columns = predictor.vocabulary.with_role(role)
        predictor.scale[columns], predictor.shift[columns] = grid[(losses[:, columns].sum(1) + caution).argmin()]
