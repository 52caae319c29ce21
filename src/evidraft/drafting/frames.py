"""Sentences and sentence frames mined from the archive. Each is counted after its details or slots are cut out."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from statistics import mean

from evidraft.drafting.check import Check
from evidraft.drafting.spelling import Spelling
from evidraft.reading import english
from evidraft.reading.corpus import ReadArchive, count_patients, placed_sentences
from evidraft.reading.mentions import Sentence, Stance
from evidraft.reading.tokens import Words
from evidraft.reading.vocabulary import STUDY_ROLES, Role

MOST_SENTENCES = 2000
MOST_FRAMES = 8
_SEEN, _PICTURE, _VERB = ("|".join(sorted(words)) for words in (english.SEEN, english.PICTURES, english.SHOWING))
_STATEMENT = re.compile(rf"there {{be}} {{findings}}|{{findings}}(( {{be}})? ({_SEEN}))?")
_LEAD = re.compile(
    rf"(?:an? |the )?({{study}}(?: (?:{_PICTURE}))?(?: (?:of|through) the {{region}})?) (?:{_VERB}|[.:])"
)


@dataclass(frozen=True)
class Frames:
    sentences: dict[str, float] = field(default_factory=dict)  # whole sentences, with their place in a report, 0 to 1
    leads: tuple[str, ...] = ()  # "{study} image of the {region}"
    verbs: tuple[str, ...] = ()  # "demonstrates"
    statements: tuple[str, ...] = ()  # "{findings} {be} noted."

    @classmethod
    def from_archive(cls, archive: ReadArchive, check: Check, spelling: Spelling) -> "Frames":
        roles = check.lexicon.vocabulary.roles
        placed = placed_sentences(archive)
        pairs = count_patients((patient, pair) for patient, s, _ in placed for pair in _pairs(_finished(s.words)))
        places, about = defaultdict(list), {}
        uses: list[tuple[str, str]] = []
        statements = []
        for patient, sentence, place in placed:
            # A cut is trusted only if every joint that it leaves is one that the archive's authors write.
            for words in (words for words in _shortenings(sentence) if all(pair in pairs for pair in _pairs(words))):
                text = spelling.prose(words)
                claims = check.claims(text)
                if len(claims) == 1 and check.is_ever_allowed(claims[0]):
                    if frame := _statement(claims[0].sentence, roles):
                        statements.append((patient, frame))
                    elif all(roles[keyword] == Role.FINDING for keyword in claims[0].affirmed):
                        uses.append((patient, text))
                        about[text] = claims[0].affirmed, frozenset(check.topics(claims[0]))
                        places[about[text]].append(place)  # one place for all wordings of the same thing
                    break
        leads = [(patient, lead) for patient, sentence, _ in placed if (lead := _lead(sentence, roles))]
        verbs = [
            (patient, word) for patient, sentence, _ in placed for word in sentence.words if word in english.SHOWING
        ]
        return cls(
            {text: mean(places[about[text]]) for text in list(count_patients(uses))[:MOST_SENTENCES]},
            *(tuple(count_patients(found))[:MOST_FRAMES] for found in (leads, verbs, statements)),
        )


def _finished(words: Words) -> Words:
    return (*(word for word in words if word not in english.SENTENCE_ENDS), ".")


def _pairs(words: Words) -> Iterator[tuple[str, str]]:
    return pairwise((".", *words))


def _shortenings(sentence: Sentence) -> Iterator[Words]:
    """The sentence without its sizes, grades, sides and comparisons; then without its trailing phrases, one by one."""
    free = set(sentence.free)
    kept = [(at, word) for at, word in enumerate(sentence.words) if not (at in free and english.is_detail(word))]
    yield _finished(tuple(word for _, word in kept))
    asserted = [m.end for m in sentence.mentions if m.stance == Stance.ASSERTED]
    for length, (at, word) in reversed(list(enumerate(kept))):
        if asserted and at >= asserted[0] and at in free and (word in english.PREPOSITIONS or word in ("with", ",")):
            yield _finished(tuple(word for _, word in kept[:length]))


def _statement(sentence: Sentence, roles: list[Role]) -> str | None:
    """The frame of a sentence that states one finding and nothing else."""
    if len(sentence.mentions) != 1:
        return None
    mention = sentence.mentions[0]
    is_noun = english.COPULAS.isdisjoint(mention.wording.words)
    before = [word for word in sentence.words[: mention.start] if word not in english.ARTICLES]
    words = (*before, "{findings}", *sentence.words[mention.end : -1])
    frame = " ".join("{be}" if word in ("is", "are") else word for word in words)
    is_plain = _STATEMENT.fullmatch(frame) and mention.stance == Stance.ASSERTED
    return f"{frame}." if is_plain and is_noun and roles[mention.keyword] == Role.FINDING else None


def _lead(sentence: Sentence, roles: list[Role]) -> str | None:
    """The frame of an opening that says what the picture is, up to its verb."""
    words = list(sentence.words)
    for mention in reversed(sentence.mentions):
        role = roles[mention.keyword]
        words[mention.start : mention.end] = ["{study}" if role in STUDY_ROLES else f"{{{role}}}"]
    found = _LEAD.match(" ".join(word for word, _ in groupby(words)))
    return found[1] if found else None
