"""The wordings of each keyword, and where they occur in a run of words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from evidraft.errors import AnswerError
from evidraft.reading.language import anatomy, english, terms
from evidraft.reading.language.spelling import spelled_out, stem
from evidraft.reading.vocabulary import Keyword, Role, Vocabulary, natural_name

# A wording is a set of stems with nothing but these between them: "enlarged heart" is also "the heart is enlarged".
GLUE = english.COPULAS | english.ARTICLES | english.word_set("of in remains remain has been")
_INTERRUPTING = english.word_set("not again still also borderline now somewhat very")
_OPPOSED: tuple[str, ...] = (
    "hyper hypo",
    "in de",
    "intra extra",
    "micro macro",
    "endo exo",
    "ad ab",
    "supra infra",
    "dextro levo",
)
_OPPOSED += ("high low", "left right", "upper lower", "t1 t2", "pre post", "over under", "antero retro")
_NEGATING = ("non", "un", "im", "in", "ir", "a", "an", "dis")

Key = tuple[str, ...]


@dataclass(frozen=True)
class LearnedWording:
    """A phrase that states a keyword in the archive's reports, in a sentence that also holds `context`."""

    keyword: str
    phrase: str
    context: str = ""


@dataclass(frozen=True)
class Wording:
    keyword: int
    phrase: str
    narrower: bool = False  # it names something other than the keyword, and so says more
    learned: bool = False
    context: str = ""  # a stem


class Match(NamedTuple):
    wording: Wording
    places: tuple[int, ...]  # of its words


@lru_cache(maxsize=50_000)
def key_for(phrase: str) -> Key:
    return tuple(sorted(stem(token.word) for token in spelled_out(phrase.replace("_", " ")) if token.word not in GLUE))


def may_interrupt(word: str) -> bool:
    """ "The heart is mildly enlarged" and "the heart is not enlarged" both hold "heart is enlarged"."""
    return word in _INTERRUPTING or (word.endswith("ly") and not word.endswith("aly"))


EQUIVALENTS = {key_for(term): group for group in terms.EQUIVALENTS for term in group}
_EMPTY = frozenset(map(stem, ("structure", "change", "disease", "appearance", "size", "silhouette")))
_ANATOMY = frozenset(stem(word).removesuffix("ic") for word in anatomy.ORGAN_OF_WORD)
_PLACING = anatomy.POSITIONS | {*anatomy.ORGAN_OF_WORD, *anatomy.BOTH, "left", "right", "bilateral", "sided"}


