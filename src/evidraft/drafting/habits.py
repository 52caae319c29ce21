"""What the archive says and never says beside each keyword."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.special import pdtr

from evidraft.reading import english
from evidraft.reading.corpus import ReadArchive, count_patients, placed_sentences
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.mentions import Sentence, Stance
from evidraft.reading.tokens import Words
from evidraft.reading.vocabulary import Role

T = TypeVar("T")

COMPANION_SHARE = 0.9  # of a wording's sentences, for a word that completes it: "degenerative changes"
SITE_SHARE = 0.97  # and for one that places it, which nobody has confirmed: "of the spine"
CLASH_LIFT = 0.6  # a statement clashes with a keyword beside which it is this much rarer than elsewhere
BACKING_LIFT = 0.5
NEARBY = 0.25  # a finding is reported about where its normal statement would have stood, on a scale of 0 to 1
SIGNIFICANCE = 0.01
FEWEST_PAIRINGS = 2  # with fewer reports that hold both, a normal statement is taken to contradict a keyword


@dataclass(frozen=True)
class Subject:
    """Something that reports call normal, such as the heart."""

    backed_by: tuple[int, ...]  # the findings whose absence the statement expresses, the plainest first
    clashes: frozenset[int]  # every finding that must be absent for it to be said


@dataclass(frozen=True)
class Habits:
    """Words are kept as their stems."""

    companions: dict[str, frozenset[str]] = field(default_factory=dict)  # "tortuous" -> "aorta"
    subjects: dict[str, Subject] = field(default_factory=dict)
    denial_clashes: dict[str, frozenset[int]] = field(default_factory=dict)  # a denied word -> findings it avoids

    @classmethod
    def from_archive(cls, archive: ReadArchive, lexicon: Lexicon) -> "Habits":
        companions = _companions(archive, lexicon)
        findings = lexicon.vocabulary.with_role(Role.FINDING)
        tagged = _incidence([report.keywords for report, _ in archive], findings).tocsr()
        worded: defaultdict[str, set[int]] = defaultdict(set)  # a stem -> the findings that are worded with it
        for wording in lexicon.wordings:
            if lexicon.vocabulary.roles[wording.keyword] == Role.FINDING:
                for stem in content_stems(wording.words) | companions.get(wording_key(wording.words), set()):
                    worded[stem].add(wording.keyword)

        subjects, (finding_place, subject_place) = {}, _places(archive)
        for stem, said in _reports_with(archive, Stance.NORMAL):
            lifts, doubtful = _avoided(said, tagged)
            backing = [findings[column] for column, lift in lifts.items() if lift <= BACKING_LIFT]
            backing = [k for k in backing if abs(finding_place.get(k, math.inf) - subject_place[stem]) <= NEARBY]
            backing += sorted(worded[stem] - set(backing))
            if backing:
                subjects[stem] = Subject(
                    tuple(backing), frozenset(backing) | {findings[c] for c in (*lifts, *doubtful)}
                )
        denial_clashes = {
            stem: frozenset(findings[column] for column in _avoided(said, tagged)[0])
            for stem, said in _reports_with(archive, Stance.DENIED)
        }
        return cls(companions, subjects, denial_clashes)

    def companions_of(self, wording: Words) -> frozenset[str]:
        return self.companions.get(wording_key(wording), frozenset())


def wording_key(words: Words) -> str:
    return " ".join(map(english.singular, words))


def content_stems(words: Iterable[str]) -> set[str]:
    return {english.stem(word) for word in words if english.is_content(word)}


def stems_in(sentence: Sentence, stance: Stance) -> set[str]:
    """What the parts of a sentence with this stance are about. "Clear" and "intact" say which normality is meant."""
    framing = {"normal", "normally", "unremarkable", "negative", "free"} | english.NORMAL_FILLERS | english.ABNORMALITY
    words = (word for word, own in zip(sentence.words, sentence.stances, strict=True) if own == stance)
    return content_stems(word for word in words if word not in framing and (stance, word) != (Stance.DENIED, "clear"))


def _companions(archive: ReadArchive, lexicon: Lexicon) -> dict[str, frozenset[str]]:
    uses: Counter[str] = Counter()
    as_site: Counter[tuple[str, str]] = Counter()
    beside: list[tuple[str, tuple[str, str]]] = []
    for patient, sentence, _ in placed_sentences(archive):
        asserted = [at for at in sentence.free if sentence.stances[at] == Stance.ASSERTED]
        for key, end in {
            wording_key(m.wording.words): m.end for m in sentence.mentions if m.stance == Stance.ASSERTED
        }.items():
            uses[key] += 1
            beside += [(patient, (key, stem)) for stem in content_stems(sentence.words[at] for at in asserted)]
            link = next((at for at in asserted if at >= end and sentence.words[at] in english.PREPOSITIONS), math.inf)
            as_site.update((key, stem) for stem in content_stems(sentence.words[at] for at in asserted if at > link))
    together = Counter(pair for _, pair in beside)
    shares = {(key, stem): together[key, stem] / (uses[key] + 1) for key, stem in count_patients(beside)}
    owner = {wording_key(wording.words): wording.keyword for wording in lexicon.wordings}
    certain = {
        (owner[key], stem)
        for (key, stem), share in shares.items()
        if share >= (SITE_SHARE if 2 * as_site[key, stem] > together[key, stem] else COMPANION_SHARE)
    }
    companions = defaultdict(set)
    for (key, stem), share in shares.items():  # what "tortuous" is always said of, "tortuosity" is of too
        if (owner[key], stem) in certain and share > 0.5:
            companions[key].add(stem)
    return {key: frozenset(stems) for key, stems in sorted(companions.items())}


def _places(archive: ReadArchive) -> tuple[dict[int, float], dict[str, float]]:
    """Where in a report each keyword is asserted, and each subject called normal, on average."""
    keywords, subjects = defaultdict(list), defaultdict(list)
    for _, sentence, place in placed_sentences(archive):
        for mention in sentence.mentions:
            if mention.affirmed:
                keywords[mention.keyword].append(place)
        for stem in stems_in(sentence, Stance.NORMAL):
            subjects[stem].append(place)
    return {k: fmean(places) for k, places in keywords.items()}, {s: fmean(places) for s, places in subjects.items()}


def _reports_with(archive: ReadArchive, stance: Stance) -> Iterator[tuple[str, np.ndarray]]:
    """For each stem that enough patients share in this stance, which reports have it so."""
    partial = {"otherwise", "remainder", "remaining", "left", "right"} if stance == Stance.NORMAL else set()
    stems = [
        {stem for sentence in sentences if partial.isdisjoint(sentence.words) for stem in stems_in(sentence, stance)}
        for _, sentences in archive
    ]
    shared = count_patients(
        (report.patient, stem) for (report, _), own in zip(archive, stems, strict=True) for stem in own
    )
    said = _incidence(stems, sorted(shared)).tocsc()
    return ((stem, _column(said, at)) for at, stem in enumerate(sorted(shared)))


def _incidence(members: Sequence[Iterable[T]], columns: Sequence[T]) -> sparse.coo_array:
    """[members, columns], with a one where a member holds a column. Dense, it would not fit a large archive."""
    places = {column: at for at, column in enumerate(columns)}
    pairs = [(row, places[thing]) for row, own in enumerate(members) for thing in own if thing in places]
    rows, held = np.array(pairs, dtype=int).reshape(-1, 2).T
    return sparse.coo_array((np.ones_like(rows), (rows, held)), shape=(len(members), len(columns)))


def _column(table: sparse.csr_array | sparse.csc_array, at: int) -> np.ndarray:
    return table[:, [at]].toarray()[:, 0] > 0


def _avoided(said: np.ndarray, tagged: sparse.csr_array) -> tuple[dict[int, float], list[int]]:
    """The columns of `tagged` that a statement plainly avoids, with their lift; and all that it may avoid.

    Each avoided finding's reports are set aside before the next is sought: "the heart is normal" is rare beside an
    effusion only because an effusion often comes with cardiomegaly.
    """
    observed, expected = _pairings(said, tagged)
    doubtful = (observed < FEWEST_PAIRINGS) | (observed < CLASH_LIFT * expected)
    lifts: dict[int, float] = {}
    while (chance := np.where(observed < CLASH_LIFT * expected, pdtr(observed, expected), 1)).min(
        initial=1
    ) < SIGNIFICANCE:
        column = int(chance.argmin())
        lifts[column] = float(observed[column] / expected[column])
        others = ~_column(tagged, column)
        said, tagged = said[others], tagged[others]
        observed, expected = _pairings(said, tagged)
    return lifts, np.flatnonzero(doubtful).tolist()


def _pairings(said: np.ndarray, tagged: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """How often a statement stands beside each finding, and how often it would if the finding made no difference.

    The usual rate is that of the other reports with a finding, where there are enough of them, since a template for
    normal studies avoids every finding alike.
    """
    sizes, observed, abnormal = tagged.sum(0), said @ tagged, np.diff(tagged.indptr) > 0
    others = abnormal.sum() - sizes
    rate_overall = (said.sum() - observed) / np.maximum(len(said) - sizes, 1)
    rate_if_abnormal = ((said & abnormal).sum() - observed) / np.maximum(others, 1)
    return observed, sizes * np.where(others >= 30, rate_if_abnormal, rate_overall)
