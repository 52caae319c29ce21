"""Drafting a folder, from files to JSON, beside the usual script. A command's time includes its start."""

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
from evidraft.reading.language.tokens import words_of
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.storage.folder import MODELS

TAUGHT, PICTURES, RADIOGRAPHS = 120, 192, 96
FULL_SIZE = (2544, 3056)  # as in MIMIC-CXR
IN_FLOAT32 = (
    "import torch, evidraft.cli, evidraft.images.encoder as encoder;"
    "encoder.fastest_precision = lambda device: torch.float32; evidraft.cli.main()"
)


def run(scratch: Path) -> Iterator[Row]:
    taught = [case for case, _ in synthetic_cases(scratch / "taught", TAUGHT, seed=0)]
    workspace = Workspace(scratch / "workspace")
    workspace.import_cases(taught)
    workspace.train(replace(Settings(), keyword_network=replace(Settings.keyword_network, epochs=5)))
    words = round(statistics.fmean(len(words_of(case.caption)) for case in taught))
    peer = (Settings.encoder, len(load_version(workspace.path / MODELS, 1).words), words)

    pictures = [case.images[0] for case, _ in synthetic_cases(scratch / "png", PICTURES, seed=1)]
    for name in ("dicom", "one"):
        (scratch / name).mkdir()
    shutil.copy(pictures[0], scratch / "one")
    for picture in pictures[:RADIOGRAPHS]:
        _save_radiograph(picture, scratch / "dicom" / f"{picture.stem}.dcm")

    def ours(folder: str, *start: str) -> None:
        _python(*(start or ("-m", "evidraft")), "draft", workspace.path, scratch / folder, "--json")

    def usual(folder: str) -> None:
        _python("-m", "benchmarks.usual", scratch / folder, *peer)

    yield Row("command: one PNG, cold start", *medians(partial(ours, "one"), partial(usual, "one")))
    for folder, name in (("png", f"{PICTURES} small PNGs"), ("dicom", f"{RADIOGRAPHS} full-size DICOM radiographs")):
        theirs = seconds(partial(usual, folder))
        yield Row(f"command: {name}", seconds(partial(ours, folder)), theirs)
        yield Row(f"command: {name}, without bfloat16", seconds(partial(ours, folder, "-c", IN_FLOAT32)), theirs)

    captioner = Captioner(*peer)
    for name, file in (("PNG", pictures[0]), ("radiograph", next((scratch / "dicom").iterdir()))):
        both = partial(workspace.draft, file), lambda file=file: list(captioner.caption([file]))
        yield Row(f"Python: one {name}, model loaded", *medians(*both, repeats=7))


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
