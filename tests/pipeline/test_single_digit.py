"""Layout digit, its stages, and stacks of digits."""

import cv2
import numpy as np
import pytest

import recognize
from recognize.features.normalize import normalize_glyph
from recognize.models.store import load_model
from recognize.pipeline.classes import DIGITS
from recognize.pipeline.classify import MLPClassifier
from recognize.pipeline.decode.single import SingleDigitDecoder
from recognize.pipeline.digits import NO_DIGIT
from recognize.pipeline.extract import (
    CLASSIC_FEATURES,
    FeatureExtractor,
)
from recognize.pipeline.localize.single import (
    SingleDigitLocalizer,
    build_isolated_candidates,
    isolate_digit,
    localize_single_digits,
)
from recognize.pipeline.localize.single_settings import SingleDigitSettings
from recognize.pipeline.values import Page, Scores
from tests.helpers.command_line import DATA_DIRECTORY, needs_data
from tests.helpers.digit_factories import make_digit_image, make_digit_stack


@pytest.fixture(scope="module")
def pipeline():
    return recognize.Pipeline(layout="digit")


def draw_digit_page(digit, height=60, shape=(120, 100), position=(30, 25)):
    """Return an image with dark ink on white, and the digit's box."""
    ink = make_digit_image(digit, height)
    x, y = position
    width = ink.shape[1]
    image = np.full(shape, 255, np.uint8)
    image[y : y + height, x : x + width] -= ink
    return image, (x, y, width, height)


def add_noise(image, sigma=5):
    noise = np.random.default_rng(0).normal(0, sigma, image.shape)
    return np.clip(0.8 * image + 10 + noise, 0, 255).astype(np.uint8)


def add_light_gradient(image):
    return add_noise(image * np.linspace(0.35, 1, image.shape[1]), sigma=2)


def add_shadow(image):
    shadow = np.clip((np.arange(len(image))[:, None] - 50) / 12, 0, 1)
    return add_noise(image * (1 - 0.5 * shadow), sigma=2)


def add_specks(image):
    for center in [(5, 6), (94, 112), (93, 8)]:
        cv2.circle(image, center, radius=2, color=0, thickness=cv2.FILLED)
    return image


DEGRADATIONS = {
    "none": lambda image: image,
    "inverted": lambda image: ~image,
    "noise": add_noise,
    "low contrast": lambda image: 200 + image // 7,
    "light gradient": add_light_gradient,
    "inverted noise": lambda image: ~add_noise(image),
    "shadow": add_shadow,
    "specks": add_specks,
    "frame": lambda image: cv2.rectangle(image, (2, 2), (97, 117), 0, 2),
    "frame at the edge": lambda image: cv2.rectangle(image, (0, 0), (99, 119), 0, 3),
    "one side of a frame": lambda image: cv2.line(image, (0, 115), (99, 116), 0, 2),
}


@pytest.mark.parametrize("degradation", DEGRADATIONS)
def test_a_digit_is_localized_and_read(pipeline, degradation):
    for digit in range(10):
        image, expected_box = draw_digit_page(digit)
        [number] = pipeline.read(DEGRADATIONS[degradation](image)).numbers
        assert number.text == str(digit)
        np.testing.assert_allclose(number.box, expected_box, atol=5)


@pytest.mark.parametrize(
    ("height", "shape", "position"),
    [(14, (16, 16), (2, 1)), (2000, (2200, 1800), (99, 99)), (50, (2300, 1700), (900, 300))],
)
def test_a_digit_of_any_size_is_read(pipeline, height, shape, position):
    image, expected_box = draw_digit_page(6, height, shape, position)
    [number] = pipeline.read(image).numbers
    assert number.text == "6"
    np.testing.assert_allclose(number.box, expected_box, atol=2 + height / 20)


def test_tight_crops_are_read_in_both_polarities(pipeline):
    for digit in (0, 2, 3, 4, 5, 6, 7, 8, 9):
        ink = cv2.dilate(make_digit_image(digit, height=24), np.ones((2, 2)))
        for image in (ink, ~ink):
            assert pipeline.read(image).numbers[0].text == str(digit)


def test_a_detached_stroke_is_kept():
    image, expected_box = draw_digit_page(5)
    image[33:37] = 255
    _, box = isolate_digit(image)
    np.testing.assert_allclose(box, expected_box, atol=2)


def test_faint_ruling_and_the_edge_of_the_sheet_are_removed():
    image, expected_box = draw_digit_page(3, shape=(200, 160), position=(60, 70))
    image[20::45] = np.minimum(image[20::45], 170)
    image[120:, :4] = 0
    _, box = isolate_digit(image)
    np.testing.assert_allclose(box, expected_box, atol=3)


def test_the_localizer_uses_its_settings():
    image, _ = draw_digit_page(3)
    page = Page.of(DEGRADATIONS["low contrast"](image))
    assert len(SingleDigitLocalizer().localize(page)) == 1
    assert len(SingleDigitLocalizer(SingleDigitSettings(min_ink_contrast=50)).localize(page)) == 0


