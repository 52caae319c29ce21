import itertools
import statistics

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from evidraft import evidence as logic
from evidraft.drafting.decoder import Decoder, DecoderSteps
from evidraft.drafting.dmmcs import Guide, TagTable, dmmcs_cost
from evidraft.drafting.search import Search, search
from evidraft.images.views import SUMMARY_WIDTH, TOKEN_WIDTH, TOKENS, Views
from evidraft.settings import Network

CPU, START, END, NO, STOP, WORDS, TAGS = torch.device("cpu"), 0, 1, 2, 3, 12, 4
seeds = st.integers(0, 10_000)


def random_table(seed):
    torch.manual_seed(seed)
    table = TagTable(WORDS, TAGS)
    words, tags = (torch.nn.functional.normalize(torch.randn(count, 5)) for count in (WORDS, TAGS))
    table.similarity, table.mmcs = words @ tags.T, torch.rand(TAGS)
    table.negates[NO] = table.ends_negation[STOP] = True
    return table


def direct_mcs(table, tag, text):
    def is_negated(at):
        cues = [word for word in text[:at] if word in (NO, STOP)]
        return cues[-1:] == [NO]

    return max([0.0, *(float(table.similarity[word, tag]) for at, word in enumerate(text) if not is_negated(at))])


def direct_penalty(table, tags, text):
    return sum((direct_mcs(table, tag, text) - float(table.mmcs[tag])) ** 2 for tag in tags) / max(len(tags), 1)


@given(seeds)
def test_the_running_penalty_equals_the_formula(seed):
    table, cases, width = random_table(seed), 2, 3
    has_tag = torch.rand(cases, TAGS) < 0.5
    guide, texts = Guide(table, has_tag, width, 0.5), [[[]] * width] * cases
    for _ in range(6):
        fast = guide.penalty(torch.arange(WORDS).expand(cases, width, -1))
        for case, row, word in itertools.product(range(cases), range(width), range(WORDS)):
            direct = direct_penalty(table, has_tag[case].nonzero().flatten().tolist(), [*texts[case][row], word])
            assert float(fast[case, row, word]) == pytest.approx(direct, abs=1e-5)
        parents, words = torch.randint(width, (cases, width)), torch.randint(WORDS, (cases, width))
        guide.advance(parents, words)
        texts = [[[*texts[c][parents[c, r]], int(words[c, r])] for r in range(width)] for c in range(cases)]


@given(seeds)
def test_mmcs_is_the_median_over_a_tags_captions(seed):
    table, captions = random_table(seed), torch.randint(WORDS, (8, 5)).tolist()
    table.fit_mmcs(captions, [frozenset({n % 2}) for n in range(8)])
    medians = [statistics.median(direct_mcs(table, tag, text) for text in captions[tag::2]) for tag in (0, 1)]
    assert table.mmcs.tolist() == pytest.approx([*medians, 0.5, 0.5], abs=1e-5)


def test_cost_mixes_the_penalty_with_the_score_brought_to_the_unit_interval():
    cost = dmmcs_cost(torch.tensor([0.4, 0.0, 0.2, 0.0]), torch.tensor([-1.0, -3.0, -2.0, -torch.inf]), 0.25)
    assert cost.tolist() == pytest.approx([0.1, 0.75, 0.425, torch.inf])


class Bigrams:
    def __init__(self, logits):
        self.table = logits.log_softmax(-1)

    def step(self, words):
        return self.table[words]

    def reorder(self, rows):
        pass


@given(seeds, st.sampled_from([0.0, 0.5]))
def test_guided_beam_search_equals_a_direct_transcription(seed, alpha):
    table, tags, width, length = random_table(seed), [0, 2], 3, 3
    model = Bigrams(torch.randn(WORDS, WORDS))

    def ranked(texts):
        scores = [sum(float(model.table[a, b]) for a, b in itertools.pairwise([START, *text])) for text in texts]
        d = [(score - min(scores)) / (max(scores) - min(scores) or 1) for score in scores]
        costs = [
            alpha * direct_penalty(table, tags, text) + (1 - alpha) * (1 - own)
            for text, own in zip(texts, d, strict=True)
        ]
        return [text for _, text in sorted(zip(costs, texts, strict=True))]

    beams = [[]]
    for _ in range(length):
        beams = ranked([[*text, word] for text in beams for word in range(2, WORDS)])[:width]
    guide = Guide(table, torch.tensor([[True, False, True, False]]), width, alpha)
    [found] = search(model, 1, Search(width, length, START, END, banned=(START, END)), CPU, guide)
    assert sorted(found) == sorted(beams)


def test_guidance_brings_in_a_tags_word_and_a_negated_one_does_not_count():
    tag_word, other = 4, 5
    logits = torch.full((WORDS, WORDS), -9.0)
    logits[START, [NO, other, tag_word]] = torch.tensor([2.0, 1.0, 0.0])
    logits[NO, tag_word] = logits[[other, tag_word, END], END] = 5.0
    table = TagTable(WORDS, 1)
    table.similarity[tag_word], table.mmcs[0], table.negates[NO] = 1.0, 1.0, True
    plan = Search(3, 3, START, END)
    assert search(Bigrams(logits), 1, plan, CPU)[0][0] == [NO, tag_word]
    assert search(Bigrams(logits), 1, plan, CPU, Guide(table, torch.tensor([[True]]), 3, 0.7))[0][0] == [tag_word]


def test_nucleus_sampling_draws_in_proportion_from_the_nucleus_alone():
    chances = torch.tensor([0, 0, 0.6, 0.3, 0.06, 0.04]).expand(6, -1)
    [texts] = search(Bigrams(chances.log()), 1, Search(300, 1, START, END, top_p=0.85), CPU)
    assert (texts.count([2]), texts.count([3])) == (200, 100)


def random_decoder(seed, cases):
    torch.manual_seed(seed)
    decoder = Decoder(WORDS, TAGS, Network(16, 2, 2, 0, 0, 0)).eval()
    present = torch.arange(2) < torch.randint(3, (cases, 1))
    views = Views(torch.randn(cases, SUMMARY_WIDTH), torch.randn(cases, 2, TOKENS, TOKEN_WIDTH), present)
    return decoder, views, torch.rand(cases, TAGS) * (torch.rand(cases, TAGS) < 0.5)


class Uncached:
    """Reads the whole text again at every step."""

    def __init__(self, decoder, memory, rows):
        self.decoder, self.memory, self.texts = decoder, memory, torch.zeros(rows, 0, dtype=torch.long)

    def step(self, words):
        self.texts = torch.cat([self.texts, words[:, None]], 1)
        return logic.probability(self.decoder.evidence(self.decoder(self.texts, self.memory)[:, -1])).log()

    def reorder(self, rows):
        self.texts = self.texts[rows]


@given(seeds, st.sampled_from([None, 0.9]))
@torch.no_grad()
def test_cached_decoding_equals_uncached_and_a_batch_equals_its_cases(seed, top_p):
    decoder, views, weights = random_decoder(seed, cases=3)
    plan, memory = Search(4, 8, START, END, top_p=top_p), decoder.remember(views, weights)
    cached = search(DecoderSteps(decoder, memory, 12, 8), 3, plan, CPU)
    assert cached == search(Uncached(decoder, memory, 12), 3, plan, CPU)
    alone = decoder.remember(views.select(slice(1, 2)), weights[1:2])
    assert cached[1] == search(DecoderSteps(decoder, alone, 4, 8), 1, plan, CPU)[0]
