"""Learning from an archive which phrases state a keyword, such as "echogenic focus" for a gallstone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from evidraft.findings import Status
from evidraft.reading.language import english
from evidraft.reading.language.spelling import stem
from evidraft.reading.lexicon import GLUE, Key, LearnedWording, key_for, may_interrupt, names_keyword
from evidraft.reading.mining.corpus import TaggedText, even_sample
from evidraft.reading.parsing.sentence import Sentence
from evidraft.reading.parsing.tagging import Kind
from evidraft.reading.reader import Reader
from evidraft.reading.sections import ASSERTING
from evidraft.reading.vocabulary import Role, Vocabulary
from evidraft.settings import MIN_PATIENTS

LONGEST = 4  # words, glue aside
PRECISION = 0.7  # of the reports that hold a phrase, the share that must have the keyword; tags are often left out
MARGIN = 0.3  # by which that share must exceed the keyword's own, among the reports that do not name it
WHOLE = 0.75  # a longer phrase that explains this share of what a shorter one does is the whole of it
_NOUNS = {"size", "contour", "silhouette", "structure", "area", "areas"}  # fillers that may be part of a wording


@dataclass
class _Candidate:
    reports: set[int] = field(default_factory=set)
    forms: Counter[str] = field(default_factory=Counter)
    names_a_thing: bool = False  # it is more than a site or a descriptor
    uses: list[tuple[int, frozenset[str]]] = field(default_factory=list)  # a report, and its sentence's stems

    @property
    def phrase(self) -> str:
        return self.forms.most_common(1)[0][0]


def learn_reader(vocabulary: Vocabulary, reports: Sequence[TaggedText]) -> Reader:
    """One that also knows the wordings which explain the reports in which a keyword is tagged but not named."""
    reports, given = even_sample(reports), Reader(vocabulary)
    candidates = defaultdict[Key, _Candidate](_Candidate)
    tagged, named = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    phrases_of: dict[str, tuple[list[tuple[Key, str, bool]], frozenset[str]]] = {}
    for number, report in enumerate(reports):
        for keyword in report.keywords:
            tagged[keyword].add(number)
        for statement in given.statements(report.text):
            for mention in statement.mentions:
                named[mention.keyword].update([number] * mention.finding.holds)
            sentence = statement.sentence
            if sentence.text not in phrases_of:
                phrases_of[sentence.text] = list(_phrases(sentence)), frozenset(_contexts(sentence))
            own, stems = phrases_of[sentence.text]
            for key, form, names_a_thing in own if statement.section in ASSERTING else ():
                candidate = candidates[key]
                candidate.reports.add(number)
                candidate.forms[form] += 1
                candidate.names_a_thing |= names_a_thing
                candidate.uses.append((number, stems))
    learner = _Learner(reports, {key: own for key, own in candidates.items() if len(own.reports) >= MIN_PATIENTS})
    keywords = vocabulary.with_role(Role.FINDING, Role.ANATOMY)
    learned = [wording for k in keywords for wording in learner.learn(vocabulary, k, tagged[k], named[k])]
    return Reader(vocabulary, [*learned, *_compounds(given, reports)])


def _compounds(reader: Reader, reports: Sequence[TaggedText]) -> Iterator[LearnedWording]:
    """Two wordings that touch, where the tags take them for one thing: a "nodular opacity" that is no nodule."""
    uses = defaultdict[tuple[Key, int, int], dict[str, TaggedText]](dict)
    forms: dict[Key, str] = {}
    for report in reports:
        for statement in reader.statements(report.text):
            for one, other in pairwise(m for m in statement.mentions if m.finding.holds):
                if one.piece.end == other.piece.start and one.keyword != other.keyword:
                    form = " ".join(t.word for t in statement.sentence.tokens[one.piece.start : other.piece.end])
                    forms.setdefault(key_for(form), form)
                    uses[key_for(form), one.keyword, other.keyword][report.patient] = report
    for (key, *pair), own in uses.items():
        (least, _), (most, meant) = sorted((sum(k in r.keywords for r in own.values()) / len(own), k) for k in pair)
        if len(own) > MIN_PATIENTS and least < 0.5 and most >= PRECISION:
            yield LearnedWording(reader.vocabulary.names[meant], forms[key])


class _Learner:
    def __init__(self, reports: Sequence[TaggedText], candidates: dict[Key, _Candidate]) -> None:
        self._patients, self._candidates = [report.patient for report in reports], candidates
        self._keys_of = defaultdict[int, list[Key]](list)
        for key, candidate in candidates.items():
            for number in candidate.reports:
                self._keys_of[number].append(key)

    def learn(
        self, vocabulary: Vocabulary, keyword: int, tagged: set[int], named: set[int]
    ) -> Iterator[LearnedWording]:
        """A greedy cover, in which the keyword's own words come first."""
        unexplained, own = tagged - named, vocabulary.keywords[keyword]
        usual = len(unexplained) / max(1, len(self._patients) - len(named))
        options: dict[tuple[Key, str], set[int]] = {}
        is_own: dict[Key, bool] = {}
        for key, count in Counter(key for number in unexplained for key in self._keys_of[number]).items():
            if count < MIN_PATIENTS:
                continue
            candidate = self._candidates[key]
            is_own[key] = names_keyword(candidate.phrase, own)
            least = PRECISION if is_own[key] else max(PRECISION, usual + MARGIN)
            if is_own[key] or candidate.names_a_thing:
                options |= {(key, context): holders for context, holders in _precise(candidate, key, tagged, least)}

        def gain(option: tuple[Key, str]) -> float:
            holders = options[option]
            return len(holders & unexplained) - len(holders - tagged) - 0.1 * bool(option[1]) * len(holders)

        def explains(option: tuple[Key, str]) -> bool:
            """Not so a word that mostly stands beside a known wording, as "changes" does beside "degenerative"."""
            new = options[option] & unexplained
            is_shared = len({self._patients[number] for number in new}) >= MIN_PATIENTS
            return is_shared and 2 * len(new) >= len(options[option] & tagged)

        left = list(options)
        while left := list(filter(explains, left)):
            best = max(left, key=lambda option: (is_own[option[0]], gain(option), option))
            whole = [
                option
                for option in left
                if set(best[0]) <= set(option[0])
                and is_own[option[0]] == is_own[best[0]]
                and option[1] in ("", best[1])
                if len(options[option] & options[best] & unexplained) >= WHOLE * len(options[best] & unexplained)
            ]
            key, context = max(whole, key=lambda option: (len(option[0]), gain(option), option))
            yield LearnedWording(own.name, self._candidates[key].phrase, context)
            unexplained -= options[key, context]