class Lexicon:
    def __init__(self, vocabulary: Vocabulary, learned: Iterable[LearnedWording] = ()) -> None:
        self.vocabulary = vocabulary
        self.learned = tuple(wording for wording in learned if vocabulary.get(wording.keyword) is not None)
        self.organs = [_organs(keyword) for keyword in vocabulary]
        findings = (natural_name(own.name) for own in vocabulary if own.role == Role.FINDING)
        self._nouns = {stem(name.split()[-1].casefold()) for name in findings} - _ANATOMY
        self.wordings: list[Wording] = []
        self._by_key: dict[Key, list[Wording]] = {}
        for wording in self._claims():  # of two claims to a phrase, the earlier wins
            key = key_for(wording.phrase)
            rivals = self._by_key.setdefault(key, []) if key else None
            if rivals is not None and all(rival.context not in ("", wording.context) for rival in rivals):
                rivals.append(wording)
                self.wordings.append(wording)
        spelled = {token.word for wording in self.wordings for token in spelled_out(wording.phrase)}
        self._cut_short = {word[:-1] for word in spelled if word == f"{stem(word)}e"} - spelled  # "nodul" is a slip
        self._longest: dict[str, int] = {}
        for key in self._by_key:
            self._longest |= {part: max(len(key), self._longest.get(part, 0)) for part in key}

    def find(self, words: Sequence[str]) -> list[Match]:
        """The longest matches that fit their sentence, from left to right."""
        stems, matches, start = ["" if word in self._cut_short else stem(word) for word in words], [], 0
        while start < len(words):
            match = self._longest_at(words, stems, start) if stems[start] in self._longest else None
            if match and not _is_namesake(words, match.places):
                matches.append(match)
            start = match.places[-1] + 1 if match else start + 1
        return matches

    def goes_without_saying(self, keyword: int, site: str) -> bool:
        """The liver is no site of a liver cyst, nor are the lungs of emphysema."""
        own = {*anatomy.site_words(self.vocabulary.names[keyword]), *self.organs[keyword], "parenchyma", "echotexture"}
        return own.issuperset(anatomy.site_words(site))

    def get(self, name: str) -> Wording | None:
        """The wording that a user means by this name: a keyword, a synonym, or what the archive calls it."""
        if (keyword := self.vocabulary.get(name)) is not None:
            return Wording(keyword, name)
        claims = self._by_key.get(key_for(name), []) if self._cut_short.isdisjoint(name.casefold().split()) else []
        return claims[0] if len({claim.keyword for claim in claims}) == 1 else None

    def resolve(self, name: str) -> Wording:
        if found := self.get(name):
            return found
        raise AnswerError(f"unknown keyword '{name}'{self.hint(name)}")

    def hint(self, name: str, likeness: float = 0.7) -> str:
        """A near miss, to offer and never to take. An opposite is no near miss."""
        known = {wording.phrase.casefold(): wording.keyword for wording in reversed(self.wordings)}
        known |= {own.casefold(): keyword for keyword, own in enumerate(self.vocabulary.names)}
        asked = name.casefold()[:200]
        near = (phrase for phrase in get_close_matches(asked, known, 5, likeness) if not _are_opposed(asked, phrase))
        return next((f"; did you mean '{self.vocabulary.names[known[phrase]]}'?" for phrase in near), "")

    def _claims(self) -> Iterator[Wording]:
        # "normal" is said of single organs in any report, so that tag has no wording.
        worded = [(k, keyword) for k, keyword in enumerate(self.vocabulary) if keyword.role != Role.NORMAL]
        named = [Wording(k, natural_name(keyword.name)) for k, keyword in worded]
        given = named + [Wording(k, natural_name(term)) for k, keyword in worded for term in keyword.synonyms]
        yield from given
        yield from (Wording(k, term, narrower=True) for k, keyword in worded for term in keyword.implied_by)
        yield from (Wording(own.keyword, term) for own in given for term in EQUIVALENTS.get(key_for(own.phrase), ()))
        findings = [own for own in named if self.vocabulary.roles[own.keyword] == Role.FINDING]
        heads = {(own.keyword, head): None for own in findings if (head := _head(self.vocabulary.names[own.keyword]))}
        uses = Counter(key_for(head) for _, head in heads)
        yield from (Wording(k, head) for k, head in heads if uses[key_for(head)] == 1)
        yield from (Wording(k, "bilaterally") for k, keyword in worded if key_for(keyword.name) == ("bilateral",))
        for own in sorted(self.learned, key=lambda wording: not wording.context):
            k = self.vocabulary.index(own.keyword)
            keyword = self.vocabulary.keywords[k]
            narrower = not (names_keyword(own.phrase, keyword) or key_for(own.phrase) in map(key_for, keyword.approved))
            yield Wording(k, own.phrase, narrower, True, own.context)

    def _longest_at(self, words: Sequence[str], stems: Sequence[str], start: int) -> Match | None:
        best, every, firm = None, list[int](), list[int]()
        for at in range(start, min(len(words), start + 12)):
            if words[at] in GLUE:
                continue
            every.append(at)
            if at == start or not may_interrupt(words[at]):
                if stems[at] not in self._longest or len(firm) == self._longest[stems[start]]:
                    break
                firm.append(at)
            # "Not" may be part of a name, with or without an adverb beside it.
            with_not = [place for place in every if place in firm or words[place] == "not"]
            for places in (every, with_not, firm) if len(every) > len(firm) else (firm,):
                if places[-1] == at and (found := self._match(words, stems, tuple(places))):
                    best = found
                    break
        return best if best and len(best.places) > 1 else self._around_a_place(words, stems, start) or best

    def _around_a_place(self, words: Sequence[str], stems: Sequence[str], start: int) -> Match | None:
        """As in "calcified left upper lobe granuloma"."""
        end = next((at for at in range(start + 1, min(len(words), start + 7)) if words[at] not in _PLACING), start)
        return (
            self._match(words, stems, (start, end)) if end > start + 1 and english.is_adjective(words[start]) else None
        )

    def _match(self, words: Sequence[str], stems: Sequence[str], places: tuple[int, ...]) -> Match | None:
        """Not beside another organ than its keyword's: a pericardial effusion is not a pleural one."""
        for wording in self._by_key.get(tuple(sorted(stems[place] for place in places)), ()):
            own, name = self.organs[wording.keyword], self.vocabulary.names[wording.keyword]
            if own and (wording.learned or anatomy.organs_of(name)) and not anatomy.organs_of(wording.phrase):
                near = _organs_beside(words, places) or anatomy.organs_of(" ".join(words) if wording.learned else "")
                if not anatomy.are_near(own, near):
                    continue
            if wording.learned and self._is_of_another(wording, stems[places[0] - 1] if places[0] else ""):
                continue
            if not wording.context or wording.context in stems:
                return Match(wording, places)
        return None

    def _is_of_another(self, wording: Wording, before: str) -> bool:
        """An archive's "retinopathy" may be the diabetic one, but not right after the noun of another finding."""
        name = key_for(self.vocabulary.names[wording.keyword])
        return before in self._nouns and before not in name and set(key_for(wording.phrase)) < set(name)


