"""Drafting a folder, from files to JSON, beside the usual script. A command's time includes its start."""

import math
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image

from benchmarks.timing import Row, medians, seconds
from benchmarks.usual import Captioner
from evidraft import Settings, Workspace
from evidraft.demo import synthetic_cases
from evidraft.learning.sight import mixing
from evidraft.reading.language.tokens import words_of
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.storage.folder import MODELS

TAUGHT, RADIOGRAPHS = 90, 48  # of 90, enough are held out for the lenses to be tried
PICTURES = {"default": 64, "light": 600}
PEERS = {
    "default": [f"{Settings.encoder}@224", *(f"{own.network}@{own.side}" for own in (Settings.close, Settings.tuned))],
    "light": ["facebook/dinov2-small@224"],  # what a user who wants speed would run
}
BRIEF = Settings(keyword_network=replace(Settings.keyword_network, epochs=5), tuned=replace(Settings.tuned, epochs=1))
FULL_SIZE = (2544, 3056)  # as in MIMIC-CXR
IN_FLOAT32 = (
    "import torch, evidraft.cli, evidraft.images.encoder as encoder;"
    "encoder.fastest_precision = lambda device: torch.float32; evidraft.cli.main()"
)


def run(scratch: Path) -> Iterator[Row]:
    taught = [case for case, _ in synthetic_cases(scratch / "taught", TAUGHT, seed=0)]
    words = round(statistics.fmean(len(words_of(case.caption)) for case in taught))
    pictures = [case.images[0] for case, _ in synthetic_cases(scratch / "new", max(PICTURES.values()), seed=1)]
    (scratch / "dicom").mkdir()
    for picture in pictures[:RADIOGRAPHS]:
        _save_radiograph(picture, scratch / "dicom" / f"{picture.stem}.dcm")
    workspace = Workspace(scratch / "workspace")
    workspace.import_cases(taught)
    mixing.LEAST_GAIN = mixing.CHANCE_GAIN = -math.inf  # every lens is kept, which is the slowest model
    for kind, count in PICTURES.items():
        (scratch / kind).mkdir()
        for picture in pictures[:count]:
            shutil.copy(picture, scratch / kind)
        model = load_version(workspace.path / MODELS, workspace.train(replace(BRIEF, light=kind == "light")).model)
        assert len(model.description.encoders) == len(PEERS[kind])
        folders = {f"{count} small PNGs": scratch / kind, f"{RADIOGRAPHS} DICOM radiographs": scratch / "dicom"}
        for row in _compared(workspace, folders, (len(model.words), words, *PEERS[kind])):
            yield row._replace(name=f"{kind}, {row.name}")


def _compared(workspace: Workspace, folders: dict[str, Path], peer: tuple) -> Iterator[Row]:
    def ours(folder: Path, *start: str) -> float:
        return seconds(lambda: _python(*(start or ("-m", "evidraft")), "draft", workspace.path, folder, "--json"))

    for name, folder in folders.items():
        theirs = seconds(partial(_python, "-m", "benchmarks.usual", folder, *peer))
        yield Row(f"command: {name}", ours(folder), theirs)
        yield Row(f"command: {name}, without bfloat16", ours(folder, "-c", IN_FLOAT32), theirs)
    captioner = Captioner(*peer)
    for file in (next(folder.iterdir()) for folder in folders.values()):
        both = partial(workspace.draft, file), lambda file=file: list(captioner.caption([file]))
        yield Row(f"Python: one {file.suffix} file, model loaded", *medians(*both, repeats=5))


def _python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def _save_radiograph(picture: Path, file: Path) -> None:
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.DigitalXRayImageStorageForPresentation
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = pydicom.uid.generate_uid(), pydicom.uid.generate_uid()
    dataset.update({"PatientID": file.stem, "Modality": "DX", "WindowCenter": 2048, "WindowWidth": 4096})
    enlarged = Image.open(picture).resize(FULL_SIZE, Image.Resampling.BILINEAR)
    dataset.set_pixel_data(np.asarray(enlarged).astype(np.uint16) * 16, "MONOCHROME2", 12)
    dataset.save_as(file, enforce_file_format=True)
