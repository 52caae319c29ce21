"""What a sentence calls normal or denies."""

from collections.abc import Iterator

from evidraft.findings import Laterality, Status
from evidraft.reading.language import anatomy, english
from evidraft.reading.language.spelling import stem
from evidraft.reading.parsing.sentence import Sentence
from evidraft.reading.parsing.tagging import Kind

_VAGUE = frozenset(map(stem, ("abnormality", "abnormal", "disease", "process", "active", "visualized", "specific")))
_STUDY = english.word_set("chest exam examination study radiograph radiographs scan ultrasound")
_CHEST = frozenset({"heart", "lung", "thorax"})  # "cardiopulmonary" stands for the whole film


def topics_of(sentence: Sentence) -> frozenset[str]:
    """Organs, parts, and the things that are denied. Two lines with a topic in common repeat each other."""
    topics = {m.finding.keyword for m in sentence.mentions if m.finding.status == Status.ABSENT}
    for phrase in sentence.phrases:
        denied = [p for p in phrase.pieces if p.status == Status.ABSENT and p.kind in (Kind.UNREAD, Kind.KEYWORD)]
        things = [stem(sentence.tokens[piece.end - 1].word) for piece in denied]
        for site in (piece.value for piece in phrase.pieces if piece.kind == Kind.SITE and (phrase.normal or denied)):
            organs, last = anatomy.organs_of(site), anatomy.site_words(site)[-1]
            if not organs or last == "vein" or (last == "duct" and organs != {"bile duct"}):
                topics.add(" ".join([*sorted(organs), last]))
            elif phrase.normal or things[-1] in _VAGUE or organs == {"bile duct"}:
                topics |= organs
            elif not phrase.findings:
                topics.add(f"{min(organs)} {things[-1]}")
        if not (phrase.findings or phrase.has(Kind.SITE)):
            topics.update(thing for thing in things[-1:] if thing not in _VAGUE)
    return frozenset(topics)


def has_particulars(sentence: Sentence) -> bool:
    """Whether its routine part holds what only one study could back: a side, a size, a grade or a comparison."""
    return any(
        piece.kind in (Kind.SIZE, Kind.GRADE, Kind.CHANGE, Kind.COMPARISON)
        or piece.change
        or (piece.kind == Kind.SIDE and piece.value != Laterality.BILATERAL)
        or (piece.kind == Kind.SIDE and sentence.tokens[piece.start].word.startswith("bilateral"))
        for piece in sentence.routine()
    )


def leans(sentence: Sentence) -> bool:
    """Whether it makes sense only after a sentence about the same organ."""
    return sentence.tokens[0].word in (*english.PRONOUNS, "specifically", "also", "additionally")


def is_all_clear(sentence: Sentence) -> bool:
    """ "No acute abnormality", "Normal chest": it speaks of the whole study."""
    return not sentence.mentions and bool(sentence.routine()) and (not sentence.organs or is_acute_only(sentence))


def is_acute_only(sentence: Sentence) -> bool:
    """Whether an all-clear leaves room for what is old or minor."""
    return any(token.word in ("acute", "active") for token in sentence.tokens)


def concludes(sentence: Sentence, organs: frozenset[str]) -> bool:
    """Whether it is an all-clear for these organs even without a heading. "No acute bony abnormality" is for bones."""
    if not is_all_clear(sentence):
        return False
    is_whole = not _STUDY.isdisjoint(token.word for token in sentence.tokens) and sentence.organs <= _CHEST
    is_elsewhere = organs and sentence.organs - _CHEST and not organs & sentence.organs
    return (is_acute_only(sentence) or is_whole) and not is_elsewhere


def denied_things(sentence: Sentence) -> Iterator[str]:
    """The names of what it denies, in a sentence that was read without keywords."""
    for phrase in sentence.phrases:
        named = [p for p in phrase.pieces if p.status == Status.ABSENT and p.kind in (Kind.SITE, Kind.UNREAD)]
        head = next(
            (piece for piece in named if piece.kind == Kind.UNREAD and not english.is_adjective(piece.value)), None
        )
        if head and stem(head.value) not in _VAGUE and head.value.isalpha():
            first = next((piece for piece in named if piece.end == head.start), head)
            yield " ".join([*(t.word for t in sentence.tokens[first.start : head.start]), english.singular(head.value)])
