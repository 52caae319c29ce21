"""The case: what every reader yields and every command works on."""

import datetime as dt
import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from evidraft.findings import Finding

HELD_OUT_SHARE = 0.15


class Split(StrEnum):
    """What a case is for, from most use in learning to none."""

    TRAIN = "train"
    VALIDATION = "validation"  # held out: it sets thresholds and calibration
    TEST = "test"  # only ever scored


@dataclass(frozen=True, slots=True)
class Stack:
    """One volume of one series: `count` of a case's views from position `start` on, in the order of their slices."""

    name: str
    start: int
    count: int
    volume: int = 0  # counted within its series, whose stacks follow one another
    blank: tuple[int, ...] = ()  # slices that are known to show nothing, counted from `start`


@dataclass(frozen=True, slots=True)
class Case:
    """One study: its views, and whatever is known about it.

    `keywords` lists all that hold, and is None where that is unknown. `yes` and `no` are a reviewer's answers so far.
    `header` holds what its DICOM headers or its publisher say of all its views, as pairs such as ("plane", "axial").
    """

    id: str
    patient: str = ""
    images: tuple[Path, ...] = ()
    keywords: tuple[str, ...] | None = None
    caption: str | None = None
    yes: tuple[str, ...] = ()
    no: tuple[str, ...] = ()
    split: Split | None = None  # the publisher's, if any
    header: tuple[tuple[str, str], ...] = ()
    reviewer: str = ""  # who signed the caption, where that is known
    signed: dt.datetime | None = field(default=None, compare=False)
    origin: str = field(default="", compare=False, repr=False)  # the row it came from, for messages
    say: str = ""  # findings in the reviewer's own words
    rest_normal: bool = False
    unsure: tuple[str, ...] = ()  # the keywords that the reviewer cannot tell
    indication: str = ""
    comparison: str = ""
    findings: tuple[Finding, ...] | None = None  # where they were given, and need not be read from the caption
    answered_by: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # a keyword and a reviewer
    date: dt.date | None = None  # of the study
    description: str = ""  # of the study, such as "CT HEAD"
    issuer: str = ""  # of the patient's id; empty where that is unknown
    stacks: tuple[Stack, ...] = ()  # they cover `images`; empty where each view stands alone
    rejected: tuple[str, ...] = ()  # the SOP Instance UIDs of the images that a key object has withdrawn

    def __post_init__(self) -> None:
        object.__setattr__(self, "patient", self.patient or self.id)
        object.__setattr__(self, "images", tuple(v if isinstance(v, Path) else Path(v) for v in self.images))
        object.__setattr__(self, "split", Split(self.split) if self.split else None)
        if self.stacks and sum(stack.count for stack in self.stacks) != len(self.images):  # they were of other images
            object.__setattr__(self, "stacks", ())

    def is_of(self, patient: str, issuer: str = "") -> bool:
        """Two issuers may give one id to different people. An issuer that is unknown may be either."""
        return self.patient == patient and (not issuer or self.issuer in ("", issuer))


@dataclass(frozen=True)
class Problem:
    """Why one case was left out while the others went on."""

    id: str
    error: str


def is_held_out(patient: str) -> bool:
    """Whether a patient is kept from training. It depends on the patient alone, so nobody ever changes splits."""
    digest = hashlib.sha256(f"held-out:{patient}".encode()).digest()
    return int.from_bytes(digest[:4]) < HELD_OUT_SHARE * 2**32


def patient_splits(cases: Collection[Case]) -> dict[str, Split]:
    """Each patient's split. One whose cases were published in several splits goes whole to the strictest of them.

    A publisher's training set is kept whole where there is a validation set; otherwise it lends the held-out share.
    """
    strictest = {case.patient: split for split in Split for case in cases if case.split == split}
    if Split.VALIDATION not in strictest.values():
        strictest = {patient: split for patient, split in strictest.items() if split == Split.TEST}
    return {
        patient: strictest.get(patient) or (Split.VALIDATION if is_held_out(patient) else Split.TRAIN)
        for patient in {case.patient for case in cases}
    }
