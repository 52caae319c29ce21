"""The grammar that fills a frame's slots: from keywords to "a small mass in the left kidney with edema"."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from evidraft.drafting.brief import Brief
from evidraft.drafting.terms import Form, Term
from evidraft.keywords import english
from evidraft.keywords.tokens import words_of


@dataclass(frozen=True)
class Phrase:
    text: str
    plural: bool = False


@dataclass(frozen=True)
class Qualifiers:
    """An answer's qualifiers, sorted by where they stand in a noun phrase."""

    hedges: tuple[str, ...] = ()
    modifiers: tuple[str, ...] = ()
    side: str = ""
    positions: tuple[str, ...] = ()  # after the side: "left apical"
    sites: tuple[str, ...] = ()
    asides: tuple[str, ...] = ()  # anything else, which stands in brackets as it was typed

    @classmethod
    def from_text(cls, qualifiers: Sequence[str]) -> "Qualifiers":
        kinds: dict[str, list[str]] = {kind: [] for kind in cls.__dataclass_fields__}
        for qualifier in qualifiers:
            kinds[_kind(words_of(qualifier))].append(
                qualifier.lower() if qualifier.istitle() and qualifier.isalpha() else qualifier
            )
        kinds["modifiers"].sort(key=lambda modifier: (modifier not in _AMOUNTS, modifier not in english.GRADES))
        side = " and ".join(kinds.pop("side"))
        return cls(side=side, **{kind: tuple(given) for kind, given in kinds.items()})

    @property
    def implies_plural(self) -> bool:
        return self.side == "bilateral" or " and " in self.side or not _AMOUNTS.isdisjoint(self.modifiers)


_AMOUNTS = frozenset({"multiple", "several", "numerous", "scattered", "few", "two", "three", "four"})
_HEDGING_ADJECTIVES = frozenset(
    {"possible", "probable", "suspected", "questionable", "equivocal", "presumed", "likely"}
)
_UNITS = frozenset({"mm", "cm", "ml", "x", "×", ",", "<", ">", "≤", "≥", "~", "%"})
_GRADINGS = frozenset({"grade", "stage", "type", "class"})


def _kind(words: Sequence[str]) -> str:
    if len(words) == 1 and words[0] in _HEDGING_ADJECTIVES:
        return "hedges"
    if len(words) == 1 and words[0] in english.SIDES:
        return "side"
    if (all(word in _UNITS or word[0].isdigit() for word in words) and words[-1] in _UNITS) or words[0] in _GRADINGS:
        return "modifiers"
    if all(word in english.GRADES or word in _AMOUNTS or word == "to" for word in words) and not words[-1].endswith(
        "ly"
    ):
        return "modifiers"
    if not all(word.isalnum() and word not in english.GRAMMAR for word in words) or words[-1].endswith("ly"):
        return "asides"
    if words[-1] in english.COMPARISONS or words[-1] in ("acute", "subacute", "dense", "benign", "malignant", "simple"):
        return "modifiers"
    if words[-1] in english.POSITIONS or english.is_adjective(words[-1]):
        return "positions"
    return "sites" if len(words) <= 4 and words[-1].isalpha() else "asides"


