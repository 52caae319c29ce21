"""The closed word classes of clinical English, and its regular morphology."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def phrases(table: str) -> Iterator[tuple[str, ...]]:
    """The phrases of a comma-separated table, in which "a|b" is either word and "_" is none."""
    for entry in table.split(","):
        for words in product(*(choice.split("|") for choice in entry.split())):
            if phrase := tuple(word for word in words if word != "_"):
                yield phrase


ARTICLES = word_set("a an the")
COPULAS = word_set("is are was were appear appears")
PREPOSITIONS = word_set("of in on at to within throughout through along involving over near from for about around")
SHOWING = word_set("shows demonstrates reveals depicts")
SHOWING_FORMS = SHOWING | word_set("show demonstrate reveal depict showing demonstrating revealing depicting")
SEEN = word_set(
    """seen noted identified present visualized visible demonstrated shown evident observed detected appreciated
    apparent found"""
)
PICTURES = word_set("image images scan view views study examination exam section slice film radiograph radiographs")
PRONOUNS = word_set("it its they their this these them")
SENTENCE_ENDS = word_set(". ! ?")
CLAUSE_OPENERS = SHOWING_FORMS | word_set("; : ( ) but however although though while whereas with which there except")

_ADJECTIVE = re.compile(r".{2}(ous|ed|ive|ic|al|lar|ary|oid|tense|dense|ose|ent(?<!ment)|ior)$")
_NOUNS_LIKE_ADJECTIVES = word_set(
    "signal canal material interval stent segment component ovary capillary collar fibroid"
)
_IRREGULAR_PLURALS = {
    **{"apex": "apices", "hilum": "hila", "focus": "foci", "calculus": "calculi", "bronchus": "bronchi"},
    **{"humerus": "humeri", "embolus": "emboli", "thrombus": "thrombi", "diverticulum": "diverticula", "foot": "feet"},
    **{"vertebra": "vertebrae", "bulla": "bullae", "atrium": "atria", "metastasis": "metastases", "echo": "echoes"},
    **{"sulcus": "sulci", "stenosis": "stenoses", "prosthesis": "prostheses", "sinus": "sinuses", "tooth": "teeth"},
}
_IRREGULAR_SINGULARS = {many: one for one, many in _IRREGULAR_PLURALS.items()} | {"granulomata": "granuloma"}


def is_placeholder(word: str) -> bool:
    """What de-identification leaves behind."""
    return bool(re.fullmatch(r"x{3,}|_{2,}", word))


def is_adjective(word: str) -> bool:
    return bool(_ADJECTIVE.search(word)) and word not in _NOUNS_LIKE_ADJECTIVES


def is_plural(word: str) -> bool:
    return singular(word) != word


def plural(word: str) -> str:
    if word in _IRREGULAR_PLURALS or is_plural(word):
        return _IRREGULAR_PLURALS.get(word, word)
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word.replace("thorax", "thorace") + ("es" if re.search(r"(s|(?<!thora)x|sh|ch)$", word) else "s")


@lru_cache(maxsize=50_000)
def singular(word: str) -> str:
    if word in _IRREGULAR_SINGULARS:
        return _IRREGULAR_SINGULARS[word]
    if not re.search(r"\w[^sui]s$", word) or word in ("pancreas", "lens", "ascites", "pons", "gas", "has", "was"):
        return word
    return re.sub(r"(?<=ss|sh|ch)es$|(?<=x)es$|s$", "", re.sub(r"ies$", "y", word.replace("thoraces", "thorax")))


def with_article(phrase: str) -> str:
    first = phrase.split()[0]
    if first[:2].isupper() or len(first.partition("-")[0]) == 1:  # spoken letter by letter
        vowel = first[0].upper() in "AEFHILMNORSX8"
    else:
        vowel = bool(re.match(r"[aeio]|u(?!ni[^m]|r[ei]|te)|8|1[18](?!\d)", first.lower()))
    return f"{'an' if vowel else 'a'} {phrase}"


def series(items: Sequence[str]) -> str:
    """a, b and c"""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
