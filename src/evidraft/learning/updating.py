"""An update: the live version, taught what has been reviewed since."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor

from evidraft.drafting.model import Model
from evidraft.images.encoder import EncoderId
from evidraft.keywords.lexicon import Lexicon
from evidraft.learning.calibration import FEWEST_PATIENTS, calibrate
from evidraft.learning.examples import Example
from evidraft.learning.feedback import Guesses, unchosen_drafts
from evidraft.learning.growth import grown
from evidraft.learning.keywords import fit_keywords
from evidraft.learning.promotion import keyword_scores
from evidraft.learning.training import describe, train
from evidraft.learning.writing import fit_decoder, fit_tags

SHARES = (0.3, 0.0, 1.0)  # of the model's own guesses; the first stands while too few patients are held out
REHEARSED = 2048  # examples in an update, however large the archive
NEW_REPEATS = 5  # a new example is rehearsed this many times as often as an old one
MOST_PASSES = 10  # over a small archive


@dataclass(frozen=True)
class Lesson:
    training: Sequence[Example]
    is_new: Sequence[bool]  # for each of them, whether the live version has yet to see it
    held_out: Sequence[Example]
    lexicon: Lexicon
    encoder: EncoderId | None


def update(live: Model, lesson: Lesson, afresh: bool) -> tuple[Model, float]:
    """The next version, and the share that the guesses got. `live` has the lesson's keywords, and is not changed.

    `afresh` starts from new weights, for an archive that has outgrown the features' principal components.
    """
    training, settings = lesson.training, live.description.settings
    guesses = Guesses(live, training)
    views = [view for example in training for view in example.views]
    held_out = [example for example in lesson.held_out if views or not example.views]
    with torch.random.fork_rng():
        torch.manual_seed(settings.seed + live.version)
        if afresh:
            model = train(training, held_out, lesson.lexicon, lesson.encoder, settings, guesses.targets(SHARES[0]))
        else:
            model = grown(Model, describe(training, lesson.lexicon, lesson.encoder, settings), live)
            if views:
                model.predictor.familiarity.fit(views, [view for example in held_out for view in example.views])
        share = _update_keywords(model, lesson, held_out, guesses)
        _update_decoder(model, lesson, share)
    return model, share


def rehearsal(is_new: Sequence[bool]) -> Tensor:
    """Rows to learn from: old ones too, so that nothing is forgotten."""
    count = min(REHEARSED, MOST_PASSES * len(is_new))
    repeats = 1 + (NEW_REPEATS - 1) * torch.tensor(is_new, dtype=torch.float)
    due = repeats * count / repeats.sum()
    return torch.repeat_interleave((due + torch.rand(len(due))).long())


def _update_keywords(model: Model, lesson: Lesson, held_out: Sequence[Example], guesses: Guesses) -> float:
    can_tell = len({example.patient for example in held_out if example.views}) >= FEWEST_PATIENTS
    has_guesses = any(example.unknown for example in lesson.training)
    start, rows, size = model.predictor, rehearsal(lesson.is_new), model.description.settings.keyword_network
    tried = []
    for share in SHARES if can_tell and has_guesses else SHARES[:1]:
        model.predictor = deepcopy(start)
        with torch.random.fork_rng():  # the same batches and noise, so that only the share differs
            fit_keywords(model.predictor, lesson.training, size, guesses.targets(share), rows)
        calibrate(model.predictor, held_out)
        tried.append((fmean(keyword_scores(model, held_out)[1].values() or [0]), share, model.predictor))
    _, share, model.predictor = min(tried, key=lambda attempt: attempt[0])
    return share


def _update_decoder(model: Model, lesson: Lesson, share: float) -> None:
    captioned = [(e, new) for e, new in zip(lesson.training, lesson.is_new, strict=True) if e.caption]
    if not captioned:
        return
    signed = [example for example, _ in captioned]
    weak = unchosen_drafts(signed, lesson.lexicon, share)
    rows = rehearsal([False] * len(weak) + [new for _, new in captioned])
    fit_decoder(model, [example for example, _ in weak] + signed, [weights for _, weights in weak], rows)
    fit_tags(model, signed)
