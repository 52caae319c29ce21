"""Which of a case's views the model sees. Whatever feeds a model takes them from here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby, islice

from evidraft.cases import Case, Stack

USUAL_VIEWS = 8
MOST_VIEWS = 32  # of a study with many stacks
LEAST_PER_STACK = 2


def sample_of(case: Case) -> list[int]:
    """Rising positions in `case.images`. Views that form no stacks were chosen by the user, and are all seen."""
    if not case.stacks:
        return list(range(len(case.images)))
    stacks = sorted(_covered(case.stacks), key=lambda stack: -stack.count)
    slices = [[stack.start + at for at in sorted(set(range(stack.count)) - set(stack.blank))] for stack in stacks]
    budget = min(max(USUAL_VIEWS, LEAST_PER_STACK * len(stacks)), MOST_VIEWS)
    return sorted(_dealt(slices, budget))


def sampled(case: Case) -> Case:
    """The case with only the views that the model sees."""
    return replace(case, images=tuple(case.images[at] for at in sample_of(case)), stacks=()) if case.stacks else case


def _covered(stacks: Sequence[Stack]) -> list[Stack]:
    """All of them where there is room. Otherwise each series has its turn, so that a long one crowds out no other."""
    numbers = list(accumulate(not stack.volume for stack in stacks))
    series = [list(own) for _, own in groupby(range(len(stacks)), numbers.__getitem__)]
    # The first volume of a diffusion series is its only one with b = 0, and that of a dynamic one has no contrast.
    firsts = [own[0] for own in series][:MOST_VIEWS]
    return [stacks[at] for at in sorted(firsts + _dealt([own[1:] for own in series], MOST_VIEWS - len(firsts)))]


def _dealt(rows: Sequence[Sequence[int]], count: int) -> list[int]:
    """Deals `count` shares to the rows in turn. A row with k shares gives the middle of each of its k equal parts."""
    turns = (at for turn in range(count) for at, row in enumerate(rows) if turn < len(row))
    return [
        rows[at][(2 * part + 1) * len(rows[at]) // (2 * share)]
        for at, share in Counter(islice(turns, count)).items()
        for part in range(share)
    ]
