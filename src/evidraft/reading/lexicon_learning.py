"""Learning from an archive which phrases state a keyword, such as "heart is enlarged" for cardiomegaly."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from evidraft.reading import english
from evidraft.reading.corpus import ReadArchive, TaggedText, read_archive
from evidraft.reading.lexicon import Lexicon, Wording
from evidraft.reading.mentions import Sentence, Stance
from evidraft.reading.tokens import Words, words_of
from evidraft.reading.vocabulary import Role, Vocabulary
from evidraft.settings import MIN_PATIENTS

LONGEST = 5
PRECISION = 0.7  # of the reports that hold a phrase, the share that must have the keyword; tags are often left out
LIFT = 3.0  # and how many times commoner the keyword must be among them than in the archive
# A phrase that few of a keyword's reports use may be one kind of it, as a pacemaker is of device. Kinds are nouns.
SHARE_OF_EQUIVALENT_NOUN = 0.5
SHARE_OF_EQUIVALENT_PREDICATE = 0.1

Holders = dict[Words, set[int]]  # for each phrase, the numbers of the reports that hold it


def learn_lexicon(vocabulary: Vocabulary, reports: Sequence[TaggedText]) -> Lexicon:
    """The given wordings, and those that explain the reports in which a finding or site is tagged but not named."""
    archive = read_archive(reports, Lexicon(vocabulary))
    holders: Holders = defaultdict(set)
    tagged = defaultdict(set)
    for number, (report, sentences) in enumerate(archive):
        for keyword in report.keywords:
            tagged[keyword].add(number)
        for sentence in sentences:
            for phrase in _phrases(sentence):
                holders[phrase].add(number)
    beside: defaultdict[int, Holders] = defaultdict(dict)  # a keyword's candidates: the phrases that lean towards it
    for phrase, numbers in holders.items():
        if _is_shared(archive, numbers):
            for keyword, count in Counter(k for number in numbers for k in archive[number][0].keywords).items():
                if count >= max(PRECISION, min(0.95, LIFT * len(tagged[keyword]) / len(archive))) * (len(numbers) + 2):
                    beside[keyword][phrase] = numbers
    learned = [
        wording
        for k in vocabulary.with_role(Role.FINDING, Role.ANATOMY)
        for wording in _learn(k, words_of(vocabulary.names[k]), tagged[k], archive, beside[k])
    ]
    return Lexicon(vocabulary, sorted(learned, key=lambda wording: wording.narrower))


def _learn(keyword: int, name: Words, tagged: set[int], archive: ReadArchive, holders: Holders) -> list[Wording]:
    named = {n for n in tagged if any(m.keyword == keyword and m.affirmed for s in archive[n][1] for m in s.mentions)}
    if not _is_shared(archive, tagged - named):
        return []
    telling = {phrase: numbers & tagged for phrase, numbers in holders.items()}
    chosen, unexplained = [], tagged - named

    def explains(phrase: Words) -> bool:
        """Not so a word that mostly stands beside a known wording, as "changes" does beside "degenerative"."""
        new = telling[phrase] & unexplained
        return 2 * len(new) >= len(telling[phrase]) and _is_shared(archive, new)

    shared = list(telling)
    while shared := list(filter(explains, shared)):
        best = max(
            shared, key=lambda p: (_is_part(p, name), len(telling[p] & unexplained), -len(holders[p]), len(p), p)
        )
        chosen.append(best)
        unexplained -= telling[best]

    by_stems: defaultdict[frozenset[str], set[int]] = defaultdict(set)
    for phrase, numbers in telling.items():
        by_stems[_stems(phrase)] |= numbers

    def share(phrase: Words) -> float:
        return len(by_stems[_stems(phrase)]) / len(tagged)

    # A noun is taken for the keyword's equal only where the archive has no other name for it, and only one noun is.
    named |= set().union(*(telling[phrase] for phrase in chosen if _is_part(phrase, name)))
    nouns = [
        p for p in chosen if not _is_predicate(p) and share(p) >= SHARE_OF_EQUIVALENT_NOUN > len(named) / len(tagged)
    ]
    whole = [p for noun in nouns[:1] for p in telling if p[-len(noun) :] == noun and 2 * share(p) >= share(noun)]
    whole = sorted(whole, key=len)[-1:]  # "low lung volumes" where "volumes" was chosen
    clauses = [p for p in telling if _is_clause(p) and share(p) >= SHARE_OF_EQUIVALENT_PREDICATE]

    def is_equivalent(phrase: Words) -> bool:
        if _is_predicate(phrase) and share(phrase) >= SHARE_OF_EQUIVALENT_PREDICATE:
            return True
        return _is_part(phrase, name) or phrase in whole

    return [
        Wording(keyword, phrase, narrower=not is_equivalent(phrase))
        for phrase in dict.fromkeys(chosen + whole + clauses)
    ]


def _phrases(sentence: Sentence) -> Iterator[Words]:
    """Runs of words that are not denied and that no known wording covers, without their adverbs of degree."""
    usable = {at for at in sentence.free if sentence.stances[at] != Stance.DENIED}
    words = [
        word if at in usable else "."
        for at, word in enumerate(sentence.words)
        if not (word in english.GRADES and word.endswith("ly"))
    ]
    for start, first in enumerate(words):
        if not english.is_content(first):
            continue
        for end, word in enumerate(words[start : start + LONGEST], start + 1):
            if word in english.NORMAL:
                break
            if english.is_content(word):
                yield tuple(words[start:end])
            elif word not in english.COPULAS and word not in ("of", "the"):
                break


def _is_part(phrase: Words, name: Words) -> bool:
    """ "Atelectasis" is part of "pulmonary atelectasis", and so no narrower."""
    return _stems(phrase) <= _stems(name) and not english.is_adjective(phrase[-1])


def _is_clause(phrase: Words) -> bool:
    return not english.COPULAS.isdisjoint(phrase)


def _is_predicate(phrase: Words) -> bool:
    return _is_clause(phrase) or english.is_adjective(phrase[-1])


def _stems(words: Words) -> frozenset[str]:
    return frozenset(english.stem(word) for word in words if english.is_content(word))


def _is_shared(archive: ReadArchive, numbers: set[int]) -> bool:
    return len({archive[number][0].patient for number in numbers}) >= MIN_PATIENTS
