"""The keywords of a workspace."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from evidraft.errors import AnswerError
from evidraft.reading.language.tokens import words_of


class Role(StrEnum):
    """The part that a keyword plays in a report. Each but NORMAL is also the name of a group."""

    MODALITY = "modality"
    PLANE = "plane"
    TECHNIQUE = "technique"
    REGION = "region"
    SIDE = "side"
    ANATOMY = "anatomy"
    FINDING = "finding"
    NORMAL = "normal"  # a tag that says there is nothing to find


STUDY_ROLES = (Role.PLANE, Role.TECHNIQUE, Role.MODALITY)  # in the order of "axial T1-weighted MRI"

_NORMAL_NAMES = {"normal", "no finding", "no findings", "no abnormality", "unremarkable", "healthy", "normal study"}


def key_of(name: str) -> str:
    """What two spellings of one keyword have in common, whatever their case, spacing and hyphens."""
    return " ".join(words_of(name.replace("_", " ")))


def natural_name(name: str) -> str:
    """An index heading in the order of speech: "Hernia, Hiatal" is "Hiatal Hernia"."""
    return " ".join(reversed(name.replace("_", " ").split(", ")))


@dataclass(frozen=True)
class Keyword:
    name: str
    group: str = ""
    exclusive: bool = False  # at most one keyword of the group holds
    synonyms: tuple[str, ...] = ()  # equivalent wordings, which a draft may use
    implied_by: tuple[str, ...] = ()  # narrower terms, which count when reading and are never written
    code: str = ""  # in a terminology, as SYSTEM:CODE
    former: tuple[str, ...] = ()  # those of its synonyms that it has from a rename or a merge, which are not written
    approved: tuple[str, ...] = ()  # learned wordings that the user takes for its equals
    vetoed: tuple[str, ...] = ()  # wordings that the user wants read and never written
    written: str = ""  # what the user wants a note to call it

    @property
    def role(self) -> Role:
        key = key_of(self.name)
        if key in _NORMAL_NAMES:
            return Role.NORMAL
        if self.group:
            return Role(self.group) if self.group in set(Role) - {Role.NORMAL} else Role.FINDING
        return _EVIDENT_ROLES.get(key, Role.FINDING)


MODALITIES = {
    "CT": ("computed tomography", "x-ray computed tomography"),
    "MRI": ("MR", "magnetic resonance", "magnetic resonance imaging"),
    "radiograph": ("x-ray", "xray", "radiography", "plain x-ray"),
    "ultrasound": ("ultrasonography", "sonography"),
    "mammogram": ("mammography",),
    "PET": ("positron-emission tomography",),
    "OCT": ("optical coherence tomography",),
    "scintigraphy": ("nuclear medicine",),
}
# Keywords whose group goes without saying.
EVIDENT_KEYWORDS = (
    *(Keyword(name, Role.MODALITY, synonyms=others) for name, others in MODALITIES.items()),
    *(Keyword(name, Role.PLANE) for name in ("axial", "coronal", "sagittal")),
    *(Keyword(f"{name}-weighted", Role.TECHNIQUE, synonyms=(name,)) for name in ("T1", "T2")),
    *(
        Keyword(name, Role.TECHNIQUE)
        for name in ("diffusion-weighted", "FLAIR", "STIR", "contrast-enhanced", "angiography")
    ),
    *(Keyword(name, Role.SIDE) for name in ("left", "right", "bilateral")),
)
_EVIDENT_ROLES = {key_of(term): Role(k.group) for k in EVIDENT_KEYWORDS for term in (k.name, *k.synonyms)}


class Vocabulary:
    """Keywords in a fixed order, which is that of the model's outputs. Code refers to one by its index."""

    def __init__(self, keywords: Iterable[Keyword]) -> None:
        self.keywords = tuple(keywords)
        self.names = [keyword.name for keyword in self.keywords]
        self.roles = [keyword.role for keyword in self.keywords]
        self.findings = frozenset(self.with_role(Role.FINDING))
        self._index = {key_of(term): i for i, keyword in enumerate(self.keywords) for term in keyword.synonyms}
        self._index |= {key_of(name): i for i, name in enumerate(self.names)}
        self._exact = {name: self._index[key_of(name)] for name in self.names}  # drafting asks thousands of times
        exclusive = dict.fromkeys(keyword.group for keyword in self.keywords if keyword.exclusive and keyword.group)
        self.exclusive_groups = [[i for i, k in enumerate(self.keywords) if k.group == group] for group in exclusive]

    def __len__(self) -> int:
        return len(self.keywords)

    def __iter__(self) -> Iterator[Keyword]:
        return iter(self.keywords)

    def with_role(self, *roles: Role) -> list[int]:
        return [i for i, role in enumerate(self.roles) if role in roles]

    def get(self, name: str) -> int | None:
        """The keyword with this name or synonym."""
        return self._exact[name] if name in self._exact else self._index.get(key_of(name))

    def index(self, name: str) -> int:
        found = self.get(name)
        if found is None:
            raise AnswerError(f"unknown keyword '{name}'")
        return found
