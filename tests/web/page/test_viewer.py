"""The images."""

import numpy as np
import pytest
from formats.dicom_files import write_series
from playwright.sync_api import expect
from pydicom import uid
from web.page.driving import find, press, ref_named, visit

SLICES = 20


def grey_at(page, across=0.5, down=0.5):
    return page.locator("#picture").evaluate(
        """async (canvas, [across, down]) => (await new Promise(requestAnimationFrame),
           canvas.getContext("2d").getImageData(canvas.width * across, canvas.height * down, 1, 1).data[0])""",
        [across, down],
    )


@pytest.fixture
def ct(open_page, served, tmp_path):
    """The page on a series whose slice n is 4n HU all over, 128 mm wide and 32 mm high."""

    def pixels(at):
        return np.pad(np.full((62, 62), 4 * (at + 1), np.uint16), 1, constant_values=200)

    study = uid.generate_uid(None)
    header = {"PixelSpacing": [0.5, 2], "WindowCenter": 100, "WindowWidth": 200, "StudyInstanceUID": study}
    write_series(tmp_path, SLICES, f"{study}.1", pixels, **header)
    served.workspace.import_cases(tmp_path)
    page = open_page()
    visit(page, ref_named(served.client(), study))
    expect(page.locator("#readout")).to_contain_text(f"11 / {SLICES}")
    return page


def test_a_whole_series_scrolls_and_keeps_its_window_zoom_and_inversion(ct):
    press(ct, "j", "i", "+", *["ArrowRight"] * SLICES)
    expect(ct.locator("#readout")).to_contain_text(f"{SLICES} / {SLICES} · Brain W 80 L 40 · 125%")
    assert grey_at(ct) == 0  # 80 HU, inverted
    ct.locator("#picture").hover()
    for _ in range(10):
        ct.mouse.wheel(0, -100)
    expect(ct.locator("#readout")).to_contain_text(f"10 / {SLICES} · Brain W 80 L 40 · 125%")
    assert grey_at(ct) == pytest.approx(127.5, abs=1)
    expect(ct.locator("#marks span")).to_have_text(["A", "L", "P", "R"])


def test_pixels_have_their_true_proportions_and_the_ruler_gives_a_finding_its_size(ct):
    box = ct.locator("#picture").bounding_box()
    half_height = box["width"] / 8 / box["height"]
    assert grey_at(ct, down=0.5 + 0.9 * half_height) > 0 == grey_at(ct, down=0.5 + 1.1 * half_height)
    find(ct, "nodule")
    press(ct, "q")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    ct.mouse.move(x, y)
    ct.mouse.down()
    ct.mouse.move(x + 12 * box["width"] / 128, y + 9 * box["width"] / 128)
    ct.mouse.up()
    expect(ct.locator("#take-size")).to_contain_text("1.5 cm for nodule")
    press(ct, "Enter")
    expect(ct.locator("#backdrop")).to_contain_text("1.5 cm")


def test_a_picture_is_inverted_windowed_and_zoomed(page, new_case, phantoms):
    visit(page, new_case(images=phantoms[0].images + phantoms[1].images))
    expect(page.locator("#readout")).to_contain_text("W 255")
    before = grey_at(page)
    press(page, "i")
    assert grey_at(page) == pytest.approx(255 - before, abs=3)
    press(page, "w", "Shift+ArrowRight", "+")
    expect(page.locator("#readout")).to_have_text("W 282 L 128 · 125%")
    press(page, "ArrowRight")
    expect(page.locator("#views button").last).to_have_attribute("aria-pressed", "true")