class Phraser:
    """Phrases for one case."""

    def __init__(self, terms: Sequence[Term], brief: Brief) -> None:
        self._terms, self._brief = terms, brief

    def study(self, keywords: Sequence[int], before_noun: bool) -> str:
        """ "axial T1-weighted and T2-weighted MR" """
        terms = sorted((self._terms[keyword] for keyword in keywords), key=lambda term: term.rank)
        texts = [term.attributive for term in terms[:-1]] + [terms[-1].attributive if before_noun else terms[-1].text]
        alike = [
            words_of(a)[-1] == words_of(b)[-1] or x.rank // 1 == y.rank // 1 != 1
            for (a, x), (b, y) in pairwise(zip(texts, terms, strict=True))
        ]
        return texts[0] + "".join(
            (" and " if joined else " ") + text for joined, text in zip(alike, texts[1:], strict=True)
        )

    def findings(self, findings: Sequence[int], sites: Sequence[int]) -> Phrase:
        """Things come first, then where they are, then what comes with them."""
        if not findings:
            return Phrase(english.series([self._site(site) for site in sites]))
        things = [k for k in findings if self._terms[k].form in (Form.COUNT, Form.PLURAL)]
        traits = [k for k in findings if len(things) == 1 and k not in things and self._describes(k, things[0])]
        heads = things or [k for k in findings if self._terms[k].form == Form.MASS] or list(findings)
        rest = [k for k in findings if k not in heads and k not in traits]
        phrases = [self._finding(k, [self._terms[trait].attributive for trait in traits]) for k in heads]
        text = english.series([phrase.text for phrase in phrases]) + self._location(heads, sites)
        if rest:
            text += " with " + english.series([self._finding(k, []).text for k in rest])
        return Phrase(text, phrases[0].plural)

    def _describes(self, trait: int, thing: int) -> bool:
        """Whether a finding may be worded as another's adjective: "an enhancing mass"."""
        term = self._terms[trait]
        return (term.form == Form.ADJECTIVE or thing in term.modifies) and self._qualifiers(trait) == Qualifiers()

    def _finding(self, keyword: int, traits: Sequence[str]) -> Phrase:
        term, given = self._terms[keyword], self._qualifiers(keyword)
        noun, form = (f"{term.text} appearance", Form.COUNT) if term.form == Form.ADJECTIVE else (term.text, term.form)
        if given.implies_plural and term.form == Form.COUNT:
            noun, form = (term.plural if term.plural != term.text else english.plural(noun)), Form.PLURAL
        side, after = given.side, ""
        if given.sites:
            side, after = "", " in " + english.series([_sided_site(site, given.side) for site in given.sites])
        elif side and " of " in noun:  # not "left enlargement of the heart"
            side, after = "", " " + _side_adverb(side)
        elif side in ("left", "right") and not given.positions:
            side += "-sided"
        text = " ".join(filter(None, [*given.hedges, *given.modifiers, *traits, side, *given.positions, noun]))
        text += after + _aside(given.asides)
        return Phrase(english.with_article(text) if form == Form.COUNT else text, form == Form.PLURAL)

    def _location(self, heads: Sequence[int], sites: Sequence[int]) -> str:
        """With several sites nobody has said which one a finding is in, so it is only placed near them."""
        if not sites:
            return ""
        links = {self._terms[k].preposition for k in heads}
        link = links.pop() if len(links) == 1 else "involving"
        exact = len(sites) == 1 and (self._terms[sites[0]].definite or link == "of")
        if any(" of " in self._terms[k].text or self._qualifiers(k).sites for k in heads):
            exact = False
        return f" {link if exact else 'in the region of'} {english.series([self._site(site) for site in sites])}"

    def _site(self, keyword: int) -> str:
        term, given = self._terms[keyword], self._qualifiers(keyword)
        noun = f"{term.text} region" if term.form == Form.ADJECTIVE else term.text
        noun = " ".join([*given.positions, term.plural if given.side == "bilateral" and noun == term.text else noun])
        if given.side in ("left", "right") and term.takes_side:
            text = f"the {given.side} {noun}"
        else:
            bare = english.is_plural(noun)
            text = f"the {noun}" if term.definite else noun if bare else english.with_article(noun)
            text += f" {_side_adverb(given.side)}" if given.side else ""
        return text + _aside([*given.hedges, *given.modifiers, *given.sites, *given.asides])

    def _qualifiers(self, keyword: int) -> Qualifiers:
        side = self._brief.sides.get(keyword)
        return Qualifiers.from_text(
            [*self._brief.qualifiers.get(keyword, ()), *([] if side is None else [self._terms[side].text])]
        )


def _sided_site(site: str, side: str) -> str:
    return " ".join(
        filter(
            None, ["the", side, english.plural(site) if side == "bilateral" and not english.is_plural(site) else site]
        )
    )


def _side_adverb(side: str) -> str:
    return "bilaterally" if side == "bilateral" else f"on the {side}"


def _aside(qualifiers: Sequence[str]) -> str:
    return f" ({', '.join(qualifiers)})" if qualifiers else ""
