"""A case's answers and its header, as one `Answers` under today's vocabulary."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from evidraft.cases import Case
from evidraft.errors import AnswerError
from evidraft.reading.answers import Answer, Answers, Reply
from evidraft.reading.header import with_header
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.reader import Reader


def given_on(case: Case, lexicon: Lexicon) -> tuple[Answer, ...]:
    """The answers that a table's row or a command holds."""
    return (
        *(Answer.from_text(text, lexicon) for text in case.yes),
        *(Answer(name, Reply.NO) for name in case.no),
        *(Answer(name, Reply.UNSURE) for name in case.unsure),
    )


def answers_of(case: Case, reader: Reader) -> Answers:
    return resolve(case, given_on(case, reader.lexicon), reader, case.say, case.rest_normal)


def resolve(case: Case, given: Sequence[Answer], reader: Reader, say: str = "", rest_normal: bool = False) -> Answers:
    """Refuses a contradiction."""
    return with_header(Answers.from_given(given, reader, say, rest_normal), case, reader)


def consistent(given: Sequence[Answer], reader: Reader) -> tuple[Answer, ...]:
    """Stored answers under today's names. Where a merge has made two of them clash, a yes outranks the others."""
    names, named = reader.vocabulary.names, []
    for answer in given:
        if (wording := reader.lexicon.get(answer.keyword)) and not (wording.narrower and answer.reply != Reply.YES):
            qualifiers = (*[wording.phrase] * wording.narrower, *answer.qualifiers)
            named.append(Answer(names[wording.keyword], answer.reply, qualifiers))
    with suppress(AnswerError):
        Answers.from_given(named, reader)
        return tuple(dict.fromkeys(named))
    kept: list[Answer] = []
    for answer in sorted(dict.fromkeys(named), key=lambda answer: list(Reply).index(answer.reply)):
        # Qualifiers that no longer go together stay, as one remark.
        whole = replace(answer, qualifiers=(f"given as {' '.join(answer.qualifiers)}"[:100],))
        for form in (answer, whole, replace(answer, qualifiers=())) if answer.qualifiers else (answer,):
            with suppress(AnswerError):
                Answers.from_given([*kept, form], reader)
                kept.append(form)
                break
    return tuple(kept)


def settled(case: Case, given: Sequence[Answer], reader: Reader, say: str = "", rest_normal: bool = False) -> Answers:
    """As `resolve`, for what was stored under an older vocabulary. A line that no longer reads stays as a remark."""
    kept = consistent(given, reader)
    try:
        return resolve(case, kept, reader, say, rest_normal)
    except AnswerError:
        return replace(resolve(case, kept, reader), remarks=(say,))
