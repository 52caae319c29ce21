"""From a pretrained writer's texts to a draft that passes the check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evidraft.drafting.brief import Brief
from evidraft.drafting.check import Check
from evidraft.drafting.model import Model, Prepared
from evidraft.drafting.results import OWN_WRITER, Draft
from evidraft.reading.language import english
from evidraft.reading.parsing.sentence import Sentence
from evidraft.reading.sections import asserting_text
from evidraft.reading.vocabulary import STUDY_ROLES

_VERBS = english.SHOWING | {"show", "demonstrate", "reveal", "depict"}
_PRESENTING = english.SEEN | {"there"}
# A sentence is cut only before one of these, so that "the liver capsule" does not become "the liver".
_NEXT_PART = english.PREPOSITIONS | english.CLAUSE_OPENERS | {",", ".", "and", "that"}


def rewritten(texts: Sequence[str], writer: str, model: Model, prepared: Prepared) -> Draft | None:
    """The one case's draft with the writer's sentences that pass. evidraft adds what they leave out."""
    theirs = accepted(texts, prepared.briefs[0], model.check)
    draft = next(iter(model.checked_drafts(prepared, 0, theirs)), None) if theirs else None
    if draft is None:
        return None
    is_whole = len(asserting_text(draft.text)) == len(" ".join(theirs))
    return replace(draft, writer=writer if is_whole else f"{writer} + {OWN_WRITER}")


def accepted(texts: Sequence[str], brief: Brief, check: Check) -> list[str]:
    """Sentences that state each keyword at most once, those that state most first."""
    found = [sentence for text in texts for sentence in _trimmed(" ".join(text.split()), brief, check)]
    found.sort(key=lambda sentence: (-len(sentence.mentions), not _is_clause([t.word for t in sentence.tokens])))
    kept, said = [], set[object]()
    for sentence in found:
        own = {mention.finding for mention in sentence.mentions}
        if said.isdisjoint(own):
            kept.append(sentence.text)
            said |= own
    return kept


def _trimmed(text: str, brief: Brief, check: Check) -> Iterator[Sentence]:
    """Each sentence's longest beginning that passes and can stand alone: a model mostly invents towards the end."""
    for whole in (statement.sentence for statement in check.reader.statements(text)):
        words = [token.word for token in whole.tokens]
        stops = {piece.end for mention in whole.mentions for piece in (mention.piece, *mention.attributes)}
        stops |= {at + 1 for at, word in enumerate(words) if word in english.SEEN}
        # A caption needs no verb. What is cut short does, and so does a row of words between commas.
        ends = [end for end in stops if _is_clause(words[:end]) and _NEXT_PART.intersection(words[end : end + 1])]
        ends += [len(words) - 1] if words[-1] == "." and (_is_clause(words) or "," not in words) else []
        for end in sorted(filter(None, ends), reverse=True):
            sentence = check.reader.sentence(english.capitalised(whole.text[: whole.tokens[end - 1].end]) + ".")
            if _reads_well(sentence, brief, check) and not check.faults(sentence.text, brief, whole=False):
                yield sentence
                break


def _is_clause(words: Sequence[str]) -> bool:
    return bool(_VERBS.intersection(words) or (english.COPULAS.intersection(words) and _PRESENTING.intersection(words)))


def _reads_well(sentence: Sentence, brief: Brief, check: Check) -> bool:
    """Not "The cyst is chest CT", a repetition, or a part of what the picture is, which would leave the rest to add."""
    words, mentions = [token.word for token in sentence.tokens], sentence.mentions
    stated = {mention.keyword for mention in mentions}
    study = {keyword for keyword in brief.present if check.vocabulary.roles[keyword] in STUDY_ROLES}
    inside = {at for mention in mentions for at in range(mention.piece.start, mention.piece.end)}
    verbs = [at for at, word in enumerate(words) if word in english.COPULAS and at not in inside]
    counted = (m for m in mentions if check.habits.usage(m.keyword).as_object.startswith(("a ", "an ")))
    bare = [m for m in counted if words[min(p.start for p in (m.piece, *m.attributes)) - 1] in ("is", *english.SHOWING)]
    return (
        not bare  # "There is pacemaker."
        and words[0].isalnum()
        and words[-2] not in _NEXT_PART | english.ARTICLES | english.COPULAS
        and 0 < len(stated) == len(mentions)
        and not sentence.routine()
        and all(_PRESENTING.intersection(words[max(at - 1, 0) : at + 2]) for at in verbs)
        and (study <= stated or study.isdisjoint(stated))
    )
