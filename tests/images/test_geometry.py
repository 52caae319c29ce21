import numpy as np
import pytest
from formats.dicom_files import AXIAL, RAMP, SAGITTAL, item, write
from PIL import Image

from evidraft.images.files import view_of
from evidraft.images.geometry import Geometry, read_geometry


def region(step, units=3):
    return item(PhysicalUnitsXDirection=units, PhysicalUnitsYDirection=3, PhysicalDeltaX=step, PhysicalDeltaY=step)


@pytest.mark.parametrize(
    ("header", "marks"),
    [
        ({"ImageOrientationPatient": AXIAL}, ("A", "L", "P", "R")),
        ({"ImageOrientationPatient": SAGITTAL}, ("H", "P", "F", "A")),
        ({"ImageOrientationPatient": [-1, 0, 0, 0, 0.948, -0.317]}, ("AH", "R", "PF", "L")),
        ({"PatientOrientation": ["L", "F"]}, ("H", "L", "F", "R")),
        ({"PatientOrientation": ["A", "FR"]}, ("HL", "A", "FR", "P")),
        ({"PatientOrientation": "L"}, ("", "", "", "")),
        ({"ImageOrientationPatient": AXIAL, "AnatomicalOrientationType": "QUADRUPED"}, ("", "", "", "")),
    ],
)
def test_the_edges_are_marked_with_the_patients_directions(tmp_path, header, marks):
    assert read_geometry(write(tmp_path / "a", **header)).marks == marks


@pytest.mark.parametrize(
    ("header", "spacing", "at_detector"),
    [
        ({"PixelSpacing": [0.5, 0.25]}, (0.25, 0.5), False),
        ({"ImagerPixelSpacing": [0.2, 0.1]}, (0.1, 0.2), True),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.2, 0.2]}, (0.2, 0.2), True),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.18, 0.18]}, (0.18, 0.18), False),
        ({"PixelSpacing": [0, 0]}, None, False),
        ({"SequenceOfUltrasoundRegions": [region(0.025), region(0.025)]}, (0.25, 0.25), False),
        ({"SequenceOfUltrasoundRegions": [region(0.025), region(0.05)]}, None, False),
        ({"SequenceOfUltrasoundRegions": [region(0.025), region(0.025, units=4)]}, None, False),
    ],
)
def test_the_spacing_is_between_columns_and_then_rows(tmp_path, header, spacing, at_detector):
    geometry = read_geometry(write(tmp_path / "a", **header))
    assert (geometry.spacing, geometry.at_detector) == (spacing, at_detector)


def test_a_frame_has_its_own_geometry_and_a_picture_none(tmp_path):
    frames = [item(PlaneOrientationSequence=[item(ImageOrientationPatient=own)]) for own in (AXIAL, SAGITTAL)]
    shared = [item(PixelMeasuresSequence=[item(PixelSpacing=[2, 1])])]
    groups = {"PerFrameFunctionalGroupsSequence": frames, "SharedFunctionalGroupsSequence": shared}
    file = write(tmp_path / "a", np.stack([RAMP] * 2), Modality="MR", **groups)
    assert read_geometry(view_of(file, 1)) == Geometry((1, 2), ("A", "L", "P", "R"), "MR")
    assert read_geometry(view_of(file, 2)).marks == ("H", "P", "F", "A")
    Image.radial_gradient("L").save(tmp_path / "b.png")
    assert read_geometry(tmp_path / "b.png") == Geometry()
