"""Each feature against a slow reference implementation, and the invariances of normalization."""

import itertools
import math

import cv2
import numpy as np
import pytest

from recognize.features import sets
from recognize.features.arrays import INK_THRESHOLD, compute_zone_weights, pool_zones
from recognize.features.cavities import CAVITY_TYPES, compute_cavity_maps
from recognize.features.gradients import GRADIENT_DIRECTIONS, compute_gradient_maps
from recognize.features.normalize import GLYPH_SIZE, normalize_glyph, normalize_glyph_stack
from recognize.features.profiles import compute_profiles, count_crossings
from tests.helpers.digit_factories import make_digit_image, make_digit_stack

PIXEL_COORDINATES = list(itertools.product(range(GLYPH_SIZE), repeat=2))


@pytest.fixture(scope="module")
def glyphs():
    noise = np.random.default_rng(0).random((GLYPH_SIZE, GLYPH_SIZE)) ** 12
    edge_cases = [noise, np.zeros_like(noise), np.ones_like(noise)]
    digits = [normalize_glyph(make_digit_image(digit)) for digit in (2, 4, 8)]
    return np.array(edge_cases + digits, np.float32)


def test_cavities_match_their_definition(glyphs):
    for ink, maps in zip(glyphs > INK_THRESHOLD, compute_cavity_maps(glyphs), strict=True):
        for y, x in PIXEL_COORDINATES:
            rays = {
                "north": ink[:y, x],
                "south": ink[y + 1 :, x],
                "west": ink[y, :x],
                "east": ink[y, x + 1 :],
            }
            open_sides = [side for side, ray in rays.items() if not ray.any()]
            expected = [] if ink[y, x] or len(open_sides) > 1 else open_sides or ["central"]
            assert list(itertools.compress(CAVITY_TYPES, maps[:, y, x])) == expected


def test_profiles_are_the_distances_to_the_first_ink(glyphs):
    for ink, actual in zip(glyphs > INK_THRESHOLD, compute_profiles(glyphs), strict=True):
        rays_by_side = [ink.T, ink.T[:, ::-1], ink, ink[:, ::-1]]
        depths = [[[*ray, True].index(True) for ray in rays] for rays in rays_by_side]
        np.testing.assert_allclose(actual, np.array(depths) / GLYPH_SIZE, atol=1e-6)


def test_crossings_count_the_runs_of_ink(glyphs):
    for ink, actual in zip(glyphs > INK_THRESHOLD, count_crossings(glyphs), strict=True):
        expected = [
            [sum(int(is_ink) for is_ink, _ in itertools.groupby(line)) for line in lines]
            for lines in (ink.T, ink)
        ]
        assert actual.tolist() == expected


