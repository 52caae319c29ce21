from pathlib import Path

import data_store
import numpy as np
import pydicom
import pytest
from formats.dicom_files import RAMP, dataset, item, write
from PIL import Image
from pydicom import uid
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from evidraft.errors import ImageError
from evidraft.images.grey import Window
from evidraft.images.pixels import fault_of, file_digest, read_grey, read_image

PUBLISHED = [Path(pydicom.__file__).parent / "data" / "test_files", Path(data_store.__file__).parent / "data"]


def published(name):
    return next(folder / name for folder in PUBLISHED if (folder / name).exists())


def shown(path):
    return np.asarray(read_image(path)).astype(int)


def row(*values, dtype=np.uint16):
    return np.array([values, values], dtype)


def test_rescale_comes_before_the_window(tmp_path):
    header = {"RescaleSlope": 2, "RescaleIntercept": -1000, "WindowCenter": [40.5, 9], "WindowWidth": [401, 9]}
    path = write(tmp_path / "IM1", row(-50, 420, 470, 620, 2000, dtype=np.int16), **header)
    assert shown(path)[0, :, 0].tolist() == [0, 0, 64, 255, 255]
    grey = read_grey(path)
    assert grey.values[0].tolist() == [-1100, -160, -60, 240, 3000]
    assert grey.window == Window(40, 400)
    assert grey.shown(Window(3000, 4))[0].tolist() == [0, 0, 0, 0, 128]


@pytest.mark.parametrize("shape", [{}, {"PresentationLUTShape": "INVERSE"}])
def test_monochrome1_is_inverted_once_and_after_the_window(tmp_path, shape):
    path = write(tmp_path / "IM1", row(0, 125, 900), "MONOCHROME1", WindowCenter=150.5, WindowWidth=101, **shape)
    assert shown(path)[0, :, 0].tolist() == [255, 191, 0]


@pytest.mark.parametrize(
    "header",
    [
        {"RescaleSlope": None, "RescaleIntercept": None, "WindowCenter": None, "WindowWidth": None},
        {"ModalityLUTSequence": [], "VOILUTSequence": [item(LUTDescriptor=None)], "NumberOfFrames": None},
        {"WindowCenter": 100, "WindowWidth": 0},
        {"WindowCenter": 30000, "WindowWidth": 100},
    ],
)
def test_empty_or_useless_fields_are_absent(tmp_path, header):
    assert (shown(write(tmp_path / "odd", **header)) == shown(write(tmp_path / "plain"))).all()


def test_a_lookup_table_takes_rescaled_values_wider_than_its_entries(tmp_path):
    table = item(LUTDescriptor=[1024, 0, 8], LUTData=(np.arange(1024) // 4).astype("<u2").tobytes())
    path = write(
        tmp_path / "IM1", row(0, 500, 1100, 4000), RescaleSlope=1, RescaleIntercept=-100, VOILUTSequence=[table]
    )
    assert shown(path)[0, :, 0].tolist() == [0, 100, 250, 255]


def test_sigmoid(tmp_path):
    path = write(tmp_path / "IM1", row(0, 900, 1100), WindowCenter=1000, WindowWidth=400, VOILUTFunction="SIGMOID")
    assert shown(path)[0, :, 0].tolist() == [0, 68, 187]


@pytest.mark.parametrize("name", ["mlut_18.dcm", "vlut_04.dcm", "MR_small.dcm", "693_UNCR.dcm"])
def test_the_transforms_agree_with_pydicom(name):
    source = pydicom.dcmread(published(name))
    expected = apply_voi_lut(apply_modality_lut(source.pixel_array, source), source)
    assert np.corrcoef(expected.ravel(), shown(published(name))[..., 0].ravel())[0, 1] > 0.9999


def test_each_frame_has_its_own_window_and_digest(tmp_path):
    groups = [item(FrameVOILUTSequence=[item(WindowCenter=n * 1000.5, WindowWidth=801)]) for n in (1, 2, 3)]
    shared = [item(PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-5)])]
    header = {"PerFrameFunctionalGroupsSequence": groups, "SharedFunctionalGroupsSequence": shared}
    path = write(tmp_path / "loop", np.stack([RAMP, RAMP + 1, RAMP + 2]), **header)
    first, middle = read_grey(Path(f"{path}#frame=1")), read_grey(path)
    assert (first.values[0, 0], first.window.center, middle.values[0, 0], middle.window.center) == (
        -5,
        1000,
        -4,
        2000.5,
    )
    assert file_digest(Path(f"{path}#frame=1")) != file_digest(Path(f"{path}#frame=2"))
    assert "no frame 4" in str(fault_of(Path(f"{path}#frame=4")))


@pytest.mark.parametrize(
    "name", ["SC_ybr_full_422_uncompressed", "SC_rgb_jpeg_dcmtk", "SC_rgb_jpeg_gdcm", "SC_rgb_16bit"]
)
def test_colour_is_converted_once(name):
    assert np.abs(shown(published(f"{name}.dcm"))[[5, 25, 45], 50] - 255 * np.eye(3)).max() <= 8


