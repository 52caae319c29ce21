"""A phrasebook under today's vocabulary: what may be written, and beside what."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from evidraft.drafting.phrasebook.book import Pattern, Phrasebook, Traits, Usage
from evidraft.drafting.phrasebook.routine import concludes, is_acute_only, topics_of
from evidraft.drafting.phrasebook.usages import traits_of
from evidraft.drafting.phrasebook.usuals import avoids
from evidraft.findings import Finding, Status
from evidraft.reading.comparing import calls_normal, is_shadow, organs_of
from evidraft.reading.language import english, terms
from evidraft.reading.language.attributes import GRADE_STEPS, LASTING
from evidraft.reading.language.spelling import stem
from evidraft.reading.lexicon import EQUIVALENTS, key_for
from evidraft.reading.parsing.sentence import Sentence
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import EVIDENT_KEYWORDS, Role, key_of, natural_name
from evidraft.settings import MIN_PATIENTS

# How often, against chance, the archive must put a routine line beside a finding in the same organ.
GROUND = 0.4
PRIOR = 3  # reports that are like any other
ENOUGH_TO_JUDGE = 10  # reports of a keyword
CARRIED, CLEARED = 0.5, 0.5  # the share of them whose impression states it, and whose says that nothing is acute
_SPELLINGS = {key_of(term): term for keyword in EVIDENT_KEYWORDS for term in (keyword.name, *keyword.synonyms)}
_AIRSPACE = frozenset(map(stem, ("opacity", "airspace")))
_WHOLE_LUNG = frozenset(map(stem, terms.OF_THE_WHOLE_LUNG))
_URGENT, _NOTABLE = frozenset(map(stem, terms.URGENT)), frozenset(map(stem, terms.NOTABLE))


@dataclass(frozen=True)
class _Claim:
    """What a routine sentence says, whichever finding it is held against."""

    denials: list[Finding]
    denies_shadows: bool
    is_normal: bool
    only_denies: bool
    excepts: bool
    organs: frozenset[str]
    topics: list[tuple[int, Counter[int]]]  # each one's reports, and those with each keyword
    beside: Counter[int]  # its own reports with each keyword


class Habits:
    def __init__(self, book: Phrasebook, reader: Reader) -> None:
        self.book, self.reader, self.vocabulary = book, reader, reader.vocabulary
        self._usages: dict[int, Usage] = {}
        self.counts = self.by_keyword({name: usage.reports for name, usage in book.usages.items()})
        for name, usage in book.usages.items():  # after a merge, the keyword's own usage stands
            keyword = self.vocabulary.get(name)
            if keyword is not None and (keyword not in self._usages or name == self.vocabulary.names[keyword]):
                self._usages[keyword] = usage
        self._topics = {name: (own.reports, self.by_keyword(own.beside)) for name, own in book.topics.items()}
        self.stating = defaultdict[int, list[int]](list)  # the numbers of the patterns that state a keyword first
        for number, pattern in enumerate(book.patterns):
            keywords = [self.vocabulary.get(meaning.finding.keyword) for meaning in pattern.meanings]
            if keywords and keywords[0] is not None and None not in keywords:
                self.stating[keywords[0]].append(number)
        self.routine = {(p.section, p.text.lower()): p for p in book.patterns if not p.meanings}
        self.topics = lru_cache(4096)(topics_of)
        self.needs, self._claim = lru_cache(4096)(self._needs), lru_cache(4096)(self._claim_of)
        self._bare = {k: Finding(self.vocabulary.names[k]) for k in self.vocabulary.findings}
        self._may_stand, self._backers = lru_cache(65536)(self._judge), lru_cache(4096)(self._find_backers)
        self.may_write = lru_cache(65536)(self._may_write)
        self.term, self.organs = lru_cache(4096)(self._term), lru_cache(4096)(self._organs)

    def by_keyword(self, counts: Mapping[str, int]) -> Counter[int]:
        found = Counter[int]()
        for name, count in counts.items():
            if (keyword := self.vocabulary.get(name)) is not None:
                found[keyword] += count
        return found

    def usage(self, keyword: int) -> Usage:
        return self._usages.get(keyword) or Usage()

    def affinity(self, finding: Finding, traits: Traits, reports: int) -> float:
        """The log of how much likelier these reports of its keyword are to have the finding's traits than any is."""
        keyword = self.vocabulary.index(finding.keyword)
        usage, own = self.usage(keyword), [own for name, own in traits.items() if self.vocabulary.get(name) == keyword]
        shares = {t: usage.traits[t] / usage.reports for t in traits_of(finding) if t in usage.traits}
        lifts = (
            (sum(counts.get(t, 0) for counts in own) / share + PRIOR) / (reports + PRIOR) for t, share in shares.items()
        )
        return sum(map(math.log, lifts))

    def _term(self, keyword: int) -> str:
        """What a note calls a keyword."""
        own = self.vocabulary.keywords[keyword]
        name, learned = natural_name(own.name), self.usage(keyword).term
        group = EQUIVALENTS.get(key_for(name), ())
        is_fit = own.role == Role.FINDING and not (", " in own.name or group or english.is_adjective(name))
        if own.written:
            return own.written
        if (
            learned
            and own.name in self.book.usages
            and self.may_write(keyword, learned)
            and (key_for(learned) == key_for(name) or not is_fit)
        ):
            return learned
        if (
            group
            and not own.former
            and name.casefold() != group[0]
            and " " not in name
            and self.may_write(keyword, group[0])
        ):
            return group[0]
        return _SPELLINGS.get(key_of(name)) or (_from_heading(name) if ", " in own.name else name)

    def _may_write(self, keyword: int, phrase: str, learned_as: str = "") -> bool:
        """Not a vetoed wording, nor one that belongs to a name which the keyword no longer has."""
        own = self.vocabulary.keywords[keyword]
        if learned_as not in ("", own.name) and key_for(phrase) not in map(key_for, (own.name, *own.synonyms)):
            return False
        return key_for(phrase) not in {*map(key_for, own.vetoed), *({*map(key_for, own.former)} - {key_for(own.name)})}

    def _organs(self, finding: Finding) -> frozenset[str]:
        usual = self.usage(self.vocabulary.index(finding.keyword)).organs
        return organs_of(finding, self.reader.lexicon) or frozenset(usual)

    def is_urgent(self, finding: Finding) -> bool:
        return finding.holds and not _URGENT.isdisjoint(key_for(natural_name(finding.keyword).split()[-1]))

    def is_incidental(self, finding: Finding) -> bool:
        """Whether the archive leaves it out of impressions, and says "no acute abnormality" beside it."""
        usage = self.usage(self.vocabulary.index(finding.keyword))
        is_usual = usage.reports >= ENOUGH_TO_JUDGE and usage.carried < CARRIED and usage.cleared >= CLEARED
        is_particular = bool(finding.size or finding.remark) or GRADE_STEPS.get(finding.grade or "") == {3}
        return is_usual and not (is_particular or self.is_urgent(finding) or _is_notable(finding))

    def seriousness(self, finding: Finding) -> tuple[bool, bool, bool, float]:
        """What is urgent or notable; then what the archive least often calls "nothing acute", or too rarely has."""
        usage = self.usage(self.vocabulary.index(finding.keyword))
        cleared = usage.cleared if usage.reports >= ENOUGH_TO_JUDGE else 0.2
        return finding.holds, self.is_urgent(finding), _is_notable(finding), -cleared

    def may_stand(self, sentence: Sentence, pattern: Pattern, finding: Finding) -> bool:
        """Whether what the sentence calls normal or denies may be said beside this finding."""
        plain = replace(finding, size=None, remark=None)
        return self._may_stand(sentence, pattern, plain) is None and not self._belittles(sentence, finding)

    def backers(self, sentence: Sentence, pattern: Pattern) -> frozenset[int]:
        """The keywords whose absence the sentence's routine part asserts."""
        return self._backers(sentence, pattern)

    def _needs(self, number: int) -> list[int]:
        """The keywords without which a routine line is never written, as "the adjacent ducts are not dilated"."""
        pattern = self.book.patterns[number]
        beside = self.by_keyword(pattern.beside)
        return [k for k, n in beside.items() if n >= 0.9 * pattern.reports and 2 * self.counts[k] < self.book.reports]

    def _find_backers(self, sentence: Sentence, pattern: Pattern) -> frozenset[int]:
        return frozenset(keyword for keyword in self._bare if self.backs(sentence, pattern, keyword))

    def backs(self, sentence: Sentence, pattern: Pattern, keyword: int) -> bool:
        """Whether a finding's keyword is one of the `backers`, without the cost of judging all the others."""
        if any(self.vocabulary.get(meaning.finding.keyword) == keyword for meaning in pattern.meanings):
            return False
        finding = self._bare[keyword]
        return self._judge(sentence, pattern, finding) == "displaced" or self._belittles(sentence, finding)

    def _claim_of(self, sentence: Sentence, pattern: Pattern) -> _Claim:
        denials = [m.finding for m in sentence.mentions if m.finding.status == Status.ABSENT]
        is_normal = any(phrase.normal for phrase in sentence.phrases)
        return _Claim(
            denials,
            any(not _AIRSPACE.isdisjoint(key_for(denial.keyword)) for denial in denials),
            is_normal,
            bool(denials) and not is_normal and self.topics(sentence) <= {denial.keyword for denial in denials},
            sentence.excepts(),
            sentence.organs.union(pattern.organs),
            [self._topics.get(name, (0, Counter[int]())) for name in self.topics(sentence)],
            self.by_keyword(pattern.beside),
        )

    def _belittles(self, sentence: Sentence, finding: Finding) -> bool:
        """ "No acute disease" may end a report that has no sections, and must not beside a pneumonia."""
        return concludes(sentence, self.organs(finding)) and not (
            is_acute_only(sentence) and self.is_incidental(finding)
        )

    def _judge(self, sentence: Sentence, pattern: Pattern, finding: Finding) -> str | None:
        """Why not: "displaced" where the finding speaks against the sentence, and "unknown" where nothing tells."""
        lexicon, keyword = self.reader.lexicon, self.vocabulary.index(finding.keyword)
        claim = self._claim(sentence, pattern)
        denials, topics, only_denies = claim.denials, claim.topics, claim.only_denies
        if any(denial.keyword == finding.keyword for denial in denials) or calls_normal(sentence, finding, lexicon):
            return "displaced"
        # Some radiologists write "free of airspace disease" beside an opacity, and others would not sign it.
        is_airspace = claim.denies_shadows and is_shadow(finding, lexicon) and "interstitial" not in finding.descriptors
        if is_airspace and not claim.excepts:
            return "displaced"
        count, total = self.counts[keyword], max(1, self.book.reports)
        organs, own = self.organs(finding), claim.organs
        if claim.excepts and organs & own and not denials:
            return None
        is_focal = organs == {"lung"} and _WHOLE_LUNG.isdisjoint(key_for(finding.keyword))
        if is_focal and "lung" in own and not claim.excepts and any(p.value == "clear" for p in sentence.pieces):
            return "displaced"
        if only_denies and not any(self._are_akin(denial, finding) for denial in denials):
            return None
        if any(avoids(beside[keyword], reports * count / total) for reports, beside in topics):
            return "displaced"
        if organs and own and not organs & own and not only_denies:
            return None

        is_elsewhere = not lexicon.organs[keyword] and not organs <= set(self.usage(keyword).organs)
        if claim.is_normal and is_elsewhere and organs & own:  # the counts are of findings in other organs
            return "displaced"

        def is_attested(reports: int, together: int) -> bool:
            expected = reports * count / total
            return together >= max(MIN_PATIENTS, GROUND * expected) or together >= max(6, GROUND * expected / 2)

        if is_attested(pattern.reports, claim.beside[keyword]):
            return None
        is_telling = pattern.reports * count / total >= MIN_PATIENTS
        if topics and not is_telling and all(is_attested(reports, beside[keyword]) for reports, beside in topics):
            return None
        return "displaced" if organs & own or (only_denies and organs) else "unknown"

    def _are_akin(self, denial: Finding, finding: Finding) -> bool:
        """ "No airspace opacity" may deny a consolidation, and "no granuloma" a calcified one."""
        lexicon = self.reader.lexicon
        own, other = set(key_for(denial.keyword)), set(key_for(finding.keyword))
        is_general = is_shadow(denial, lexicon) and self.organs(finding) <= {"lung"}
        is_general = is_general and (is_shadow(finding, lexicon) or not own.isdisjoint(_AIRSPACE))
        return is_general or own <= other or other <= own


def _is_notable(finding: Finding) -> bool:
    """Something that has changed or is acute, or a fracture, a nodule or the like that is not known to be old."""
    if finding.change not in (None, "stable", "unchanged", "no change") or "acute" in finding.descriptors:
        return True
    is_old = bool(LASTING.intersection(finding.descriptors) or finding.change)
    return not (is_old or _NOTABLE.isdisjoint(key_for(finding.keyword)))


def _from_heading(name: str) -> str:
    """An index has "Fractures, Bone" for one fracture."""
    *words, last = (name.lower() if name.istitle() else name).split()
    return " ".join([*words, english.singular(last)])
