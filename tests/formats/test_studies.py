import numpy as np
import pytest
from formats.dicom_files import AXIAL, RAMP, SAGITTAL, write
from pydicom import uid

from evidraft.formats.sources import read_sources


def write_series(folder, count, series="2.25.1.1", **header):
    """File names and instance numbers run against the slices' positions."""
    return [
        write(
            folder / f"{series}-{count - at:02}",
            SeriesInstanceUID=series,
            InstanceNumber=count - at,
            ImagePositionPatient=[0, 0, at * 5],
            **{"Modality": "CT", "ImageOrientationPatient": AXIAL} | header,
        )
        for at in range(count)
    ]


def test_a_folder_is_grouped_by_patient_and_study(tmp_path):
    for name, patient, study in (("a/1", "P1", "1"), ("b/2.dcm", "P1", "1"), ("a/3", "P1", "2"), ("a/4", "P2", "2")):
        write(tmp_path / name, PatientID=patient, StudyInstanceUID=f"2.25.{study}")
    write(tmp_path / "report", None, SOPClassUID=uid.EnhancedSRStorage)
    write(tmp_path / ".trash" / "5")
    (tmp_path / "README").write_text("Open with any viewer.")
    found = read_sources(tmp_path)
    grouped = [(case.id, case.patient, len(case.images)) for case in found.cases]
    assert grouped == [("2.25.1", "P1", 2), ("2.25.2", "P1", 1), ("2.25.2-2", "P2", 1)]
    assert (found.skipped, found.problems) == (1, [])


def test_long_series_are_sampled_evenly_without_the_localizer(tmp_path):
    long, short = write_series(tmp_path, 30), write_series(tmp_path, 2, "2.25.1.2")
    write_series(
        tmp_path, 1, "2.25.1.3", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], ImageOrientationPatient=SAGITTAL
    )
    [case] = read_sources(tmp_path).cases
    assert list(case.images) == [long[at] for at in (2, 7, 12, 17, 22, 27)] + short
    assert case.header == (("modality", "CT"), ("plane", "axial"))


def test_frames_are_sampled_as_a_series_is(tmp_path):
    [case] = read_sources(write(tmp_path / "loop", np.stack([RAMP] * 16))).cases
    assert [view.name for view in case.images] == [f"loop#frame={frame}" for frame in range(2, 17, 2)]
    assert read_sources(case).cases == [case]


def test_bad_files_are_named_and_the_rest_of_the_study_is_kept(tmp_path):
    good, cut = write_series(tmp_path, 2)
    cut.write_bytes(cut.read_bytes()[:-100])
    write(tmp_path / "blank", RAMP * 0)
    (tmp_path / "empty.dcm").touch()
    found = read_sources(tmp_path)
    assert [case.images for case in found.cases] == [(good,)]
    causes = sorted(problem.error.removeprefix(f"{tmp_path}/") for problem in found.problems)
    assert [cause.split(":")[0] for cause in causes] == [cut.name, "blank", "empty.dcm"]
    assert "truncated" in causes[0]


def test_a_table_may_name_a_study_folder_and_overrule_its_patient(tmp_path, table):
    series = write_series(tmp_path / "study", 3)
    cases = read_sources(table(("id", "patient", "image"), ("a", "", "study"), ("b", "b", series[0]))).cases
    assert [(case.patient, list(case.images)) for case in cases] == [("P1", series), ("b", series[:1])]
    (tmp_path / "study" / "cut").write_bytes(series[0].read_bytes()[:132])
    [case] = read_sources(table(("image",), ("study",))).cases
    assert case.images[-1].name == "cut"  # so that the import names it


@pytest.mark.parametrize(
    ("views", "terms"),
    [
        (
            [{"Modality": "DX", "ViewPosition": "AP", "BodyPartExamined": "KNEE", "Laterality": "L"}],
            "radiograph frontal knee left",
        ),
        ([{"Modality": "CR", "BodyPartExamined": "CHEST", "ImageLaterality": "R"}], "radiograph chest"),
        ([{"Modality": "MG", "ImageLaterality": side} for side in "LR"], "mammogram"),
        ([{"Modality": "MR", "ImageOrientationPatient": SAGITTAL}], "MRI sagittal"),
        ([{"Modality": "MR", "ImageOrientationPatient": plane} for plane in (AXIAL, SAGITTAL)], "MRI"),
        ([{"Modality": "MR", "ImageOrientationPatient": [1, 0, 0, 0, 0.7071, 0.7071]}], "MRI"),
        ([{"Modality": "OT", "Laterality": ""}], ""),
    ],
)
def test_the_header_gives_only_what_all_views_agree_on(tmp_path, views, terms):
    for at, header in enumerate(views):
        write(tmp_path / str(at), **header)
    [case] = read_sources(tmp_path).cases
    assert [term for _, term in case.header] == terms.split()
