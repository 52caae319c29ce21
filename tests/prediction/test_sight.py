import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from evidraft.images.augmenting import augmented
from evidraft.images.encoder import Features
from evidraft.images.encoder.patches import Patches
from evidraft.learning.calibration import calibrate
from evidraft.learning.examples import Example, some_views
from evidraft.learning.fit_keywords import fit_keywords
from evidraft.learning.sight.attending import fit_sight
from evidraft.learning.sight.mixing import mix
from evidraft.prediction.predictor import KeywordPredictor
from evidraft.prediction.sight import KeywordAttention
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.settings import Network

SIDE, WIDTH = 7, 12


def view_with(spot=None):
    """Only the lens "sharp" shows the spot, and in one patch alone."""
    sharp, blind = torch.randn(2, SIDE, SIDE, WIDTH)
    if spot:
        sharp[spot][:4] += 4
    patches = {"blind": Patches.from_map(blind), "sharp": Patches.from_map(sharp)}
    return Features(torch.randn(6), torch.randn(4), torch.randn(16, 5), patches)


@pytest.fixture(scope="module")
def taught():
    torch.manual_seed(0)
    examples = []
    for n in range(400):
        spot = tuple(torch.randint(SIDE, (2,)).tolist()) if n % 4 == 0 else None
        views = [view_with(spot), *(view_with() for _ in range(n % 3))] if n % 50 != 1 else []
        examples.append(Example(f"p{n}", views, frozenset([0] if spot else [1] if n == 2 else []), None))
    size, vocabulary = Network(16, 1, 2, 1, 2e-3, 0.1), Vocabulary([Keyword("nodule"), Keyword("rarity")])
    predictor = KeywordPredictor(vocabulary, size, (6, 4, 5), {"blind": WIDTH, "sharp": WIDTH}).eval()
    predictor.compressor.fit(some_views(examples))
    fit_keywords(predictor, examples[:300], size)
    fit_sight(predictor.sight, examples[:300])
    payoffs = mix(predictor, examples[300:], ["blind", "sharp"])
    calibrate(predictor, examples[300:])
    return predictor, payoffs


def test_only_the_lens_that_shows_the_finding_is_kept(taught):
    predictor, payoffs = taught
    assert (payoffs["blind"].pays, payoffs["sharp"].pays, predictor.sight.lenses) == (False, True, ["sharp"])
    assert payoffs["sharp"].map_with > 0.95 > 0.5 > payoffs["sharp"].map_without
    assert predictor.sight.attends.tolist() == [True, False]


def test_one_patch_of_one_view_is_found_and_shown(taught):
    predictor, _ = taught
    torch.manual_seed(1)
    cases = [[view_with(), view_with(), view_with(spot)] for spot in [(1, 5)] * 20 + [None] * 20] + [[]]
    views, _ = predictor.look(cases)
    chance = predictor(views, torch.zeros(41), torch.zeros(41, 2, dtype=torch.long)).probability[:, 0]
    assert chance[:20].median() > 0.5 and chance[20:40].median() < 0.2 and chance[:20].min() > chance[20:40].max()
    assert not views.sight[40].any() and not views.sight[:, 1].any()
    attention = predictor.sight.attention(cases[0], 0)
    assert (attention.shape, attention[2, 1, 5]) == ((3, SIDE, SIDE), 1)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.integers(0, 99))
def test_attention_over_views_is_one_softmax_over_all_their_patches(counts, seed):
    torch.manual_seed(seed)
    attention, patches = KeywordAttention(3, 5, 2), 3 * torch.randn(sum(counts), 4, 5)
    torch.nn.init.normal_(attention.value)
    odds = attention(patches, counts, torch.tensor([2, 0])).odds
    for case, own in zip(patches.split(counts), odds, strict=True):
        scores, values = (weights[[2, 0]] @ case.flatten(0, 1).T for weights in (attention.query, attention.value))
        torch.testing.assert_close(own, (scores.softmax(-1) * values).sum(-1).mean(-1), atol=1e-4, rtol=1e-4)


@given(st.integers(1, 9), st.integers(0, 99))
def test_patches_are_rounded_by_half_a_step_at_most(width, seed):
    torch.manual_seed(seed)
    features = torch.randn(5, 5, width) * torch.logspace(-2, 2, width) * (torch.rand(width) > 0.2) + 7
    patches = Patches.from_map(features)
    error = (patches.least + patches.step * patches.levels())[..., :width] - features
    assert (error.abs() <= patches.step[:width] / 2 + 1e-4).all()
    assert patches.codes.shape == (5, 5, (width + 1) // 2)


def test_augmentation_moves_a_finding_but_never_to_the_other_side():
    torch.manual_seed(0)
    pictures = torch.zeros(300, 3, 32, 32, dtype=torch.uint8)
    pictures[..., 8:11, 8:11] = 255
    rows, columns = torch.unravel_index(augmented(pictures)[:, 0].flatten(1).argmax(1), (32, 32))
    assert max(rows.max(), columns.max()) < 16 and len(columns.unique()) > 3
