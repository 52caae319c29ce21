"""A reviewer's own text, which follows their findings sentence by sentence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evidraft.drafting.brief import Brief
from evidraft.drafting.check import Check
from evidraft.drafting.writing import notes
from evidraft.findings import Finding
from evidraft.reading.sections import ASSERTING, Section
from evidraft.reading.vocabulary import Role

_EMPTY_SECTION = re.compile(r"^(?:FINDINGS|IMPRESSION):\s*(?=^[A-Z]+:|\Z)", re.MULTILINE)


@dataclass(frozen=True)
class Passage:
    """A sentence of a text, with any that only continue it."""

    text: str
    section: Section
    start: int
    keywords: tuple[str, ...]  # of the findings that it asserts
    topics: frozenset[str]
    organs: frozenset[str]
    excepts: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> tuple[Section, str]:
        return self.section, self.text

    @property
    def headed(self) -> str:
        return self.text if self.section == Section.FINDINGS else f"{self.section.upper()}: {self.text}"


def passages(text: str, check: Check) -> list[Passage]:
    found, roles = list[Passage](), check.vocabulary.roles
    for statement in check.reader.statements(text):
        sentence = statement.sentence
        if statement.is_sequel:
            found[-1] = replace(found[-1], text=text[found[-1].start : statement.end])
        elif statement.section in ASSERTING:
            held = tuple(
                m.finding.keyword for m in statement.mentions if m.finding.holds and roles[m.keyword] == Role.FINDING
            )
            about = held, check.habits.topics(sentence), sentence.organs, sentence.excepts()
            found.append(Passage(sentence.text, statement.section, statement.start, *about))
    return found


def following(text: str, draft: str, new_draft: str, brief: Brief, check: Check) -> tuple[str, str]:
    """`text` began as `draft`. The draft's sentences that `brief` has outdated give way to those of `new_draft`.

    What the reviewer wrote, changed or dropped stays as they left it. It gives the text, and the draft changed alike.
    """
    old, new, own = (passages(each, check) for each in (draft, new_draft, text))
    drafted, renewed = ({passage.key for passage in some} for some in (old, new))
    outdated = {p.key for p in old if p.key not in renewed and _is_outdated(p, brief, check)}
    standing = [passage for passage in old if passage.key not in outdated]
    is_headed = new_draft.startswith("FINDINGS:")

    def followed(text: str, own: Sequence[Passage]) -> str:
        kept, gone = [p for p in own if p.key not in outdated], [p for p in own if p.key in outdated]
        dropped = {passage.section for passage in old} - {Section.FINDINGS, *(passage.section for passage in own)}
        fresh = (passage for passage in new if passage.key not in drafted and passage.section not in dropped)
        added = [(p, _place(p, new, own, gone)) for p in fresh if _is_wanted(p, standing, kept, gone, brief, check)]
        return _edited(text, own, gone, added, is_headed) if gone or added else text

    return followed(text, own), followed(draft, old)


def _is_outdated(passage: Passage, brief: Brief, check: Check) -> bool:
    """One that says "otherwise" goes too, since what it set itself apart from may be gone."""
    return passage.excepts or bool(check.faults(passage.headed, brief, whole=False, unapproved=True))


def _is_wanted(
    new: Passage,
    standing: Sequence[Passage],
    kept: Sequence[Passage],
    gone: Sequence[Passage],
    brief: Brief,
    check: Check,
) -> bool:
    """`standing` are the old draft's passages that still hold, even if the reviewer dropped them; `kept` the text's."""
    standing, kept, gone = ([p for p in some if p.section == new.section] for some in (standing, kept, gone))
    if new.key in {passage.key for passage in kept}:
        return False
    if findings := _stated([new], brief, check):
        told = [keyword for passage in kept for keyword in passage.keywords]
        given = [finding.keyword for finding in brief.findings if finding.holds]
        missing = findings - _stated([*standing, *kept], brief, check)
        return any(not f.holds or told.count(f.keyword) < given.count(f.keyword) for f in missing)
    if new.topics:
        return all(new.topics.isdisjoint(passage.topics) for passage in (*standing, *kept))
    return new.text in map(notes.as_sentence, brief.remarks) or bool(gone or not (standing or kept))


def _stated(some: Sequence[Passage], brief: Brief, check: Check) -> set[Finding]:
    return {finding for passage in some for finding in check.stated(passage.headed, brief)}


def _place(new: Passage, drafted: Sequence[Passage], own: Sequence[Passage], gone: Sequence[Passage]) -> Passage | None:
    """The passage that it follows or replaces. None stands for the start of its section."""
    own, gone = ([p for p in some if p.section == new.section] for some in (own, gone))
    for shared in ("keywords", "topics", "organs"):
        if found := next((p for p in gone if set(getattr(p, shared)) & set(getattr(new, shared))), None):
            return found
    earlier = [passage for passage in drafted[: drafted.index(new)] if passage.section == new.section]
    for before in reversed(earlier):
        alike = (
            p for p in own if p.key == before.key or p.topics & before.topics or {*p.keywords} & {*before.keywords}
        )
        if found := next(alike, None):
            return found
    return own[-1] if own and (earlier or len(own) == 1) else None


def _edited(
    text: str,
    own: Sequence[Passage],
    gone: Sequence[Passage],
    added: Sequence[tuple[Passage, Passage | None]],
    is_headed: bool,
) -> str:
    first = {passage.section: passage for passage in reversed(own)}
    opening = {s: [new.text for new, after in added if not after and new.section == s] for s in ASSERTING}
    for passage in reversed(own):  # so that the places of earlier ones hold
        before = opening.pop(passage.section) if passage is first[passage.section] else []
        itself = [] if passage in gone else [passage.text]
        after = [new.text for new, place in added if place is passage]
        is_closed = passage.text.endswith((".", "!", "?"))  # or a half-typed "There is no" would deny what follows
        written = " ".join([*before, *itself, *after] if is_closed else [*before, *after, *itself])
        rest = text[passage.end :]
        text = text[: passage.start] + written + (rest if written else rest.lstrip(" "))
    text = _EMPTY_SECTION.sub("", text).strip()
    body, impression = (" ".join(opening.get(section, ())) for section in ASSERTING)
    text = "\n".join(filter(None, [f"FINDINGS: {body}" if body and (text or is_headed) else body, text]))
    return re.sub(r" +\n", "\n", f"{text}\nIMPRESSION: {impression}" if impression else text).strip()
