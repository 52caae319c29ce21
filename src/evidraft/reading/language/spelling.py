"""Words as the reader takes them: one spelling, no abbreviations, and a size as one word."""

import re
from functools import lru_cache

from evidraft.reading.language import anatomy
from evidraft.reading.language.english import singular
from evidraft.reading.language.tokens import Token, Words

_NUMBER = r"(?:\d{1,4}(?:[.,]\d{1,3})?|\.\d{1,2})"
_UNIT = r"(?:mm|cm|millimet(?:er|re)s?|centimet(?:er|re)s?)"
_TOKEN = re.compile(
    rf"""[a-z]{{2,}}+(?![\w'’])  # most words: none of the rarer forms need be tried
    | (?P<size>(?<![\w.]){_NUMBER}(?:(?:[ -]?{_UNIT}?\s?(?:x|×|by)|\s?(?:-|to))\s?{_NUMBER}){{0,2}}[\s-]?{_UNIT}\b)
    | \b(?:w/o|b/l|h/o|s/p|r/o|c/w|f/u|w/|[ctl][ -]spine)(?!\w) | \w+n['’]t\b | \d+(?:\.\d+)+ | \w+
    | (?<=\s)[-–—](?=\s) | [^\w\s\-‐‑–]""",  # noqa: RUF001
    re.IGNORECASE | re.VERBOSE,
)

_ZONES = {"ul": "upper lobe", "ml": "middle lobe", "ll": "lower lobe", "uq": "upper quadrant", "lq": "lower quadrant"}
_SHORT = """
    l=left, lt=left, r=right, rt=right, b/l=bilateral, bilat=bilateral, bil=bilateral, sm=small, lg=large,
    lrg=large, mod=moderate, sev=severe, w/o=without, w/=with, h/o=history of, s/p=status post, r/o=rule out,
    c/w=consistent with, f/u=follow up, vs=versus, neg=negative, pos=positive, poss=possible, prob=probable,
    approx=approximately, prev=previously, wnl=within normal limits, nl=normal, &=and, ptx=pneumothorax,
    pna=pneumonia, atx=atelectasis, fx=fracture, fxs=fractures, eff=effusion, mets=metastases,
    copd=chronic obstructive pulmonary disease, chf=heart failure, ett=endotracheal tube,
    ngt=nasogastric tube, ggo=ground glass opacity, ggos=ground glass opacities, gb=gallbladder,
    cbd=common bile duct, can't=cannot, won't=will not, nondisplaced=non displaced, undisplaced=non displaced,
    noncalcified=non calcified, nonenhancing=non enhancing, disk=disc, grey=gray, nonobstructing=non obstructing,
    groundglass=ground glass, homogenous=homogeneous, heterogenous=heterogeneous, calibre=caliber, goitre=goiter,
    fibre=fiber, fibres=fibers, centre=center, distension=distention, hyperdistension=hyperdistention, caecum=cecum,
    caecal=cecal
"""
_WRITTEN_OUT = {
    **{f"{side[0]}{short}": f"{side} {zone}" for side in ("left", "right") for short, zone in _ZONES.items()},
    **{f"{part[0]}{gap}spine": f"{part} spine" for part in ("cervical", "thoracic", "lumbar") for gap in " -"},
    **dict(entry.strip().split("=") for entry in _SHORT.split(",")),
}
_BRITISH = (
    (re.compile(r"^oe(?=d|s)|(?<=lymph)oe|(?<=[hn])oe(?=a$)|(?<=^f)oe(?=t)|(?<=papill)oe"), "e"),
    (re.compile(r"ae(?=m|ni|di|c)"), "e"),
    (re.compile(r"(?<=tum|col|fav)our"), "or"),
    (re.compile(r"(?<=al|er)is(?=ed|ation)"), "iz"),
)
_ROOTS = {
    **{"calcified": "calcification", "calcific": "calcification", "atelectatic": "atelectasis"},
    **{"tortuosity": "tortuous", "irregularity": "irregular", "heterogeneity": "heterogeneous"},
    **{"scarring": "scar", "scarred": "scar", "torn": "tear", "deformed": "deformity", "osteopenic": "osteopenia"},
    **{"hemorrhagic": "hemorrhage", "aneurysmal": "aneurysm", "opacification": "opacity", "opacified": "opacity"},
    **{"hyperexpanded": "hyperexpansion", "hyperdistended": "hyperdistention", "distended": "distention"},
    **{"emphysematous": "emphysema", "edematous": "edema", "arthritic": "arthritis"},
}
_ENDING = re.compile(r"(?<=\w{4})(ation|ated|ative|ate|ement|ment|ing|ion|ed|e)$")
_UNLIKE_THEIR_ROOTS = frozenset({"marked", "enhanced", "enlarging"})


def spelled_out(text: str) -> list[Token]:
    """The words of an abbreviation all have its place in the text."""
    return [
        Token(word, *match.span())
        for match in _TOKEN.finditer(text)
        for word in ((_size(match[0]),) if match["size"] else _plain(match[0]))
    ]


def is_size(word: str) -> bool:
    return word.endswith((" mm", " cm"))


def millimetres(size: str) -> list[float]:
    """The dimensions of a size, largest first."""
    scale = 10 if size.endswith("cm") else 1
    return sorted((round(scale * float(number), 3) for number in re.findall(r"\d*\.?\d+", size)), reverse=True)


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """What a word's inflections have in common: fracture and fractured, liver and hepatic."""
    if word in _UNLIKE_THEIR_ROOTS:
        return word
    word = singular(word)
    return _ENDING.sub("", _ROOTS.get(word) or anatomy.NOUN_OF.get(word) or re.sub(r"(?<=\w{3})otic$", "osis", word))


@lru_cache(maxsize=100_000)
def _plain(written: str) -> Words:
    word = written.casefold().replace("’", "'")
    if word in _WRITTEN_OUT:
        return tuple(_WRITTEN_OUT[word].split())
    if word.endswith("n't"):
        return word[:-3], "not"
    for british, american in _BRITISH:
        word = british.sub(american, word)
    return ("-",) if word in "–—" else (word,)


def _size(written: str) -> str:
    """Such as "8 mm", "1.2 x 0.5 cm" or "5-6 mm", in the unit that was written last."""
    parts = re.findall(rf"({_NUMBER})[\s-]?({_UNIT})?", written.casefold())
    unit = parts[-1][1][0]
    numbers = []
    for number, own in parts:
        number = number.replace(",", ".")
        if own and own[0] != unit:
            number = f"{float(number) * (10 if unit == 'm' else 0.1):g}"
        numbers.append(f"0{number}" if number[0] == "." else number)
    is_range = len(parts) == 2 and not re.search("x|×|by", written.casefold())
    return f"{('-' if is_range else ' x ').join(numbers)} {unit}m"
