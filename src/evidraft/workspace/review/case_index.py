"""Every case as one row of numbers in memory, so that ranking and searching read no more than the cases they show."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from sqlalchemy import Engine

from evidraft.workspace.review.text_index import TextIndex
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.reviews import Changed, ReviewStore

_COLUMNS = np.dtype(
    [
        ("change", np.int64),
        ("report", np.int64),  # the latest; 0 where there is none
        ("text", np.intc),  # its number in the index
        ("lot", np.float64),  # random, from 0 to 1
        ("has_images", bool),
        ("signed", bool),
        ("waiting", bool),  # a deleted case is neither
    ],
    align=True,
)


class CaseIndex:
    """A case keeps its row for as long as the index lives. Read it within `current`."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, threading.Lock()
        self.refs: list[str] = []
        self._table = np.zeros(0, _COLUMNS)
        self._rows: dict[str, int] = {}
        self._answered = defaultdict[str, set[int]](set)
        self._index, self._change = TextIndex(), 0

    def __len__(self) -> int:
        return len(self._table)

    @property
    def change(self) -> np.ndarray:
        return self._table["change"]

    @property
    def report(self) -> np.ndarray:
        return self._table["report"]

    @property
    def lot(self) -> np.ndarray:
        return self._table["lot"]

    @property
    def has_images(self) -> np.ndarray:
        return self._table["has_images"]

    @property
    def signed(self) -> np.ndarray:
        return self._table["signed"]

    @property
    def waiting(self) -> np.ndarray:
        return self._table["waiting"]

    @contextmanager
    def current(self) -> Iterator[ReviewStore]:
        """Catches up with whatever any process has written, and gives a transaction that agrees with the index."""
        with self._lock, transaction(self._engine) as store:
            change, count = store.reviews.extent()
            if change > self._change:
                self._note(store.reviews.changed_since(self._change))
                self._change = change
            if count != len(self._rows):
                self._drop(self._rows.keys() - store.reviews.refs())
            yield store.reviews

    def rows_of(self, refs: Iterable[str]) -> list[int]:
        return [self._rows[ref] for ref in refs if ref in self._rows]

    def refs_of(self, rows: np.ndarray) -> list[str]:
        return [self.refs[row] for row in rows.tolist()]

    def marked(self, refs: Iterable[str]) -> np.ndarray:
        """For each row, whether it is one of these."""
        marks = np.zeros(len(self._table), bool)
        marks[self.rows_of(refs)] = True
        return marks

    def matching(self, words: str) -> np.ndarray:
        """For each row, whether every word occurs in its id, its patient or its report."""
        return self._index.matches(words)[self._table["text"]]

    def answered(self, is_wanted: Callable[[str], bool]) -> np.ndarray:
        """For each row, whether it is unsigned and has an answer or a tag under one of the wanted names."""
        marks = np.zeros(len(self._table), bool)
        marks[[row for name, rows in self._answered.items() if is_wanted(name) for row in rows]] = True
        return marks

    def _note(self, changed: Iterable[Changed]) -> None:
        rows, values, answered = [], [], defaultdict(list)
        known = len(self._table)
        for change, ref, case_id, patient, has_images, report, caption, names in changed:
            row = self._rows.setdefault(ref, len(self.refs))
            if row == len(self.refs):
                self.refs.append(ref)
            is_indexed = row < known and self._table["report"][row] == report
            text = self._table["text"][row] if is_indexed else self._index.add(f"{case_id} {patient} {caption or ''}")
            rows.append(row)
            values.append((change, report, text, int(ref, 16) / 2**64, has_images, bool(caption), not caption))
            for name in names:
                answered[name].append(row)
        self._table = widened(self._table, len(self.refs))
        self._table[rows] = np.array(values, _COLUMNS)
        outdated = {row for row in rows if row < known}
        for name in self._answered.keys() | answered.keys():
            self._answered[name] -= outdated
            self._answered[name].update(answered.get(name, ()))

    def _drop(self, refs: Iterable[str]) -> None:
        self._table[[self._rows.pop(ref) for ref in refs]] = 0


def widened(array: np.ndarray, *shape: int) -> np.ndarray:
    """The array with zeros added, so that it is at least this long on its first axes."""
    wanted = (*map(max, shape, array.shape, strict=False), *array.shape[len(shape) :])
    if wanted == array.shape:
        return array
    wider = np.zeros(wanted, array.dtype)
    wider[tuple(map(slice, array.shape))] = array
    return wider
