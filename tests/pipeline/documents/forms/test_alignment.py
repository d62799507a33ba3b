"""Field locations on synthetic and real copies of a form, independent of recognition."""

import cv2
import numpy as np
import pytest
from PIL import Image

from recognize import Field, Form, InputError, Template
from recognize.pipeline import geometry
from recognize.pipeline.resize import scale_image
from recognize.pipeline.values import Page
from tests.helpers.command_line import DATA_DIRECTORY, needs_data
from tests.helpers.page_factories import draw_printed_page
from tests.helpers.paths import REPOSITORY_ROOT

SAMPLES_DIRECTORY = REPOSITORY_ROOT / "samples"
ROW_LABELS = (
    "Wheat Barley Oats Rye Maize Millet Spelt Flax Hemp Beans Peas Clover Hops Kale".split()
)
ROW_BOXES = [(620, 420 + 56 * row, 380, 56) for row in range(len(ROW_LABELS))]
ROW_CENTERS = np.array([(x + width / 2, y + height / 2) for x, y, width, height in ROW_BOXES])


def draw_ledger(seed=None, rows=ROW_BOXES):
    """Return a form with a table of equal rows, filled with random numbers if `seed` is given."""
    labels = [(160, y, 460, height) for _, y, _, height in rows]
    texts = [("Harvest return 2026", 160, 150), ("District and parish", 160, 280)]
    texts += [("Signed by the keeper", 160, 1350), ("Form H 4", 800, 1450)]
    texts += [(crop, 180, y + 28) for crop, (_, y, _, _) in zip(ROW_LABELS, rows, strict=False)]
    if seed is not None:
        rng = np.random.default_rng(seed)
        texts += [(str(rng.integers(9999)), x + rng.integers(20, 200), y + 28) for x, y, *_ in rows]
    return np.array(draw_printed_page((1160, 1560), [*labels, *rows], texts=texts))


def keep_flat(points):
    return points


def apply_curl(points):
    x, y = np.moveaxis(points, -1, 0)
    return np.stack(
        [x + 14 * np.sin(y / 260), y + 30 * (x / 600 - 1) ** 2 + 12 * np.sin(y / 200)], -1
    )


def apply_fold(points):
    """Tilt the lower half away from the camera, which displaces the last row by two rows."""
    return points + np.maximum(points[..., 1:] - 700, 0) * (0.07, 0.25)


def simulate_photo(pixels, deform, degrees=0, distance=1.1):
    """Return a photo with clutter and uneven light, and the map from its points to the sheet."""
    camera = geometry.compose_transforms(
        geometry.build_translation(580, 780),
        geometry.build_scaling(distance, distance),
        geometry.build_rotation(np.radians(degrees)),
        np.array([[1, 0, 0], [0, 1, 0], [4e-5, -6e-5, 1]]),
        geometry.build_translation(-900, -900),
    )

    def to_sheet(points):
        return deform(geometry.transform_points(points, camera))

    rng = np.random.default_rng(abs(degrees))
    background = cv2.resize(rng.integers(30, 130, (60, 300), np.uint8), (1800, 1800))
    pixel_centers = np.dstack(np.mgrid[:1800, :1800][::-1]) + 0.5
    source = to_sheet(pixel_centers).astype(np.float32) - 0.5
    photo = cv2.remap(pixels, source, None, cv2.INTER_LINEAR, background, cv2.BORDER_TRANSPARENT)
    illumination = np.linspace(0.55, 1, 1800)
    return (photo * illumination).astype(np.uint8), to_sheet


def build_form(reference, boxes=ROW_BOXES):
    return Form(Template([Field(f"f{row}", box) for row, box in enumerate(boxes)], reference))


def locate_fields(form, pixels):
    return form.locate_fields(Page(np.ascontiguousarray(pixels), *pixels.shape[::-1]))


def locate_field_centers(form, pixels):
    locations = locate_fields(form, pixels)
    assert all(location.is_verified for location in locations)
    boxes = np.array([field.box for field in form.template.fields])
    centers = boxes[:, :2] + boxes[:, 2:] / 2
    return np.array(
        [
            geometry.transform_points(center, location.to_page)
            for center, location in zip(centers, locations, strict=True)
        ]
    )


@pytest.fixture(scope="module")
def form():
    return build_form(draw_ledger())


@pytest.mark.parametrize("deform", [keep_flat, apply_curl, apply_fold])
@pytest.mark.parametrize("degrees", [-8, 97, 184])
def test_fields_are_located_on_deformed_paper(form, deform, degrees):
    pixels, to_sheet = simulate_photo(draw_ledger(seed=1), deform, degrees)
    assert np.abs(to_sheet(locate_field_centers(form, pixels)) - ROW_CENTERS).max() < 4


def test_small_form_in_large_photo_is_located(form):
    pixels, to_sheet = simulate_photo(draw_ledger(seed=1), apply_curl, 20, distance=2.2)
    assert np.abs(to_sheet(locate_field_centers(form, pixels)) - ROW_CENTERS).max() < 4


def test_filled_photo_with_background_serves_as_reference():
    reference, _ = simulate_photo(draw_ledger(seed=2), keep_flat, 0, distance=1.4)
    reference[200:1600, 380:1420] = cv2.resize(draw_ledger(seed=2), (1040, 1400))
    to_reference = geometry.build_translation(380, 200) @ geometry.build_scaling(
        1040 / 1160, 1400 / 1560
    )
    form = build_form(
        reference, geometry.transform_boxes(np.array(ROW_BOXES), to_reference).tolist()
    )
    assert np.abs(locate_field_centers(form, draw_ledger(seed=3)) - ROW_CENTERS).max() < 4
    pixels, to_sheet = simulate_photo(draw_ledger(seed=4), apply_curl, 11)
    assert np.abs(to_sheet(locate_field_centers(form, pixels)) - ROW_CENTERS).max() < 4


