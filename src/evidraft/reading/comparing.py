"""When two findings of one keyword disagree, and when a normal statement denies a finding."""

from collections.abc import Sequence

from evidraft.findings import Finding, Laterality
from evidraft.reading.language import anatomy, attributes, english, terms
from evidraft.reading.language.spelling import millimetres, stem
from evidraft.reading.lexicon import Lexicon, key_for
from evidraft.reading.parsing.sentence import Sentence
from evidraft.reading.parsing.tagging import Kind

_LEVELS = ({"upper", "apex"}, {"middle", "mid", "midlung", "lingula"}, {"lower", "base"})
_SPINE = ({"cervical"}, {"thoracic"}, {"lumbar"})
_SHADOWS = frozenset(map(stem, terms.SHADOWS))
_DEPARTURES = [(set(own.split()), set(map(stem, others.split()))) for own, others in terms.DEPARTURES.items()]
_ASPECTS = english.word_set("size shape contour contours caliber configuration position alignment expanded inflated")


def sides_of(findings: Sequence[Finding]) -> set[Laterality]:
    """Left and right together are bilateral."""
    sides = {finding.side for finding in findings if finding.side}
    return {Laterality.LEFT, Laterality.RIGHT} if Laterality.BILATERAL in sides else sides


def difference(one: Finding, other: Finding) -> tuple[str, str] | None:
    """The first attribute that both have and in which they disagree, as each has it."""
    if one.side and other.side and sides_of([one]).isdisjoint(sides_of([other])):
        return one.side, other.side
    if one.size and other.size and not _is_same_size(one.size, other.size):
        return one.size, other.size
    if one.grade and other.grade and attributes.GRADE_STEPS[one.grade].isdisjoint(attributes.GRADE_STEPS[other.grade]):
        return one.grade, other.grade
    if one.site and other.site and _are_apart(one.site, other.site):
        return one.site, other.site
    pairs = ((a, b) for a in one.descriptors for b in other.descriptors)
    return next((pair for pair in pairs if frozenset(pair) in attributes.OPPOSITES), None)


def denies(denial: Finding, finding: Finding) -> bool:
    """ "No large effusion" leaves a small one standing, and "no right effusion" a left one."""
    if denial.side and not (finding.side and sides_of([denial]) & sides_of([finding])):
        return denial.side == Laterality.BILATERAL
    return (
        denial.grade in (None, finding.grade)
        and denial.size in (None, finding.size)
        and denial.change in (None, "resolved", "removed", finding.change)
        and set(denial.descriptors) <= set(finding.descriptors)
        and anatomy.site_key(denial.site) <= anatomy.site_key(finding.site)
    )


def organs_of(finding: Finding, lexicon: Lexicon) -> frozenset[str]:
    """By its keyword's name, or else by its site. Empty where neither tells."""
    return lexicon.organs[lexicon.vocabulary.index(finding.keyword)] or anatomy.organs_of(finding.site or "")


def is_shadow(finding: Finding, lexicon: Lexicon) -> bool:
    """Whether a lung that holds it is not clear."""
    organs = organs_of(finding, lexicon)
    return not _SHADOWS.isdisjoint(key_for(finding.keyword)) and organs <= {"lung"}


def calls_normal(sentence: Sentence, finding: Finding, lexicon: Lexicon) -> bool:
    """Whether the sentence plainly calls the finding's organ normal, in the respect in which it is not."""
    pieces = [piece for phrase in sentence.phrases if phrase.normal for piece in phrase.pieces]
    if not pieces or sentence.excepts():
        return False
    sides = {piece.value for piece in pieces if piece.kind == Kind.SIDE} - {Laterality.BILATERAL}
    if sides and sides.isdisjoint(sides_of([finding])):
        return False
    sites = [piece.value for piece in pieces if piece.kind == Kind.SITE]
    whole = {organ for site in sites for organ in anatomy.organs_of(site) if _is_whole(site, organ)}
    aspects, own = _ASPECTS.intersection(p.value for p in pieces), organs_of(finding, lexicon)
    said = {token.word for piece in pieces for token in sentence.tokens[piece.start : piece.end]}
    parts = [anatomy.site_key(site) for site in sites if own & anatomy.organs_of(site)]
    is_same_part = any(part <= anatomy.site_key(f"{finding.keyword} {finding.site or ''}") for part in parts)
    if (is_same_part or whole & own - {"vessel", "bone"}) and finding.grade != "borderline":
        key = key_for(finding.keyword)
        if any(said & respect and not departures.isdisjoint(key) for respect, departures in _DEPARTURES):
            return True
    if not aspects and finding.keyword.casefold().split()[-1] in whole - {"lung", "bone"}:  # "obscured heart"
        return True
    if "lung" in whole and is_shadow(finding, lexicon):
        return any(piece.value in ("clear", "normal", "unremarkable") for piece in pieces) and not aspects
    if finding.keyword.casefold().endswith("megaly") or stem("enlarged") in key_for(finding.keyword):
        return bool(whole & own) and finding.grade != "borderline" and (not aspects or "size" in aspects)
    if own == {"bone"}:
        return (
            "bone" in whole
            and stem("fracture") in key_for(finding.keyword)
            and attributes.LASTING.isdisjoint(finding.descriptors)
        )
    return bool(whole & own - {"lung", "mediastinum", "vessel", "heart", "soft tissue"}) and not aspects


def _is_whole(site: str, organ: str) -> bool:
    words = set(anatomy.site_words(site)) - {"space", "skeleton", "cardiomediastinal", "cardio", "mediastinum", "field"}
    return words <= set(organ.split())


def _is_same_size(one: str, other: str) -> bool:
    """A report may give only the largest dimension."""
    fewer, more = sorted((millimetres(one), millimetres(other)), key=len)
    return fewer == more[: len(fewer)]


def _are_apart(one: str, other: str) -> bool:
    if not anatomy.are_near(anatomy.organs_of(one), anatomy.organs_of(other)):
        return True
    for levels in (_LEVELS, _SPINE):
        own, others = ({at for at, words in enumerate(levels) if words & anatomy.site_key(s)} for s in (one, other))
        if own and others and own.isdisjoint(others):
            return True
    return False
