"""A finding: one occurrence of a keyword in one case."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Status(StrEnum):
    PRESENT = "present"
    POSSIBLE = "possible"
    ABSENT = "absent"
    MENTIONED = "mentioned"  # a history, an indication or a hypothetical


class Laterality(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    BILATERAL = "bilateral"


@dataclass(frozen=True, slots=True)
class Finding:
    keyword: str
    status: Status = Status.PRESENT
    side: Laterality | None = None
    site: str | None = None
    size: str | None = None  # a number or dimensions, a space and the unit
    grade: str | None = None
    change: str | None = None
    descriptors: tuple[str, ...] = ()
    remark: str | None = None  # what the reviewer gave and the reader cannot place, in their own words

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Finding:
        """From a JSON object. Raises ValueError for one that is no finding; keys of its own are passed over."""
        texts = {name: fields.get(name) for name in ("keyword", "site", "size", "grade", "change", "remark")}
        descriptors = fields.get("descriptors") or ()
        words = [*filter(None, texts.values()), *descriptors] if isinstance(descriptors, list | tuple) else [None]
        if not (texts["keyword"] and all(isinstance(word, str) for word in words)):
            raise ValueError("a finding needs a keyword, and its attributes must be text")
        side = Laterality(fields["side"]) if fields.get("side") else None
        status = Status(fields.get("status") or Status.PRESENT)
        return cls(status=status, side=side, descriptors=tuple(descriptors), **texts)  # type: ignore[arg-type]

    @property
    def holds(self) -> bool:
        return self.status in (Status.PRESENT, Status.POSSIBLE)

    @property
    def qualifiers(self) -> tuple[str, ...]:
        """All that is said of it, in the order of a note."""
        place = (f"{self.side} {self.site}",) if self._has_one_place else (self.side, self.site)
        hedge = "possible" if self.status == Status.POSSIBLE else None
        said = (hedge, *place, self.size, self.grade, *self.descriptors, self.change, self.remark)
        return tuple(map(str, filter(None, said)))

    @property
    def _has_one_place(self) -> bool:
        return bool(self.side and self.site and self.side != Laterality.BILATERAL)

    def says_all_of(self, other: Finding) -> bool:
        return (
            (self.keyword, self.status) == (other.keyword, other.status)
            and all(getattr(other, name) in (None, getattr(self, name)) for name in SINGLE_ATTRIBUTES)
            and set(other.descriptors) <= set(self.descriptors)
        )


SINGLE_ATTRIBUTES = ("side", "site", "size", "grade", "change", "remark")


@dataclass(frozen=True)
class Report:
    """A text as it is read."""

    sections: dict[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()


def distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Without those that only repeat another, as an impression does."""
    by_keyword: dict[str, list[Finding]] = {}
    for finding in dict.fromkeys(findings):
        kept = by_keyword.setdefault(finding.keyword, [])
        if not any(other.says_all_of(finding) for other in kept):
            kept[:] = [*(other for other in kept if not finding.says_all_of(other)), finding]
    return tuple(finding for kept in by_keyword.values() for finding in kept)
