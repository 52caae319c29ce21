"""Which parts of a pretrained writer's text are fit to keep."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from evidraft.drafting.brief import Brief
from evidraft.drafting.check import Check, Claims
from evidraft.reading import english
from evidraft.reading.mentions import Stance
from evidraft.reading.tokens import Words
from evidraft.reading.vocabulary import STUDY_ROLES, Role

_VERBS = english.SHOWING | {"show", "demonstrate", "reveal", "depict"}
_PRESENTING = english.SEEN | {"there"}
# A sentence is cut only before one of these, so that "the liver capsule" does not become "the liver".
_NEXT_PART = english.PREPOSITIONS | english.CLAUSE_OPENERS | {",", ".", "and", "that"}


def trimmed(text: str, brief: Brief, check: Check) -> Iterator[tuple[str, Claims]]:
    """Each sentence's longest beginning that passes and can stand alone: a model mostly invents towards the end."""
    for whole in check.claims(text):
        tokens, words = whole.sentence.tokens, whole.sentence.words
        stops = {mention.end for mention in whole.sentence.mentions}
        stops |= {at + 1 for at, word in enumerate(words) if word in english.SEEN}
        # A caption needs no verb. What is cut short does, and so does a row of words between commas.
        ends = [end for end in stops if is_clause(words[:end]) and _NEXT_PART.intersection(words[end : end + 1])]
        ends += [len(words) - 1] if words[-1] == "." and (is_clause(words) or "," not in words) else []
        for end in sorted(ends, reverse=True):
            found = passing(english.capitalised(text[tokens[0].start : tokens[end - 1].end]) + ".", brief, check)
            if found and _reads_well(found[1], brief, check) and not _is_muddled(found[1], brief, check):
                yield found
                break


def is_clause(words: Words) -> bool:
    return bool(_VERBS.intersection(words) or (english.COPULAS.intersection(words) and _PRESENTING.intersection(words)))


def passing(sentence: str, brief: Brief, check: Check) -> tuple[str, Claims] | None:
    claims, *more = check.claims(sentence)
    return None if more or any(check.sentence_faults(claims, brief)) else (sentence, claims)


def _reads_well(claims: Claims, brief: Brief, check: Check) -> bool:
    """Not "The cyst is chest CT", and not a part of what the picture is, which would leave "Axial image" to add."""
    sentence, roles = claims.sentence, check.lexicon.vocabulary.roles
    words, study = sentence.words, {keyword for keyword in brief.present if roles[keyword] in STUDY_ROLES}
    verbs = [at for at in sentence.free if words[at] in english.COPULAS and sentence.stances[at] != Stance.NORMAL]
    presents = all(_PRESENTING.intersection(words[max(at - 1, 0) : at + 2]) for at in verbs)
    return words[0].isalnum() and presents and (study <= claims.affirmed or study.isdisjoint(claims.affirmed))


def _is_muddled(claims: Claims, brief: Brief, check: Check) -> bool:
    """The check weighs words and not their order. A model may repeat itself, or relate what no answer relates."""
    words, mentions, roles = claims.sentence.words, claims.sentence.mentions, check.lexicon.vocabulary.roles
    if len({mention.keyword for mention in mentions}) < len(mentions):
        return True
    findings = [mention for mention in mentions if roles[mention.keyword] == Role.FINDING]
    for one, other in pairwise(findings):  # "a mass in the cyst"
        link = set(words[one.end : other.start])
        if link.isdisjoint({",", "and", "or", "with"}) or link & english.COPULAS:
            return True
    # Of several sites, nobody said which finding is in which.
    sites = {keyword for keyword in brief.present if roles[keyword] == Role.ANATOMY}
    runs = list(groupby(m.keyword in sites for m in mentions if m.keyword in sites or m in findings))
    return len(runs) > 2 or (len(runs) == 2 and not sites <= claims.affirmed)