def names_keyword(phrase: str, keyword: Keyword) -> bool:
    """Whether a phrase has what tells a keyword apart, and no other word: "cystic" for a liver cyst."""
    parts = {part.removesuffix("ic") for part in key_for(phrase)} - _EMPTY
    for term in (keyword.name, *keyword.synonyms):
        for key in map(key_for, (term, *EQUIVALENTS.get(key_for(term), ()))):
            name = {part.removesuffix("ic") for part in key} - _EMPTY
            if name - _ANATOMY <= parts <= name and parts:
                return True
    return False


def _is_namesake(words: Sequence[str], places: Sequence[int]) -> bool:
    first, last = places[0], places[-1]
    return not terms.NAMESAKES.isdisjoint([tuple(words[max(first - 1, 0) : first + 1]), tuple(words[last : last + 2])])


def _head(phrase: str) -> str:
    """ "Effusion" for "pleural effusion": a name without the organ that it starts with, or an index heading's noun."""
    first, _, rest = phrase.partition(" ")
    is_organ = bool(anatomy.ORGAN_OF_WORD.get(first.casefold()))
    if first.endswith(","):
        rest, is_organ = first[:-1], True
    vague = {
        "disease",
        "abnormality",
        "other",
        "failure",
        "lesion",
        "finding",
        "enlargement",
        "thickening",
        "dilatation",
    }
    is_name = rest and " " not in rest and english.singular(rest.casefold()) not in {*vague, *anatomy.ORGAN_OF_WORD}
    return rest if is_organ and is_name else ""


def _organs(keyword: Keyword) -> frozenset[str]:
    """The organs that a finding's name places it in."""
    if keyword.role != Role.FINDING:
        return frozenset()
    words = [token.word for token in spelled_out(keyword.name)]
    seats = {organ for word in words if (organ := terms.SEATS.get(word) or terms.SEATS.get(english.singular(word)))}
    return anatomy.organs_of(" ".join(words)) or frozenset(seats)


def _are_opposed(one: str, other: str) -> bool:
    own, others = set(one.split()) - set(other.split()), set(other.split()) - set(one.split())
    pairs = [(a, b) for a in own for b in others] + [(b, a) for a in own for b in others]
    return bool({"no", "non", "not"} & (own | others)) or any(
        any(a == prefix + b for prefix in _NEGATING)
        or any(a.startswith(first) and b.startswith(second) for first, second in map(str.split, _OPPOSED))
        for a, b in pairs
    )


def _organs_beside(words: Sequence[str], places: Sequence[int]) -> frozenset[str]:
    """Those that are named just before a wording, or else in the place that follows it."""
    after = words[places[-1] + 1 : places[-1] + 8]
    place = takewhile(lambda word: english.singular(word) in _PLACING or word in GLUE | english.SEEN, after)
    return anatomy.organs_of(words[places[0] - 1] if places[0] else "") or anatomy.organs_of(" ".join(place))
