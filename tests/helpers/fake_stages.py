"""Stages that need no model. They read a uniform page as its grey level: 28 gives "01028".

The `*_LEVEL` constants are grey levels with a special effect. If the environment variable
FAKE_LOG names a file, the localizer appends a line with its process ID and the level of each page.
"""

import os
import time
from pathlib import Path

import numpy as np
from PIL import Image

from recognize import Candidates, Digit, Features, Line, Number, Page, Reading, Scores
from recognize.features.normalize import GLYPH_SIZE

LOW_CONFIDENCE_LEVEL = 200  # the number needs review
EXCEPTION_LEVEL = 251  # the localizer raises ZeroDivisionError
CRASH_LEVEL = 252  # the localizer kills its process
HANG_LEVEL = 253  # the localizer blocks while the file that FAKE_STALL names exists
BLANK_LEVEL = 255  # the page has no number

PAGE_WIDTH = 40
PAGE_HEIGHT = 24
CANDIDATE_BOX = (2, 4, 10, 6)  # x, y, width, height
SIGKILL = 9  # Windows has no `signal.SIGKILL`, and uses the number as the exit status


def format_expected_text(grey_level):
    """Return the text that the fake stages read on a page of `grey_level`."""
    return f"01{grey_level:03}"


def make_stages(**overrides):
    """Return the fake stages as keyword arguments for `recognize.read`, with `overrides`."""
    stages = {slot: stage_class() for slot, stage_class in STAGE_CLASSES.items()}
    return stages | overrides


def save_uniform_pages(path, *grey_levels):
    """Save a file with a uniform page for each of `grey_levels`, and return `path`."""
    first_page, *other_pages = (
        Image.new("L", (PAGE_WIDTH, PAGE_HEIGHT), grey_level) for grey_level in grey_levels
    )
    if other_pages:
        first_page.save(path, save_all=True, append_images=other_pages, quality=100)
    else:
        first_page.save(path)
    return path


def read_call_log(path):
    """Return (process ID, grey level) for each line of a FAKE_LOG file."""
    rows = [line.split() for line in path.read_text().splitlines()]
    return [(int(process_id), int(grey_level)) for process_id, grey_level in rows]


class FakeLocalizer:
    """Returns one candidate, whose glyph is filled with the page's grey level."""

    def localize(self, page):
        grey_level = int(page.pixels[0, 0])
        log_path = os.environ.get("FAKE_LOG")
        if log_path:
            with open(log_path, "a") as log_file:
                print(os.getpid(), grey_level, file=log_file)
        if grey_level == EXCEPTION_LEVEL:
            raise ZeroDivisionError("on purpose")
        if grey_level == CRASH_LEVEL:
            os.kill(os.getpid(), SIGKILL)
        stall_path = os.environ.get("FAKE_STALL")
        while grey_level == HANG_LEVEL and stall_path and Path(stall_path).exists():
            time.sleep(0.01)

        candidate_count = 0 if grey_level == BLANK_LEVEL else 1
        boxes = np.tile(np.int32(CANDIDATE_BOX), (candidate_count, 1))
        return Candidates(
            glyphs=np.full((candidate_count, GLYPH_SIZE, GLYPH_SIZE), grey_level, np.float32),
            boxes=boxes,
            line=np.zeros(candidate_count, np.int32),
            spans=np.tile(np.int32([0, 1]), (candidate_count, 1)),
            lines=(Line(boxes),),
        )


class FakeExtractor:
    """Returns the first four pixels of each glyph as its features."""

    def extract(self, candidates):
        return Features(candidates.glyphs[:, 0, :4], ("pixels",))


class FakeClassifier:
    """Returns a uniform distribution over the ten digits."""

    def classify(self, features):
        probabilities = np.full((len(features.matrix), 10), 0.1, np.float32)
        return Scores(probabilities, tuple("0123456789"))


class FakeDecoder:
    """Returns one number that encodes the grey level of the first glyph."""

    def decode(self, candidates, scores):
        if not len(candidates):
            return Reading(())
        grey_level = int(candidates.glyphs[0, 0, 0])
        box = tuple(candidates.boxes[0].tolist())
        text = format_expected_text(grey_level)
        confidence = np.float32(0.5 if grey_level == LOW_CONFIDENCE_LEVEL else 0.99)
        needs_review = confidence < 0.9
        digits = tuple(Digit(np.int64(digit), confidence, box) for digit in text)
        return Reading((Number(text, confidence, needs_review, 1, box, digits),))


class TextLoader:
    """Yields a uniform page for each grey level that a text file lists."""

    def load(self, source):
        grey_levels = Path(source).read_text().split()
        for page_number, grey_level in enumerate(grey_levels, start=1):
            pixels = np.full((PAGE_HEIGHT, PAGE_WIDTH), int(grey_level), np.uint8)
            yield Page(pixels, PAGE_WIDTH, PAGE_HEIGHT, number=page_number)


STAGE_CLASSES = {
    "localize": FakeLocalizer,
    "extract": FakeExtractor,
    "classify": FakeClassifier,
    "decode": FakeDecoder,
}
STAGE_OPTIONS = [
    f"--stage={slot}={__name__}:{stage_class.__name__}"
    for slot, stage_class in STAGE_CLASSES.items()
]
