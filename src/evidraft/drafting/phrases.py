"""The grammar that fills a frame's slots: from keywords to "a small mass in the left kidney with edema"."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations

from evidraft.drafting.brief import Brief
from evidraft.drafting.qualifiers import Qualifiers
from evidraft.drafting.terms import Form, Term
from evidraft.reading import english
from evidraft.reading.tokens import words_of


@dataclass(frozen=True)
class Phrase:
    text: str
    plural: bool = False


def study_phrase(terms: Sequence[Term], before_noun: bool) -> str:
    """Such as "axial T1-weighted and T2-weighted MR"."""
    terms = sorted(terms, key=lambda term: term.rank)
    text = ""
    for term, following in pairwise(terms):
        same_kind = int(term.rank) == int(following.rank)
        stacks = (
            term.form == Form.ADJECTIVE and words_of(term.text)[-1] != words_of(following.text)[-1] and term.rank >= 1
        )
        text += term.attributive + (" and " if same_kind and not stacks else " ")
    return text + (terms[-1].attributive if before_noun else terms[-1].text)


@dataclass(frozen=True)
class Phraser:
    """Findings and sites of one case."""

    terms: Sequence[Term]
    brief: Brief
    side_first: bool = True  # "a left-sided mass" or "a mass on the left"

    def findings(self, findings: Sequence[int], sites: Sequence[int] = ()) -> Phrase:
        """Things come first, then where they are, then what comes with them."""
        things = [k for k in findings if self.terms[k].form in (Form.COUNT, Form.PLURAL)]
        if len(things) == 2:  # where the archive joins two nouns, as in "mass lesion", they are one thing
            joined = (
                b
                for a, b in permutations(things)
                if self.terms[a].attributive == self.terms[a].text and self._describes(a, b)
            )
            things = list(joined)[:1] or things
        traits = [k for k in findings if len(things) == 1 and k not in things and self._describes(k, things[0])]
        heads = things or [k for k in findings if self.terms[k].form == Form.MASS] or list(findings)
        rest = [k for k in findings if k not in heads and k not in traits]
        adjectives = sorted((self.terms[trait].attributive for trait in traits), key=len, reverse=True)
        phrases = [self._finding(k, adjectives) for k in heads]
        text = english.series([phrase.text for phrase in phrases]) + self._location(heads, sites)
        if rest:
            text += (", with " if len(sites) > 1 else " with ") + english.series([self._finding(k).text for k in rest])
        return Phrase(text, phrases[0].plural)

    def sites(self, sites: Sequence[int], exact: bool = False) -> str:
        return english.series([self._site(site, exact) for site in sites])

    def _describes(self, trait: int, thing: int) -> bool:
        """Whether a finding may be worded as another's adjective: "an enhancing mass"."""
        term = self.terms[trait]
        return (term.form == Form.ADJECTIVE or thing in term.modifies) and self._qualifiers(trait) == Qualifiers()

    def _finding(self, keyword: int, adjectives: Sequence[str] = ()) -> Phrase:
        term, given = self.terms[keyword], self._qualifiers(keyword)
        noun, form = (f"{term.text} appearance", Form.COUNT) if term.form == Form.ADJECTIVE else (term.text, term.form)
        if given.implies_plural and term.form == Form.COUNT:
            noun, form = term.plural, Form.PLURAL
        side, after = given.side, ""
        if given.sites:
            sites = [_plural(site) if side == "bilateral" else site for site in given.sites]
            link = "in" if " of " in noun else term.preposition
            side, after = "", f" {link} " + english.series([_words("the", side, site) for site in sites])
        elif side and not given.positions and (" of " in noun or (side != "bilateral" and not self.side_first)):
            side, after = "", " " + _side_adverb(side)
        elif side in ("left", "right") and not given.positions and not term.takes_side:
            side += "-sided"
        text = (
            _words(*given.hedges, *given.modifiers, *adjectives, side, *given.positions, noun)
            + after
            + _aside(given.asides)
        )
        has_article = form == Form.COUNT or (form == Form.PLURAL and text.startswith("few "))
        return Phrase(english.with_article(text) if has_article else text, form == Form.PLURAL)

    def _location(self, heads: Sequence[int], sites: Sequence[int]) -> str:
        """With several sites nobody has said which one a finding is in, so it is only placed near them."""
        if not sites:
            return ""
        links = {self.terms[k].preposition for k in heads}
        link = links.pop() if len(links) == 1 else "involving"
        placed = any(" of " in self.terms[k].text or self._qualifiers(k).sites for k in heads)
        if len(sites) == 1 and not placed and (self.terms[sites[0]].definite or link == "of"):
            return f" {link} {self.sites(sites, exact=True)}"
        return f" in the region of {self.sites(sites)}"

    def _site(self, keyword: int, exact: bool) -> str:
        """One of many is "a vein" where a finding is of it, and "the veins" where it only marks a region."""
        term, given = self.terms[keyword], self._qualifiers(keyword)
        many = given.side == "bilateral" or not (term.definite or exact)
        noun = f"{term.text} region" if term.form == Form.ADJECTIVE else term.plural if many else term.text
        if given.side in ("left", "right") and (term.takes_side or given.positions):
            text = _words("the", given.side, *given.positions, noun)
        else:
            noun = _words(*given.positions, noun)
            text = f"the {noun}" if term.definite or many or term.form != Form.COUNT else english.with_article(noun)
            text += f" {_side_adverb(given.side)}" if given.side else ""
        return text + _aside([*given.hedges, *given.modifiers, *given.sites, *given.asides])

    def _qualifiers(self, keyword: int) -> Qualifiers:
        side = [self.terms[self.brief.sides[keyword]].text] if keyword in self.brief.sides else []
        return Qualifiers.from_text([*self.brief.qualifiers.get(keyword, ()), *side])


def _words(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _plural(noun: str) -> str:
    return noun if english.is_plural(noun) else english.plural(noun)


def _side_adverb(side: str) -> str:
    return "bilaterally" if side == "bilateral" else f"on the {side}"


def _aside(qualifiers: Sequence[str]) -> str:
    return f" ({', '.join(qualifiers)})" if qualifiers else ""
