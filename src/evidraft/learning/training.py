"""From examples to a model version."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import torch

from evidraft.decoding.decoder import MAX_WORDS
from evidraft.decoding.words import learn_words
from evidraft.device import best_device
from evidraft.drafting.model import Description, Model
from evidraft.drafting.phrasebook.learning import learn_phrasebook
from evidraft.images.encoder import EncoderId
from evidraft.learning.calibration import calibrate
from evidraft.learning.examples import Example, implications_of, reports_of, some_views
from evidraft.learning.feedback import Targets
from evidraft.learning.fit_decoder import choose_alpha, fit_decoder, fit_tags
from evidraft.learning.fit_keywords import fit_keywords
from evidraft.learning.sight.attending import fit_sight
from evidraft.learning.sight.mixing import Payoff, mix
from evidraft.reading.language.tokens import words_of
from evidraft.reading.reader import Reader
from evidraft.settings import Settings


def train(
    training: Sequence[Example],
    held_out: Sequence[Example],
    reader: Reader,
    encoders: Sequence[EncoderId],
    settings: Settings,
    targets: Targets | None = None,
) -> tuple[Model, dict[str, Payoff]]:
    """Weights and wording come from `training` alone. `held_out` sets the thresholds, the calibration and α.

    It also decides which of the encoders after the first are kept, and says by each one's key what it did.
    """
    views = some_views(training)
    description = describe(training, reader, encoders, settings)
    with torch.random.fork_rng():
        torch.manual_seed(settings.seed)
        model = Model(description).to(best_device()).eval()
        if views:
            model.predictor.compressor.fit(views)
            model.predictor.familiarity.fit(views, some_views(held_out))
        else:
            held_out = [example for example in held_out if not example.views]
        fit_keywords(model.predictor, training, settings.keyword_network, targets)
        fit_sight(model.predictor.sight, training, targets)
        payoffs = mix(model.predictor, held_out, [own.key for own in description.encoders[1:]])
        model.description = _with_lenses(description, model.predictor.sight.lenses)
        calibrate(model.predictor, held_out)
        if captioned := [example for example in training if example.caption]:
            fit_decoder(model, captioned)
            fit_tags(model, captioned)
            choose_alpha(model, held_out)
    return model, payoffs


def describe(
    training: Sequence[Example], reader: Reader, encoders: Sequence[EncoderId], settings: Settings
) -> Description:
    reports = reports_of(training)
    view = next((example.views[0] for example in training if example.views), None)
    lengths = [len(words_of(report.text)) for report in reports] or [1]
    lenses, names = tuple(own for own in encoders if own.side and view), reader.vocabulary.names
    return Description(
        settings,
        encoders[0] if view else None,
        (len(view.summary), len(view.texture), view.grid.shape[1]) if view else (0, 0, 0),
        reader.vocabulary.keywords,
        learn_words(reports, reader.lexicon),
        most_words=min(int(np.quantile(lengths, 0.95)) + 2, MAX_WORDS),
        phrasebook=learn_phrasebook(reports, reader),
        lenses=lenses,
        patch_widths=tuple(len(view.patches[lens.key].step) for lens in lenses) if view else (),
        implications=tuple((names[first], names[second]) for first, second in implications_of(training)),
    )


def _with_lenses(description: Description, kept: Collection[str]) -> Description:
    widths = {
        lens: own for lens, own in zip(description.lenses, description.patch_widths, strict=True) if lens.key in kept
    }
    return replace(description, lenses=tuple(widths), patch_widths=tuple(widths.values()))
