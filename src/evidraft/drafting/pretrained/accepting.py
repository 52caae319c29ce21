"""From a pretrained writer's texts to drafts that pass the check."""

from collections.abc import Sequence
from dataclasses import replace

from evidraft.drafting.brief import Brief
from evidraft.drafting.check import Check, Claims
from evidraft.drafting.composer import Composer
from evidraft.drafting.pretrained.trimming import is_clause, passing, trimmed
from evidraft.drafting.results import OWN_WRITER, Draft
from evidraft.reading.tokens import words_of
from evidraft.reading.vocabulary import STUDY_ROLES, Role


def accepted(
    texts: Sequence[str], writer: str, brief: Brief, composer: Composer, own: Sequence[Draft]
) -> tuple[str, str] | None:
    """A draft from the first sentences that pass, and who wrote it. evidraft adds what they leave out."""
    check = composer.check
    read = [sentence for text in texts for sentence in trimmed(" ".join(text.split()), brief, check)]
    read.sort(key=lambda found: (-len(found[1].affirmed), not is_clause(found[1].sentence.words)))
    theirs = _without_repeats(read, check)
    if not theirs:
        return None
    stated = {keyword for claims in theirs.values() for keyword in claims.affirmed}
    rest = replace(brief, present={k: s for k, s in brief.present.items() if k not in stated}, owed=brief.owed - stated)
    more = "".join(composer.write(rest, [words_of(draft.text) for draft in own])[:1])
    added = (
        passing(more[c.sentence.tokens[0].start : c.sentence.tokens[-1].end], brief, check) for c in check.claims(more)
    )
    whole = _without_repeats([*theirs.items(), *filter(None, added)], check)
    roles = check.lexicon.vocabulary.roles
    text = " ".join(sorted(whole, key=lambda t: all(roles[k] not in STUDY_ROLES for k in whole[t].affirmed)))
    return None if check.faults(text, brief) else (text, writer if whole == theirs else f"{writer} + {OWN_WRITER}")


def _without_repeats(sentences: Sequence[tuple[str, Claims]], check: Check) -> dict[str, Claims]:
    """Those that say something, and nothing that an earlier one says. A side may be that of two findings."""
    kept, said, sides = {}, set[int | str](), check.lexicon.vocabulary.with_role(Role.SIDE)
    for text, claims in sentences:
        topics = {*claims.affirmed.difference(sides), *check.topics(claims)}
        if (topics or claims.subjects) and said.isdisjoint(topics):
            kept[text], said = claims, said | topics
    return kept