@pytest.mark.parametrize("degrees", [0, 1.5])
def test_flow_does_not_drift_in_dense_filled_grid(degrees):
    boxes = [(90 + 230 * x, 200 + 64 * y, 230, 64) for y, x in np.ndindex(50, 10)]
    title, rng = [("Weekly returns of each district", 90, 100)], np.random.default_rng(0)
    numbers = [(str(rng.integers(10_000)), x + 30, y + 32) for x, y, _, _ in boxes]
    form = build_form(np.array(draw_printed_page((2480, 3508), boxes, texts=title)), boxes)
    filled = draw_printed_page((2480, 3508), boxes, texts=title + numbers)
    to_unrotated = geometry.build_translation(1240, 1754) @ geometry.build_rotation(
        np.radians(degrees)
    )
    centers = locate_field_centers(
        form, np.array(filled.rotate(degrees, Image.BICUBIC, fillcolor=245))
    )
    unrotated_centers = geometry.transform_points(centers - (1240, 1754), to_unrotated)
    assert np.abs(unrotated_centers - [(x + 115, y + 32) for x, y, _, _ in boxes]).max() < 8


def test_field_far_from_print_is_located():
    form = build_form(draw_ledger(), [(900, 20, 200, 60)])
    pixels, to_sheet = simulate_photo(draw_ledger(seed=1), keep_flat, 5)
    assert np.abs(to_sheet(locate_field_centers(form, pixels)) - (1000, 50)).max() < 4


@pytest.mark.parametrize("sample_name", ["tally.png", "form/blank.png", "notebook.png"])
def test_other_form_is_rejected_with_advice(form, sample_name):
    with pytest.raises(InputError, match=r"does not match.*a template of its own"):
        locate_fields(form, np.array(Image.open(SAMPLES_DIRECTORY / sample_name).convert("L")))


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (900, 700)])
def test_blank_image_is_rejected(form, shape):
    with pytest.raises(InputError, match="does not match"):
        locate_fields(form, np.full(shape, 240, np.uint8))


def test_edition_with_fewer_rows_is_rejected(form):
    with pytest.raises(InputError, match="its rules lie elsewhere"):
        locate_fields(form, draw_ledger(seed=1, rows=ROW_BOXES[:-1]))


def test_field_outside_image_is_named_in_the_error(form):
    with pytest.raises(InputError, match="field f13 lies outside the page: scan it again"):
        locate_fields(form, draw_ledger(seed=1)[:1160])
    assert np.abs(locate_field_centers(form, draw_ledger(seed=1)[:1230]) - ROW_CENTERS).max() < 2


def test_occluded_field_is_marked_as_unreadable(form):
    pixels = draw_ledger()
    pixels[690:822, 600:1020] = 200  # occludes two rows
    unread = {number.field: number for number in form.read(pixels).numbers}
    assert {"f5", "f6"} <= unread.keys() <= {"f4", "f5", "f6", "f7"}
    assert {(number.text, number.needs_review) for number in unread.values()} == {("?", True)}


def test_field_crop_keeps_colour():
    rgb = np.dstack([draw_ledger(seed=1)] * 3) * np.array([1, 0.8, 0.6])
    scan = Page(draw_ledger(seed=1), 1160, 1560, colour=rgb.astype(np.uint8))
    (field_trace,) = Form(Template([Field("a", ROW_BOXES[0])])).traces(scan, "load")
    assert (
        np.median(field_trace.trace.page.colour, (0, 1)).tolist()
        == np.median(scan.colour, (0, 1)).tolist()
    )


@needs_data
@pytest.mark.parametrize("name", ["id-c1-2019", "id-chasil-2024", "ng-ec8a-2023"])
def test_every_real_copy_is_aligned(name):
    form = Form(DATA_DIRECTORY / "forms" / name / "template.toml")
    for path in sorted((DATA_DIRECTORY / "forms" / name / "images").iterdir()):
        assert all(
            location.is_verified for location in form.locate_fields(next(form.pipeline.pages(path)))
        ), path


@needs_data
@pytest.mark.parametrize("scale", [0.93, 0.87, 0.8])
def test_curled_table_is_not_sheared_across_rows(scale):
    """The rules match equally well when one side of a column is shifted by a row."""
    directory = DATA_DIRECTORY / "forms" / "ng-ec8a-2023"
    form = Form(directory / "template.toml")
    pixels = next(form.pipeline.pages(next(directory.glob("images/*1-08-011*")))).pixels
    boxes = np.array([field.box for field in form.template.fields])

    def locate_right_ends(image):
        """Return the y coordinate of each field's right end in `image`."""
        ends = boxes[:, :2] + boxes[:, 2:] * (1, 0.5)
        locations = zip(ends, locate_fields(form, image), strict=True)
        return np.array(
            [geometry.transform_points(end, location.to_page)[1] for end, location in locations]
        )

    row_height = 27  # pixels
    rescaled_y = locate_right_ends(scale_image(pixels, scale)) / scale
    assert np.abs(rescaled_y - locate_right_ends(pixels)).max() < row_height / 2
