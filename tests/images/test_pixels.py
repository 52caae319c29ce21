import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from evidraft.errors import ImageError
from evidraft.images.files import MOST_BYTES
from evidraft.images.grey import Grey, Window
from evidraft.images.pixels import read_grey, read_image

PICTURE = np.linspace(20, 230, 24 * 32).reshape(24, 32).astype(np.uint8)


def saved(path, picture, **options):
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path, **options)
    return path


def shown(path):
    return np.asarray(read_image(path)).astype(int)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("factor", [1, 4, 16, 4095 / 255, 256, 257])
def test_more_bits_keep_the_tones(tmp_path, suffix, factor):
    path = saved(tmp_path / f"deep.{suffix}", np.rint(PICTURE * float(factor)).astype(np.uint16))
    assert (shown(path)[..., 0] == PICTURE).all()


def test_a_narrow_range_is_stretched_and_keeps_its_values(tmp_path):
    values = PICTURE.astype(np.uint16) + 32768
    path = saved(tmp_path / "offset.png", values)
    assert (shown(path).min(), shown(path).max()) == (0, 255)
    grey = read_grey(path)
    assert (grey.values == values).all()
    assert grey.window == Window.between(32788, 32998)


def test_missing_pixels_of_a_floating_point_image_are_black(tmp_path):
    values = PICTURE.astype(np.float32) / 255
    values[5, 5] = np.nan
    result = shown(saved(tmp_path / "float.tif", values))[..., 0]
    assert (result[5, 5], result[0, 0], result[-1, -1]) == (0, 0, 255)


def test_a_deep_tiff_in_which_zero_is_white(tmp_path):
    tags = {ExifTags.Base.PhotometricInterpretation: 0}
    path = saved(tmp_path / "negative.tif", PICTURE.astype(np.uint16) * 257, tiffinfo=tags)
    assert (shown(path)[..., 0] == 255 - PICTURE).all()


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_exif_rotation(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert (shown(saved(tmp_path / f"turned.{suffix}", PICTURE, exif=exif))[..., 0] == np.rot90(PICTURE, -1)).all()


@pytest.mark.parametrize(("mode", "suffix"), [("P", "png"), ("CMYK", "tif"), ("CMYK", "jpg"), ("RGBA", "png")])
def test_colour_modes(tmp_path, mode, suffix):
    picture = Image.new("RGB", (32, 32), "red")
    picture.paste("white", (16, 0, 32, 32))
    path = saved(tmp_path / f"colour.{suffix}", picture.convert(mode))
    assert np.abs(shown(path)[0, [0, -1]] - [[255, 0, 0], [255, 255, 255]]).max() <= 3
    assert read_grey(path) is None


def test_what_is_transparent_is_black(tmp_path):
    picture = Image.new("RGBA", (32, 32), (255, 255, 255, 0))
    picture.paste((200, 200, 200, 255), (16, 0, 32, 32))
    assert shown(saved(tmp_path / "alpha.png", picture))[0, [0, -1], 0].tolist() == [0, 200]


def test_each_bad_file_is_named_with_its_cause(tmp_path):
    whole = saved(tmp_path / "whole.png", np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)).read_bytes()
    (tmp_path / "cut.png").write_bytes(whole[:2000])
    (tmp_path / "empty.png").touch()
    (tmp_path / "page.png").write_text("<html>Not found</html>")
    saved(tmp_path / "even.png", np.full((32, 32), 900, np.uint16))
    with (tmp_path / "huge.png").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    causes = {"cut": "truncated", "empty": "empty", "page": "not a PNG", "even": "blank", "gone": "No such file"}
    for name, cause in (causes | {"huge": "limit of 4 GiB"}).items():
        with pytest.raises(ImageError, match=f"{name}.png: .*{cause}"):
            read_image(tmp_path / f"{name}.png")


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_too_many_pixels_are_refused_before_decoding(tmp_path, side):
    content = bytearray(saved(tmp_path / "large.png", PICTURE).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "large.png").write_bytes(content)
    with pytest.raises(ImageError, match="over the limit of 80,000,000"):
        read_image(tmp_path / "large.png")


@pytest.mark.parametrize("kind", ["u1", "i1", "<u2", "<i2", ">u2", ">i2"])
@pytest.mark.parametrize("window", [Window(40, 400), Window(-3.5, 90, sigmoid=True), Window(30_000, 50_000)])
def test_a_large_picture_is_windowed_exactly_as_its_rows_are(kind, window):
    limits = np.iinfo(kind)
    values = np.random.default_rng(0).integers(limits.min, limits.max + 1, (3, 50_000)).astype(kind).T
    rows = [Grey(part, window, inverted=True).shown() for part in np.array_split(values, 10)]
    assert np.array_equal(Grey(values, window, inverted=True).shown(), np.concatenate(rows))
