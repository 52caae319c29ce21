"""The one table of cues: the phrases that deny, hedge or merely mention a finding, and those that only look so.

As in ConText (Harkema et al., 2009), a cue has a kind and a direction. The longest phrase wins, so "no change" is an
attribute and "to ensure resolution" claims nothing.
"""

from dataclasses import dataclass
from enum import Enum, auto

from evidraft.findings import Status
from evidraft.reading.language import english
from evidraft.reading.language.english import phrases, word_set


class Reach(Enum):
    FORWARD = auto()  # to the end of the clause
    NEXT = auto()  # the phrase that it stands in, and its alternatives
    BACK = auto()  # the subject that it is said of
    EITHER = auto()  # back where it follows its subject, and otherwise forward


@dataclass(frozen=True)
class Cue:
    status: Status
    reach: Reach
    change: str | None = None  # what it also says of the finding


_SEEN = "|".join(sorted(english.SEEN | {"suspected", "suggested", "redemonstrated", "confirmed"}))
_TABLE = {
    Cue(Status.ABSENT, Reach.FORWARD): """
        no, not, without, nor, neither, never, negative for, free of|from, clear of, absence of, lack of, nothing,
        rules|ruling out, excludes, fails|failed to show|demonstrate|reveal, rather than, instead of,
        cannot see|identify
        """,
    Cue(Status.ABSENT, Reach.BACK): f"not {_SEEN}, cannot {_SEEN}, no longer {_SEEN}, ruled out, excluded, none, nil",
    Cue(Status.ABSENT, Reach.EITHER): "absent, negative, no longer",
    Cue(Status.ABSENT, Reach.EITHER, "resolved"): "resolved, cleared, disappeared, gone",
    Cue(Status.ABSENT, Reach.NEXT, "resolved"): "complete|_ resolution|clearing|clearance|disappearance of",
    Cue(Status.ABSENT, Reach.EITHER, "removed"): "removed, removal, extubated, explanted",
    Cue(Status.ABSENT, Reach.NEXT, "removed"): "removal of",
    Cue(Status.POSSIBLE, Reach.FORWARD): """
        may, might, could, suggest|suggests|suggesting, suggestive|suggestion|suspicion|possibility|question of,
        suspicious|concerning|worrisome|concern|suspicion|equivocal|indeterminate for, favor|favors|favoring, suspect,
        cannot|not exclude, cannot|not rule out, difficult|hard|unable|impossible to exclude,
        difficult|hard|unable|impossible to rule out, differential, considerations
        """,
    Cue(Status.POSSIBLE, Reach.EITHER): """
        possible, possibly, probable, probably, likely, unlikely, questionable, questionably, questioned, question,
        equivocal, presumed, presumably, presumptive, suspected, suggested, favored, perhaps, maybe, query, doubtful, ?
        """,
    Cue(Status.POSSIBLE, Reach.BACK): f"""
        cannot|not excluded, cannot|not ruled out, not well {_SEEN}, may|might|could {_SEEN}, a consideration,
        a possibility, should|must considered, in the differential
        """,
    Cue(Status.MENTIONED, Reach.BACK): f"may|might not {_SEEN}, can|may|might missed|occult",
    Cue(Status.MENTIONED, Reach.FORWARD): """
        history|hx of, history, evaluate|evaluation|assess|assessment|assessing|screen|screening|check|look|monitor for,
        to evaluate|assess|exclude|detect, rule out, if|whether there|_, in case of, in the event of, risk of|for,
        referred|treated|treatment|workup for, sensitive|insensitive|sensitivity for|to, detection of, clinical concern,
        clinical suspicion, correlate|correlation for, correlate clinically for
        """,
}
CUES = {phrase: cue for cue, table in _TABLE.items() for phrase in phrases(table)}

# For a search, which sees one word at a time.
OPENING_A_DENIAL = frozenset(
    phrase[0]
    for phrase, cue in CUES.items()
    if cue == Cue(Status.ABSENT, Reach.FORWARD) and (len(phrase) == 1 or phrase[1] in ("of", "for"))
) - {"instead"}

# They may stand inside a cue: "is not *definitely* seen", "cannot *be entirely* excluded".
INSIDE_CUES = word_set(
    """be been definitely definitively clearly entirely completely totally fully convincingly currently yet
    confidently reliably readily radiographically also still appreciably substantially"""
)

NORMAL = frozenset(
    phrases(
        """normal, normally, unremarkable, clear, intact, healthy, patent, preserved, maintained, sharp, anatomic,
        within normal limits|range, within the limits of normal, well expanded|aerated|inflated, is|are midline,
        age appropriate, appropriate for age, good"""
    )
)

# They hold a cue or an attribute, and are neither.
LOOKALIKES = frozenset(
    phrases(
        """upper|top|high|borderline limit|limits|_ of|_ normal, upper limit|limits, than normal, gram negative,
        left to right, right to left, small|large bowel|intestine|airway|airways|vessel|cell, clear cell, not only,
        no doubt, not necessarily, to|for|until ensure|document|confirm|verify|complete|_ resolution of|_,
        not normal|clear|intact|patent, free air|fluid|gas, mass like, midline shift"""
    )
)

# What follows is a clause of its own.
STOPS = frozenset(
    phrases(
        """;, but, however, although, though, whereas, while, yet, except for|_, apart|aside from, other than, besides,
        there, after, following, status post, despite, because of|_, since, specifically, recommend, recommended"""
    )
)
# What follows interprets what came before, and is in the same place.
LINKS = frozenset(
    phrases(
        """which, that, consistent|compatible with, in keeping with, represent|represents|representing,
        reflect|reflects|reflecting, due|secondary|related to, indicating, indicative|typical|characteristic of"""
    )
)
# The place that follows is a landmark, and not where the finding is.
RELATIONS = frozenset(
    phrases(
        """near, adjacent|next|close|lateral|medial|anterior|posterior|superior|inferior|proximal|distal to, above,
        below, beneath, behind, beside, between, abutting, toward|towards, displacing, compressing, sparing, under,
        terminating|terminates|ending|ends, tip, causing"""
    )
)
# They speak of another study without saying what has changed.
COMPARISONS = word_set(
    "again prior previous previously compared comparison interval redemonstrated redemonstration remain remains today"
)
# They set a normal statement apart from the findings.
EXCEPTING = word_set("otherwise remainder remaining rest other additional else elsewhere further")
