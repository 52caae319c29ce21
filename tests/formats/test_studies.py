import shutil
from datetime import date

import numpy as np
import pytest
from formats.dicom_files import AXIAL, RAMP, SAGITTAL, item, write, write_rejection, write_series
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from evidraft.cases import Case, Stack
from evidraft.formats.sources import read_sources
from evidraft.images.sampling import MOST_VIEWS, sample_of, sampled

CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "SeriesInstanceUID": "2.25.1.9"}
SCOUT = {"Modality": "CT", "SeriesInstanceUID": "2.25.1.9", "ImageOrientationPatient": SAGITTAL}
PLACED = SCOUT | {"ImagePositionPatient": [0, 0, 0]}


def stacks_of(case):
    return {stack.name: list(case.images[stack.start : stack.start + stack.count]) for stack in case.stacks}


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


def test_series_are_recorded_whole_and_sampled_evenly(tmp_path):
    study = {"StudyDate": "20240229", "StudyDescription": "CT^HEAD"}
    long = write_series(tmp_path, 30, SeriesNumber=2, SeriesDescription="Thin", **study)
    short = write_series(tmp_path, 2, "2.25.1.0", SeriesNumber=10, SeriesDescription="Thick", **study)
    [case] = read_sources(tmp_path).cases
    assert (list(case.images), case.stacks) == (long + short, (Stack("Thin", 0, 30), Stack("Thick", 30, 2)))
    assert list(sampled(case).images) == [long[at] for at in (2, 7, 12, 17, 22, 27)] + short
    assert case.header == (("modality", "CT"), ("plane", "axial"))
    assert (case.date, case.description) == (date(2024, 2, 29), "CT HEAD")


def test_frames_are_sampled_as_a_series_is(tmp_path):
    [case] = read_sources(write(tmp_path / "loop", np.stack([RAMP] * 16))).cases
    assert len(case.images) == 16
    assert [view.name for view in sampled(case).images] == [f"loop#frame={frame}" for frame in range(2, 17, 2)]
    assert read_sources(case).cases == [case]


@pytest.mark.parametrize("slice_major", [False, True])
@pytest.mark.parametrize(
    ("element", "values", "names"),
    [
        ("DiffusionBValue", (0.0, 1000.0), ["MR, b 0", "MR, b 1000"]),
        ("EchoTime", (12, 96), ["MR, TE 12", "MR, TE 96"]),
        ("EchoNumbers", (1, 2), ["MR, echo 1", "MR, echo 2"]),
        ("ImageType", (["ORIGINAL", "PRIMARY", "M"], ["ORIGINAL", "PRIMARY", "P"]), ["MR, M", "MR, P"]),
        ("TemporalPositionIdentifier", (1, 2), ["MR, 1 of 2", "MR, 2 of 2"]),
        ("ImageComments", ("told apart", "by nothing else"), ["MR, 1 of 2", "MR, 2 of 2"]),
    ],
)
def test_each_volume_of_a_series_is_a_stack_and_is_sampled(tmp_path, element, values, names, slice_major):
    volumes = [
        [
            write(
                tmp_path / f"{at}-{n}",
                Modality="MR",
                InstanceNumber=2 * at + n if slice_major else 8 * n + at,
                ImageOrientationPatient=AXIAL,
                ImagePositionPatient=[0, 0, at],
                **{element: value},
            )
            for at in range(8)
        ]
        for n, value in enumerate(values)
    ]
    [case] = read_sources(tmp_path).cases
    assert stacks_of(case) == dict(zip(names, volumes, strict=True))
    assert list(sampled(case).images) == [view for volume in volumes for view in volume[1::2]]


def test_phases_that_cover_different_lengths_are_not_mixed(tmp_path):
    first = write_series(tmp_path / "a", 6, AcquisitionNumber=1)
    second = write_series(tmp_path / "b", 9, AcquisitionNumber=2)
    [case] = read_sources(tmp_path).cases
    assert list(stacks_of(case).values()) == [first, second]


