"""Which of a table's headings is which of our columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evidraft.errors import TableError

NO_COLUMN = "-"  # chosen in place of a heading, it leaves a column unread


def heading_key(heading: str) -> str:
    """What "Patient ID", "patient_id:" and "PatientID" have in common."""
    return re.sub(r"[\s_\-.:*()\"\ufeff\u200b]", "", heading).casefold()


@dataclass(frozen=True)
class Columns:
    """Each column with its usual names, and the headings that the user chose for some.

    The names come in ranks, best first, and commas part the names of one rank. Two headings of the best rank that a
    table has are ambiguous, except that a section takes them all, and a list all that are numbered.
    """

    names: Mapping[str, Sequence[str]]
    chosen: Mapping[str, str] = field(default_factory=dict)
    sections: Collection[str] = ()
    lists: Collection[str] = ()

    def __post_init__(self) -> None:
        for column in self.chosen:
            if column not in self.names:
                raise TableError(f"there is no column '{column}' to map; there are {', '.join(self.names)}")

    def count(self, headings: Sequence[str]) -> int:
        """How many of these headings name a column, by any of its names."""
        return len(self._known.intersection(map(heading_key, headings)))

    def find(self, headings: Sequence[str], where: str) -> dict[str, list[int]]:
        """The positions of each column that is there. The user's choice comes before any name."""
        keys, taken = list(map(heading_key, headings)), set(self._chosen.values())
        found = {}
        for column, ranks in self._ranks.items():
            wanted = [rank - taken for rank in ranks] if self.chosen.get(column) != NO_COLUMN else []
            if column in self._chosen:
                wanted.insert(0, {self._chosen[column]})
            ranked = ([at for at, key in enumerate(keys) if key in rank] for rank in wanted)
            places = next(filter(None, ranked), [])
            if len({keys[at] for at in places}) < len(places):
                raise TableError(f"{where}: the column '{column}' appears twice")
            is_numbered = column in self.lists and all(keys[at][-1:].isdigit() for at in places)
            if len(places) > 1 and not (is_numbered or column in self.sections):
                first, second = (headings[at].strip() for at in places[:2])
                raise TableError(
                    f"{where}: both '{first}' and '{second}' could be the {column}; "
                    f"rename one, or choose with --column '{column}={first}'"
                )
            if places:
                found[column] = places
        return found

    def require_chosen(self, headings: Collection[str], where: str) -> None:
        keys = set(map(heading_key, headings))
        for column, key in self._chosen.items():
            if key not in keys:
                raise TableError(f"{where}: there is no column headed '{self.chosen[column]}'")

    @cached_property
    def _chosen(self) -> dict[str, str]:
        return {column: heading_key(heading) for column, heading in self.chosen.items() if heading != NO_COLUMN}

    @cached_property
    def _ranks(self) -> dict[str, list[set[str]]]:
        return {c: [set(map(heading_key, rank.split(","))) for rank in ranks] for c, ranks in self.names.items()}

    @cached_property
    def _known(self) -> set[str]:
        return {key for ranks in self._ranks.values() for rank in ranks for key in rank} | set(self._chosen.values())