def test_gradients_split_the_sobel_vector_between_its_two_nearest_directions(glyphs):
    assert GRADIENT_DIRECTIONS[:3] == ("east", "south-east", "south")
    sector_angle = math.pi / 4
    angles = sector_angle * np.arange(8)
    unit_vectors = np.stack([np.cos(angles), np.sin(angles)])
    for glyph, actual in zip(glyphs, compute_gradient_maps(glyphs), strict=True):
        east = cv2.Sobel(glyph, -1, dx=1, dy=0, borderType=cv2.BORDER_CONSTANT)
        south = cv2.Sobel(glyph, -1, dx=0, dy=1, borderType=cv2.BORDER_CONSTANT)
        expected = np.zeros_like(actual)
        for y, x in PIXEL_COORDINATES:
            sector = math.floor(math.atan2(south[y, x], east[y, x]) / sector_angle) % 8
            directions = [sector, (sector + 1) % 8]
            basis = unit_vectors[:, directions]
            expected[directions, y, x] = np.linalg.solve(basis, [east[y, x], south[y, x]])
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_pooling_is_a_weighted_mean_per_zone(glyphs):
    weights = compute_zone_weights(GLYPH_SIZE, zone_count=4)
    windows = [np.outer(along_y, along_x) for along_y in weights for along_x in weights]
    expected = [[(window * glyph).sum() for window in windows] for glyph in glyphs]
    np.testing.assert_allclose(pool_zones(glyphs, zone_count=4), expected, atol=1e-5)
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-6)
    assert (weights.argmax(axis=1) // (GLYPH_SIZE // 4)).tolist() == [0, 1, 2, 3]


def test_features_do_not_depend_on_the_batch():
    inks, _ = make_digit_stack(300)
    stack = normalize_glyph_stack(inks)
    names = list(sets.FEATURE_SETS)
    matrix = sets.extract_feature_sets(stack, names)
    for index in (0, sets.GLYPHS_PER_CHUNK, 299):
        expected = [sets.FEATURE_SETS[name].extract(stack[index : index + 1])[0] for name in names]
        np.testing.assert_allclose(matrix[index], np.concatenate(expected), atol=1e-5)
    assert sets.extract_feature_sets(stack[:0], names).shape == (0, matrix.shape[1])


@pytest.mark.parametrize(
    ("name", "expected_checksum"),
    [
        ("cavities.v1", 7.28),
        ("profiles.v1", 13.52),
        ("crossings.v1", 11.35),
        ("gradients.v1", 54.6),
    ],
)
def test_a_named_set_never_changes(name, expected_checksum):
    """Saved models rely on these. If this fails, give the new definition a new version."""
    y, x = np.indices((70, 60))
    slanted_ring = abs(np.hypot(x - 20 - y / 4, y - 25) - 15) < 3
    bar = (y > 55) & (y < 61) & (x > 20)
    glyph = normalize_glyph((slanted_ring | bar) * np.uint8(200))
    [features] = sets.extract_feature_sets(glyph[None], [name])
    checksum = features @ np.linspace(0, 1, len(features))
    assert checksum == pytest.approx(expected_checksum, rel=0.01)


def test_normalization_removes_size_position_intensity_and_slant():
    ink = make_digit_image(3, height=80)
    glyph = normalize_glyph(ink)
    variants = [
        make_digit_image(3, height=400),
        make_digit_image(3, height=30),
        np.pad(ink, (3, 90)),
        ink // 4,
        cv2.warpAffine(ink, np.array([[1, 0.3, 5], [0, 1, 0]]), (140, 80)),
    ]
    for variant in variants:
        assert np.abs(normalize_glyph(variant) - glyph).mean() < 0.04
    assert np.abs(normalize_glyph(make_digit_image(8, height=80)) - glyph).mean() > 0.1


def test_normalization_keeps_a_one_pixel_stroke_connected():
    ring = cv2.circle(np.zeros((600, 600), np.uint8), (300, 300), 280, color=255, thickness=1)
    ink = (normalize_glyph(ring) > INK_THRESHOLD).astype(np.uint8)
    label_count, _ = cv2.connectedComponents(1 - ink, connectivity=4)
    assert label_count == 3  # ink, inside and outside


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (40, 2), (1, 300), (300, 1), (3, 40)])
def test_dots_and_dashes_stay_centered_and_keep_their_orientation(shape):
    glyph = normalize_glyph(np.full(shape, 255, np.uint8))
    assert glyph.dtype == np.float32 and 0.8 < glyph.max() <= 1
    np.testing.assert_allclose(glyph, glyph[::-1, ::-1], atol=0.06)
    ink = glyph > INK_THRESHOLD
    height, width = ink.any(axis=1).sum(), ink.any(axis=0).sum()
    assert np.sign(height - width) == np.sign(shape[0] - shape[1])


@pytest.mark.parametrize("shape", [(0, 0), (0, 5), (9, 9)])
def test_a_blank_image_gives_an_all_zero_glyph(shape):
    glyph = normalize_glyph(np.zeros(shape, np.uint8))
    assert np.array_equal(glyph, np.zeros((GLYPH_SIZE, GLYPH_SIZE)))


def test_normalize_glyph_stack_matches_normalize_glyph():
    digit_inks, _ = make_digit_stack(30)
    inks = np.concatenate([digit_inks, np.zeros_like(digit_inks[:1])])
    expected = [normalize_glyph(ink) for ink in inks]
    np.testing.assert_allclose(normalize_glyph_stack(inks), expected, atol=1e-3)
