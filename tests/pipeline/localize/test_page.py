"""The default localizer with its shipped networks, on the samples."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import recognize
from recognize.pipeline.localize import line_detector
from recognize.pipeline.localize.contrast import ImagePyramid, normalize_contrast
from recognize.pipeline.localize.ctc_peaks import recognize_lines
from recognize.pipeline.localize.line_crops import crop_line
from recognize.pipeline.localize.page import PageLocalizer
from recognize.pipeline.localize.retries import refit_centerline
from recognize.pipeline.values import Page
from tests.helpers.paths import REPOSITORY_ROOT
from tests.pipeline.localize.recognizer_factories import SETTINGS, make_centerline

SAMPLE_DIRECTORY = REPOSITORY_ROOT / "samples"
ENVELOPE = np.asarray(Image.open(SAMPLE_DIRECTORY / "envelope.png"))


def test_a_centerline_is_refitted_to_the_writing_that_was_read_along_it():
    _, y, _, height = recognize.read(ENVELOPE).numbers[0].box
    misfit = make_centerline(80, 240, y + 0.75 * height, size=1.4 * height)
    crop = crop_line(ImagePyramid(ENVELOPE), misfit)
    (line,) = recognize_lines(PageLocalizer().recognizer, [crop], SETTINGS)
    assert np.abs([line.vertical_offset, line.height_error]).max() > SETTINGS.max_geometry_error
    refitted = refit_centerline(line)
    assert refitted.size == pytest.approx(height, rel=0.2)
    assert refitted.points[:, 1] == pytest.approx(y + height / 2, abs=0.15 * height)


def test_normalized_contrast_hardly_depends_on_the_illumination():
    bright = normalize_contrast(ENVELOPE)[..., 0].astype(int)
    dim = normalize_contrast(ENVELOPE // 2)[..., 0].astype(int)
    is_ink = bright < -20
    assert np.abs(bright - dim)[is_ink].mean() < 0.3 * -bright[is_ink].mean()


def test_normalized_contrast_shows_a_colour_of_equal_luminance():
    image = np.full((64, 64, 3), (0, 170, 170), np.uint8)
    image[30:34] = 255, 60, 60
    brightness, redness, _ = normalize_contrast(image)[31, 32].tolist()
    assert abs(brightness) < 5 and redness > 30


def test_small_tiles_give_the_same_numbers_as_one_tile(monkeypatch):
    monkeypatch.setattr(line_detector, "_TILE_SIZE", 160)
    texts = [number.text for number in recognize.read(SAMPLE_DIRECTORY / "notebook.png").numbers]
    assert texts == ["14/07/1989", "-264.27", "12,5", "01028"]


def test_a_localizer_can_be_pickled_and_shared_by_threads():
    localizer = pickle.loads(pickle.dumps(PageLocalizer()))
    pages = [Page.of(ENVELOPE[:, :width].copy()) for width in (500, 700)]
    expected = [localizer.localize(page).boxes.tolist() for page in pages]
    with ThreadPoolExecutor(4) as executor:
        results = executor.map(localizer.localize, pages * 4)
    assert [candidates.boxes.tolist() for candidates in results] == expected * 4
