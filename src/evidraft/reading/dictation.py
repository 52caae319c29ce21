"""One line in the reviewer's own words: "sm L effusion, 8mm RUL nodule, no ptx"."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evidraft.errors import AnswerError
from evidraft.findings import Finding, Status, distinct
from evidraft.reading.language import english
from evidraft.reading.parsing.scopes import Phrase
from evidraft.reading.parsing.tagging import Kind, Piece
from evidraft.reading.reader import Reader, Statement

MOST_CHARACTERS = 5000
_START, _END = r"(?:^|(?<=[,;.\n]))\s*", r"(?:[^,;.\n]|[.,]\d)*"
_REST_NORMAL = re.compile(
    rf"{_START}(?:(?:the )?(?:rest|remainder|otherwise|(?:all |everything )?else) (?:is )?)?"
    r"(?:normal|unremarkable|negative|wnl)\s*(?=$|[,;.\n])",
    re.IGNORECASE,
)
ASIDE = re.compile(
    rf"{_START}(?:recommend|advise|follow[ -]?up|f/u|consider\b|correlate|compar|no comparison|please\b){_END}"
    rf"|{_START}[^,;.\n]{{0,80}}\b(?:recommended|advised)\b{_END}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Said:
    findings: tuple[Finding, ...] = ()
    remarks: tuple[str, ...] = ()  # on the whole study, such as a recommendation or a comparison
    rest_normal: bool = False


def understand(line: str, reader: Reader) -> Said:
    """What is not understood stays with its finding as a remark or, with none to belong to, is refused by name."""
    if len(line) > MOST_CHARACTERS:
        raise AnswerError(f"a line of findings has at most {MOST_CHARACTERS} characters")
    remarks = [aside.strip() for aside in ASIDE.findall(line)]
    line, rest_normal = _REST_NORMAL.subn(";", ASIDE.sub(";", line))
    findings: list[Finding] = []
    for statement in reader.statements(line):
        _refuse_ambiguous_denial(statement)
        own = [mention.finding for mention in statement.mentions]
        for phrase in statement.sentence.phrases:
            words = statement.sentence.written(phrase.pieces[0], phrase.pieces[-1])
            if any(p.status == Status.MENTIONED for p in phrase.pieces) or (phrase.normal and not phrase.findings):
                remarks.append(words)
                continue
            for remark in _remarks(statement, phrase):
                at = _owner(statement, phrase, remark, reader)
                own[at] = replace(own[at], remark=", ".join(filter(None, [own[at].remark, remark])))
        findings += [finding for finding in own if finding.status != Status.MENTIONED]
    return Said(distinct(findings), tuple(remarks), bool(rest_normal))


def _refuse_ambiguous_denial(statement: Statement) -> None:
    """ "No ptx, effusion" may deny the effusion or give it."""
    phrases = statement.sentence.phrases
    for at, phrase in enumerate(phrases):
        is_carried = phrase.opener == "," and not phrase.has(Kind.CUE) and not phrase.normal
        if is_carried and any(piece.status == Status.ABSENT for piece in phrase.findings):
            rest = next((other for other in phrases[at + 1 :] if other.opener != "," or other.opens_clause), None)
            if rest is None or rest.opener != "or":
                words = statement.sentence.written(phrase.pieces[0], phrase.pieces[-1])
                raise AnswerError(f"'{words}' follows a denial: write 'no {words}', or put a semicolon before it")


def _remarks(statement: Statement, phrase: Phrase) -> Iterator[str]:
    """A phrase's words that are no attribute, with the words that join them to the finding."""
    sentence = statement.sentence
    taken = {piece for m in sentence.mentions for piece in (m.piece, *m.attributes)} | set(sentence.sequel)
    unplaced = set(sentence.unplaced()) | {p for p in phrase.pieces if p.kind == Kind.UNREAD}
    if sentence.sequel and not statement.is_sequel:
        unplaced |= set(sentence.sequel)
        taken -= unplaced
    run: list[Piece] = []
    for piece in (*phrase.pieces, None):
        if piece and piece not in taken:
            run.append(piece)
            continue
        if telling := [own for own in run if own in unplaced]:
            is_whole = not taken.intersection(phrase.pieces)
            leads = (own for own in run if is_whole or own.kind == Kind.PREPOSITION or own is telling[0])
            before = _joint(statement, phrase) if is_whole else ""
            yield before + sentence.written(next(leads), telling[-1])
        run = []


def _joint(statement: Statement, phrase: Phrase) -> str:
    """The "with" or "due to" that opens a phrase."""
    sentence = statement.sentence
    ends = [piece.end for piece in sentence.pieces if piece.end <= phrase.pieces[0].start]
    words = [token.word for token in sentence.tokens[max(ends, default=0) : phrase.pieces[0].start]]
    return "".join(f"{word} " for word in words if word.isalpha() and phrase.opener in ("with", "link"))


def _owner(statement: Statement, phrase: Phrase, remark: str, reader: Reader) -> int:
    """The mention that a remark belongs to."""
    words = remark.split()
    core = " ".join(word for word in words if word.casefold() not in english.ARTICLES | {"no", "with"})
    hint = next(filter(None, (reader.lexicon.hint(part, 0.8) for part in (core, *_pairs(words), *words))), "")
    earlier = [at for at, m in enumerate(statement.mentions) if m.piece in phrase.findings] or [
        at for at, m in enumerate(statement.mentions) if m.piece.end <= phrase.pieces[0].start and m.finding.holds
    ]
    first = phrase.pieces[0]
    goes_on = phrase.opener in ("with", "link", "(", ":") or first.kind in (Kind.PREPOSITION, Kind.RELATION)
    goes_on = goes_on or (phrase.opener == "," and len(words) > 2 and words[0].endswith(("ing", "ed")))
    if not earlier or not (phrase.findings or goes_on) or (hint and not phrase.findings):
        raise AnswerError(f"'{remark[:60]}' is not understood{hint or ': it names no keyword'}")
    return earlier[-1]


def _pairs(words: Sequence[str]) -> list[str]:
    return [f"{one} {other}" for one, other in itertools.pairwise(words)]
