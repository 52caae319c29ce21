"""The image networks that a training run tries. One that is tuned on the archive is kept beside the versions."""

import hashlib
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as serialise
from torch import Tensor

from evidraft.cases import Split
from evidraft.device import image_device
from evidraft.errors import EncoderError, ImageError, WorkspaceError
from evidraft.files import save
from evidraft.images.cache import drop_features
from evidraft.images.encoder import EncoderId, resized
from evidraft.images.encoder.identity import TUNED
from evidraft.images.encoder.layout import PREPROCESSOR
from evidraft.images.encoder.towers import TransformersTower, refusing
from evidraft.images.pixels import read_shown
from evidraft.images.stored import FileState, StoredView
from evidraft.learning.calibration import FEWEST_PATIENTS
from evidraft.learning.examples import Example
from evidraft.learning.loop import Bookmark
from evidraft.learning.sight.attending import Objective
from evidraft.learning.sight.mixing import Payoff
from evidraft.learning.sight.tuning import tune
from evidraft.parallel import in_threads
from evidraft.progress import track
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.settings import Lens, Settings
from evidraft.workspace.models.authorship import as_written
from evidraft.workspace.models.splits import without_empty_column
from evidraft.workspace.models.wording import reader_for, stored_labels
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.storage.folder import FEATURES, MODELS

MOST_VIEWS = 20_000  # that a network is tuned on; they wait in a temporary file, 0.3 MB each
MOST_LOST = 0.1  # the share of cases whose image files may be out of reach
STATE = "unfinished.state"


@dataclass(frozen=True)
class Pick:
    lens: Lens
    kept: bool
    reason: str

    def __str__(self) -> str:
        name = f"{self.lens.network} at {self.lens.side} px{', tuned' if self.lens.epochs else ''}"
        return f"{'Kept' if self.kept else 'Left out'} {name}: {self.reason}"


@dataclass(frozen=True)
class Candidates:
    encoders: tuple[EncoderId, ...] = ()  # the model's own encoder, and then the lenses to try
    lenses: tuple[tuple[Lens, EncoderId | str], ...] = ()  # each optional one's network, or why it is not tried

    def picks(self, payoffs: Mapping[str, Payoff]) -> tuple[Pick, ...]:
        def pick(lens: Lens, network: EncoderId | str) -> Pick:
            if isinstance(network, str):
                return Pick(lens, False, network)
            if not (own := payoffs.get(network.key)):
                return Pick(lens, False, "too few patients have both images and keywords")
            gain = "it lowers the log loss" if own.pays else "it hardly lowers the log loss"
            figures = f"mAP is {own.map_with:.3f} with it and {own.map_without:.3f} without"
            return Pick(lens, own.pays, f"{gain} on the held-out patients, where {figures}")

        return tuple(pick(*own) for own in self.lenses)


def candidates(
    path: Path, splits: Mapping[Split, list[StoredCase]], keywords: Sequence[Keyword], settings: Settings
) -> Candidates:
    """Tunes the networks that the settings want tuned, unless an earlier run has."""
    training, held_out = ([i for i in splits[own] if i.case.images] for own in (Split.TRAIN, Split.VALIDATION))
    if not (training or held_out):
        return Candidates()
    at_hand = [item for item in training if all(view.state() == FileState.SAME for view in item.sampled().views)]
    if settings.light:
        lens = replace(settings.tuned, epochs=0) if settings.quick else settings.tuned
        return Candidates((_network(path, lens, at_hand, keywords, settings.seed),))
    patients, lenses = len({item.case.patient for item in held_out}), dict[Lens, EncoderId | str]()
    encoder = EncoderId.from_name(settings.encoder)
    for lens in () if settings.quick else (settings.close, settings.tuned):
        if patients < FEWEST_PATIENTS:
            lenses[lens] = (
                f"{patients} held-out patients are too few to tell whether it pays ({FEWEST_PATIENTS} needed)"
            )
        elif len(at_hand) < (1 - MOST_LOST) * len(training):
            lenses[lens] = f"the images of {len(training) - len(at_hand)} cases are missing or have changed"
        else:
            try:
                lenses[lens] = _network(path, lens, at_hand, keywords, settings.seed)
            except EncoderError as error:  # a machine with no network still trains with the encoder that it has
                lenses[lens] = str(error)
    tried = dict.fromkeys(own for own in lenses.values() if isinstance(own, EncoderId))
    return Candidates((encoder, *tried), tuple(lenses.items()))