@pytest.mark.parametrize("ink_region", [np.s_[9:11, 9:11], np.s_[:, 26], np.s_[26, :]])
def test_a_thumbnail_with_only_a_speck_or_a_frame_is_blank(pipeline, ink_region):
    image = np.zeros((28, 28), np.uint8)
    image[ink_region] = 255
    assert not pipeline.read(image).numbers


def test_dust_is_not_a_digit(pipeline):
    image = np.random.default_rng(0).random((150, 150)) > 0.03
    assert not pipeline.read(image).numbers


@pytest.mark.parametrize("degradation", DEGRADATIONS)
def test_a_blank_page_has_no_digit(pipeline, degradation):
    image = np.full((120, 100), 255, np.uint8)
    assert not pipeline.read(DEGRADATIONS[degradation](image)).numbers


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (2, 2), (3, 3000)])
def test_degenerate_image_shapes_give_finite_glyphs(shape):
    images = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    glyphs, _ = localize_single_digits(images)
    assert np.isfinite(glyphs).all()


def test_the_vectorized_path_matches_isolate_digit():
    images, _ = make_digit_stack(200)
    expected = np.array([normalize_glyph(isolate_digit(image)[0]) for image in images])
    actual, _ = localize_single_digits(images)
    assert np.abs(actual - expected).mean(axis=(1, 2)).max() < 0.03


def test_read_digits_matches_reading_each_image(pipeline):
    images, labels = make_digit_stack(400)
    images = images.copy()
    images[::2] = ~images[::2]
    blank_index = 7
    images[blank_index] = 0
    values, confidences = pipeline.read_digits(images)
    assert (values == labels).mean() > 0.95
    assert (values[blank_index], confidences[blank_index]) == (-1, 0)
    for index in (0, 1, 399):
        [digit] = pipeline.read(images[index]).numbers[0].digits
        assert digit.value == values[index]
        assert digit.confidence == pytest.approx(confidences[index], abs=1e-3)
    assert (pipeline.read_digits(images / 255).values == values).mean() > 0.99
    assert len(pipeline.read_digits(images[:0]).values) == 0


@pytest.mark.parametrize("images", [np.zeros((28, 28)), np.full((1, 9, 9), np.nan), [[["a"]]]])
def test_an_invalid_stack_is_rejected(pipeline, images):
    with pytest.raises(recognize.InputError):
        pipeline.read_digits(images)


def test_an_error_about_mismatched_features_names_the_stage():
    candidates = build_isolated_candidates(np.zeros((1, 28, 28)))
    features = FeatureExtractor(CLASSIC_FEATURES).extract(candidates)
    with pytest.raises(recognize.StageError, match=r"classify stage: .*trained on .*gradients"):
        MLPClassifier(load_model("default")).classify(features)
    with pytest.raises(recognize.StageError, match=r"extract stage: .*colours"):
        FeatureExtractor(["colours"])


def test_the_decoder_renormalizes_the_probabilities_over_the_digits():
    probabilities = np.zeros((1, 11), np.float32)
    probabilities[0, :3] = 0.5, 0.4, 0.1
    scores = Scores(probabilities, classes=("letter", *DIGITS[::-1]))
    candidates = build_isolated_candidates(np.zeros((1, 28, 28)))
    [number] = SingleDigitDecoder(threshold=0.9).decode(candidates, scores).numbers
    assert (number.text, number.confidence, number.needs_review) == ("9", pytest.approx(0.8), True)
    [number] = SingleDigitDecoder(threshold=0.7).decode(candidates, scores).numbers
    assert not number.needs_review


def test_the_classic_model_has_the_features_and_activation_of_the_lessons():
    model = load_model("classic")
    assert (model.features, model.network.activation) == (CLASSIC_FEATURES, "tanh")


@needs_data
@pytest.mark.parametrize(
    ("model", "set_name", "max_error_rate"),
    [
        ("default", "mnist", 0.005),
        ("default", "swiss_numbers", 0.007),
        ("default", "usps", 0.02),
        ("default", "unipen", 0.02),
        ("classic", "mnist", 0.012),
    ],
)
def test_error_rate_on_the_test_sets(model, set_name, max_error_rate, tmp_path):
    with np.load(DATA_DIRECTORY / "glyphs" / "test" / f"{set_name}-test.npz") as arrays:
        is_digit = np.isin(arrays["labels"], DIGITS)
        images = ~arrays["images"][is_digit]
        labels = arrays["labels"][is_digit].astype(int)
    pipeline = recognize.Pipeline(layout="digit", model=model)
    values, confidences = pipeline.read_digits(images)
    error_rate = (values != labels).mean()
    assert error_rate <= max_error_rate
    assert confidences.mean() == pytest.approx(1 - error_rate, abs=max_error_rate)

    # The rate holds for files too: the least confident images, and a sample, read the same as PNG.
    path = tmp_path / "digit.png"
    for index in [*np.argsort(confidences)[:100], *range(0, len(images), 50)]:
        cv2.imwrite(path, images[index])
        texts = [number.text for number in pipeline.read(path).numbers]
        assert texts == ([] if values[index] == NO_DIGIT else [str(values[index])])
