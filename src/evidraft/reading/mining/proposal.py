"""A keyword table proposed from captions alone, for the user to edit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from evidraft.findings import Status
from evidraft.reading.language import anatomy, attributes, english, terms
from evidraft.reading.language.spelling import stem
from evidraft.reading.lexicon import Key, key_for, may_interrupt
from evidraft.reading.mining.corpus import TaggedText, count_patients, even_sample
from evidraft.reading.parsing.sentence import Sentence
from evidraft.reading.parsing.tagging import ATTRIBUTES, Kind, Piece, is_content
from evidraft.reading.reader import Reader
from evidraft.reading.sections import ASSERTING
from evidraft.reading.vocabulary import EVIDENT_KEYWORDS, Keyword, Role, Vocabulary
from evidraft.settings import MIN_PATIENTS

MOST_FINDINGS, MOST_SITES = 80, 15
RAREST = 0.002  # as a share of the patients
THING = 0.25  # of a noun's uses must have "a", a grade or the like before them
ABSORBING = 0.5  # where one modifier goes with this share of a noun's uses, the pair is the keyword
# What notes say of patients, pictures and time.
_NOT_FINDINGS = english.word_set(
    """patient he she his her him man woman male female boy girl who whom year month week day hour time fig figure
    arrow arrowhead panel case imaging sequence window administration evaluation admission hospital presentation
    symptom abnormality process portion projection technique position setting follow correlation result test
    treatment extending arising corresponding surrounding project thick long high bright reference study followup
    site border origin distribution sequelae sequela component pattern feature etiology location presence part
    point type contrast signal intensity report"""
)
_TICKED = {"present", "yes", "positive", "left", "right", "bilateral", *attributes.ADVERBS}  # "Nodule: present"
_MODIFYING = (Kind.UNREAD, Kind.SITE, Kind.DESCRIPTOR)
_COMMON_TO_ALL = attributes.COUNTS | {"chronic", "acute", "focal", "diffuse", "old", "patchy", "subtle"}
_GENERAL = {stem(word) for word in (*anatomy.ORGAN_OF_WORD, *anatomy.POSITIONS, "change")}
_NOUNS = frozenset(
    {"change", "disease", "tube", "volume", "loss", "line", "structure"}
)  # they are a keyword only with a modifier


@dataclass(frozen=True)
class Proposed:
    keyword: Keyword
    patients: int
    example: str  # a sentence of the archive, with "…" for each word that too few patients share


def propose_keywords(reports: Sequence[TaggedText]) -> list[Proposed]:
    """The things that many patients' reports assert, and the organs where they do."""
    reports, reader = even_sample(reports), Reader(Vocabulary(EVIDENT_KEYWORDS))
    sentences = [(r.patient, s.sentence) for r in reports for s in reader.statements(r.text) if s.section in ASSERTING]
    shared = count_patients((patient, token.word) for patient, s in sentences for token in s.tokens)
    names = _proper_names([sentence for _, sentence in sentences])
    uses, forms, examples = [], defaultdict[Key, Counter[str]](Counter), dict[Key, Sentence]()
    things = Counter[Key]()
    for patient, sentence in sentences:
        for group, form, is_thing in _candidates(sentence, names):
            key = (group, *key_for(form))
            uses.append((patient, key))
            forms[key][form] += 1
            things[key] += is_thing
            rare = sum(token.word not in shared for token in sentence.tokens)
            if key not in examples or (not rare and len(sentence.text) < len(examples[key].text)):
                examples[key] = sentence
    counts = count_patients(uses, max(MIN_PATIENTS, round(RAREST * len({report.patient for report in reports}))))
    named = {key: forms[key].most_common(1)[0][0] for key in counts if key[0] == Role.FINDING}
    findings = _distinct(
        {key: name for key, name in named.items() if things[key] >= THING * forms[key].total()}, counts
    )
    sites = [key for key in counts if key[0] == Role.ANATOMY][: MOST_SITES * _is_of_many_organs(counts, reports)]
    evident = {(k.group, *key_for(k.name)): k for k in EVIDENT_KEYWORDS}
    chosen = [*(key for key in evident if key in counts), *findings[:MOST_FINDINGS], *sites]
    return [
        Proposed(
            evident.get(key) or Keyword(forms[key].most_common(1)[0][0], key[0]),
            counts[key],
            _masked(examples[key], shared.keys() - names),
        )
        for key in chosen
    ]


def _candidates(sentence: Sentence, names: set[str]) -> Iterator[tuple[str, str, bool]]:
    """A group, a name, and whether this use shows it to be something that is found."""
    for mention in sentence.mentions:
        if mention.finding.holds:
            yield EVIDENT_KEYWORDS[mention.keyword].group, mention.finding.keyword, True
    for phrase in sentence.phrases:
        pieces = [] if phrase.normal else [p for p in phrase.pieces if p.status in (Status.PRESENT, Status.POSSIBLE)]
        for piece in pieces:
            if piece.kind == Kind.SITE and (organ := anatomy.site_words(piece.value)[-1]) in anatomy.organs_of(organ):
                yield Role.ANATOMY, organ, True
        for form, is_thing in (*_nouns(pieces, sentence), *_predicates(pieces, sentence)):
            words = form.split()
            if names.isdisjoint(words) and all(word.isalpha() and not english.is_placeholder(word) for word in words):
                yield Role.FINDING, form, is_thing


def _words(piece: Piece, sentence: Sentence) -> str:
    return " ".join(token.word for token in sentence.tokens[piece.start : piece.end])


