"""The pipeline runs, traces and validates its stages, and rotates a page upright."""

import inspect
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas
import pytest

import recognize
from recognize import Features, Page, Pipeline, Scores, StageError, UsageError
from tests.helpers import fake_stages as fake


def make_page(grey_level=28):
    return Page(np.full((24, 40), grey_level, np.uint8), 40, 24)


def test_read_returns_the_numbers_of_every_page(tmp_path):
    path = fake.save_uniform_pages(tmp_path / "a.tif", 1, fake.BLANK_LEVEL, 3)
    result = recognize.read(path, **fake.make_stages())
    number_counts = [(page.page, len(page.numbers)) for page in result.pages]
    assert number_counts == [(1, 1), (2, 0), (3, 1)]
    assert [number.text for number in result.numbers] == ["01001", "01003"]


def test_a_result_gives_rows_for_pandas(tmp_path):
    grey_levels = 1, fake.BLANK_LEVEL, fake.LOW_CONFIDENCE_LEVEL
    path = fake.save_uniform_pages(tmp_path / "a.tif", *grey_levels)
    with path.open("rb") as file:
        frame = pandas.DataFrame(recognize.read(file, **fake.make_stages()).rows())
    assert frame["page"].tolist() == [1, 2, 3]
    assert frame["text"].fillna("").tolist() == ["01001", "", "01200"]
    assert frame.loc[2, ["confidence", "needs_review", "x", "height"]].tolist() == [0.5, True, 2, 6]


def test_the_typed_options_are_the_arguments_of_a_pipeline():
    assert recognize.Options.__optional_keys__ == set(inspect.signature(Pipeline).parameters)


def test_a_stack_of_zeros_and_ones_is_not_blank():
    mask = np.zeros((2, 28, 28), np.uint8)
    mask[0, 4:24, 13:16] = 1
    assert recognize.read_digits(mask).values.tolist() == [1, -1]


def test_a_table_detection_error_is_recorded_in_the_trace(monkeypatch):
    monkeypatch.setattr("recognize.pipeline.documents.pipeline.read_tables", lambda *_: 1 / 0)
    trace = Pipeline(**fake.make_stages()).trace(make_page())
    assert trace.reading.numbers and trace.error.stage == "tables"
    assert trace.result().numbers == () and "ZeroDivisionError" in trace.result().error


def test_boxes_are_transformed_to_viewer_pixels():
    halved = Page(make_page().pixels, 80, 48, to_viewer=np.diag([2.0, 2.0, 1.0]))
    (number,) = Pipeline(**fake.make_stages()).read_page(halved).numbers
    assert number.box == number.digits[0].box == (4, 8, 20, 12)


def test_trace_stops_after_the_requested_stage():
    trace = Pipeline(**fake.make_stages()).trace(make_page(), until="extract")
    assert trace.features.matrix.shape == (1, 4)
    assert (trace.scores, trace.reading, trace.error) == (None, None, None)
    assert list(trace.seconds) == ["localize", "extract"]


def test_a_stage_error_keeps_the_earlier_values_in_the_trace():
    failing_classifier = SimpleNamespace(classify=lambda features: 1 / 0)
    pipeline = Pipeline(**fake.make_stages(classify=failing_classifier))
    trace = pipeline.trace(make_page())
    assert trace.features is not None and trace.scores is None
    assert isinstance(trace.error.__cause__, ZeroDivisionError)
    with pytest.raises(StageError, match="classify stage: ZeroDivisionError"):
        pipeline.read_page(make_page())


DIGITS = tuple("0123456789")
CANDIDATES = fake.FakeLocalizer().localize(make_page())


