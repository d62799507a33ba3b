"""Crop the neighbourhood of one field from a scan, rectified to the template's orientation."""

import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.documents.forms.image_operations import compute_local_scale, warp_image
from recognize.pipeline.geometry import Transform
from recognize.pipeline.values import Page

MIN_CROP_SIZE = 4  # pixels
BACKGROUND_SAMPLE_STRIDE = 4  # pixels between the samples of the background colour
WHITE = (255, 255, 255)


def compute_crop_window(
    box: np.ndarray, margin: np.ndarray, to_page: Transform
) -> tuple[Transform, tuple[int, int]]:
    """Return the transform from a field's crop to the template, and the crop's (rows, columns).

    `box` and the (x, y) `margin` are in template pixels. The crop has the page's resolution.
    """
    scale = compute_local_scale(box[:2], to_page)
    scaled_margin = np.rint(margin * scale)
    top_left = np.rint(box[:2] * scale) - scaled_margin
    bottom_right = np.rint((box[:2] + box[2:]) * scale) + scaled_margin
    width, height = np.maximum(bottom_right - top_left, MIN_CROP_SIZE).astype(int).tolist()
    to_template = geometry.compose_transforms(
        geometry.build_scaling(1 / scale, 1 / scale), geometry.build_translation(*top_left)
    )
    return to_template, (height, width)


def crop_page(page: Page, to_page: Transform, shape: tuple[int, int]) -> Page:
    """Return a crop of `shape` (rows, columns), whose points `to_page` maps into `page`.

    Pixels outside `page` get the median colour of the cropped region.
    """
    crop_box = np.array([[0, 0, *shape[::-1]]])
    x, y, width, height = geometry.transform_boxes(crop_box, to_page)[0]
    rows = slice(max(y, 0), max(y + height, 0), BACKGROUND_SAMPLE_STRIDE)
    columns = slice(max(x, 0), max(x + width, 0), BACKGROUND_SAMPLE_STRIDE)
    samples = page.image[rows, columns]
    background = np.median(samples, axis=(0, 1)).reshape(-1).tolist() if samples.size else WHITE
    image = warp_image(page.image, to_page, shape, fill_value=background)
    return page.resampled(image, to_page)


def compute_visible_fraction(page: Page, to_page: Transform, box: np.ndarray) -> float:
    """Return the fraction of the area of `box`, in template pixels, that is on `page`."""
    x, y, width, height = geometry.transform_boxes(box[None], to_page)[0].tolist()
    visible_pixels = page.pixels[max(y, 0) : y + height, max(x, 0) : x + width]
    return float(visible_pixels.size / (width * height))
