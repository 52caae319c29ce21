"""Importing one long CT study, and loading it as the page does at every answer."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from benchmarks.timing import Row, medians
from evidraft.workspace.storage.cases import StoredCase, transaction
from evidraft.workspace.storage.database import connect
from evidraft.workspace.storage.folder import DATABASE

SLICES, SIDE = (300, 3000), 512
IMPORT = (
    "import resource, sys, time, evidraft; start = time.perf_counter();"
    "evidraft.Workspace(sys.argv[1]).import_cases(sys.argv[2]);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)"
)


def run(scratch: Path) -> Iterator[Row]:
    for count in SLICES:
        folder, home = scratch / f"study-{count}", scratch / f"workspace-{count}"
        write_study(folder, count)
        taken, peak = map(float, subprocess.check_output([sys.executable, "-c", IMPORT, home, folder]).split())
        yield Row(f"Import {count:,} slices", taken)
        yield Row("Its peak memory", peak, unit="MB")
        loading, checking = medians(load := partial(_load, home), load().changed, repeats=9)
        yield Row("Load the case", 1000 * loading, unit="ms")
        yield Row("See that no file has changed", 1000 * checking, unit="ms")


def _load(home: Path) -> StoredCase:
    with transaction(connect(home / DATABASE)) as store:
        return store.cases("2.25.1")["2.25.1"]


def write_study(folder: Path, count: int) -> None:
    folder.mkdir()
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID, image.SOPClassUID = uid.ExplicitVRLittleEndian, uid.CTImageStorage
    image.StudyInstanceUID, image.SeriesInstanceUID, image.PatientID, image.Modality = "2.25.1", "2.25.2", "P", "CT"
    image.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    image.set_pixel_data(np.random.default_rng(0).integers(0, 4096, (SIDE, SIDE), np.uint16), "MONOCHROME2", 12)
    for at in range(count):
        image.SOPInstanceUID, image.InstanceNumber, image.ImagePositionPatient = f"2.25.3.{at}", at, [0, 0, at]
        image.save_as(folder / f"{at}.dcm", enforce_file_format=True)