def test_an_enhanced_file_is_split_into_its_volumes(tmp_path):
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, -at])],
            MRDiffusionSequence=[item(DiffusionBValue=b)],
        )
        for at in range(3)
        for b in (0.0, 800.0)
    ]
    shared = [item(PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)])]
    groups = {"PerFrameFunctionalGroupsSequence": frames, "SharedFunctionalGroupsSequence": shared}
    [case] = read_sources(write(tmp_path / "f", np.stack([RAMP] * 6), Modality="MR", **groups)).cases
    numbers = {name: [int(view.name[-1]) for view in views] for name, views in stacks_of(case).items()}
    assert numbers == {"MR, b 0": [5, 3, 1], "MR, b 800": [6, 4, 2]}


def test_a_cine_of_one_place_is_one_stack_and_each_radiograph_its_own(tmp_path):
    place = {"Modality": "MR", "ImageOrientationPatient": AXIAL, "ImagePositionPatient": [0, 0, 0]}
    cine = [
        write(tmp_path / f"cine/{9 - n}", InstanceNumber=n, TemporalPositionIdentifier=n, **place) for n in range(5)
    ]
    films = {f"DX {own}": [write(tmp_path / "dx" / own, Modality="DX", ViewPosition=own)] for own in ("PA", "LL")}
    assert [stacks_of(read_sources(tmp_path / name).cases[0]) for name in ("cine", "dx")] == [{"MR": cine}, films]


@given(st.lists(st.lists(st.integers(1, 40), min_size=1, max_size=50), min_size=1, max_size=10))
def test_the_sample_is_bounded_and_covers_every_series_and_as_many_volumes_as_fit(series):
    stacks, total = [], 0
    for counts in series:
        for volume, count in enumerate(counts):
            stacks.append(Stack("", total, count, volume))
            total += count
    seen = sample_of(Case("a", images=("x",) * total, stacks=tuple(stacks)))
    covered = [stack for stack in stacks if any(stack.start <= at < stack.start + stack.count for at in seen)]
    assert seen == sorted(set(seen)) and min(total, 8) <= len(seen) <= MOST_VIEWS
    assert len(covered) == min(len(stacks), MOST_VIEWS) and sum(not own.volume for own in covered) == len(series)


