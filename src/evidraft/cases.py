"""The case: what every reader yields and every command works on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

HELD_OUT_SHARE = 0.15


@dataclass(frozen=True)
class Case:
    """One study: its views, and whatever is known about it.

    `keywords` lists all that hold, and is None where that is unknown. `yes` and `no` are a reviewer's answers so far.
    """

    id: str
    patient: str = ""
    images: tuple[Path, ...] = ()
    keywords: tuple[str, ...] | None = None
    caption: str | None = None
    yes: tuple[str, ...] = ()
    no: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "patient", self.patient or self.id)
        object.__setattr__(self, "images", tuple(map(Path, self.images)))


@dataclass(frozen=True)
class Problem:
    """Why one case was left out while the others went on."""

    id: str
    error: str


def is_held_out(patient: str) -> bool:
    """Whether a patient is kept from training. It depends on the patient alone, so nobody ever changes sides."""
    digest = hashlib.sha256(f"held-out:{patient}".encode()).digest()
    return int.from_bytes(digest[:4]) < HELD_OUT_SHARE * 2**32
