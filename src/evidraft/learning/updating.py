"""An update: the live version, taught what has been reviewed since."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from evidraft.drafting.model import Model
from evidraft.images.encoder import EncoderId
from evidraft.learning.calibration import calibrate
from evidraft.learning.examples import Example, some_views
from evidraft.learning.feedback import Doubt, Targets, guessed_targets, query_score, unchosen_drafts
from evidraft.learning.fit_decoder import fit_decoder, fit_tags
from evidraft.learning.fit_keywords import fit_keywords
from evidraft.learning.loop import Rehearsal
from evidraft.learning.resizing import grown
from evidraft.learning.sight.attending import fit_sight
from evidraft.learning.sight.mixing import mix
from evidraft.learning.training import describe
from evidraft.reading.reader import Reader
from evidraft.settings import GUESS_SHARE, Settings

KEYWORD_ROWS = 2048  # rehearsed in an update, however large the archive
SIGHT_ROWS = 3072
DECODER_ROWS = 1024
RATE = 0.3
SIGHT_RATE = 0.5
NEW_REPEATS = 5  # a new example is rehearsed this many times as often as an old one
MOST_PASSES = 15  # over a small archive


@dataclass(frozen=True)
class TrainingSet:
    training: Sequence[Example]
    is_new: Sequence[bool]  # for each of them, whether the live version has yet to see it
    held_out: Sequence[Example]
    reader: Reader
    encoders: Sequence[EncoderId]
    doubt: Doubt = query_score
    share: float = GUESS_SHARE


def update(live: Model, lesson: TrainingSet, afresh: bool) -> Model:
    """The next version. `live` has the lesson's keywords, and is not changed.

    `afresh` is for an archive that has outgrown the features' principal components. They are fitted again, the keyword
    network starts from new weights, and the decoder gets a longer lesson.
    """
    training, settings = lesson.training, live.description.settings
    views = some_views(training)
    held_out = [example for example in lesson.held_out if views or not example.views]
    with torch.random.fork_rng():
        torch.manual_seed(settings.seed + live.version)
        targets = guessed_targets(live, training, lesson.share, lesson.doubt)
        description = describe(training, lesson.reader, lesson.encoders, settings)
        model = grown(description, live, with_predictor=not afresh)
        if views:
            model.predictor.familiarity.fit(views, some_views(held_out))
        if views and afresh:
            model.predictor.compressor.fit(views)
        if afresh:
            fit_keywords(model.predictor, training, settings.keyword_network, targets)
        rows = rehearsal(lesson.is_new, KEYWORD_ROWS)
        fit_keywords(model.predictor, training, settings.keyword_network, targets, rows)
        fit_sight(model.predictor.sight, training, targets, rehearsal(lesson.is_new, SIGHT_ROWS, SIGHT_RATE))
        mix(model.predictor, held_out)
        calibrate(model.predictor, held_out)
        _update_decoder(model, lesson, afresh)
    return model


def first_targets(lesson: TrainingSet, settings: Settings) -> Targets | None:
    """For training from scratch on reviewed cases, where the only guess is that a keyword is absent."""
    if not any(example.unknown for example in lesson.training):
        return None
    untaught = grown(describe([], lesson.reader, (), settings), None)
    return guessed_targets(untaught, lesson.training, lesson.share)


def rehearsal(is_new: Sequence[bool], most: int, rate: float = RATE) -> Rehearsal:
    """Rows to learn from: old ones too, so that nothing is forgotten."""
    count = min(most, MOST_PASSES * len(is_new))
    repeats = 1 + (NEW_REPEATS - 1) * torch.tensor(is_new, dtype=torch.float)
    due = repeats * count / repeats.sum()
    return Rehearsal(torch.repeat_interleave((due + torch.rand(len(due))).long()), rate)


def _update_decoder(model: Model, lesson: TrainingSet, afresh: bool) -> None:
    captioned = [(e, new) for e, new in zip(lesson.training, lesson.is_new, strict=True) if e.caption]
    if not captioned:
        return
    signed = [example for example, _ in captioned]
    weak = unchosen_drafts(signed, lesson.reader, lesson.share)
    is_new = [False] * len(weak) + [new for _, new in captioned]
    if afresh or any(is_new):  # with no new report, another pass would only move the drafts at random
        rows = rehearsal(is_new, 3 * DECODER_ROWS, 1.0) if afresh else rehearsal(is_new, DECODER_ROWS)
        fit_decoder(model, [example for example, _ in weak] + signed, [weights for _, weights in weak], rows)
    fit_tags(model, signed)
