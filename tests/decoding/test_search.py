import itertools
import statistics
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from evidraft import evidence as logic
from evidraft.decoding.decoder import Decoder
from evidraft.decoding.dmmcs import Guide, TagTable, dmmcs_cost
from evidraft.decoding.kv_cache import DecoderSteps
from evidraft.decoding.sampling import sample
from evidraft.decoding.search import Search, beam_search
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
    table, has_tag = random_table(seed), torch.rand(2, TAGS) < 0.5
    guide, rows = Guide(table, has_tag, 0.5), [(tags.nonzero().flatten().tolist(), []) for tags in has_tag]
    for _ in range(6):
        _, words, penalties = guide.candidates(torch.randn(len(rows), WORDS), WORDS)
        tried = [(tags, [*text, word]) for (tags, text), own in zip(rows, words.tolist(), strict=True) for word in own]
        assert penalties.flatten().tolist() == pytest.approx([direct_penalty(table, *row) for row in tried], abs=1e-5)
        chosen = torch.randint(len(tried), (4,))
        guide.advance(chosen // WORDS, chosen[:, None])
        rows = [tried[at] for at in chosen]


@given(seeds)
def test_mmcs_is_the_median_over_a_tags_captions(seed):
    table, captions = random_table(seed), torch.randint(WORDS, (8, 5)).tolist()
    table.fit_mmcs(captions, [frozenset({n % 2}) for n in range(8)])
    medians = [statistics.median(direct_mcs(table, tag, text) for text in captions[tag::2]) for tag in (0, 1)]
    assert table.mmcs.tolist() == pytest.approx([*medians, 0.5, 0.5], abs=1e-5)


def test_cost_mixes_the_penalty_with_the_score_brought_to_the_unit_interval():
    cost = dmmcs_cost(torch.tensor([0.4, 0.0, 0.2, 0.0]), torch.tensor([-1.0, -3.0, -2.0, -torch.inf]), 0.25)
    assert (0.75 * cost).tolist() == pytest.approx([0.1, 0.75, 0.425, torch.inf])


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
    guide = Guide(table, torch.tensor([[True, False, True, False]]), alpha)
    [found] = beam_search(model, 1, Search(width, length, START, END, banned=(START, END)), CPU, guide)
    assert sorted(found) == sorted(beams)


def test_guidance_brings_in_a_tags_word_and_a_negated_one_does_not_count():
    tag_word, other = 4, 5
    logits = torch.full((WORDS, WORDS), -9.0)
    logits[START, [NO, other, tag_word]] = torch.tensor([2.0, 1.0, 0.0])
    logits[NO, tag_word] = logits[[other, tag_word, END], END] = 5.0
    table = TagTable(WORDS, 1)
    table.similarity[tag_word], table.mmcs[0], table.negates[NO] = 1.0, 1.0, True
    plan = Search(3, 3, START, END)
    assert beam_search(Bigrams(logits), 1, plan, CPU)[0][0] == [NO, tag_word]
    assert beam_search(Bigrams(logits), 1, plan, CPU, Guide(table, torch.tensor([[True]]), 0.7))[0][0] == [tag_word]


def test_nucleus_sampling_draws_in_proportion_from_the_nucleus_alone():
    chances = torch.tensor([0, 0, 0.6, 0.3, 0.06, 0.04]).expand(6, -1)
    [texts] = sample(Bigrams(chances.log()), 1, Search(300, 1, START, END), CPU, 0.85, seed=0)
    assert (texts.count([2]), texts.count([3])) == (200, 100)


def random_decoder(seed, cases):
    torch.manual_seed(seed)
    decoder = Decoder(WORDS, TAGS, Network(16, 2, 2, 0, 0, 0)).eval()
    present = torch.arange(2) < torch.randint(3, (cases, 1))
    views = Views(torch.randn(cases, SUMMARY_WIDTH), torch.randn(cases, 2, TOKENS, TOKEN_WIDTH), present)
    return decoder, views, torch.rand(cases, TAGS) * (torch.rand(cases, TAGS) < 0.5)


class Uncached:
    """Reads each row's whole text again at every step, by itself."""

    def __init__(self, decoder, views, weights):
        memories = (decoder.remember(views.select(slice(n, n + 1)), weights[n : n + 1]) for n in range(len(weights)))
        self.decoder, self.rows, self.computed = decoder, [(memory, []) for memory in memories], []

    def step(self, words):
        self.rows = [(memory, [*text, word]) for (memory, text), word in zip(self.rows, words.tolist(), strict=True)]
        self.computed += [text for _, text in self.rows]
        states = [self.decoder(torch.tensor([text]), memory)[0, -1] for memory, text in self.rows]
        return logic.probability(self.decoder.evidence(torch.stack(states))).log()

    def reorder(self, rows):
        self.rows = [self.rows[row] for row in rows]


@settings(max_examples=20)
@given(seeds, st.sampled_from([beam_search, partial(sample, top_p=0.9, seed=0)]))
@torch.no_grad()
def test_cached_decoding_equals_uncached_and_a_batch_equals_its_cases(seed, search):
    decoder, views, weights = random_decoder(seed, cases=3)
    decoder.bias[END] += 1  # so that texts and cases end at different times
    plan, table = Search(4, 8, START, END), random_table(seed)

    def found(steps, cases):
        guided = {"guide": Guide(table, weights[cases] > 0, 0.3)} if search is beam_search else {}
        return search(steps, len(weights[cases]), plan, CPU, **guided)

    cached = found(DecoderSteps(decoder, decoder.remember(views, weights), 12, 8), slice(3))
    assert cached == found(Uncached(decoder, views, weights), slice(3))
    alone = decoder.remember(views.select(slice(1, 2)), weights[1:2])
    assert cached[1] == found(DecoderSteps(decoder, alone, 4, 8), slice(1, 2))[0]


@torch.no_grad()
def test_sampling_computes_each_beginning_once_and_nothing_after_an_end():
    steps = Uncached(*random_decoder(0, cases=1))
    [texts] = sample(steps, 1, Search(32, 8, START, END), CPU, 0.9, seed=0)
    beginnings = {(START, *text[:length]) for text in texts for length in range(min(len(text), 7) + 1)}
    assert sorted(map(tuple, steps.computed)) == sorted(beginnings)
    assert len(texts) == 32 and min(map(len, texts)) < 7
