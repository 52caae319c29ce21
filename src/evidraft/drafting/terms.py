"""How the archive names each keyword: its usual noun phrase, and the grammar that goes with it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import fmean

from evidraft.drafting.habits import Habits, content_stems
from evidraft.drafting.spelling import Spelling
from evidraft.reading import english
from evidraft.reading.corpus import ReadArchive, count_patients, placed_sentences
from evidraft.reading.lexicon import Lexicon, natural_name
from evidraft.reading.mentions import Mention, Sentence, Stance
from evidraft.reading.tokens import Words, words_of
from evidraft.reading.vocabulary import STUDY_ROLES, Keyword, Role
from evidraft.settings import MIN_PATIENTS

PLURAL_MAJORITY = 3  # a plural claims a number, so it is used only where it is this much commoner ("clips")
USUAL_SHARE = 0.25  # a construction is usual for a noun from this share of its uses; reports drop many articles


class Form(StrEnum):
    COUNT = "count"  # a mass
    MASS = "mass"  # edema
    PLURAL = "plural"  # degenerative changes
    ADJECTIVE = "adjective"  # heterogeneous


@dataclass(frozen=True)
class Term:
    text: str
    form: Form
    plural: str
    attributive: str  # before a noun: "MR image", "enhancing mass"
    position: float = 0.5  # where in a report it is stated, from 0 to 1
    preposition: str = "in"  # a finding's, before its site: "enlargement of"
    modifies: frozenset[int] = frozenset()  # the findings before which a finding's attributive stands
    definite: bool = True  # a site's: "the liver", but "an artery"
    takes_side: bool = False  # "the left kidney" and "a left effusion", but "the liver on the left"
    after_with: str = ""  # a technique's: "with intravenous contrast"
    rank: float = 0.0  # a study keyword's place in "axial T1-weighted MR angiography"


@dataclass(frozen=True)
class _Use:
    patient: str
    mention: Mention
    sentence: Sentence
    position: float
    phrase: Words  # the wording with the companions next to it
    before: Words  # the words before the phrase, nearest first
    after: Words

    @property
    def is_noun(self) -> bool:
        is_head = not english.is_content(self.after[0]) and english.COPULAS.isdisjoint(self.phrase)
        return is_head and not english.is_adjective(_head(self.phrase))

    @property
    def stands_alone(self) -> bool:
        return not english.is_content(self.before[0])

    @property
    def is_bare(self) -> bool:
        """Not so "vascular congestion" or "the vein of Galen", where other words say which one is meant."""
        return self.stands_alone and self.after[0] != "of"

    @property
    def opener(self) -> str:
        return next(word for word in self.before if not english.is_content(word) and not english.is_detail(word))


def learn_terms(archive: ReadArchive, lexicon: Lexicon, habits: Habits, spelling: Spelling) -> tuple[Term, ...]:
    uses = defaultdict(list)
    for use in _uses(archive, habits):
        uses[use.mention.keyword].append(use)
    roles = lexicon.vocabulary.roles
    learners = dict.fromkeys(STUDY_ROLES, _study_term) | {Role.ANATOMY: _site_term, Role.REGION: _site_term}
    return tuple(
        learners.get(keyword.role, _finding_term)(keyword, uses[i], roles, spelling)
        for i, keyword in enumerate(lexicon.vocabulary)
    )


def _uses(archive: ReadArchive, habits: Habits) -> Iterator[_Use]:
    for patient, sentence, place in placed_sentences(archive):
        words = (".", *sentence.words, ".", ".")
        for mention in sentence.mentions:
            if mention.stance != Stance.ASSERTED or mention.wording.narrower:
                continue
            companions, start, end = habits.companions_of(mention.wording.words), mention.start + 1, mention.end + 1
            start -= english.stem(words[start - 1]) in companions
            for at in range(end, len(words)):
                if english.stem(words[at]) in companions:
                    end = at + 1
                elif words[at] not in ("of", "the"):
                    break
            phrase = (*words[start : mention.start + 1], *mention.wording.words, *words[mention.end + 1 : end])
            yield _Use(patient, mention, sentence, place, phrase, words[:start][::-1], words[end:])


def _finding_term(keyword: Keyword, uses: list[_Use], roles: list[Role], spelling: Spelling) -> Term:
    nouns = [use for use in uses if use.is_noun]
    term = _noun(keyword, uses, nouns, spelling)
    links = count_patients((use.patient, use.after[0]) for use in nouns if use.after[1] == "the")
    modifying = [
        (use, other.keyword)
        for use in uses
        for other in use.sentence.mentions
        if other.start == use.mention.end and roles[other.keyword] == Role.FINDING
    ]
    attributive = next(iter(count_patients((use.patient, use.phrase) for use, _ in modifying)), None)
    return replace(
        term,
        preposition=next((link for link in links if link in ("of", "in", "on")), "in"),
        takes_side=_takes_side(nouns),
        attributive=spelling.phrase(attributive) if attributive else term.text,
        modifies=frozenset(count_patients((use.patient, other) for use, other in modifying) if attributive else ()),
    )


def _site_term(keyword: Keyword, uses: list[_Use], roles: list[Role], spelling: Spelling) -> Term:
    nouns = [use for use in uses if use.is_noun]
    definite = [use for use in nouns if use.is_bare and use.opener == "the"]
    has_plural = any(english.is_plural(_head(use.phrase)) for use in uses)
    one_of_many = has_plural and not _is_usual(definite, nouns)
    return replace(
        _noun(keyword, uses, definite if _is_usual(definite, nouns) else nouns, spelling),
        definite=not one_of_many or english.is_uncountable(_head(_lemma(keyword, nouns))),
        takes_side=not one_of_many and (has_plural or _takes_side(nouns)),  # "the lung" and "lungs": one of a pair
    )


def _study_term(keyword: Keyword, uses: list[_Use], roles: list[Role], spelling: Spelling) -> Term:
    name = words_of(natural_name(keyword.name))

    def usual(among: list[_Use]) -> str:
        # A technique's synonym may name the modality as well ("CTA"), so a technique goes by its own name.
        among = [] if keyword.role == Role.TECHNIQUE else among
        text = spelling.phrase(next(iter(count_patients((u.patient, u.mention.wording.words) for u in among)), name))
        return re.sub(r"^(\w+) (\w+ed)$", r"\1-\2", text)  # contrast-enhanced

    def follows_another(use: _Use) -> bool:
        return any(roles[m.keyword] == Role.TECHNIQUE and m.end == use.mention.start for m in use.sentence.mentions)

    follows_modality = keyword.role == Role.TECHNIQUE and name[-1].endswith(("graphy", "gram", "scopy"))
    rank = len(STUDY_ROLES) if follows_modality else STUDY_ROLES.index(keyword.role)
    after_with = count_patients(
        (use.patient, use.phrase) for use in uses if use.before[0] == "with" and use.is_noun and len(use.phrase) > 1
    )
    text = usual([use for use in uses if use.after[0] not in ("image", "images", "imaging")])
    return Term(
        text,
        Form.MASS if rank >= STUDY_ROLES.index(Role.MODALITY) else Form.ADJECTIVE,
        plural=text,
        attributive=usual([use for use in uses if use.after[0] in ("image", "images")]),
        after_with=spelling.phrase(next(iter(after_with), ())) if rank == STUDY_ROLES.index(Role.TECHNIQUE) else "",
        rank=rank + (sum(map(follows_another, uses)) + 0.1) / (len(uses) + 2),
    )


def _noun(keyword: Keyword, uses: list[_Use], nouns: list[_Use], spelling: Spelling) -> Term:
    lemma = _lemma(keyword, nouns)
    own = [use for use in nouns if _singular(use.phrase) == lemma]
    counts = count_patients((use.patient, use.phrase) for use in own)
    many = next((use.phrase for use in uses if use.phrase != lemma and _singular(use.phrase) == lemma), lemma)
    phrase = many if counts.get(many, 0) > PLURAL_MAJORITY * counts.get(lemma, 0) else lemma
    has_plural = many != lemma
    if not has_plural and not english.is_plural(_head(lemma)):
        many = _inflected(lemma, english.plural)
    text, plural = (re.sub(r"(?<=[a-z]{3})-(?=[a-z]{4,}$)", " ", spelling.phrase(words)) for words in (phrase, many))
    form = _form(phrase, [use for use in own if use.phrase == phrase], has_plural)
    return Term(
        text,
        Form.MASS if form == Form.COUNT and text.isupper() else form,  # COPD
        plural if has_plural or (form == Form.COUNT and keyword.role == Role.FINDING) else text,
        attributive=spelling.phrase(phrase),  # "a low-density mass", but "of low density"
        position=fmean(use.position for use in uses) if uses else 0.5,
    )


def _lemma(keyword: Keyword, nouns: list[_Use]) -> Words:
    """The keyword's usual noun phrase in the singular or, where the archive has none, the first that is given."""
    name = words_of(natural_name(keyword.name))
    inverted = ", " in keyword.name  # an index heading, which is plural by convention
    given = [_singular(name) if inverted else name, *map(words_of, keyword.synonyms)]
    if keyword.role == Role.SIDE:
        return name
    # "Markings" is commoner than "bronchovascular crowding", but it never stands without a word that says which.
    alone = count_patients((use.patient, _singular(use.phrase)) for use in nouns if use.stands_alone)
    counts = alone or count_patients((use.patient, _singular(use.phrase)) for use in nouns)
    if not counts:
        nominal = (p for p in given if p and english.COPULAS.isdisjoint(p) and not english.is_adjective(_head(p)))
        return next(nominal, given[0])
    usual = next(iter(counts))
    if counts.get(_singular(name), 0) >= USUAL_SHARE * 2 * counts[usual]:
        usual = _singular(name)
    own = [use for use in nouns if _singular(use.phrase) == usual]
    if (
        content_stems(usual) < content_stems(name)
        and not inverted
        and not _is_usual([u for u in own if u.is_bare], own)
    ):
        return name  # "eventration" alone would lose the diaphragm
    return max(
        (phrase for phrase in counts if phrase[: len(usual)] == usual and "of" in phrase), key=len, default=usual
    )


