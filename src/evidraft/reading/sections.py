"""A report's sections and sentences, as places in its text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple


class Section(StrEnum):
    INDICATION = "indication"
    COMPARISON = "comparison"
    TECHNIQUE = "technique"
    FINDINGS = "findings"
    IMPRESSION = "impression"
    RECOMMENDATION = "recommendation"


ASSERTING = (Section.FINDINGS, Section.IMPRESSION)  # the others say nothing of what the images show

_HEADINGS = {
    Section.INDICATION: r"""(clinical\ |past\ medical\ |medical\ )?(indications?|history)|hx
        |clinical(\ (information|details|data|question))?|reason\ for\ (the\ )?(exam|examination|study|referral)""",
    Section.COMPARISON: r"comparisons?(\ (study|studies|exam))?",
    Section.TECHNIQUE: r"technique|exam|examination|procedure|protocol",
    Section.FINDINGS: r"findings?|report",
    Section.IMPRESSION: r"(findings\ and\ )?impressions?|conclusions?|opinion|summary",
    Section.RECOMMENDATION: r"recommendations?",
}
# Both patterns first look ahead for what any match must have, which spares nearly every place the alternatives.
_HEADING = re.compile(
    r"\b(?=[a-z][a-z ]{1,40}+[ \t]*+[:\r\n])"
    rf"(?:{'|'.join(f'(?P<{name}>{pattern})' for name, pattern in _HEADINGS.items())})(?:[ \t]*:|[ \t]*(?=\r?\n))",
    re.IGNORECASE | re.VERBOSE,
)
_END = re.compile(
    r"""(?=[.!?\n])(?:
    (?<!\bvs)(?<!\be\.g)(?<!\bi\.e)(?<!\bapprox)(?<!\b[DRL][rt])(?<!\b[rl]t)(?<!\b[Ff]ig)[.!]+(?=\s|$|[A-Z][a-z])
    | (?<=\w)\?(?=\s+(?!No\b|None\b|Yes\b)[A-Z]) | \n)""",
    re.VERBOSE,
)
_UNFINISHED = re.compile(r"(?:[,:]|\b(?:no|not|of|or|and|the|an?|with|without|in|is|are|for|to))\s*$", re.IGNORECASE)
_OPENING = re.compile(r"[ \t]*(?:[A-Z•*-]|\d+[.)]\s|[\w ]{1,40}:|\r?\n|no\b)")
_ANSWER = re.compile(r"[ \t]*[^:\n]{0,200}(?:\n|$)")
_SENTENCE = re.compile(r"\s*(?:(?:\d{1,2}[.)]|[•*-])(?:\s+|$))?(.*\S)?", re.DOTALL)


class Stretch(NamedTuple):
    section: Section
    start: int
    end: int


def stretches(text: str) -> list[Stretch]:
    """Each section's text without its heading. Text under no heading is findings."""
    headings = [match for match in _HEADING.finditer(text) if _is_heading(text, match)]
    found = [Stretch(Section.FINDINGS, 0, headings[0].start() if headings else len(text))]
    has_findings = any(match["findings"] for match in headings)
    for match, end in zip(headings, [*(match.start() for match in headings[1:]), len(text)], strict=False):
        section = next(name for name in Section if match[name])
        # With no heading for the findings, they start on the line after the history or, failing that, the sentence.
        if section not in ASSERTING and not has_findings:
            body = text[match.end() : end]
            if cut := re.search(r"\S[ \t]*\r?\n(?=\s*\S)", body) or re.search(r"\w\.\s", body):
                found += [
                    Stretch(section, match.end(), match.end() + cut.end()),
                    Stretch(Section.FINDINGS, match.end() + cut.end(), end),
                ]
                continue
        found.append(Stretch(section, match.end(), end))
    return [stretch for stretch in found if text[stretch.start : stretch.end].strip()]


def sections_of(text: str, known: Iterable[Stretch] | None = None) -> dict[str, str]:
    """`known` are its `stretches`, where the caller has them already."""
    sections: dict[str, list[str]] = {}
    for section, start, end in known or stretches(text):
        sections.setdefault(section.value, []).append(text[start:end])
    return {name: prose(parts) for name, parts in sections.items()}


def prose(parts: Iterable[str]) -> str:
    """One text, with a full stop wherever a part's "No" would run on into the next."""
    *former, last = [part.strip() for part in parts if part.strip()] or [""]
    return " ".join([*(part if part.endswith((".", "!")) else f"{part.rstrip(',;:')}." for part in former), last])


def joined(sections: Mapping[str, str | None]) -> str:
    """One text with headings, which keep one section's "No" from denying the next. Findings alone need none."""
    given = {name: text.strip() for name in Section if (text := sections.get(name)) and text.strip()}
    if list(given) == [Section.FINDINGS]:
        return given[Section.FINDINGS]
    return "\n".join(
        text if (heading := _HEADING.match(text)) and heading[name] else f"{name.upper()}: {text}"
        for name, text in given.items()
    )


def reported_text(text: str) -> str:
    """The findings and the impression, as a draft would have them."""
    return joined({name: own for name, own in sections_of(text).items() if name in ASSERTING})


def asserting_text(text: str) -> str:
    """The findings and the impression, without headings."""
    return prose(text[start:end] for section, start, end in stretches(text) if section in ASSERTING)


def sentences_of(text: str, known: Iterable[Stretch] | None = None) -> Iterator[Stretch]:
    """Without the numbers and bullets of a list. `known` is as for `sections_of`."""
    for section, first, last in known or stretches(text):
        ends = (end.end() for end in _END.finditer(text, first, last) if end[0] != "\n" or _breaks(text, end.start()))
        for start, end in pairwise([first, *ends, last]):
            match = _SENTENCE.match(text, start, end)
            if match and match[1] and any(map(str.isalnum, match[1])):
                yield Stretch(section, *match.span(1))


def _is_heading(text: str, match: re.Match[str]) -> bool:
    before = text[max(0, match.start() - 80) : match.start()].rstrip(" \t*#")
    if not match[0].endswith(":"):
        return not before or before.endswith("\n")
    return not before or before[-1] in "\n.!?:" or (match[0].isupper() and not before.isupper())


def _breaks(text: str, at: int) -> bool:
    """A line's end ends a sentence only where a new one visibly starts."""
    if not _OPENING.match(text, at + 1):
        return False
    before = text[max(0, at - 12) : at]
    if before.rstrip().endswith(":"):  # its value may stand on the next line
        return not _ANSWER.match(text, at + 1)
    is_answer = re.search(r":\s*no\s*$", before, re.IGNORECASE)
    return bool(is_answer) or not _UNFINISHED.search(before)