@pytest.mark.parametrize(
    ("header", "named"),
    [
        (CAPTURE | {"Modality": "CT", "SeriesDescription": "Dose Report"}, "dose screen"),
        (SCOUT | {"SeriesDescription": "Patient Protocol"}, "dose screen"),
        (SCOUT | {"ImageType": ["DERIVED", "SECONDARY", "DOSE_INFO"]}, "dose screen"),
        ({"Modality": "CT", "ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}, "screen capture"),
        (CAPTURE | {"Modality": "OT"}, "screen capture"),
        (CAPTURE | {"Modality": "CR", "ConversionType": "SD"}, "scanned form"),
        (CAPTURE | {"Modality": "US", "SeriesDescription": "Consent form"}, "scanned form"),
        ({"Modality": "DOC"}, "scanned form"),
        (PLACED | {"SeriesDescription": "Radiation Dose"}, "dose screen"),
        (PLACED | {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}, "screen capture"),
        (PLACED | CAPTURE | {"SeriesDescription": "Request form"}, "scanned form"),
        *((SCOUT | {"SeriesDescription": name}, "localizer") for name in ("3PlaneLoc SSFSE", "ScoutView", "Pilot")),
        (SCOUT | {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "localizer"),
        *(
            (SCOUT | {"SeriesDescription": name}, "localizer")
            for name in ("SCOUT", "Topogram  0.6  T20f", "3-Plane Loc", "AAHead_Scout_32ch", "localiser", "SURVEY")
        ),
    ],
)
def test_what_is_no_view_changes_nothing_and_is_counted(tmp_path, table, header, named):
    write_series(tmp_path / "study", 3)
    before = read_sources(tmp_path / "study").cases, read_sources(table(("image",), ("study",))).cases
    write(tmp_path / "study/other", **header)
    found = read_sources(tmp_path / "study")
    assert (found.cases, read_sources(table(("image",), ("study",))).cases) == before
    assert found.notes == [f"left out, since they are no views of the patient: {named} (1)"]


@pytest.mark.parametrize(
    "header",
    [
        *(SCOUT | {"SeriesDescription": name} for name in ("Low dose chest", "T2 post scout", "Local recon")),
        *({"Modality": "DX", "SeriesDescription": name} for name in ("Skeletal survey", "Scout")),
        CAPTURE | {"Modality": "US"},
        PLACED | CAPTURE | {"SeriesDescription": "Full dose chest"},
        CAPTURE | {"Modality": "OT", "ConversionType": "DF"},
    ],
)
def test_a_view_that_only_sounds_like_none_is_kept(tmp_path, header):
    views = {*write_series(tmp_path, 2), write(tmp_path / "other", **header)}
    assert set(read_sources(tmp_path).cases[0].images) == views


def test_a_localizer_alone_is_a_case_and_a_dose_screen_is_not(tmp_path):
    scout = write(tmp_path / "scout", SeriesDescription="Scout", **SCOUT)
    write(tmp_path / "dose", SeriesDescription="Dose Record", StudyInstanceUID="2.25.2", **CAPTURE)
    assert [case.images for case in read_sources(tmp_path).cases] == [(scout,)]


def test_a_raw_radiograph_is_left_out_only_beside_its_twin(tmp_path):
    common = {"Modality": "MG", "ViewPosition": "CC"}
    raw = {"SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing, **common}
    write(tmp_path / "raw-left", ImageLaterality="L", **raw)
    kept = {
        write(tmp_path / "raw-right", ImageLaterality="R", **raw),
        write(tmp_path / "left", ImageLaterality="L", **common),
    }
    assert set(read_sources(tmp_path).cases[0].images) == kept


@pytest.mark.parametrize(("title", "kept"), [("113001", [0, 2]), ("113037", [0, 2]), ("113000", [0, 1, 2])])
def test_a_key_object_withdraws_an_image_only_if_it_rejects_it(tmp_path, table, title, kept):
    series = write_series(tmp_path / "study", 3)
    write_rejection(tmp_path / "study/note", series[1], title)
    for source in (tmp_path / "study", table(("image",), ("study",))):
        assert list(read_sources(source).cases[0].images) == [series[at] for at in kept]


def test_images_that_share_a_uid_are_kept_and_copies_are_not(tmp_path):
    series = write_series(tmp_path / "a", 4, SOPInstanceUID="2.25.7")
    shutil.copy(series[0], tmp_path / "copy")
    still = {"SOPInstanceUID": "2.25.7", "SeriesInstanceUID": "2.25.1.2"}
    stills = [write(tmp_path / "b1", RAMP, **still), write(tmp_path / "b2", RAMP.T.copy(), **still)]
    write(tmp_path / "b3", RAMP, syntax=uid.RLELossless, **still)
    assert list(read_sources(tmp_path).cases[0].images) == series + stills


def test_two_issuers_of_one_id_are_two_patients(tmp_path):
    for name, study, issuer in (("a", "1", "NORTH"), ("b", "1", "SOUTH"), ("c", "2", ""), ("d", "2", "NORTH")):
        write(tmp_path / name, StudyInstanceUID=f"2.25.{study}", IssuerOfPatientID=issuer)
    cases = read_sources(tmp_path).cases
    assert [(case.issuer, len(case.images)) for case in cases] == [("NORTH", 1), ("SOUTH", 1), ("NORTH", 2)]
    assert [case.is_of("P1", "NORTH") for case in cases] == [True, False, True]


def test_a_blank_slice_stays_unsampled_and_a_cut_one_is_named_though_it_is_not_sampled(tmp_path):
    series = write_series(tmp_path, 25, pixels=lambda at: RAMP * (at > 3))
    series[5].write_bytes(series[5].read_bytes()[:-100])
    found = read_sources(tmp_path)
    [case], [problem] = found.cases, found.problems
    assert list(case.images) == series[:5] + series[6:] and str(series[5]) in problem.error
    assert sample_of(case) == [5, 7, 10, 12, 15, 17, 20, 22]


def test_listed_slices_are_a_series_if_they_are_all_of_it_and_otherwise_are_all_seen(tmp_path):
    series = write_series(tmp_path, 20)
    whole, chosen = read_sources([Case("a", images=series[::-1]), Case("b", images=series[::-2])]).cases
    assert (list(whole.images), whole.stacks) == (series, read_sources(tmp_path).cases[0].stacks)
    assert list(sampled(chosen).images) == series[::-2]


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