def _precise(candidate: _Candidate, key: Key, tagged: set[int], least: float) -> Iterator[tuple[str, set[int]]]:
    """The reports that hold the phrase, alone or else with one more word, where enough of them have the keyword."""

    def is_precise(holders: set[int]) -> bool:
        return len(holders & tagged) >= least * (len(holders) + 1)

    if is_precise(candidate.reports):
        yield "", candidate.reports
    if candidate.names_a_thing and len(candidate.reports - tagged) >= MIN_PATIENTS and len(key) > 1:
        beside = defaultdict[str, set[int]](set)
        for number, stems in candidate.uses:
            for context in stems.difference(key):
                beside[context].add(number)
        yield from ((context, own) for context, own in beside.items() if len(own) > MIN_PATIENTS and is_precise(own))


def _contexts(sentence: Sentence) -> Iterator[str]:
    """Where a thing is tells what it is: an echogenic focus in the lumen, or on the wall."""
    for piece in sentence.pieces:
        if piece.kind == Kind.SITE:
            yield from (stem(token.word) for token in sentence.tokens[piece.start : piece.end])


def _phrases(sentence: Sentence) -> Iterator[tuple[Key, str, bool]]:
    """Runs of asserted words that no known wording covers, with and without their adverbs."""
    words, kinds = [token.word for token in sentence.tokens], dict[int, Kind]()
    for phrase in sentence.phrases:
        for piece in phrase.pieces if not phrase.normal else ():
            is_word = piece.end - piece.start == 1 or piece.kind != Kind.DESCRIPTOR or may_interrupt(words[piece.start])
            is_telling = piece.kind in (Kind.UNREAD, Kind.SITE, Kind.DESCRIPTOR) or piece.value in _NOUNS
            if is_word and is_telling and piece.status in (Status.PRESENT, Status.POSSIBLE):
                kinds |= dict.fromkeys(range(piece.start, piece.end), piece.kind)
    usable = {at for at in kinds if words[at].isalpha() and not english.is_placeholder(words[at])}
    for start in sorted(usable):
        every = list[int]()
        for at in range(start, len(words)):
            if words[at] not in GLUE and not may_interrupt(words[at]) and at not in usable:
                break
            every.append(at)
            firm = [place for place in every if not may_interrupt(words[place])]
            if at not in usable or may_interrupt(words[at]) or "not" in words[start:at]:
                continue
            if sum(words[place] not in GLUE for place in firm) > LONGEST:
                break
            # An adverb that leads belongs to a descriptor: "mildly hyperechoic".
            form = " ".join(words[place] for place in ([start, *firm] if may_interrupt(words[start]) else firm))
            if not may_interrupt(words[start]) or kinds[start] == Kind.DESCRIPTOR == kinds.get(start + 1):
                yield key_for(form), form, any(kinds.get(place) == Kind.UNREAD for place in firm)
