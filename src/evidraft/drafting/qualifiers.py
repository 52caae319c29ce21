"""An answer's qualifiers, sorted by where they stand in a noun phrase."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evidraft.reading import english
from evidraft.reading.tokens import words_of

_AMOUNTS = frozenset({"multiple", "several", "numerous", "scattered", "few", "two", "three", "four"})
_HEDGES = frozenset({"possible", "probable", "suspected", "questionable", "equivocal", "presumed", "likely"})
_KINDS = frozenset(
    {"acute", "subacute", "dense", "benign", "malignant", "simple", "complex", "solid", "round", "early"}
)
_MEASURES = frozenset({"mm", "cm", "ml", "x", "×", ",", "<", ">", "≤", "≥", "~", "%"})
_SITE_ENDINGS = ("a", "um", "us", "x", "is", "er", "ey", "cle", "base", "lobe", "bone", "spine", "lung", "rib")
_GRADINGS = frozenset({"grade", "stage", "type", "class"})


@dataclass(frozen=True)
class Qualifiers:
    hedges: tuple[str, ...] = ()
    modifiers: tuple[str, ...] = ()
    side: str = ""
    positions: tuple[str, ...] = ()  # after the side: "left apical"
    sites: tuple[str, ...] = ()
    asides: tuple[str, ...] = ()  # anything else, which stands in brackets as it was typed

    @classmethod
    def from_text(cls, qualifiers: Sequence[str]) -> "Qualifiers":
        kinds = defaultdict(list)
        for qualifier in qualifiers:
            shouted = qualifier.isupper() and qualifier.lower() in english.DETAILS | _HEDGES
            text = (
                qualifier.lower()
                if shouted or (qualifier.capitalize() == qualifier and qualifier[:2].isalpha())
                else qualifier
            )
            kinds[_kind(words_of(qualifier))].append(text)
        kinds["modifiers"].sort(key=lambda modifier: (modifier not in _AMOUNTS, modifier not in english.GRADES))
        side = " and ".join(kinds.pop("side", ()))
        return cls(side=side, **{kind: tuple(given) for kind, given in kinds.items()})

    @property
    def implies_plural(self) -> bool:
        return self.side == "bilateral" or " and " in self.side or not _AMOUNTS.isdisjoint(self.modifiers)


def _kind(words: Sequence[str]) -> str:
    last = words[-1]
    if len(words) == 1 and last in _HEDGES:
        return "hedges"
    if len(words) == 1 and last in english.SIDES:
        return "side"
    is_size = last in _MEASURES and all(word in _MEASURES or word[0].isdigit() for word in words)
    if is_size or words[0] in _GRADINGS or last in _GRADINGS:
        return "modifiers"
    if last.endswith("ly") and last not in _KINDS:
        return "asides"
    if set(words) <= english.GRADES | english.COMPARISONS | _AMOUNTS | _KINDS | {"to"} and last != "to":
        return "modifiers"
    if len(words) > 4 or not all(word.isalnum() and word not in english.GRAMMAR for word in words):
        return "asides"
    if last in english.POSITIONS or english.is_adjective(last):
        return "positions"
    return "sites" if last.isalpha() and (len(words) > 1 or last.endswith(_SITE_ENDINGS)) else "asides"
