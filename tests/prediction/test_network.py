import pytest
import torch
from torch.distributions import Normal, kl_divergence

from evidraft.images.encoder import Features
from evidraft.learning.calibration import calibrate, enough_of
from evidraft.learning.examples import Example, some_views
from evidraft.learning.fit_keywords import fit_keywords
from evidraft.prediction.bayes_by_backprop import divergence, make_noisy
from evidraft.prediction.network import SHORTLIST
from evidraft.prediction.predictor import KeywordPredictor
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.settings import Network


def test_of_thousands_of_keywords_a_shortlist_is_attended_to_and_all_are_learned():
    torch.manual_seed(0)
    size, kinds, taught = Network(16, 1, 2, 3, 2e-3, 0.1, most_together=256), torch.randn(4, 32), (3, 700, 1400, 1999)
    views = (Features(kinds[n % 4] + 0.1 * torch.randn(32), torch.randn(4), torch.randn(16, 5)) for n in range(96))
    examples = [Example(f"p{n}", [view], frozenset({taught[n % 4]}), None) for n, view in enumerate(views)]
    predictor = KeywordPredictor(Vocabulary(Keyword(f"tag{n}") for n in range(2000)), size, (32, 4, 5))
    predictor.compressor.fit(some_views(examples))
    tokens = set()
    predictor.network.transformer.blocks.register_forward_pre_hook(lambda _, given: tokens.add(given[0].shape[1]))
    fit_keywords(predictor, examples[:64], size)
    calibrate(predictor, examples[64:])
    seen = predictor.compressor([example.views for example in examples[64:68]])
    opinions = predictor(seen, torch.zeros(4), torch.zeros(4, 2000, dtype=torch.long))
    assert tuple(opinions.probability.argmax(1).tolist()) == taught
    assert tokens == {16 + 1 + SHORTLIST}


@pytest.mark.parametrize(
    ("cases", "keywords", "kept"), [(0, 0, 0), (4096, 256, 4096), (4097, 1, 2049), (9000, 2000, 500)]
)
def test_a_large_held_out_set_is_sampled(cases, keywords, kept):
    assert len(enough_of(range(cases), keywords)) == kept


def test_noisy_weights_are_drawn_in_training_only_and_pay_their_divergence():
    torch.manual_seed(0)
    layer, given = torch.nn.Linear(4, 3), torch.ones(4)
    mean, plain = layer.weight.detach().clone(), layer(given)
    assert divergence(layer) == 0
    make_noisy([layer])
    assert not torch.equal(layer(given), layer(given))
    assert torch.equal(layer.eval()(given), plain)
    assert divergence(layer).item() == pytest.approx(kl_divergence(Normal(mean, 0.15), Normal(0, 0.5)).sum().item())
