"""A model version: from a case's features and answers to keywords, questions and drafts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from evidraft import evidence as logic
from evidraft.decoding.decoder import MAX_WORDS, Decoder, Memory
from evidraft.decoding.dmmcs import Guide, TagTable
from evidraft.decoding.kv_cache import DecoderSteps
from evidraft.decoding.sampling import sample
from evidraft.decoding.search import Search, beam_search
from evidraft.decoding.words import END, START, UNKNOWN, WordList, padded
from evidraft.drafting.brief import Brief, State
from evidraft.drafting.results import Draft, Opinion, Result, Word
from evidraft.drafting.style import Style
from evidraft.images.encoder import EncoderId, Features
from evidraft.images.views import Views
from evidraft.prediction.predictor import KeywordPredictor, Opinions
from evidraft.reading.answers import Answers
from evidraft.reading.tokens import tokenize
from evidraft.reading.vocabulary import Keyword, Role, Vocabulary
from evidraft.settings import DRAFTS, Settings, Writer

BEAMS = 5
SAMPLES = 32
SAMPLE_CANDIDATES = 16
SAMPLE_ALPHA = 0.15  # the samples stand for likely reports, which strong guidance would distort
TOP_P = {Writer.CHECKED: 0.7, Writer.NUCLEUS: 0.9}
RIVAL_WORDS = 8  # dissonance is quadratic, so it is taken among this many likeliest words
DIGITS = 6


@dataclass(frozen=True)
class Description:
    """All of a model that is not a tensor."""

    settings: Settings
    encoder: EncoderId | None  # None if it was trained on text alone
    feature_widths: tuple[int, int, int]
    keywords: tuple[Keyword, ...]
    words: tuple[str, ...]
    most_words: int  # in a free draft or sample
    style: Style


@dataclass(frozen=True)
class Query:
    id: str
    views: Sequence[Features]
    answers: Answers
    unreadable: bool = False  # it has images, and the model has never seen one


class Prepared(NamedTuple):
    """For some cases: what a text may say, and what the decoder needs to write one."""

    queries: Sequence[Query]
    opinions: Opinions
    briefs: list[Brief]
    memory: Memory


class Model(nn.Module):
    def __init__(self, description: Description, version: int = 0) -> None:
        super().__init__()
        self.description, self.version = description, version
        self.vocabulary, self.words = Vocabulary(description.keywords), WordList(description.words)
        settings = description.settings
        self.predictor = KeywordPredictor(self.vocabulary, settings.keyword_network, description.feature_widths)
        self.decoder = Decoder(len(self.words), len(self.vocabulary), settings.decoder)
        self.tags = TagTable(len(self.words), len(self.vocabulary))
        self.composer = description.style.composer(self.vocabulary)
        self.check, self.lexicon = self.composer.check, self.composer.check.lexicon

    @property
    def device(self) -> torch.device:
        return self.decoder.word.device

    @torch.no_grad()
    def consider(self, queries: Sequence[Query]) -> tuple[Views, Opinions]:
        views, strangeness = self.predictor.look([query.views for query in queries])
        strangeness[[query.unreadable for query in queries]] = torch.inf
        signs = torch.tensor([query.answers.signs(len(self.vocabulary)) for query in queries], device=self.device)
        opinions, unsure = self.predictor(views, strangeness, signs), torch.zeros_like(signs, dtype=torch.bool)
        for row, query in enumerate(queries):
            unsure[row, list(query.answers.unsure)] = True
        return views, opinions.without(unsure)

    @torch.no_grad()
    def prepare(self, queries: Sequence[Query]) -> Prepared:
        views, opinions = self.consider(queries)
        briefs = [self._brief(query, opinions, row) for row, query in enumerate(queries)]
        return Prepared(queries, opinions, briefs, self.decoder.remember(views, opinions.weight))

    def draft(self, queries: Sequence[Query], writer: Writer = Writer.CHECKED) -> list[Result]:
        return self.write(self.prepare(queries), writer) if queries else []

    def write(self, prepared: Prepared, writer: Writer = Writer.CHECKED) -> list[Result]:
        queries, opinions, briefs, memory = prepared
        found = self.decode(memory, opinions.weight > 0, writer)
        if writer == Writer.CHECKED:
            texts = [self.composer.write(brief, samples) for brief, samples in zip(briefs, found, strict=True)]
        else:
            prose = self.description.style.spelling.prose
            texts = [list(dict.fromkeys(map(prose, filter(None, own))))[:DRAFTS] for own in found]
        cases = zip(queries, self.as_drafts(texts, prepared), self.predictor.questions(opinions), strict=True)
        return [
            Result(
                query.id,
                self.version,
                bool(opinions.unfamiliar[row]),
                self._keywords(query.answers, opinions, row),
                [self.vocabulary.names[keyword] for keyword in questions],
                drafts,
            )
            for row, (query, drafts, questions) in enumerate(cases)
        ]

    @torch.no_grad()
    def as_drafts(self, texts: list[list[str]], prepared: Prepared) -> list[list[Draft]]:
        """Up to three texts of each case, checked and marked."""
        check = self.check
        return [
            [Draft(t, not check.faults(t, brief), check.spans(t, brief), w) for t, w in zip(own, words, strict=True)]
            for brief, own, words in zip(prepared.briefs, texts, self._words(texts, prepared.memory), strict=True)
        ]

    def decode(self, memory: Memory, has_tag: Tensor, writer: Writer) -> list[list[list[str]]]:
        """The decoder's own texts for each case, as words: for the checked writer, the samples to agree with."""
        samples = writer in TOP_P
        plan = Search(
            width=SAMPLES if samples else BEAMS,
            most_words=self.description.most_words,
            start=START,
            end=END,
            banned=(START,) if writer == Writer.CHECKED else (START, UNKNOWN),
            candidates=SAMPLE_CANDIDATES if writer == Writer.CHECKED else Search.candidates,
        )
        guide = None
        if writer in (Writer.CHECKED, Writer.DMMCS):
            worded = torch.tensor([role != Role.NORMAL for role in self.vocabulary.roles], device=self.device)
            alpha = SAMPLE_ALPHA if samples else float(self.tags.alpha)
            guide = Guide(self.tags, has_tag & worded, alpha)
        steps = DecoderSteps(self.decoder, memory, len(has_tag) * plan.width, plan.most_words)
        if samples:
            found = sample(steps, len(has_tag), plan, self.device, TOP_P[writer], self.description.settings.seed, guide)
        else:
            found = beam_search(steps, len(has_tag), plan, self.device, guide)
        return [list(map(self.words.decode, texts)) for texts in found]

    def _brief(self, query: Query, opinions: Opinions, row: int) -> Brief:
        present, absent = (
            sure[row].nonzero().flatten().tolist() for sure in (opinions.surely_present, opinions.surely_absent)
        )
        return Brief.from_answers(self.vocabulary, query.answers, present, absent, bool(opinions.unfamiliar[row]))

    def _keywords(self, answers: Answers, opinions: Opinions, row: int) -> dict[str, Opinion]:
        figures = torch.stack([opinions.probability[row], opinions.vacuity[row], opinions.dissonance[row]], 1)
        states = [State.PREDICTED if predicted else State.ABSENT for predicted in opinions.predicted[row].tolist()]
        for keyword in (*answers.yes, *answers.no):
            states[keyword] = State.CONFIRMED if keyword in answers.yes else State.REJECTED
        rows = zip(self.vocabulary.names, figures.double().round(decimals=DIGITS).tolist(), states, strict=True)
        return {
            name: Opinion(probability, vacuity, dissonance, state)
            for name, (probability, vacuity, dissonance), state in rows
        }

    def _words(self, texts: list[list[str]], memory: Memory) -> list[list[list[Word]]]:
        """Each word's uncertainty: the decoder's opinion at that point, having read the words before it."""
        tokens = [tokenize(text)[:MAX_WORDS] for own in texts for text in (*own, *[""] * DRAFTS)[:DRAFTS]]
        read = padded([[START, *self.words.encode(token.word for token in own)] for own in tokens]).to(self.device)
        evidence = self.decoder.evidence(self.decoder(read, memory))
        rivals = logic.belief(evidence).topk(min(RIVAL_WORDS, len(self.words))).values
        figures = torch.stack([logic.vacuity(evidence), logic.dissonance(rivals)], -1).double().round(decimals=DIGITS)
        words = [
            [Word(token.start, token.end, *pair) for token, pair in zip(own, row, strict=False)]
            for own, row in zip(tokens, figures.tolist(), strict=True)
        ]
        return [words[case * DRAFTS :][: len(own)] for case, own in enumerate(texts)]