def prune(path: Path, latest: Collection[EncoderId], in_use: Collection[EncoderId]) -> None:
    """Removes the other tuned networks, and the features of all but the `latest`, which may serve the next run."""
    for folder in (path / MODELS).glob(f"{TUNED}*"):
        if folder.name not in {encoder.name for encoder in latest} and (path / FEATURES).exists():
            with suppress(EncoderError):  # it is unfinished, and has none
                drop_features(path / FEATURES, EncoderId.from_name(str(folder)))
        if folder.name not in {encoder.name for encoder in (*latest, *in_use)}:
            shutil.rmtree(folder)


def _network(path: Path, lens: Lens, stored: Sequence[StoredCase], keywords: Sequence[Keyword], seed: int) -> EncoderId:
    start = replace(EncoderId.from_name(lens.network), side=lens.side)
    if not (lens.epochs and stored):
        return start
    stored, vocabulary = without_empty_column(list(stored)), Vocabulary(keywords)
    stored = stored[:: sum(len(item.sampled().views) for item in stored) // MOST_VIEWS + 1]
    labels = stored_labels(stored, reader_for(map(as_written, stored), vocabulary))
    views = [item.sampled().views for item in stored]
    examples = [
        Example(item.case.patient, (), own.holds, None, own.unknown, own.undecided)
        for item, own in zip(stored, labels, strict=True)
    ]
    taught = [
        ([view.digest for view in own], sorted(e.keywords), sorted(e.unknown | e.undecided))
        for own, e in zip(views, examples, strict=True)
    ]
    name = TUNED + hashlib.sha256(ascii((start.key, lens.epochs, seed, taught)).encode()).hexdigest()[:16]
    folder = path / MODELS / name
    if not (folder / PREPROCESSOR).exists():
        with _pictures(views, lens.side) as (pictures, cases), torch.random.fork_rng():
            torch.manual_seed(seed)
            objective = Objective([examples[row] for row in cases], len(vocabulary), image_device())
            if not len(objective.keywords):
                return start
            with refusing(start.name):
                tower = TransformersTower(start.checkpoint(), torch.float32)
            tune(tower, pictures, list(cases.values()), objective, lens.epochs, _bookmark(folder / STATE))
        _keep(tower, start, folder)
    return replace(EncoderId.from_name(str(folder)), name=name, side=lens.side)


@contextmanager
def _pictures(views: Sequence[Sequence[StoredView]], side: int) -> Iterator[tuple[Tensor, dict[int, range]]]:
    """All the pictures, on disk; and their places, for each case whose views can all be read."""

    def read(own: Sequence[StoredView]) -> Tensor | None:
        try:
            return torch.stack([resized(read_shown(view.path), side) for view in own])
        except ImageError:  # encoding names it
            return None

    cases, count = dict[int, range](), 0
    with tempfile.TemporaryFile() as file:
        for row, own in zip(track(range(len(views)), "Reading images"), in_threads(read, views), strict=True):
            if own is not None:
                with _room(Path(tempfile.gettempdir())):
                    own.numpy().tofile(file)
                cases[row], count = range(count, count + len(own)), count + len(own)
        if not count:
            raise ImageError("there is no image left to learn from: none can be read")
        yield torch.from_numpy(np.memmap(file, np.uint8, shape=(count, 3, side, side))), cases


def _bookmark(file: Path) -> Bookmark:
    state = {}
    with suppress(FileNotFoundError, SafetensorError):
        state = load_file(file)
    return Bookmark(state, lambda reached: save(file, serialise(reached)))


def _keep(tower: TransformersTower, start: EncoderId, folder: Path) -> None:
    """In the layout of transformers. The file that comes last says that it is whole."""
    with _room(folder):
        tower.network.to("cpu", memory_format=torch.contiguous_format).save_pretrained(folder)
        save(folder / PREPROCESSOR, (start.checkpoint().folder / PREPROCESSOR).read_bytes())
        (folder / STATE).unlink()


@contextmanager
def _room(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise WorkspaceError(f"training cannot write to {folder}: {error}. Make room, and train again") from None