@pytest.mark.parametrize(
    ("stage_name", "value", "message"),
    [
        ("load", [np.zeros((4, 4))], "returned ndarray, expected Page"),
        ("load", [Page(np.zeros((4, 4)), 4, 4)], "expected uint8"),
        ("localize", [], "returned list, expected Candidates"),
        ("localize", replace(CANDIDATES, boxes=np.zeros((1, 2))), r"`boxes` has shape \(1, 2\)"),
        ("localize", replace(CANDIDATES, lines=()), "not in `lines`"),
        ("localize", replace(CANDIDATES, glyphs=np.zeros((1, 32, 32))), "`glyphs` has shape"),
        ("localize", replace(CANDIDATES, glyphs=CANDIDATES.glyphs * np.nan), "NaN"),
        ("localize", replace(CANDIDATES, spans=np.array([[0, 2]])), "not a range of its line's"),
        ("localize", replace(CANDIDATES, line=np.zeros(1)), "must hold integers"),
        ("extract", Features(np.zeros((2, 4)), ()), r"expected \(1, any\)"),
        ("classify", Scores(np.ones((1, 9)) / 9, DIGITS), r"expected \(1, 10\)"),
        ("classify", Scores(np.ones((1, 10)), DIGITS), "sum to 1"),
        ("classify", Scores(np.ones((1, 10)) / 10, tuple(range(10))), "lack the digits"),
        ("decode", None, "returned NoneType"),
    ],
)
def test_invalid_output_raises_an_error_that_names_the_stage(stage_name, value, message):
    stage = SimpleNamespace(**{stage_name: lambda *inputs: value})
    with pytest.raises(StageError, match=f"^{stage_name} stage: .*{message}"):
        recognize.read(make_page().pixels, **fake.make_stages(**{stage_name: stage}))


@pytest.mark.parametrize("stage", [fake.FakeExtractor(), fake.FakeDecoder])
def test_the_constructor_rejects_an_invalid_stage(stage):
    with pytest.raises(StageError, match="decode stage"):
        Pipeline(**fake.make_stages(decode=stage))


@pytest.mark.parametrize(
    "options",
    [
        {"layout": "page"},
        {"threshold": 90},
        {"layout": "digit", "pattern": r"\d"},
        {"layout": "digit", "model": "no-such-model"},
    ],
)
def test_bad_options_are_usage_errors(options):
    with pytest.raises(UsageError):
        Pipeline(**options)


class OrientationLocalizer(fake.FakeLocalizer):
    """Reports `upright_counts` per quarter turn. The top-left pixel holds the current turn."""

    def __init__(self, upright_counts):
        self.upright_counts = upright_counts
        self.tried_turns = []

    def localize(self, page):
        quarter_turns = int(page.pixels[0, 0])
        self.tried_turns.append(quarter_turns)
        turns = tuple(np.roll(self.upright_counts, -quarter_turns))
        return replace(super().localize(page), turns=turns)


def make_page_with_numbered_corners():
    pixels = make_page().pixels
    pixels[0, 0], pixels[0, -1], pixels[-1, -1], pixels[-1, 0] = range(4)
    return Page(pixels, 40, 24)


@pytest.mark.parametrize(
    ("upright_counts", "degrees", "run_count"),
    [
        ([9, 0, 2, 0], 0, 1),
        ([9, 0, 8, 0], 0, 2),  # the rotation is tried, but the upright page scores higher
        ([0, 6, 0, 1], 90, 2),
        ([1, 0, 6, 0], 180, 2),
        ([2.5, 3, 3, 3], 0, 3),  # the rotations score higher, but within the margin
    ],
)
def test_a_page_is_rotated_only_for_a_clearly_higher_score(upright_counts, degrees, run_count):
    localizer = OrientationLocalizer(upright_counts)
    result = Pipeline(**fake.make_stages(localize=localizer)).read_page(
        make_page_with_numbered_corners()
    )
    assert (result.turned, len(localizer.tried_turns)) == (degrees, run_count)
    expected = {0: (2, 4, 10, 6), 90: (30, 2, 6, 10), 180: (28, 14, 10, 6)}[degrees]
    assert result.numbers[0].box == expected


def test_only_layout_auto_rotates_pages():
    pipeline = Pipeline(
        **fake.make_stages(localize=OrientationLocalizer([0, 9, 0, 0])), layout="line"
    )
    assert pipeline.read_page(make_page_with_numbered_corners()).turned == 0


@pytest.mark.parametrize("layout", ["auto", "digit"])
def test_the_default_stages_can_be_pickled(layout):
    pipeline = Pipeline(layout=layout)
    copy = pickle.loads(pickle.dumps(pipeline))
    pixels = make_page(255).pixels
    pixels[4:20, 19:21] = 0
    assert copy.read(pixels) == pipeline.read(pixels)
    assert copy.read(pixels).pages[0].model.startswith("default@")
