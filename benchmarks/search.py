"""evidraft's beam search against transformers' `generate`, on decoders of one size, and what DMMCS adds to it.

The weights are random and no text may end, so that every search writes the same number of words.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel

from benchmarks.timing import Row, medians
from evidraft import Settings
from evidraft.decoding.decoder import Decoder
from evidraft.decoding.dmmcs import Guide, TagTable
from evidraft.decoding.kv_cache import DecoderSteps
from evidraft.decoding.search import REPEAT, Search, beam_search
from evidraft.decoding.words import END, START
from evidraft.drafting.model import BEAMS
from evidraft.images.views import SUMMARY_WIDTH, TOKEN_WIDTH, TOKENS, Views

WORDS, KEYWORDS, TAGS, LENGTH = 1000, 64, 5, 40
SIZE = Settings().decoder


class Searches:
    def __init__(self, cases: int) -> None:
        torch.manual_seed(0)
        self.decoder, self.table = Decoder(WORDS, KEYWORDS, SIZE).eval(), TagTable(WORDS, KEYWORDS)
        self.table.similarity.uniform_()
        present = torch.ones(cases, 1, dtype=torch.bool)
        self.views = Views(torch.randn(cases, SUMMARY_WIDTH), torch.randn(cases, 1, TOKENS, TOKEN_WIDTH), present)
        self.has_tag = torch.rand(cases, KEYWORDS).argsort(1) < TAGS
        config = GPT2Config(
            vocab_size=WORDS,
            n_embd=SIZE.width,
            n_layer=SIZE.blocks,
            n_head=SIZE.heads,
            n_inner=2 * SIZE.width,
            activation_function="gelu",
            add_cross_attention=True,
            bos_token_id=START,
            eos_token_id=END,
            pad_token_id=END,
        )
        self.peer, self.encoded = GPT2LMHeadModel(config).eval(), torch.randn(cases, 1 + TOKENS + TAGS, SIZE.width)

    @torch.no_grad()
    def ours(self, guided: bool) -> None:
        cases, memory = len(self.has_tag), self.decoder.remember(self.views, self.has_tag.float())
        steps = DecoderSteps(self.decoder, memory, cases * BEAMS, LENGTH)
        guide = Guide(self.table, self.has_tag, 0.5) if guided else None
        found = beam_search(steps, cases, Search(BEAMS, LENGTH, START, END, (END,)), torch.device("cpu"), guide)
        assert len(found[0][0]) == LENGTH

    def usual(self) -> None:
        found = self.peer.generate(
            torch.full((len(self.encoded), 1), START),
            attention_mask=torch.ones(len(self.encoded), 1, dtype=torch.long),
            encoder_hidden_states=self.encoded,
            num_beams=BEAMS,
            min_new_tokens=LENGTH,
            max_new_tokens=LENGTH,
            no_repeat_ngram_size=REPEAT,
        )
        assert found.shape[1] == 1 + LENGTH


def run(scratch: Path) -> Iterator[Row]:
    for cases, repeats in ((1, 101), (32, 21)):
        searches, name = Searches(cases), f"{cases} × {BEAMS} beams × {LENGTH} words"
        works = (partial(searches.ours, False), partial(searches.ours, True), searches.usual)
        plain, guided, usual = medians(*works, repeats=repeats)
        yield Row(f"Beam search, {name}, against `generate`", 1000 * plain, 1000 * usual, "ms")
        yield Row(f"Time that DMMCS adds, {name}", 100 * (guided / plain - 1), unit="%")
