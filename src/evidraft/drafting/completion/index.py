"""The signed reports as one run of words, with the places of each word. It lives in memory, and in no model file."""

import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from evidraft.settings import MIN_PATIENTS

START, END, NUMBER = 0, 1, 2  # a size's number is never offered from another report
MOST_PLACES = 10_000  # of a word that are looked at: the latest
_TOKEN = re.compile(r"(\s*)(?:(\d+\.\d+|\d+(?=\s?(?:[mc]m\b|x\s?\d)))|[^\W_]+|\S)")


@dataclass(frozen=True)
class _Held:
    number: int
    patient: str
    words: tuple[int, ...]  # each once
    text: int  # its hash


def split(text: str) -> Iterator[tuple[str, str]]:
    """Each word as it is compared, with a space before it if it has any; and as it is written."""
    for match in _TOKEN.finditer(text):
        space = " " if match[1] or not match.start() else ""
        yield "<number>" if match[2] else space + match[0].lstrip().casefold(), match[0]


class ReportIndex:
    def __init__(self) -> None:
        self.words, self._ids = ["<start>", "<end>", "<number>"], {"<number>": NUMBER}
        self._forms: list[str] = []  # the words as they are written
        self._form_ids: dict[str, int] = {}
        self._text, self._form_at, self._report_at = (array("i") for _ in range(3))
        self._places = defaultdict[int, "array[int]"](lambda: array("i"))
        self._patients = defaultdict[int, Counter[str]](Counter)
        self._held: dict[Hashable, _Held] = {}
        self._copies = Counter[tuple[str, int]]()
        self._live, self._shared = array("f"), array("i", [MIN_PATIENTS] * 3)
        self._tagged = defaultdict[str, "array[int]"](lambda: array("i"))
        self.changes = 0
        self._frozen, self.after = lru_cache(1)(self._freeze), lru_cache(8192)(self._find_after)

    def __len__(self) -> int:
        return len(self._live)

    def put(self, case: Hashable, patient: str, text: str, keywords: Collection[str]) -> None:
        """In place of any report that the case had. A patient's views that share a caption count once."""
        self.remove(case)
        number, copy = len(self._live), (patient, hash(text))
        self._copies[copy] += 1
        self._live.append(1 / self._copies[copy] ** 2)
        pairs = [(self._id(word), self._form_id(form)) for word, form in split(text)]
        for word, form in [(START, 0), *pairs, (END, 0)]:
            self._places[word].append(len(self._text))
            self._text.append(word)
            self._form_at.append(form)
            self._report_at.append(number)
        self._held[case] = _Held(number, patient, tuple({word for word, _ in pairs}), copy[1])
        self._count(self._held[case], 1)
        for keyword in keywords:
            self._tagged[keyword].append(number)

    def remove(self, case: Hashable) -> None:
        """Its words are never offered again, unless another report holds them."""
        if held := self._held.pop(case, None):
            self._live[held.number] = 0
            self._copies[held.patient, held.text] -= 1
            self._count(held, -1)

    def id_of(self, word: str) -> int:
        return self._ids.get(word, -1)

    def places(self, word: int) -> np.ndarray:
        return np.array(self._places[word][-MOST_PLACES:] if word in self._places else (), np.intc)

    def form_at(self, place: int) -> str:
        return self._forms[self._form_at[place]]

    def tagged(self) -> Iterator[tuple[str, np.ndarray]]:
        return ((keyword, np.array(reports, np.intc)) for keyword, reports in self._tagged.items())

    def arrays(self) -> Arrays:
        return self._frozen(self.changes)

    def _freeze(self, _changes: int) -> Arrays:
        order = sorted(range(NUMBER + 1, len(self.words)), key=self.words.__getitem__)
        text, report, live, shared = (np.array(own) for own in (self._text, self._report_at, self._live, self._shared))
        spaced = np.array([word[0] == " " or word == "<number>" for word in self.words], float)
        return Arrays(
            text, report, live, shared, spaced, [self.words[word] for word in order], np.array(order, np.intc)
        )

    def _find_after(self, context: tuple[int, ...]) -> np.ndarray:
        """The places that follow these words, in the reports that stand."""
        arrays = self.arrays()
        if len(context) == 1:
            places = self.places(context[0])
            reports = arrays.report[places]  # mypy takes a minute over these three lines as one expression
            stands = arrays.live[reports] > 0
            return places[stands] + 1
        places = self.after(context[1:])
        return places[arrays.text[places - len(context)] == context[0]] if len(places) else places

    def _count(self, held: _Held, step: int) -> None:
        self.changes += 1
        self.after.cache_clear()
        for word in held.words:
            patients = self._patients[word]
            patients[held.patient] += step
            if not patients[held.patient]:
                del patients[held.patient]
            self._shared[word] = len(patients) if word > NUMBER else MIN_PATIENTS

    def _id(self, word: str) -> int:
        if word not in self._ids:
            self._ids[word] = len(self.words)
            self.words.append(word)
            self._shared.append(0)
        return self._ids[word]

    def _form_id(self, form: str) -> int:
        if form not in self._form_ids:
            self._form_ids[form] = len(self._forms)
            self._forms.append(form)
        return self._form_ids[form]


@dataclass(frozen=True)
class Arrays:
    text: np.ndarray  # [places] words
    report: np.ndarray  # [places]
    live: np.ndarray  # [reports] 0 for one that was amended or forgotten
    patients: np.ndarray  # [words]
    spaced: np.ndarray  # [words] 1 for those that follow a space
    sorted_words: list[str]
    sorted_ids: np.ndarray

    def starting(self, stem: str) -> np.ndarray:
        return self.sorted_ids[
            bisect_left(self.sorted_words, stem) : bisect_left(self.sorted_words, stem + "\U0010ffff")
        ]
