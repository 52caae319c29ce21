"""The user's say in how drafts are worded: the learned wordings, and the usual reports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from sqlalchemy import Engine

from evidraft.drafting.phrasebook.routine import denied_things
from evidraft.drafting.phrasebook.slots import unfilled
from evidraft.drafting.writing.composer import Composer
from evidraft.errors import AnswerError, ReportError
from evidraft.reading.answers import Answers
from evidraft.reading.conflicts import conflicts
from evidraft.reading.lexicon import key_for
from evidraft.reading.reader import Reader
from evidraft.reading.sections import reported_text
from evidraft.reading.vocabulary import Keyword, Role, Vocabulary
from evidraft.workspace.models.wording import live_keywords, live_phrasebook
from evidraft.workspace.renaming import clean_name, editing_keywords
from evidraft.workspace.storage.cases import transaction

LONGEST_TEMPLATE = 20_000  # characters


class Approval(StrEnum):
    LEARNED = "learned"  # and written
    WAITING = "waiting"  # it names something other than its keyword, so no first draft has it
    APPROVED = "approved"  # the user's own, or one that they chose
    VETOED = "vetoed"


@dataclass(frozen=True)
class ListedWording:
    keyword: str
    phrase: str
    state: Approval
    example: str  # a sentence that drafts can have it in; empty where there is none


@dataclass(frozen=True)
class UsualReport:
    kind: tuple[str, ...]  # the keywords of its modality and region; empty for any study
    text: str
    state: Approval


class Wordings:
    """Each decision holds at once, and for every later model version."""

    def __init__(self, path: Path, engine: Engine) -> None:
        self._path, self._engine = path, engine

    def listed(self) -> list[ListedWording]:
        """Those that wait for a decision come first."""
        habits = self._composer().habits
        vocabulary, lexicon = habits.vocabulary, habits.reader.lexicon
        examples: dict[tuple[int, tuple[str, ...]], tuple[str, str]] = {}
        for pattern in habits.book.patterns:
            for meaning in pattern.meanings if not pattern.is_sequel else ():
                if (keyword := vocabulary.get(meaning.finding.keyword)) is not None:
                    examples.setdefault((keyword, key_for(meaning.wording)), (meaning.wording, unfilled(pattern)))
        others = [(vocabulary.index(w.keyword), w.phrase) for w in lexicon.learned]
        others += [(k, phrase) for k, own in enumerate(vocabulary) for phrase in (*own.vetoed, own.written) if phrase]
        for keyword, phrase in others:
            examples.setdefault((keyword, key_for(phrase)), (phrase, ""))
        waiting = {(w.keyword, key_for(w.phrase)) for w in lexicon.wordings if w.learned and w.narrower}
        found = []
        for (at, key), (phrase, example) in examples.items():
            own = vocabulary.keywords[at]
            state = Approval.WAITING if (at, key) in waiting else Approval.LEARNED
            state = Approval.APPROVED if key in map(key_for, (own.name, *own.synonyms, *own.approved)) else state
            found.append(
                ListedWording(own.name, phrase, state if habits.may_write(at, phrase) else Approval.VETOED, example)
            )
        return sorted(found, key=lambda wording: (wording.state != Approval.WAITING, wording.keyword, wording.phrase))

    def approve(self, keyword: str, phrase: str) -> Keyword:
        """From now on the phrase is the keyword's equal, and any draft may have it."""
        return self._decide(keyword, approved=phrase)

    def veto(self, keyword: str, phrase: str) -> Keyword:
        """No draft has the phrase any more. It is still read, since the archive holds it."""
        return self._decide(keyword, vetoed=phrase)

    def edit(self, keyword: str, phrase: str, new: str) -> Keyword:
        """Vetoes the phrase, and has notes call the keyword `new`."""
        return self._decide(keyword, approved=new, vetoed=phrase)

    def usual_reports(self) -> list[UsualReport]:
        composer = self._composer()
        with transaction(self._engine) as store:
            own = [
                UsualReport(t.kind, t.text, Approval.APPROVED if t.text else Approval.VETOED) for t in store.templates()
            ]
        vocabulary, taken = composer.habits.vocabulary, {report.kind for report in own}
        known = (u.kind for u in composer.habits.book.usuals if None not in map(vocabulary.get, u.kind))
        kinds = [kind for kind in dict.fromkeys(_kind(names, vocabulary) for names in known) if kind not in taken]
        learned = (UsualReport(kind, composer.usual_report(kind), Approval.LEARNED) for kind in kinds)
        return [*own, *(report for report in learned if report.text)]

    def set_usual(self, text: str, kind: Sequence[str] = ()) -> UsualReport:
        """Makes a normal template the usual report. With no keywords yet, what it denies becomes the keywords."""
        if not text.strip() or len(text) > LONGEST_TEMPLATE:
            raise ReportError(f"a usual report has 1 to {LONGEST_TEMPLATE:,} characters")
        text, learned = reported_text(text), live_phrasebook(self._path, self._engine).wordings
        with editing_keywords(self._path, self._engine) as (store, vocabulary):
            reader, own = Reader(vocabulary, learned), _kind(kind, vocabulary)
            stated = sorted(vocabulary.names[k] for k in reader.stated(text) if vocabulary.roles[k] == Role.FINDING)
            if stated or not text:
                cause = f"states '{stated[0]}'" if stated else "has no findings section"
                raise ReportError(f"a usual report is a normal one, and this {cause}")
            for conflict in conflicts(reader, Answers(), text):
                raise ReportError(conflict)
            if not len(vocabulary):
                names = (name for statement in reader.statements(text) for name in denied_things(statement.sentence))
                store.put_keywords([Keyword(name) for name in dict.fromkeys(names)])
            store.put_template(own, text)
        return UsualReport(own, text, Approval.APPROVED)

    def approve_usual(self, kind: Sequence[str] = ()) -> UsualReport:
        """Keeps the learned report as it is now, whatever later versions learn."""
        composer = self._composer(with_templates=False)
        if not (text := composer.usual_report(_kind(kind, composer.habits.vocabulary))):
            raise ReportError("no usual report has been learned for this kind of study")
        return self.set_usual(text, kind)

    def veto_usual(self, kind: Sequence[str] = ()) -> None:
        """Drafts of this kind of study have no routine lines."""
        self._put(kind, "")

    def reset_usual(self, kind: Sequence[str] = ()) -> None:
        """Goes back to the learned report."""
        self._put(kind, None)

    def _put(self, kind: Sequence[str], text: str | None) -> None:
        with editing_keywords(self._path, self._engine) as (store, vocabulary):
            store.put_template(_kind(kind, vocabulary), text)

    def _composer(self, with_templates: bool = True) -> Composer:
        book = live_phrasebook(self._path, self._engine)
        with transaction(self._engine) as store:
            keywords, templates = live_keywords(self._path, store), store.templates() if with_templates else ()
        return Composer(book, Reader(Vocabulary(keywords), book.wordings), templates)

    def _decide(self, name: str, approved: str = "", vetoed: str = "") -> Keyword:
        phrases = [clean_name(phrase) for phrase in (approved, vetoed) if phrase] or [clean_name("")]
        learned = live_phrasebook(self._path, self._engine).wordings
        with editing_keywords(self._path, self._engine) as (store, vocabulary):
            lexicon = Reader(vocabulary, learned).lexicon
            at = lexicon.resolve(name).keyword
            keyword = vocabulary.keywords[at]
            if vetoed:
                if key_for(vetoed) == key_for(keyword.name) and not approved:
                    raise AnswerError(f"'{vetoed}' is the keyword's name: edit it, or rename the keyword")
                written = keyword.written * (key_for(keyword.written) != key_for(vetoed))
                keyword = replace(keyword, vetoed=tuple(dict.fromkeys([*keyword.vetoed, phrases[-1]])), written=written)
            if approved:
                other = vocabulary.get(approved)
                if other not in (None, at):
                    raise AnswerError(f"'{approved}' is a name of another keyword, '{vocabulary.names[other or 0]}'")
                # A learned wording is no synonym: it holds only beside its organ, or another word.
                is_learned = (keyword.name, key_for(approved)) in {
                    (vocabulary.names[vocabulary.index(w.keyword)], key_for(w.phrase)) for w in lexicon.learned
                }
                keyword = _approving(keyword, phrases[0], is_known=is_learned or other == at)
                keyword = replace(keyword, written=phrases[0]) if vetoed else keyword
            store.put_keywords([keyword])
        return keyword


def _approving(keyword: Keyword, phrase: str, is_known: bool) -> Keyword:
    def others(terms: Sequence[str]) -> tuple[str, ...]:
        return tuple(term for term in terms if key_for(term) != key_for(phrase))

    return replace(
        keyword,
        synonyms=keyword.synonyms if is_known else (*keyword.synonyms, phrase),
        implied_by=others(keyword.implied_by),
        former=others(keyword.former),
        vetoed=others(keyword.vetoed),
        approved=(*others(keyword.approved), phrase),
    )


def _kind(names: Sequence[str], vocabulary: Vocabulary) -> tuple[str, ...]:
    return tuple(
        sorted({vocabulary.names[vocabulary.index(name)] for name in ([names] if isinstance(names, str) else names)})
    )