def test_palette(tmp_path):
    palette = {}
    for colour, entries in {"Red": [65535, 0], "Green": [0, 65535], "Blue": [0, 0]}.items():
        palette[f"{colour}PaletteColorLookupTableDescriptor"] = [2, 0, 16]
        palette[f"{colour}PaletteColorLookupTableData"] = np.array(entries, "<u2").tobytes()
    path = write(tmp_path / "IM1", row(0, 1, dtype=np.uint8), "PALETTE COLOR", **palette)
    assert shown(path)[0].tolist() == [[255, 0, 0], [0, 255, 0]]


def test_a_file_without_a_preamble(tmp_path):
    bare = dataset()
    del bare.file_meta
    bare.save_as(tmp_path / "bare", implicit_vr=True)
    assert (shown(tmp_path / "bare") == shown(write(tmp_path / "usual"))).all()


@pytest.mark.parametrize("syntax", [None, uid.RLELossless, uid.JPEG2000Lossless, uid.JPEGLSLossless])
def test_a_file_cut_anywhere_is_refused(tmp_path, syntax):
    whole = write(tmp_path / "whole", syntax=syntax).read_bytes()
    for length in range(140, len(whole) - 16, 37):
        (tmp_path / "cut").write_bytes(whole[:length])
        assert "truncated" in str(fault_of(tmp_path / "cut")), length


@pytest.mark.parametrize("name", ["SC_rgb_jpeg_gdcm.dcm", "MR_small_RLE.dcm"])
def test_damaged_compressed_pixels_do_not_end_the_program(tmp_path, name):
    whole, before = published(name).read_bytes(), shown(published(name))
    start, faults = whole.rindex(b"\xe0\x7f\x10\x00"), []
    for at in range(start + 32, start + 140, 12):
        (tmp_path / "damaged").write_bytes(whole[:at] + b"\x81\x07" * 4 + whole[at + 8 :])
        faults.append(str(fault_of(tmp_path / "damaged")))
    assert any("cannot be decoded" in fault for fault in faults)
    assert (shown(published(name)) == before).all()


@pytest.mark.parametrize("claim", [{"Rows": 60000, "Columns": 60000}, {"NumberOfFrames": 10**6}])
def test_limits_are_checked_before_decoding(tmp_path, claim):
    with pytest.raises(ImageError, match="over the limit"):
        read_image(write(tmp_path / "large", **claim))


def test_every_published_test_file_is_read_or_refused_with_a_cause(capfd):
    files = [file for folder in PUBLISHED for file in sorted(folder.rglob("*")) if file.is_file()]
    faults = {file.name: str(fault) for file in files if (fault := fault_of(file))}
    assert len(files) - len(faults) >= 140
    assert all("\n" not in fault and name in fault for name, fault in faults.items())
    assert "12-bit lossy JPEG" in faults["JPGExtended.dcm"]
    assert "truncated" in faults["MR_truncated.dcm"]
    assert "not an image" in faults["rtplan.dcm"]
    assert faults.keys().isdisjoint({"image_dfl.dcm", "SC_rgb_jpeg.dcm", "JPEG-LL.dcm", "RG3_J2KI.dcm", "6154"})
    assert capfd.readouterr().err == ""


def test_one_picture_gives_the_same_keywords_however_it_is_saved(tmp_path, trained, phantoms):
    picture = np.asarray(Image.open(phantoms[200].images[0]).convert("L"))
    deep = picture.astype(np.uint16) * 16
    Image.fromarray(picture).save(tmp_path / "8.png")
    Image.fromarray(picture.astype(np.uint16) * 257).save(tmp_path / "16.png")
    write(tmp_path / "monochrome2", deep, bits=12)
    write(tmp_path / "monochrome1", 4095 - deep, "MONOCHROME1", 12)
    for syntax in (uid.JPEG2000Lossless, uid.JPEGLSLossless, uid.RLELossless):
        write(tmp_path / syntax.keyword, deep, bits=12, syntax=syntax)
    results = trained.draft(sorted(tmp_path.iterdir()))
    probabilities = np.array([[opinion.probability for opinion in result.keywords.values()] for result in results])
    assert len(probabilities) == 7
    assert np.ptp(probabilities, axis=0).max() <= 0.05


@pytest.mark.parametrize(
    ("padding", "header"),
    [
        (-32768, {}),
        (-32768, {"PixelPaddingValue": 32768}),
        (-2000, {"PixelPaddingValue": -2000, "RescaleIntercept": -1024, "RescaleSlope": 1}),
        (-2010, {"PixelPaddingValue": -2000, "PixelPaddingRangeLimit": -2048}),
        (-2000, {"PixelPaddingValue": -2000, "WindowCenter": -1500, "WindowWidth": 100}),
    ],
)
def test_padding_does_not_count_for_the_fallback_window(tmp_path, padding, header):
    anatomy = (RAMP // 4).astype(np.int16) - 100
    made = dataset(np.pad(anatomy, 2, constant_values=padding))
    for keyword, value in header.items():
        made.add_new(keyword, "DS" if "Padding" not in keyword else "SS" if value < 0 else "US", value)
    made.save_as(tmp_path / "padded", enforce_file_format=True)
    padded = read_grey(tmp_path / "padded").shown()
    assert (padded[2:-2, 2:-2] == read_grey(write(tmp_path / "plain", anatomy)).shown()).all() and padded[0, 0] == 0
