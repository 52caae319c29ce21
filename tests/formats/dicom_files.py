"""Made-up DICOM files, and the outside programs that check them."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from pydicom import Dataset, FileMetaDataset, dcmread, uid

AXIAL, SAGITTAL = [1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1]
RAMP = np.arange(32 * 32).reshape(32, 32).astype(np.uint16) * 4  # 12 bits


def dataset(pixels=RAMP, photometric="MONOCHROME2", bits=None, **attributes):
    made = Dataset()
    made.file_meta = FileMetaDataset()
    made.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    made.SOPClassUID, made.SOPInstanceUID = uid.CTImageStorage, uid.generate_uid()
    made.StudyInstanceUID, made.SeriesInstanceUID, made.PatientID = "2.25.1", "2.25.1.1", "P1"
    if pixels is not None:
        made.set_pixel_data(pixels, photometric, bits or pixels.itemsize * 8, generate_instance_uid=False)
    made.update(attributes)
    return made


def write(path, *arguments, syntax=None, **attributes):
    made = dataset(*arguments, **attributes)
    if syntax:
        made.compress(syntax, generate_instance_uid=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    made.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, count, series="2.25.1.1", pixels=lambda at: RAMP, **header):
    """File names and instance numbers run against the slices' positions."""
    return [
        write(
            folder / f"{series}-{count - at:02}",
            pixels(at),
            SeriesInstanceUID=series,
            InstanceNumber=count - at,
            ImagePositionPatient=[0, 0, at * 5],
            **{"Modality": "CT", "ImageOrientationPatient": AXIAL} | header,
        )
        for at in range(count)
    ]


def write_rejection(path, image, title="113001"):
    """A key object that rejects the image for its quality, or has another title."""
    reference = item(ReferencedSOPInstanceUID=dcmread(image).SOPInstanceUID)
    return write(
        path,
        None,
        SOPClassUID=uid.KeyObjectSelectionDocumentStorage,
        ConceptNameCodeSequence=[item(CodeValue=title, CodingSchemeDesignator="DCM")],
        ContentSequence=[item(ValueType="IMAGE", ReferencedSOPSequence=[reference])],
    )


def item(**attributes):
    made = Dataset()
    made.update(attributes)
    return made


def lacking(what):
    """A user's machine may lack an outside program. CI may not."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not available; see .ci/run")


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or lacking(name)


def validation_errors(path):
    """dciodvfy exits with 0 even where it finds errors."""
    printed = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace")
    lines = (printed.stdout + printed.stderr).splitlines()
    assert {"EnhancedSR", "SCImage"} & set(lines), lines
    return [line for line in lines if line.startswith("Error")]
