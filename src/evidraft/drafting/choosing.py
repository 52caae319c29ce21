"""The decoder's choice among checked reports, steered by DMMCS, and its uncertainty about each word."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from evidraft import evidence as logic
from evidraft.decoding.decoder import MAX_WORDS, Decoder, Memory
from evidraft.decoding.dmmcs import TagTable, dmmcs_cost
from evidraft.decoding.words import END, START, UNKNOWN, WordList, padded
from evidraft.drafting.results import Word
from evidraft.reading.language.tokens import tokenize

ALPHA = 0.15  # the reports state their findings already, so DMMCS only has to prefer the archive's words for them
DECODER = 0.6  # the weight of the decoder's log probability beside the phrasebook's
WORD = 1.6  # times the mean cost of a word that each one is allowed, lest the shortest report win
RIVAL_WORDS = 8  # dissonance is quadratic, so it is taken among this many likeliest words
DIGITS = 6


@dataclass(frozen=True)
class Reading:
    """Some texts of one case, as the decoder reads them."""

    texts: Sequence[str]
    ids: list[list[int]]
    evidence: Tensor  # [texts, words + 1, vocabulary] for each word and for the end

    @classmethod
    def from_texts(cls, texts: Sequence[str], words: WordList, decoder: Decoder, memory: Memory) -> Reading:
        ids = [words.encode(token.word for token in tokenize(text)[:MAX_WORDS]) for text in texts]
        read = padded([[START, *own] for own in ids]).to(decoder.word.device)
        return cls(texts, ids, decoder.evidence(decoder(read, memory)))

    def log_probability(self) -> Tensor:
        """[texts], without the words that the decoder does not know, such as sizes."""
        targets = padded([[*own, END] for own in self.ids]).to(self.evidence.device)
        own = ((self.evidence.gather(2, targets[..., None])[..., 0] + 1) / logic.strength(self.evidence)).log()
        lengths = targets.new_tensor([len(ids) for ids in self.ids])
        counts = (torch.arange(targets.shape[1], device=targets.device) <= lengths[:, None]) & (targets != UNKNOWN)
        return ((own - WORD * own[counts].mean()) * counts).sum(1)

    def words(self, text: str) -> list[Word]:
        """Each word's uncertainty: the decoder's opinion at that point, having read the words before it."""
        evidence = self.evidence[self.texts.index(text)]
        rivals = logic.belief(evidence).topk(min(RIVAL_WORDS, evidence.shape[-1])).values
        figures = torch.stack([logic.vacuity(evidence), logic.dissonance(rivals)], -1).double().round(decimals=DIGITS)
        tokens = tokenize(text)[:MAX_WORDS]
        return [Word(token.start, token.end, *pair) for token, pair in zip(tokens, figures.tolist(), strict=False)]


def ranked(reading: Reading, counted: Sequence[float], tags: TagTable, has_tag: Tensor) -> list[int]:
    """The texts' numbers, best first. `counted` is the phrasebook's log probability of each."""
    score = reading.evidence.new_tensor(counted) + DECODER * reading.log_probability()
    penalty = torch.stack([tags.penalty(ids, has_tag) for ids in reading.ids])
    return dmmcs_cost(penalty, score, ALPHA).argsort(stable=True).tolist()
