"""The closed word classes of clinical English, and its regular morphology.

Nothing here names an organ or a disease: those words come from the user's keywords and archive.
"""

import re
from collections.abc import Sequence
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _words("a an the")
COPULAS = _words("is are was were appear appears")
PREPOSITIONS = _words("of in on at to within throughout through along involving over near from for about around")
SHOWING = _words("shows demonstrates reveals depicts")
SHOWING_FORMS = SHOWING | _words("show demonstrate reveal depict showing demonstrating revealing depicting")
SEEN = _words("seen noted identified present visualized visualised visible demonstrated shown evident observed")
PICTURES = _words("image scan view study examination section slice")

# Words that claim nothing by themselves.
NEUTRAL = (
    ARTICLES
    | COPULAS
    | PREPOSITIONS
    | SHOWING_FORMS
    | SEEN
    | PICTURES
    | _words("there this and with also images views evidence appearance region level side sided , .")
)

CLAUSE_OPENERS = SHOWING_FORMS | _words("; : ( ) but however although though while whereas with which there except")
SENTENCE_ENDS = _words(". ! ?")

NEGATIONS = _words("no not without nor neither")
NEGATING_PAIRS = frozenset({("negative", "for"), ("free", "of"), ("clear", "of"), ("absence", "of"), ("lack", "of")})
GONE = _words("absent resolved resolution removed removal excluded none")  # these negate their whole clause
HEDGES = _words(
    """possible possibly probable probably likely unlikely may might could suspected suspect suspicious questionable
    question equivocal suggest suggests suggesting suggestive concerning concern versus vs presumed presumably
    perhaps maybe cannot rule evaluate history"""
)

NORMAL = _words("normal normally unremarkable clear intact healthy")
ABNORMALITY = _words("abnormality abnormalities finding findings")  # "no bony abnormality" calls the bones normal
NORMAL_FILLERS = _words("limits grossly acute")

SIDES = _words("left right bilateral")
GRADES = _words(
    """mild mildly moderate moderately severe severely minimal minimally marked markedly slight slightly subtle
    borderline small large tiny massive trace extensive significant significantly somewhat very relatively advanced
    multiple several few numerous scattered single multilevel some diffuse patchy streaky chronic old healed"""
)
COMPARISONS = _words(
    """stable unchanged again prior previous previously interval new persistent persists remain remains improved
    improving worse worsening worsened compared comparison redemonstrated since"""
)
POSITIONS = _words("bilaterally both upper lower apical biapical basilar bibasilar basal")
DETAILS = SIDES | GRADES | COMPARISONS | POSITIONS

# Neither a claim nor anything a keyword could be called.
GRAMMAR = (
    NEUTRAL
    | CLAUSE_OPENERS
    | NEGATIONS
    | HEDGES
    | _words(
        """or as by be been being has have had do does it its these those that than into between above below other
        otherwise additional additionally overall well more most less consistent compatible represent represents
        representing reflect reflects due secondary related associated adjacent patient note area areas exam
        appearing"""
    )
)

_ADJECTIVE = re.compile(r".{2}(ous|ed|ive|ic|al|lar|ary|oid|tense|dense|ose|ent(?<!ment)|ior)$")
_NOUNS_LIKE_ADJECTIVES = _words("signal canal material interval stent segment component ovary capillary collar fibroid")
_UNCOUNTABLE = re.compile(
    r"(is|(?<!hern)ia|aly|thy|phy|ing|ment|tion|ema|ism|ness|ence|ance|age|ease|uid|osity|tissue|matter)$"
)


def is_placeholder(word: str) -> bool:
    """What de-identification leaves behind."""
    return bool(re.fullmatch(r"x{3,}|_+", word))


def is_detail(word: str) -> bool:
    """A size, grade, side or comparison."""
    return word in DETAILS or word[0].isdigit()


def is_content(word: str) -> bool:
    """A word that could name a thing or a finding."""
    return word[0].isalpha() and not (word in GRAMMAR or is_detail(word) or is_placeholder(word))


def is_adjective(word: str) -> bool:
    return bool(_ADJECTIVE.search(word)) and word not in _NOUNS_LIKE_ADJECTIVES


def is_uncountable(word: str) -> bool:
    return bool(_UNCOUNTABLE.search(word))


def is_plural(word: str) -> bool:
    return bool(re.search(r"[^sui]s$|ae$|mata$", word)) and word not in ("pancreas", "lens", "ascites", "pons")


def plural(word: str) -> str:
    if word.endswith(("thorax", "sis")):
        return re.sub("is$", "es", re.sub("x$", "ces", word))
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if re.search(r"(s|x|sh|ch)$", word) else "s")


def singular(word: str) -> str:
    return (
        re.sub(r"(?<=ss|sh|ch)es$|(?<=x)es$|(?<=a)e$|s$", "", re.sub(r"ies$", "y", word.replace("thoraces", "thorax")))
        if is_plural(word)
        else word
    )


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """A crude root, enough to join aorta with aortic, bone with bony and lung with lungs."""
    return re.sub(r"(?<=\w{3})(ation|ated|ity|ing|ion|ed|ic|al|um|ar|[aey])$", "", singular(word))


def with_article(phrase: str) -> str:
    first = phrase.split()[0]
    if first[:2].isupper() or len(first.partition("-")[0]) == 1:  # spoken letter by letter
        vowel = first[0].upper() in "AEFHILMNORSX8"
    else:
        vowel = bool(re.match(r"[aeio]|u(?!ni|r[ei]|te)|8|1[18](?!\d)", first.lower()))
    return f"{'an' if vowel else 'a'} {phrase}"


def series(phrases: Sequence[str]) -> str:
    """a, b and c"""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
