"""The phrasebook, as a model file holds it. Keywords are names, so that it outlasts a rename or a merge.

Every sentence and phrase in it is one that at least `MIN_PATIENTS` patients' reports share, slots aside.
"""

from dataclasses import dataclass, field
from enum import StrEnum

from evidraft.findings import Finding
from evidraft.reading.lexicon import LearnedWording
from evidraft.reading.sections import Section

CLIPPED = "clipped"  # in `Pattern.fillings`, for the uses in which it was part of a longer sentence
END = -1  # of a section, in `Pattern.followed_by`
Traits = dict[str, dict[str, int]]  # by keyword, the reports that give it each site, grade and descriptor


class Number(StrEnum):
    """What a sentence's noun can stand for."""

    ONE = "one"
    MANY = "many"  # "nodules" says that there are several
    ALWAYS_PLURAL = "always plural"  # "degenerative changes" does not
    MASS = "mass"


@dataclass(frozen=True)
class Meaning:
    """One finding that a sentence states."""

    finding: Finding  # with the attributes that are no slots
    wording: str
    number: Number = Number.MASS


@dataclass(frozen=True)
class Pattern:
    """A signed sentence with its slots, such as "There is a {before0}nodule in {place0}." """

    text: str
    section: Section
    meanings: tuple[Meaning, ...] = ()  # none for a routine line
    is_sequel: bool = False  # it gives descriptors of the finding before it
    organs: tuple[str, ...] = ()  # that it speaks of, named or not
    reports: int = 0
    place: float = 0.5  # in its section, from 0 to 1
    fillings: dict[str, int] = field(default_factory=dict)  # how often its slots held which kinds of attribute
    traits: Traits = field(default_factory=dict)
    grades: dict[str, str] = field(default_factory=dict)  # its word for a grade, such as "slightly"
    beside: dict[str, int] = field(default_factory=dict)  # its reports with each keyword
    followed_by: dict[int, int] = field(default_factory=dict)  # by the other pattern's number

    def __hash__(self) -> int:
        return hash(self.text)


@dataclass(frozen=True)
class Usage:
    """How the archive treats one keyword."""

    reports: int = 0
    term: str = ""  # its usual name
    as_object: str = ""  # as it follows a verb: "a mass", "edema"
    organs: tuple[str, ...] = ()
    place: float | None = None
    implied: tuple[str, ...] = ()  # words that nearly always go with it, and so add nothing
    descriptors: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by wording
    traits: dict[str, int] = field(default_factory=dict)  # its patients with each site, grade and descriptor
    carried: float = 1.0  # the share of its reports whose impression states it
    cleared: float = 0.0  # the share whose impression says that nothing is acute, other findings aside


@dataclass(frozen=True)
class Topic:
    """Something that routine lines call normal or deny."""

    reports: int
    beside: dict[str, int]


@dataclass(frozen=True)
class Outline:
    """A run of patterns that several reports' findings consist of. Its counts are of the reports most like it."""

    patterns: tuple[int, ...]
    reports: int
    beside: dict[str, int] = field(default_factory=dict)
    worded: dict[int, int] = field(default_factory=dict)  # how often each pattern states their findings
    conclusions: tuple[int, ...] = ()  # the routine lines of their impressions, commonest first
    traits: Traits = field(default_factory=dict)


@dataclass(frozen=True)
class Usual:
    """How one kind of study is reported."""

    kind: tuple[str, ...]  # its modality and region; empty for any
    reports: int
    outlines: tuple[Outline, ...] = ()
    lines: tuple[int, ...] = ()  # its routine patterns, commonest first
    topics: dict[str, float] = field(default_factory=dict)  # the share of reports that cover each, where they can
    apart: tuple[tuple[str, str], ...] = ()  # topics that no report has both of
    has_impression: bool = False


@dataclass(frozen=True)
class Phrasebook:
    reports: int = 0
    wordings: tuple[LearnedWording, ...] = ()
    patterns: tuple[Pattern, ...] = ()
    openers: dict[int, int] = field(default_factory=dict)  # how many reports' findings start with each pattern
    usages: dict[str, Usage] = field(default_factory=dict)
    topics: dict[str, Topic] = field(default_factory=dict)
    usuals: tuple[Usual, ...] = ()
    places: dict[str, str] = field(default_factory=dict)  # its name for a site: "lung base" for "base"
    showing: str = ""  # the verb by which its captions go from the picture to the findings


@dataclass(frozen=True)
class Template:
    """A user's own normal report for a kind of study. It takes the place of the learned one; an empty one vetoes it."""

    kind: tuple[str, ...]
    text: str
