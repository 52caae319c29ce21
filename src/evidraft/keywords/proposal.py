"""A keyword table proposed from captions alone, for the user to edit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from evidraft.keywords import english
from evidraft.keywords.archive import Report, count_patients, placed_sentences, read_archive
from evidraft.keywords.lexicon import Lexicon
from evidraft.keywords.mentions import Sentence, Stance
from evidraft.keywords.tokens import Words
from evidraft.keywords.vocabulary import EVIDENT_KEYWORDS, Keyword, Role, Vocabulary

MOST_KEYWORDS = 80
LONGEST = 3
RAREST = 0.005  # as a share of the patients
_NOT_FINDINGS = english.NORMAL | english.NORMAL_FILLERS | english.ABNORMALITY | english.PICTURES
_NOT_FINDINGS |= {"size", "contour", "aspect", "portion", "side", "mm", "cm", "arrow", "imaging", "sequence", "window"}


def propose_keywords(reports: Sequence[Report]) -> list[Keyword]:
    """The noun phrases that many patients' captions assert. One that mostly follows "in the" is taken for a site."""
    evident = Lexicon(Vocabulary(EVIDENT_KEYWORDS))
    sentences = placed_sentences(read_archive(reports, evident))
    mentioned = count_patients((patient, m.keyword) for patient, s, _ in sentences for m in s.mentions if m.affirmed)

    uses = [(patient, *use) for patient, sentence, _ in sentences for use in _noun_phrases(sentence)]
    fewest = max(3, round(RAREST * len({report.patient for report in reports})))
    counts = count_patients(
        ((patient, phrase[start:]) for patient, phrase, _ in uses for start in range(len(phrase))), fewest
    )
    # Where one modifier goes with most uses of a noun, the pair is the keyword: "pleural effusion".
    absorbed = {phrase[1:] for phrase, count in counts.items() if 2 * count > counts.get(phrase[1:], 2 * count)}
    chosen = [p for p in counts if p not in absorbed and all(p[start:] in absorbed for start in range(1, len(p)))]

    as_site = defaultdict(list)
    for _, phrase, is_site in uses:
        for start in range(len(phrase)):
            as_site[phrase[start:]].append(is_site)
    proposed = [
        Keyword(" ".join(phrase), Role.ANATOMY if 2 * sum(as_site[phrase]) > len(as_site[phrase]) else Role.FINDING)
        for phrase in chosen[:MOST_KEYWORDS]
    ]
    return [EVIDENT_KEYWORDS[keyword] for keyword in sorted(mentioned)] + proposed


def _noun_phrases(sentence: Sentence) -> Iterator[tuple[Words, bool]]:
    """Each asserted run of content words that ends in a noun, in the singular, and whether it stands as a site."""
    usable = {
        at for at in sentence.free if sentence.stances[at] == Stance.ASSERTED and english.is_content(sentence.words[at])
    }
    for last in sorted(usable):
        head = english.singular(sentence.words[last])
        if (
            last + 1 in usable
            or english.is_adjective(head)
            or head in _NOT_FINDINGS
            or (head.endswith("ly") and not english.is_uncountable(head))
        ):
            continue
        if len(head) < 3 or sentence.words[last + 1 : last + 2] in (("the",), ("a",), ("an",)):  # a verb
            continue
        first = last
        while first - 1 in usable and last - first + 1 < LONGEST:
            first -= 1
        opening = [word for word in sentence.words[:first] if word in english.GRAMMAR]
        is_site = opening[-1:] == ["the"] or (opening and opening[-1] in ("in", "within"))
        yield (*sentence.words[first:last], head), bool(is_site)
