"""From a pretrained writer's texts to drafts that pass the check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from evidraft.drafting.brief import Brief
from evidraft.drafting.check import Check, Claims
from evidraft.drafting.composer import Composer
from evidraft.drafting.results import OWN_WRITER, Draft
from evidraft.keywords import english
from evidraft.keywords.tokens import Words, words_of
from evidraft.keywords.vocabulary import STUDY_ROLES, Role

_VERBS = english.SHOWING | {"show", "demonstrate", "reveal", "depict"}
_PRESENTING = english.SEEN | {"there"}
# A sentence is cut only before one of these, so that "the liver capsule" does not become "the liver".
_NEXT_PART = english.PREPOSITIONS | english.CLAUSE_OPENERS | {",", ".", "and", "that"}


def accepted(
    texts: Sequence[str], writer: str, brief: Brief, composer: Composer, own: Sequence[Draft]
) -> tuple[str, str] | None:
    """A draft from the first sentences that pass, and who wrote it. evidraft adds what they leave out."""
    check = composer.check
    read = [sentence for text in texts for sentence in _trimmed(" ".join(text.split()), brief, check)]
    read.sort(key=lambda found: (-len(found[1].affirmed), not _is_clause(found[1].sentence.words)))
    theirs = _without_repeats(read, check)
    if not theirs:
        return None
    stated = {keyword for claims in theirs.values() for keyword in claims.affirmed}
    rest = replace(brief, present={k: s for k, s in brief.present.items() if k not in stated}, owed=brief.owed - stated)
    more = "".join(composer.write(rest, [words_of(draft.text) for draft in own])[:1])
    added = (
        _passing(more[c.sentence.tokens[0].start : c.sentence.tokens[-1].end], brief, check) for c in check.claims(more)
    )
    whole = _without_repeats([*theirs.items(), *filter(None, added)], check)
    roles = check.lexicon.vocabulary.roles
    text = " ".join(sorted(whole, key=lambda t: all(roles[k] not in STUDY_ROLES for k in whole[t].affirmed)))
    return None if check.faults(text, brief) else (text, writer if whole == theirs else f"{writer} + {OWN_WRITER}")


def _trimmed(text: str, brief: Brief, check: Check) -> Iterator[tuple[str, Claims]]:
    """Each sentence's longest beginning that passes and can stand alone: a model mostly invents towards the end."""
    for whole in check.claims(text):
        tokens, words = whole.sentence.tokens, whole.sentence.words
        stops = {mention.end for mention in whole.sentence.mentions}
        stops |= {at + 1 for at, word in enumerate(words) if word in english.SEEN}
        # A caption needs no verb. What is cut short does, and so does a row of words between commas.
        ends = [end for end in stops if _is_clause(words[:end]) and _NEXT_PART.intersection(words[end : end + 1])]
        ends += [len(words) - 1] if words[-1] == "." and (_is_clause(words) or "," not in words) else []
        for end in sorted(ends, reverse=True):
            found = _passing(english.capitalised(text[tokens[0].start : tokens[end - 1].end]) + ".", brief, check)
            if found and words[0].isalnum() and not _is_muddled(found[1], brief, check):
                yield found
                break


def _is_clause(words: Words) -> bool:
    return bool(_VERBS.intersection(words) or (english.COPULAS.intersection(words) and _PRESENTING.intersection(words)))


def _passing(sentence: str, brief: Brief, check: Check) -> tuple[str, Claims] | None:
    claims, *more = check.claims(sentence)
    return None if more or any(check.sentence_faults(claims, brief)) else (sentence, claims)


def _without_repeats(sentences: Sequence[tuple[str, Claims]], check: Check) -> dict[str, Claims]:
    """Those that say something, and nothing that an earlier one says. A side may be that of two findings."""
    kept, said, sides = {}, set[int | str](), check.lexicon.vocabulary.with_role(Role.SIDE)
    for text, claims in sentences:
        topics = {*claims.affirmed.difference(sides), *check.topics(claims)}
        if (topics or claims.subjects) and said.isdisjoint(topics):
            kept[text], said = claims, said | topics
    return kept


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
