"""A keyword table proposed from captions alone, for the user to edit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import fmean

from evidraft.reading import english
from evidraft.reading.corpus import TaggedText, count_patients, placed_sentences, read_archive
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.mentions import Sentence, Stance
from evidraft.reading.vocabulary import EVIDENT_KEYWORDS, Keyword, Role, Vocabulary
from evidraft.settings import MIN_PATIENTS

MOST_KEYWORDS = 80
LONGEST = 3
RAREST = 0.005  # as a share of the patients
_AFTER_A_VERB = english.ARTICLES | {"into", "to", "from", "through", "over", "than", "approximately"}
_NOT_KEYWORDS = (
    english.NORMAL_FILLERS | english.ABNORMALITY | english.PICTURES | {"size", "contour", "aspect", "portion", "arrow"}
)
_NOT_KEYWORDS |= {"imaging", "sequence", "window", "amount", "administration", "evaluation", "low", "high"}


def propose_keywords(reports: Sequence[TaggedText]) -> list[Keyword]:
    """The noun phrases that many patients' captions assert. One that follows "the" or is called normal is a site."""
    sentences = placed_sentences(read_archive(reports, Lexicon(Vocabulary(EVIDENT_KEYWORDS))))
    evident = count_patients((patient, m.keyword) for patient, s, _ in sentences for m in s.mentions if m.affirmed)
    nouns = _nouns([sentence for _, sentence, _ in sentences])

    asserted, as_site = [], defaultdict(list)
    for patient, sentence, _ in sentences:
        for first, end in _runs(sentence):
            head, stance = english.singular(sentence.words[end - 1]), sentence.stances[end - 1]
            opener = [word for word in sentence.words[:first] if word in english.GRAMMAR][-1:]
            for start in range(max(first, end - LONGEST), end) if head in nouns and stance != Stance.DENIED else ():
                phrase = (*sentence.words[start : end - 1], head)
                as_site[phrase].append(stance == Stance.NORMAL or opener in (["the"], ["in"], ["within"]))
                asserted += [(patient, phrase)] if stance == Stance.ASSERTED else []
    counts = count_patients(asserted, max(MIN_PATIENTS, round(RAREST * len({r.patient for r in reports}))))
    # Where one modifier goes with most uses of a noun, the pair is the keyword: "pleural effusion".
    absorbed = {phrase[1:] for phrase, count in counts.items() if 2 * count > counts.get(phrase[1:], 2 * count)}
    chosen = [p for p in counts if p not in absorbed and all(p[start:] in absorbed for start in range(1, len(p)))]
    return [EVIDENT_KEYWORDS[keyword] for keyword in sorted(evident)] + [
        Keyword(" ".join(phrase), Role.ANATOMY if fmean(as_site[phrase]) > 0.5 else Role.FINDING)
        for phrase in chosen[:MOST_KEYWORDS]
    ]


def _runs(sentence: Sentence) -> Iterator[tuple[int, int]]:
    """The runs of content words outside mentions."""
    usable = {
        at
        for at in sentence.free
        if english.is_content(sentence.words[at]) and sentence.words[at] not in english.NORMAL
    }
    for is_usable, group in groupby(range(len(sentence.words)), usable.__contains__):
        if is_usable:
            run = list(group)
            yield run[0], run[-1] + 1


def _nouns(sentences: Sequence[Sentence]) -> set[str]:
    """The words that mostly end a noun phrase. An adjective stands before more of it, and a verb before its object."""
    ending = defaultdict(list)
    for sentence in sentences:
        for word, following in pairwise((*sentence.words, ".")):
            goes_on = following in _AFTER_A_VERB or english.is_detail(following) or english.is_content(following)
            ending[english.singular(word)].append(not goes_on and not english.is_placeholder(following))
    return {
        word
        for word, ends in ending.items()
        if fmean(ends) > 0.5 and len(word) > 2 and word not in _NOT_KEYWORDS and not english.is_adjective(word)
        if not word.endswith("ly") or english.is_uncountable(word)
    }
