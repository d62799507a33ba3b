"""Fitting and merging centerlines, and cropping a line along one."""

import numpy as np
import pytest

from recognize.pipeline.localize.centerlines import Centerline, fit_centerline, merge_centerlines
from recognize.pipeline.localize.contrast import ImagePyramid
from recognize.pipeline.localize.field_lines import propose_field_centerlines
from recognize.pipeline.localize.line_crops import crop_line
from tests.pipeline.localize.recognizer_factories import SETTINGS, make_centerline


def merge_to_extents(*centerlines):
    """Return the sorted (left, y, right) of the centerlines that remain after merging."""
    merged = merge_centerlines(list(centerlines), SETTINGS)
    return sorted((*each.points[0].tolist(), each.points[-1, 0]) for each in merged)


def test_a_centerline_follows_a_curve_and_a_change_of_size():
    xs = np.linspace(0, 600, 300)
    ys, sizes = 100 + 0.2 * xs + 15 * np.sin(xs / 120), 16 + xs / 60
    noise = np.random.default_rng(0).normal(0, 2, len(xs))
    centerline = fit_centerline(xs, ys + noise, sizes, weights=np.ones(len(xs)), slope=0)
    fitted_xs, fitted_ys = centerline.points.T
    assert fitted_ys == pytest.approx(np.interp(fitted_xs, xs, ys), abs=4.5)
    assert centerline.sizes == pytest.approx(np.interp(fitted_xs, xs, sizes), abs=1)


def test_an_isolated_digit_takes_the_slope_of_the_detector():
    xs, ys, sizes = np.array([[49.0, 51], [20, 20], [20, 20]])
    direction_x, direction_y = fit_centerline(xs, ys, sizes, np.ones(2), slope=0.3).direction
    assert direction_y / direction_x == pytest.approx(0.3, abs=0.01)


def test_overlapping_detections_of_a_line_are_merged():
    duplicates = make_centerline(0, 200, 50), make_centerline(100, 400, 53, score=0.5)
    next_line = make_centerline(0, 200, 80)
    assert merge_to_extents(*duplicates, next_line) == [(0, 50, 400), (0, 80, 200)]


def test_a_line_that_a_tile_truncated_is_extended_from_the_next_tile():
    parts = make_centerline(0, 100, 50, score=0.9), make_centerline(60, 120, 50, score=0.85)
    assert merge_to_extents(*parts) == [(0, 50, 120)]


def test_lines_are_joined_across_a_small_gap_only():
    parts = (
        make_centerline(0, 100, 50),
        make_centerline(115, 215, 52),
        make_centerline(300, 400, 50),
    )
    assert merge_to_extents(*parts) == [(0, 50, 215), (300, 50, 400)]


def test_a_line_of_another_size_is_no_duplicate():
    small, large = make_centerline(0, 200, 50), make_centerline(0, 200, 50, size=80)
    assert len(merge_to_extents(small, large)) == 2


def test_the_main_line_of_a_field_joins_the_level_parts_inside_its_box():
    inside = [make_centerline(110, 150, 50), make_centerline(250, 290, 52)]
    outside = [make_centerline(100, 300, 95), make_centerline(400, 500, 50)]
    centerline, *_ = propose_field_centerlines(inside + outside, (100, 30, 200, 40), SETTINGS)
    xs, ys = centerline.points.T
    assert 60 < xs[0] < 110 and 290 < xs[-1] < 340
    assert ys == pytest.approx(51, abs=2)


@pytest.mark.parametrize(("size", "slope"), [(11, 0), (70, 0), (40, 0.3)])
def test_the_grid_of_a_crop_maps_its_pixels_to_the_page(size, slope):
    page = np.full((400, 500), 255, np.uint8)
    page[197:203, 247:253] = 0
    points = np.array([[150, 200 - 100 * slope], [400, 200 + 150 * slope]])
    crop = crop_line(ImagePyramid(page), Centerline(points, np.full(2, size)))
    brightness = crop.image[..., 0]
    is_ink = brightness < brightness.min() / 2
    assert crop.grid[is_ink].mean(0) == pytest.approx((250, 200), abs=1.5)
