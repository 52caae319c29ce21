"""Which of a table's headings is which of our columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evidraft.errors import TableError


def heading_key(heading: str) -> str:
    """What "Patient ID", "patient_id" and "PatientID" have in common."""
    return re.sub(r"[\s_\-\"\ufeff\u200b]", "", heading).casefold()


@dataclass(frozen=True)
class Columns:
    """Each column with its usual other names, and the headings that the user chose for some."""

    others: Mapping[str, Sequence[str]]
    chosen: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for column in self.chosen:
            if column not in self.others:
                raise TableError(f"there is no column '{column}' to map; there are {', '.join(self.others)}")

    def count(self, headings: Sequence[str]) -> int:
        """How many of these headings name a column, by any of its names."""
        names = (*self.others, *self.chosen.values(), *(name for others in self.others.values() for name in others))
        return len(set(map(heading_key, names)) & set(map(heading_key, headings)))

    def find(self, headings: Sequence[str], where: str) -> dict[str, int]:
        """The position of each column that is there."""
        found = {}
        for column, places in self._candidates(headings).items():
            if not places and column in self.chosen:
                raise TableError(f"{where}: there is no column headed '{self.chosen[column]}'")
            if len(places) > 1:
                first, second = (headings[at].strip() for at in places[:2])
                if heading_key(first) == heading_key(second):
                    raise TableError(f"{where}: the column '{column}' appears twice")
                raise TableError(
                    f"{where}: both '{first}' and '{second}' could be the {column}; "
                    f"rename one, or choose with --column '{column}={first}'"
                )
            if places:
                found[column] = places[0]
        return found

    def _candidates(self, headings: Sequence[str]) -> dict[str, list[int]]:
        """The user's choice comes first, then the column's own name, then its other names."""
        keys, taken = [heading_key(heading) for heading in headings], set(map(heading_key, self.chosen.values()))

        def places(*names: str) -> list[int]:
            wanted = set(map(heading_key, names)) - taken
            return [at for at, key in enumerate(keys) if key in wanted]

        found = {column: places(column) or places(*others) for column, others in self.others.items()}
        for column, heading in self.chosen.items():
            found[column] = [at for at, key in enumerate(keys) if key == heading_key(heading)]
        return found
