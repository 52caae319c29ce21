"""What a training run can be told. A model version records the settings that made it."""

from dataclasses import dataclass
from enum import StrEnum

from evidraft.errors import EvidraftError

QUESTIONS = 8
DRAFTS = 3
GUESS_SHARE = 0.3  # what the model's own sure guess weighs in an update, where a label weighs 1
MIN_PATIENTS = 3  # a word, phrase or sentence is learned only from this many patients' reports


class Writer(StrEnum):
    """Who words the drafts. All but the first are the papers' free decoding, which can invent findings."""

    CHECKED = "checked"
    DMMCS = "dmmcs"
    BEAM = "beam"
    NUCLEUS = "nucleus"


class Evidence(StrEnum):
    """The evidence function g of Eq. 6."""

    EXPONENTIAL = "exponential"
    RELU = "relu"  # the paper's, which does not train over a vocabulary


@dataclass(frozen=True)
class Network:
    """The size of a transformer, and how it is trained."""

    width: int
    blocks: int
    heads: int
    epochs: int
    learning_rate: float
    kl_weight: float  # λ of Eq. 9 and Eq. 15
    evidence: Evidence = Evidence.EXPONENTIAL
    # These count for the keyword network alone.
    transformer_share: float = 0.35  # of the log evidence; the rest is the direct path's
    dropout: float = 0.0  # in the transformer
    noisy_weights: bool = False  # Bayes by Backprop
    most_together: int | None = None  # keywords; attention is quadratic, so of more the transformer sees a shortlist


@dataclass(frozen=True)
class Lens:
    """A pretrained image network to whose patches the keywords attend."""

    network: str  # a Hugging Face name or a folder
    side: int  # of the picture that it is shown, in pixels
    epochs: int = 0  # of tuning on the archive; with none it stays frozen


@dataclass(frozen=True)
class Settings:
    encoder: str = "google/siglip-base-patch16-224"
    seed: int = 0
    keyword_network: Network = Network(
        width=64, blocks=2, heads=4, epochs=15, learning_rate=2e-3, kl_weight=0.1, most_together=256
    )
    decoder: Network = Network(width=128, blocks=2, heads=4, epochs=20, learning_rate=2e-3, kl_weight=0.0)
    quick: bool = False  # to train: no lens is tried, and nothing is tuned
    light: bool = False  # to run: the network of `tuned` is the only one, and takes the encoder's place
    close: Lens = Lens("facebook/dinov2-small", 448)
    tuned: Lens = Lens("microsoft/resnet-18", 320, epochs=4)

    def __post_init__(self) -> None:
        if self.light and self.encoder != Settings.encoder:
            raise EvidraftError("a light model has a small encoder of its own: ask for a light model or for an encoder")
