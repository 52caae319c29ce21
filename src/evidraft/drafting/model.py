"""A model version: from a case's features and answers to keywords, questions and drafts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from evidraft.decoding.decoder import Decoder, Memory
from evidraft.decoding.dmmcs import Guide, TagTable
from evidraft.decoding.kv_cache import DecoderSteps
from evidraft.decoding.sampling import sample
from evidraft.decoding.search import Search, beam_search
from evidraft.decoding.words import END, START, UNKNOWN, WordList, prose
from evidraft.drafting.brief import Brief, State
from evidraft.drafting.choosing import DIGITS, Reading, ranked
from evidraft.drafting.phrasebook.book import Phrasebook, Template
from evidraft.drafting.results import OWN_WRITER, Draft, Opinion, Result
from evidraft.drafting.writing.composer import Composer
from evidraft.images.encoder import EncoderId, Features
from evidraft.images.views import Views
from evidraft.prediction.predictor import KeywordPredictor, Opinions
from evidraft.reading.answers import Answers
from evidraft.reading.reader import Reader
from evidraft.reading.sections import sections_of
from evidraft.reading.vocabulary import Keyword, Role, Vocabulary
from evidraft.settings import DRAFTS, Settings, Writer

BEAMS = 5
SAMPLES = 32
TOP_P = 0.9

Look = tuple[Views, Tensor]  # some cases' views, and how strange each case is


@dataclass(frozen=True)
class Description:
    """All of a model that is not a tensor."""

    settings: Settings
    encoder: EncoderId | None  # None if it was trained on text alone
    feature_widths: tuple[int, int, int]
    keywords: tuple[Keyword, ...]
    words: tuple[str, ...]
    most_words: int  # in a free draft
    phrasebook: Phrasebook | None = None  # None until a model of format 1 has learned one
    templates: tuple[Template, ...] = ()  # the workspace's, which no model file holds
    lenses: tuple[EncoderId, ...] = ()  # to whose patches the keywords attend; the encoder may be one
    patch_widths: tuple[int, ...] = ()  # of each lens
    implications: tuple[tuple[str, str], ...] = ()  # the first keyword never came without the second

    @property
    def encoders(self) -> tuple[EncoderId, ...]:
        return tuple(dict.fromkeys((self.encoder, *self.lenses))) if self.encoder else ()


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
        lenses = {lens.key: width for lens, width in zip(description.lenses, description.patch_widths, strict=True)}
        self.predictor = KeywordPredictor(
            self.vocabulary, settings.keyword_network, description.feature_widths, lenses, description.implications
        )
        self.decoder = Decoder(len(self.words), len(self.vocabulary), settings.decoder)
        self.tags = TagTable(len(self.words), len(self.vocabulary))
        book = description.phrasebook or Phrasebook()
        self.reader = Reader(self.vocabulary, book.wordings)
        self.composer = Composer(book, self.reader, description.templates)
        self.check = self.composer.check
        self._worded = torch.tensor([role != Role.NORMAL for role in self.vocabulary.roles], dtype=torch.bool)

    @property
    def device(self) -> torch.device:
        return self.decoder.word.device

    @torch.no_grad()
    def look(self, queries: Sequence[Query]) -> Look:
        """What does not depend on the answers."""
        views, strangeness = self.predictor.look([query.views for query in queries])
        strangeness[[query.unreadable for query in queries]] = torch.inf
        return views, strangeness

    @torch.no_grad()
    def consider(self, queries: Sequence[Query], look: Look | None = None) -> tuple[Views, Opinions]:
        views, strangeness = look or self.look(queries)
        given = np.array([query.answers.signs(len(self.vocabulary)) for query in queries], np.int64)
        signs = torch.from_numpy(given).to(self.device)  # torch reads long lists several times slower than numpy
        opinions, unsure = self.predictor(views, strangeness, signs), torch.zeros_like(signs, dtype=torch.bool)
        for row, query in enumerate(queries):
            unsure[row, list(query.answers.unsure)] = True
        return views, opinions.without(unsure)

    @torch.no_grad()
    def prepare(self, queries: Sequence[Query], look: Look | None = None) -> Prepared:
        views, opinions = self.consider(queries, look)
        briefs = [self._brief(query, opinions, row) for row, query in enumerate(queries)]
        return Prepared(queries, opinions, briefs, self.decoder.remember(views, opinions.weight))

    def draft(self, queries: Sequence[Query], writer: Writer = Writer.CHECKED) -> list[Result]:
        return self.write(self.prepare(queries), writer) if queries else []

    @torch.no_grad()
    def write(self, prepared: Prepared, writer: Writer = Writer.CHECKED) -> list[Result]:
        queries, opinions, _, memory = prepared
        if writer == Writer.CHECKED:
            drafts = [self.checked_drafts(prepared, row) for row in range(len(queries))]
        else:
            terms = (self.composer.habits.term(keyword) for keyword in range(len(self.vocabulary)))
            spelling = {word.lower(): word for term in terms for word in re.findall(r"\b[A-Z][A-Z\d]+\b", term)}
            found = self.decode(memory, opinions.weight > 0, writer)
            texts = [list(dict.fromkeys(prose(words, spelling) for words in own if words))[:DRAFTS] for own in found]
            drafts = [self._free_drafts(own, prepared, row) for row, own in enumerate(texts)]
        paying = zip(queries, self.predictor.worthwhile(opinions), strict=True)
        worth = [[] if query.answers.rest_normal else own for query, own in paying]
        cases = zip(queries, drafts, self.predictor.questions(opinions), worth, strict=True)
        return [
            Result(
                query.id,
                self.version,
                bool(opinions.unfamiliar[row]),
                self._keywords(query.answers, opinions, row),
                [self.vocabulary.names[keyword] for keyword in dict.fromkeys(pays + questions)],
                own,
                [*query.answers.findings, *query.answers.denials],
                len(pays),
            )
            for row, (query, own, questions, pays) in enumerate(cases)
        ]

    @torch.no_grad()
    def checked_drafts(self, prepared: Prepared, row: int, theirs: Sequence[str] = ()) -> list[Draft]:
        """The best report; then any in wordings that await approval; then the next best. `theirs` must stand in it."""
        brief, candidates = prepared.briefs[row], self.composer.write(prepared.briefs[row], theirs)
        texts, plainest = [candidate.text for candidate in candidates], "" if theirs else self.composer.plainest(brief)
        if not (texts or plainest):
            return []
        reading = Reading.from_texts(texts or [plainest], self.words, self.decoder, prepared.memory.of(row))
        if len(texts) > 1 and self.composer.habits.book.reports:
            has_tag = (prepared.opinions.weight[row] > 0) & self._worded.to(self.device)
            candidates = [candidates[at] for at in ranked(reading, [c.score for c in candidates], self.tags, has_tag)]

        def passing(waits: bool) -> Iterator[str]:
            own = (candidate.text for candidate in candidates if bool(candidate.unapproved) == waits)
            return (text for text in own if not self.check.faults(text, brief, unapproved=waits))

        approved = passing(waits=False)
        if first := next(approved, None):
            chosen = islice(chain([first], islice(passing(waits=True), DRAFTS - 1), approved), DRAFTS)
            return [self._draft(text, brief, reading, checked=True) for text in chosen]
        return self._free_drafts([plainest], prepared, row) if plainest else []

    def _free_drafts(self, texts: Sequence[str], prepared: Prepared, row: int) -> list[Draft]:
        if not texts:
            return []
        brief, reading = (
            prepared.briefs[row],
            Reading.from_texts(texts, self.words, self.decoder, prepared.memory.of(row)),
        )
        return [self._draft(text, brief, reading, not self.check.faults(text, brief)) for text in texts]

    def _draft(self, text: str, brief: Brief, reading: Reading, checked: bool) -> Draft:
        sections, check = sections_of(text), self.check
        spans, unapproved = check.spans(text, brief), check.unapproved(text, brief)
        return Draft(
            text, checked, spans, reading.words(text), OWN_WRITER, sections if len(sections) > 1 else {}, unapproved
        )

    def decode(self, memory: Memory, has_tag: Tensor, writer: Writer) -> list[list[list[str]]]:
        """The decoder's own texts for each case, as words."""
        width = SAMPLES if writer == Writer.NUCLEUS else BEAMS
        plan = Search(width, self.description.most_words, START, END, banned=(START, UNKNOWN))
        steps = DecoderSteps(self.decoder, memory, len(has_tag) * plan.width, plan.most_words)
        if writer == Writer.NUCLEUS:
            found = sample(steps, len(has_tag), plan, self.device, TOP_P, self.description.settings.seed)
        else:
            tags = has_tag & self._worded.to(self.device)
            guide = Guide(self.tags, tags, float(self.tags.alpha)) if writer == Writer.DMMCS else None
            found = beam_search(steps, len(has_tag), plan, self.device, guide)
        return [list(map(self.words.decode, texts)) for texts in found]

    def _brief(self, query: Query, opinions: Opinions, row: int) -> Brief:
        present, absent = (
            sure[row].nonzero().flatten().tolist() for sure in (opinions.surely_present, opinions.surely_absent)
        )
        return Brief.from_answers(self.reader, query.answers, present, absent, bool(opinions.unfamiliar[row]))

    def _keywords(self, answers: Answers, opinions: Opinions, row: int) -> dict[str, Opinion]:
        figures = torch.stack([opinions.probability[row], opinions.vacuity[row], opinions.dissonance[row]])
        states = [State.ABSENT] * len(self.vocabulary)
        for keyword in opinions.predicted[row].nonzero().flatten().tolist():
            states[keyword] = State.PREDICTED
        for keyword in (*answers.yes, *answers.no):
            states[keyword] = State.CONFIRMED if keyword in answers.yes else State.REJECTED
        probability, vacuity, dissonance = figures.double().round(decimals=DIGITS).tolist()
        found = map(Opinion, probability, vacuity, dissonance, states, strict=True)
        return dict(zip(self.vocabulary.names, found, strict=True))
