"""Completion for one case: an n-gram model of the reports that are most like it, mixed with its drafts."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from evidraft.drafting.completion.index import END, NUMBER, START, ReportIndex, split
from evidraft.reading.language import anatomy, attributes
from evidraft.settings import MIN_PATIENTS

ORDERS = (1, 2, 3, 4, 6, 9, 14)  # words of context
ESCAPE = 2.5  # Witten-Bell: the weight of the shorter context, for each different word that follows the longer
LIKENESS = 0.25  # the power to which the chance of a report's keywords is raised
DRAFT = 0.75  # the most that the drafts weigh
WORTH = 0.15  # keys that one more right word in an offer saves
SHORTEST_STEM = 3  # letters from which a word of few patients is finished
MOST_WORDS = 90
RIVALS = 6
_STEM = re.compile(r"\s*(?:\d+\.\d*|[^\W_]+)\Z|\s+\Z")
_KNOWN = sorted(f" {word}" for word in {*anatomy.ORGAN_OF_WORD, *anatomy.POSITIONS, *attributes.ADJECTIVES})


@dataclass(frozen=True)
class Guess:
    word: str
    form: str
    chance: float
    space: float  # the chance that the next word, whichever it is, has a space before it


@dataclass(frozen=True)
class Followers:
    """What follows one context in the reports."""

    words: np.ndarray  # each once
    shares: np.ndarray
    evidence: float  # how many reports it amounts to


class Completer:
    """It holds until the index or the case's answers change."""

    def __init__(
        self,
        index: ReportIndex,
        chances: Callable[[str], float | None],
        drafts: Sequence[str],
        sizes: Sequence[str],
        names: Sequence[str] = (),
    ) -> None:
        """`chances` gives each keyword's probability for this case, and `names` are those that may hold."""
        self._index, self._arrays, self._sizes = index, index.arrays(), sizes
        likeness = np.zeros(len(index))
        for keyword, reports in index.tagged():
            if (chance := chances(keyword)) is not None:
                odds = min(max(chance, 0.02), 0.98)
                likeness[reports] += LIKENESS * math.log(odds / (1 - odds))
        self._likeness = np.exp(likeness - likeness.max(initial=-np.inf)) * self._arrays.live
        self._drafts = [[("<start>", ""), *split(draft), ("<end>", "")] for draft in drafts]
        self._in_drafts = defaultdict[str, list[tuple[int, int]]](list)
        for number, draft in enumerate(self._drafts):
            for at, (word, _) in enumerate(draft[:-1]):
                self._in_drafts[word].append((number, at))
        self._own = {word: form for text in (*names, *drafts) for word, form in split(f" {text}")}
        self._weights = self._likeness + 0.02 * self._likeness.sum() / max(1, len(index)) * self._arrays.live
        self._following = lru_cache(2048)(self._follow)
        self._places = lru_cache(2048)(index.places)
        # The short contexts have by far the most places, and recur in many long ones.
        self._after, self._followers = index.after, lru_cache(8192)(self._count_followers)
        spread = 0.5 * self._relative(self._likeness) + 0.5 * self._arrays.live
        counts = np.bincount(self._arrays.text, spread[self._arrays.report], len(index.words)) ** 0.75
        counts[: NUMBER + 1] = 0
        self._usual = counts / max(counts.sum(), 1e-9)
        self._spaced = self._arrays.spaced
        self._shared = self._arrays.patients >= MIN_PATIENTS

    def complete(self, text: str) -> str:
        """What to append to `text`: as many words as are sure enough to save keys."""
        for size in self._unused(text):
            if typed := next(
                (n for n in range(len(size) - 1, 0, -1) if re.search(rf"(^|\s){re.escape(size[:n])}\Z", text[-30:])), 0
            ):
                return size[typed:] + self._offer(text + size[typed:], "")
        stem = _STEM.search(text[-80:])
        return self._offer(text[: len(text) - len(stem[0])], stem[0]) if stem else self._offer(text, "")

    def _offer(self, before: str, stem: str) -> str:
        """A wrong word at its end makes the reviewer take all the others one by one, so a long offer must be sure."""
        if re.fullmatch(r"\s*\d+\.\d+", stem):
            before, stem = before + stem, ""
        offer, best, gain, most, sure, count = "", "", 0.0, -math.inf, 1.0, 0
        for at, (written, guess) in enumerate(self._guesses(before, stem)):
            # As on a phone's keyboard, a word comes with its space.
            if (
                at
                and guess.space > 0.5
                and (spaced := gain + sure * (WORTH * guess.space - (1 - guess.space) * max(0, count - 2))) > most
            ):
                best, most = offer + " ", spaced
            if written is None or sure < 0.05 or gain < most - 1:
                break
            count += written[-1:].isalnum()
            gain += sure * (WORTH * guess.chance * bool(written) - (1 - guess.chance) * max(0, count - 2))
            gain -= sure * WORTH * (1 - guess.chance) * (count > 1) * 0.3
            offer, sure = offer + written, sure * guess.chance
            if offer and (gain > most or not any(map(str.isalnum, best))):
                best, most = offer, gain
        return best

    def _guesses(self, before: str, stem: str) -> Iterator[tuple[str | None, Guess]]:
        """The likeliest word, again and again, as it is to be appended. The last is None, where it cannot be told."""
        words, text = ["<start>", *(word for word, _ in split(before))], before
        trust = self._trust(words)
        for _ in range(MOST_WORDS):
            guess = self._guess(words, stem if text else f" {stem.lstrip()}" * bool(stem), trust)
            form = next(iter(self._unused(text)), "") if guess.word == "<number>" else guess.form.lstrip()
            if not form or (form.isupper() and f"{form}:" in text):  # no section has two headings
                yield None, guess
                return
            space = "\n" if guess.form[:1] == "\n" else " " * (bool(text) and guess.word[0] in " <")
            if not text.strip() or (space and text.rstrip().endswith(".") and not stem.strip()):
                form = form[0].upper() + form[1:]
            elif form.istitle() and form.isalpha() and len(form) > 1 and not text.rstrip().endswith((":", ".")):
                form = form.lower()
            yield form[len(stem.lstrip()) :] if stem else space + form, guess
            words += [word for word, _ in split(space + form)] if guess.word == "<number>" else [guess.word]
            text, stem = text + space + form, ""
            if guess.word == "." and text[text.rfind(". ", 0, -1) + 2 :] in text[: text.rfind(". ", 0, -1) + 1]:
                return

    def _guess(self, words: Sequence[str], stem: str, trust: float) -> Guess:
        chances, places = self._following(tuple(words[-ORDERS[-1] :]))
        start = re.sub(r"^\s+", " ", stem).casefold()
        may_be_rare = len(start.strip()) >= SHORTEST_STEM
        if start:
            fitting = np.concatenate([self._arrays.starting(start), np.array([NUMBER] * (start == " "), np.intc)])
            own = chances[fitting] * (self._arrays.patients[fitting] >= (1 if may_be_rare else MIN_PATIENTS))
            total, top = float(chances[fitting].sum()), np.argsort(-own)[:RIVALS]
            likeliest = fitting[top[own[top] > 0]].tolist()
        else:
            total, likeliest = 1.0, [int((chances * self._shared).argmax())]
        drafted = self._drafted(words)
        weight = trust * min(1.0, sum(chance for chance, _ in drafted.values()))
        rivals = {self._index.words[word]: (1 - weight) * float(chances[word]) for word in likeliest}
        total *= 1 - weight
        unseen = [word for word in (*self._own, *_KNOWN) if word.startswith(start)] if len(start) > 1 else []
        scale = weight / max(sum(chance for chance, _ in drafted.values()), 1e-9)
        extra = {word: 3e-3 if word in self._own else 2e-5 for word in unseen}
        extra |= {word: 1e-3 for word in words[1:] if len(start) > 2 and word.startswith(start)}
        extra |= {
            w: scale * c + extra.get(w, 0)
            for w, (c, _) in drafted.items()
            if w.startswith(start) or (start == " " and w == "<number>")
        }
        for word, chance in extra.items():
            known = self._index.id_of(word) if word != "<end>" else END
            rivals[word] = (1 - weight) * float(chances[known]) * (known >= 0) + chance
            total += chance
        word = max(rivals, key=rivals.__getitem__, default="<end>")
        space = (1 - weight) * float(chances @ self._spaced) + scale * sum(
            c for w, (c, _) in drafted.items() if w[0] == " "
        )
        if word == "<end>" or not rivals[word]:
            return Guess(word, "", 0.0, space)
        form = drafted[word][1] if word in drafted else self._form(word, places)
        return Guess(word, form, min(0.999, rivals[word] / (total + 1e-5 * bool(start))), space)

    def _form(self, word: str, places: np.ndarray) -> str:
        """As it is written where the context is most alike."""
        known = self._index.id_of(word)
        own = places[self._arrays.text[places] == known]
        found = own if len(own) else self._places(known)
        return self._index.form_at(int(found[-1])) if len(found) else self._own.get(word, word)

    def _follow(self, context: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Each word's chance of coming next, and the places that follow the longest context that was found."""
        ids = tuple(START if word == "<start>" else self._index.id_of(word) for word in context)
        lengths = (length for length in range(len(ids), 0, -1) if length in ORDERS or length == len(ids))
        found = [ids[-length:] for length in lengths if len(self._after(ids[-length:]))]
        left, chances, longer = 1.0, np.zeros(len(self._usual)), 0
        for own in found:
            followers, count = self._followers(own), len(self._after(own))
            evidence = followers.evidence * (0.5 if count == longer else 1.0)  # the same again counts for less
            share = evidence / (evidence + ESCAPE * len(followers.words) * min(1.0, evidence / count + 0.3))
            chances[followers.words] += left * share * followers.shares
            left, longer = left * (1 - share), count
        return chances + left * self._usual, self._after(found[0]) if found else np.zeros(0, np.intc)

    def _count_followers(self, context: tuple[int, ...]) -> Followers:
        places = self._after(context)
        weights = self._weights[self._arrays.report[places]]
        masses, total = np.bincount(self._arrays.text[places], weights), float(weights.sum())
        words = masses.nonzero()[0]
        return Followers(words, masses[words] / total, total**2 / float(weights @ weights))

    def _relative(self, weights: np.ndarray) -> np.ndarray:
        return weights / max(float(weights.mean()), 1e-30) if len(weights) else weights

    def _drafted(self, words: Sequence[str]) -> Mapping[str, tuple[float, str]]:
        """The words that follow in the drafts, each weighed by how much of the text leads up to it there."""
        longest: dict[int, tuple[int, int]] = {}
        for number, at in self._in_drafts.get(words[-1], ()):
            draft, length = self._drafts[number], 1
            while length < min(len(words), at + 1, 12) and draft[at - length][0] == words[-1 - length]:
                length += 1
            length = 12 if length == len(words) else length
            longest[number] = max(longest.get(number, (0, 0)), (length, -at))
        found: dict[str, tuple[float, str]] = {}
        for number, (length, at) in longest.items():
            word, form = self._drafts[number][1 - at]
            found[word] = found.get(word, (0.0, form))[0] + (length / 12) ** 1.5 * 0.7 / (1 + 2 * number), form
        return found

    def _trust(self, words: Sequence[str]) -> float:
        """More, the more of the text the drafts hold."""
        pairs = {(a[0], b[0]) for draft in self._drafts for a, b in itertools.pairwise(draft)}
        recent = list(itertools.pairwise(words))[-40:]
        return DRAFT * ((sum(pair in pairs for pair in recent) + 2) / (len(recent) + 3)) ** 2

    def _unused(self, text: str) -> list[str]:
        return [size for at, size in enumerate(self._sizes) if text.count(size) <= self._sizes[:at].count(size)]