def _nouns(pieces: Sequence[Piece], sentence: Sentence) -> Iterator[tuple[str, bool]]:
    """The last word of each noun phrase, alone and with up to two modifiers."""
    for at, head in enumerate(pieces):
        following = pieces[at + 1] if at + 1 < len(pieces) else None
        is_noun = head.kind == Kind.UNREAD and len(head.value) > 3 and not english.is_adjective(head.value)
        if head.value == "structure" and at and pieces[at - 1].kind == Kind.UNREAD:  # "a cystic structure"
            is_noun = True
        if not is_noun or english.singular(head.value) in _NOT_FINDINGS or may_interrupt(head.value):
            continue
        if following and (following.kind in _MODIFYING or following.value in english.ARTICLES):
            continue
        first = at
        while first and pieces[first - 1].kind in (Kind.UNREAD, *ATTRIBUTES):
            first -= 1
        opener = pieces[first - 1].value if first else ""
        is_marked = any(p.kind in (Kind.GRADE, Kind.SIZE, Kind.CHANGE, Kind.DESCRIPTOR) for p in pieces[first:at])
        is_predicate = opener in english.COPULAS and first > 1
        is_thing = (
            opener != "the" and not is_predicate and (is_marked or opener in ("a", "an", "is", "are") or at > first)
        )
        form = english.singular(head.value)
        value = [token.word for token in sentence.tokens[head.end : head.end + 2]]
        is_thing = is_thing or (value[:1] == [":"] and value[-1] in _TICKED)
        yield form, is_thing or form in terms.SEATS
        for piece in reversed(pieces[max(first, at - 2) : at]):
            if piece.kind not in _MODIFYING or piece.value in _COMMON_TO_ALL or may_interrupt(_words(piece, sentence)):
                break
            if piece.kind == Kind.SITE and _words(piece, sentence) not in anatomy.ADJECTIVES and form not in _NOUNS:
                break
            form = f"{_words(piece, sentence)} {form}"
            yield form, is_thing


def _predicates(pieces: Sequence[Piece], sentence: Sentence) -> Iterator[tuple[str, bool]]:
    """ "The heart is mildly enlarged" gives "enlarged heart"."""
    verb = next((at for at, piece in enumerate(pieces) if at and piece.value in english.COPULAS), 0)
    subject = takewhile(lambda p: p.kind in (Kind.SITE, Kind.UNREAD) or p.value == "contour", reversed(pieces[:verb]))
    noun = [word for piece in reversed(list(subject)) for word in _words(piece, sentence).split()][-2:]
    said = [word for piece in pieces[verb + 1 :] for word in _words(piece, sentence).split()]
    said = said[:2] if said[:1] == ["poorly"] else [word for word in said if not may_interrupt(word)]
    is_whole = len(said) == 1 or said[1:2] == ["in"] or said[:1] == ["poorly"]
    if noun and is_whole and (said[0] == "poorly" or is_content(said[0])) and said[0] not in attributes.REGULAR:
        yield " ".join([*said[: 1 + (said[0] == "poorly")], *noun]), True


def _distinct(names: dict[Key, str], counts: dict[Key, int]) -> list[Key]:
    """One keyword for each thing, commonest first: "pleural effusion" for "effusion", and "tube" by its kinds."""
    longer = defaultdict[str, list[Key]](list)
    for key, name in names.items():
        longer[name.partition(" ")[2]].append(key)
    known, chosen = set(names.values()), set[Key]()
    pending = [key for key, name in names.items() if name.partition(" ")[2] not in known]
    while pending:
        key = pending.pop()
        kinds = longer[names[key]]
        if names[key] in _NOUNS:
            pending += kinds[:4]
        elif kinds and counts[kinds[0]] >= ABSORBING * counts[key]:
            pending.append(kinds[0])
        else:
            chosen.add(key)
        chosen.update(kind for kind in kinds if names[kind].startswith("ground glass"))
    groups = {key_for(term): group[0] for group in terms.EQUIVALENTS for term in group}
    unique = set({groups.get(key[1:], names[key]): key for key in reversed(names) if key in chosen}.values())
    kept: list[Key] = []
    for key in (key for key in names if key in unique):  # "tortuous aorta" only repeats "tortuosity"
        own = set(key) - _GENERAL
        kept += [] if any(own == set(other) - _GENERAL for other in kept) else [key]
    return kept


def _proper_names(sentences: Sequence[Sentence]) -> set[str]:
    """The words that mostly have a capital inside a sentence: people and places."""
    capitals, plain = Counter[str](), Counter[str]()
    for sentence in dict.fromkeys(sentences):
        for word, start, end in sentence.tokens:
            written = sentence.text[start:end]
            if written.islower():
                plain[word] += 1
            elif start and written.istitle():
                capitals[word] += 1
    return {word for word, count in capitals.items() if count > plain[word]}


def _is_of_many_organs(counts: dict[Key, int], reports: Sequence[TaggedText]) -> bool:
    """In an archive of one kind of study, a site is an attribute and no keyword."""
    sites = [count for key, count in counts.items() if key[0] == Role.ANATOMY]
    return len(sites) > 8 and max(sites) < 0.1 * len({report.patient for report in reports})


def _masked(sentence: Sentence, shared: set[str]) -> str:
    text = sentence.text[:200]
    for word, start, end in sorted(set(sentence.tokens), key=lambda token: -token.start):
        if word not in shared and word[0].isalnum() and text[start:end] == sentence.text[start:end]:
            text = f"{text[:start]}…{text[end:]}"
    return text
