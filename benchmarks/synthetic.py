"""Synthetic archives for the sections that time a workspace."""

import csv
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from evidraft import Case
from evidraft.demo.reports import choose_findings, write_report

SIDE = 64  # pixels: so small that the time per case shows, and not that of decoding


def long_case(number: int) -> Case:
    """Text alone, with MIMIC-CXR's kind of ids and about 60 words, some of them rare."""
    chance = Random(number)
    findings = choose_findings(chance)
    rare = " ".join(f"term{int(chance.paretovariate(0.3)) % 30_000}" for _ in range(6))
    caption = f"{write_report(findings, chance)} {write_report(findings, chance)} {rare}."
    return Case(f"s{50_000_000 + number}", f"p{10_000_000 + number // 3}", (), tuple(findings), caption)


def case_table(path: Path, count: int) -> Path:
    rows = ((case.id, case.patient, ";".join(case.keywords), case.caption) for case in map(long_case, range(count)))
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "patient", "keywords", "caption"), *rows])
    return path


def picture_folder(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        Image.fromarray(_noise(number)).save(folder / f"{number}.png", compress_level=1)
    return folder


def dicom_folder(folder: Path, count: int) -> Path:
    """One study a file."""
    folder.mkdir()
    for number in range(count):
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        image.SOPClassUID, image.Modality = uid.ComputedRadiographyImageStorage, "CR"
        image.PatientID, image.StudyInstanceUID = f"p{number}", f"2.25.{number}"
        image.SeriesInstanceUID = f"2.25.{number}.1"
        image.set_pixel_data(_noise(number), "MONOCHROME2", 8)
        image.save_as(folder / f"{number}.dcm", enforce_file_format=True)
    return folder


def _noise(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, 256, (SIDE, SIDE), np.uint8)
