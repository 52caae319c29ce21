"""What a study can be told. It imports nothing heavy, since the command line shows these as options."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from evidraft.errors import EvidraftError
from evidraft.settings import GUESS_SHARE, QUESTIONS, Evidence, Network, Settings, Writer

MOST_SEEDS = 100
MOST_ROUNDS = 40


class Strategy(StrEnum):
    """How questions are chosen, and how the model's own guesses are weighted in an update."""

    EVIDENTIAL = "evidential"
    VANILLA = "vanilla"
    DROPOUT = "dropout"
    BAYES = "bayes"
    RANDOM = "random"
    FULL = "full"  # no questions: each case comes with all its keywords and its caption


class Reviewer(StrEnum):
    """What the simulated reviewer does once the questions are answered."""

    PICKS = "picks"  # the paper's: picks the draft with the best METEOR, which says nothing of keywords
    SIGNS = "signs"  # the true caption
    ACCEPTS = "accepts"  # signs the draft with the best METEOR unedited


class Ablation(StrEnum):
    QUESTIONS = "questions"
    GUESSES = "guesses"
    REVIEWER = "reviewer"
    WRONG = "wrong"


class Preset(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


@dataclass(frozen=True)
class Review:
    """How cases are reviewed and learned from in a run."""

    questions: int | None = None  # for each case; None for as many as the model finds worth asking
    reviewer: Reviewer = Reviewer.PICKS
    wrong: float = 0.0  # the chance of each answer to be wrong
    guesses: float = GUESS_SHARE  # their share in Eq. 16

    def __post_init__(self) -> None:
        object.__setattr__(self, "reviewer", _member(Reviewer, self.reviewer))
        _require("questions", 1 if self.questions is None else self.questions, 1, 1000)
        _require("wrong", self.wrong, 0, 1)
        _require("guesses", self.guesses, 0, 1)


@dataclass(frozen=True)
class Arm:
    """One line of the tables. It is run once for each seed."""

    name: str
    strategy: Strategy
    review: Review
    ablation: Ablation | None = None


_VARIANTS: dict[Ablation, dict[str, dict]] = {
    Ablation.QUESTIONS: {f"{count} questions": {"questions": count} for count in (4, 8, 12)},
    Ablation.GUESSES: {"without guesses": {"guesses": 0.0}, "guesses in full": {"guesses": 1.0}},
    Ablation.REVIEWER: {f"reviewer {reviewer}": {"reviewer": reviewer} for reviewer in Reviewer},
    Ablation.WRONG: {"10% wrong answers": {"wrong": 0.1}},
}


@dataclass(frozen=True)
class Study:
    strategies: Sequence[Strategy] = (Strategy.EVIDENTIAL, Strategy.RANDOM)
    ablations: Sequence[Ablation] = ()  # each varies one thing in the evidential strategy
    seeds: int = 1  # they count up from that of `settings`; each gives its own split and weights
    rounds: int = 4  # they share 40% of the patients
    drafted: int = 200  # test cases whose drafts are scored; keywords are scored on all
    review: Review = field(default_factory=Review)
    settings: Settings = field(default_factory=Settings)
    writer: Writer = Writer.CHECKED
    gated: bool = True  # whether an update that is worse on the held-out patients is refused
    self_taught: bool = False  # whether the writer learns from its own drafts, picked or not (Eq. 16)

    def __post_init__(self) -> None:
        for name, kind in {"strategies": Strategy, "ablations": Ablation}.items():
            object.__setattr__(self, name, tuple(dict.fromkeys(_member(kind, own) for own in getattr(self, name))))
        object.__setattr__(self, "writer", _member(Writer, self.writer))
        _require("the number of strategies", len(self.strategies), 1, len(Strategy))
        _require("seeds", self.seeds, 1, MOST_SEEDS)
        _require("rounds", self.rounds, 1, MOST_ROUNDS)
        _require("drafted", self.drafted, 1, 10**6)

    @classmethod
    def from_preset(cls, preset: Preset | str) -> Study:
        return PAPER if _member(Preset, preset) == Preset.PAPER else cls()

    @property
    def arms(self) -> list[Arm]:
        """The strategies, and then each variant that differs from the evidential one among them."""
        arms = [Arm(strategy.value, strategy, self.review) for strategy in self.strategies]
        for ablation in self.ablations:
            for name, change in _VARIANTS[ablation].items():
                review = replace(self.review, **change)
                if review != self.review or Strategy.EVIDENTIAL not in self.strategies:
                    arms.append(Arm(name, Strategy.EVIDENTIAL, review, ablation))
        return arms


def _member(kind: type[StrEnum], value: str) -> StrEnum:
    if value not in set(kind):
        raise EvidraftError(f"'{value}' is no {kind.__name__.lower()}: choose from {', '.join(kind)}")
    return kind(value)


def _require(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise EvidraftError(f"{name} must be from {least} to {most}, and not {value}")


# Section 5.1. It gives no number of epochs, and no size of EfficientNet.
_PUBLISHED = Network(width=512, blocks=4, heads=2, epochs=20, learning_rate=5e-5, kl_weight=1.0, evidence=Evidence.RELU)
PAPER = Study(
    review=Review(QUESTIONS, guesses=1.0),
    settings=Settings(
        "timm/efficientnet_b0.ra_in1k",
        keyword_network=replace(_PUBLISHED, transformer_share=1.0, dropout=0.2),
        decoder=_PUBLISHED,
        quick=True,
    ),
    writer=Writer.NUCLEUS,
    gated=False,
    self_taught=True,
)
