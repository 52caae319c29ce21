"""An update: the live version, taught what has been reviewed since."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from statistics import fmean

import torch

from evidraft.drafting.model import Model
from evidraft.images.encoder import EncoderId
from evidraft.keywords.lexicon import Lexicon
from evidraft.learning.calibration import FEWEST_PATIENTS, calibrate
from evidraft.learning.examples import Example
from evidraft.learning.feedback import Guesses, Targets, unchosen_drafts
from evidraft.learning.growth import grown
from evidraft.learning.keywords import fit_keywords
from evidraft.learning.loop import Rehearsal
from evidraft.learning.promotion import keyword_scores
from evidraft.learning.training import describe
from evidraft.learning.writing import fit_decoder, fit_tags
from evidraft.settings import Settings

SHARES = (0.3, 0.0, 1.0)  # of the model's own guesses; the first stands while too few patients are held out
KEYWORD_ROWS = 2048  # rehearsed in an update, however large the archive
DECODER_ROWS = 1024
RATE = 0.3
NEW_REPEATS = 5  # a new example is rehearsed this many times as often as an old one
MOST_PASSES = 15  # over a small archive


@dataclass(frozen=True)
class Lesson:
    training: Sequence[Example]
    is_new: Sequence[bool]  # for each of them, whether the live version has yet to see it
    held_out: Sequence[Example]
    lexicon: Lexicon
    encoder: EncoderId | None


def update(live: Model, lesson: Lesson, afresh: bool) -> tuple[Model, float]:
    """The next version, and the share that the guesses got. `live` has the lesson's keywords, and is not changed.

    `afresh` is for an archive that has outgrown the features' principal components. They are fitted again, the keyword
    network starts from new weights, and the decoder gets a longer lesson.
    """
    training, settings = lesson.training, live.description.settings
    guesses = Guesses(live, training)
    views = [view for example in training for view in example.views]
    held_out = [example for example in lesson.held_out if views or not example.views]
    with torch.random.fork_rng():
        torch.manual_seed(settings.seed + live.version)
        description = describe(training, lesson.lexicon, lesson.encoder, settings)
        model = grown(Model, description, live, with_predictor=not afresh)
        if views:
            model.predictor.familiarity.fit(views, [view for example in held_out for view in example.views])
        if views and afresh:
            model.predictor.compressor.fit(views)
        if afresh:
            fit_keywords(model.predictor, training, settings.keyword_network, guesses.targets(SHARES[0]))
        share = _update_keywords(model, lesson, held_out, guesses)
        _update_decoder(model, lesson, share, afresh)
    return model, share


def first_targets(lesson: Lesson, settings: Settings) -> Targets | None:
    """For training from scratch on reviewed cases, where the only guess is that a keyword is absent."""
    if not any(example.unknown for example in lesson.training):
        return None
    untaught = grown(Model, describe([], lesson.lexicon, None, settings), None)
    return Guesses(untaught, lesson.training).targets(SHARES[0])


def rehearsal(is_new: Sequence[bool], most: int, rate: float = RATE) -> Rehearsal:
    """Rows to learn from: old ones too, so that nothing is forgotten."""
    count = min(most, MOST_PASSES * len(is_new))
    repeats = 1 + (NEW_REPEATS - 1) * torch.tensor(is_new, dtype=torch.float)
    due = repeats * count / repeats.sum()
    return Rehearsal(torch.repeat_interleave((due + torch.rand(len(due))).long()), rate)


def _update_keywords(model: Model, lesson: Lesson, held_out: Sequence[Example], guesses: Guesses) -> float:
    can_tell = len({example.patient for example in held_out if example.views}) >= FEWEST_PATIENTS
    has_guesses = any(example.unknown for example in lesson.training)
    start, rows, size = (
        model.predictor,
        rehearsal(lesson.is_new, KEYWORD_ROWS),
        model.description.settings.keyword_network,
    )
    tried = []
    for share in SHARES if can_tell and has_guesses else SHARES[:1]:
        model.predictor = deepcopy(start)
        with torch.random.fork_rng():  # the same batches and noise, so that only the share differs
            fit_keywords(model.predictor, lesson.training, size, guesses.targets(share), rows)
        calibrate(model.predictor, held_out)
        tried.append((fmean(keyword_scores(model, held_out)[1].values() or [0]), share, model.predictor))
    _, share, model.predictor = min(tried, key=lambda attempt: attempt[0])
    return share


def _update_decoder(model: Model, lesson: Lesson, share: float, afresh: bool) -> None:
    captioned = [(e, new) for e, new in zip(lesson.training, lesson.is_new, strict=True) if e.caption]
    if not captioned:
        return
    signed = [example for example, _ in captioned]
    weak = unchosen_drafts(signed, lesson.lexicon, share)
    is_new = [False] * len(weak) + [new for _, new in captioned]
    rows = rehearsal(is_new, 3 * DECODER_ROWS, 1.0) if afresh else rehearsal(is_new, DECODER_ROWS)
    fit_decoder(model, [example for example, _ in weak] + signed, [weights for _, weights in weak], rows)
    fit_tags(model, signed)