def _form(phrase: Words, uses: Sequence[_Use], has_plural: bool) -> Form:
    head = _head(phrase)
    if english.is_adjective(head):
        return Form.ADJECTIVE
    if english.is_plural(head):
        return Form.PLURAL
    telling = [use for use in uses if use.opener not in (".", "the", "this", "and", ",")]
    with_article = [use for use in telling if use.opener in ("a", "an")]
    if english.is_uncountable(head):
        countable = _is_usual(with_article, telling) and 2 * len(with_article) > len(telling)
    else:
        unknown = len(telling) < 2 * MIN_PATIENTS and not head.endswith(("ity", "signal"))
        countable = has_plural or unknown or _is_usual(with_article, telling)
    return Form.COUNT if countable else Form.MASS


def _head_index(phrase: Words) -> int:
    """ "Enlargement of the heart" is a kind of enlargement."""
    return next((at - 1 for at, word in enumerate(phrase) if at and word in english.PREPOSITIONS), len(phrase) - 1)


def _head(phrase: Words) -> str:
    return phrase[_head_index(phrase)]


def _inflected(phrase: Words, inflect: Callable[[str], str]) -> Words:
    at = _head_index(phrase)
    return (*phrase[:at], inflect(phrase[at]), *phrase[at + 1 :])


def _singular(phrase: Words) -> Words:
    return _inflected(phrase, english.singular)


def _takes_side(nouns: Sequence[_Use]) -> bool:
    return len({use.patient for use in nouns if use.before[0] in ("left", "right")}) >= MIN_PATIENTS


def _is_usual(some: Sequence[_Use], of_all: Sequence[_Use]) -> bool:
    return len({use.patient for use in some}) >= MIN_PATIENTS and len(some) >= USUAL_SHARE * len(of_all)
