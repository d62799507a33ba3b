"""Levelling a tilted page, with a localizer that finds one dark square and reports a given tilt."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from recognize import Page, Pipeline
from tests.helpers import fake_stages

SQUARE_BOX = (150, 20, 10, 10)


class SquareLocalizer(fake_stages.FakeLocalizer):
    """Reports each of `degrees` as the tilt of one page in turn, and then none."""

    def __init__(self, degrees, character_count):
        self.degrees, self.character_count = iter(degrees), character_count
        self.pages = []

    def localize(self, page):
        tilt = np.radians(next(self.degrees, 0))
        self.pages.append(page)
        boxes = np.int32([cv2.boundingRect((page.pixels < 60).view(np.uint8))])
        turns = (self.character_count, 0, 0, 0)
        return replace(super().localize(page), boxes=boxes, tilt=tilt, turns=turns)


def read_square(localizer, colour=120):
    image = np.full((100, 200, *np.shape(colour)), colour, np.uint8)
    x, y, width, height = SQUARE_BOX
    image[y : y + height, x : x + width] = 0
    (number,) = (
        Pipeline(**fake_stages.make_stages(localize=localizer)).read_page(Page.of(image)).numbers
    )
    return number


@pytest.mark.parametrize("colour", [120, (140, 120, 100)], ids=["grey", "RGB"])
@pytest.mark.parametrize("degrees", [[25], [-40], [20, 14, 6]], ids=str)
def test_a_tilted_page_is_levelled_and_its_boxes_are_transformed_back(degrees, colour):
    localizer = SquareLocalizer(degrees, character_count=9)
    x, y, width, height = read_square(localizer, colour).box
    assert (x + width / 2, y + height / 2) == pytest.approx((155, 25), abs=1)
    assert len(localizer.pages) == len(degrees) + 1
    levelled = localizer.pages[-1]
    # A row of the levelled page runs along the writing of the original.
    direction_x, direction_y = levelled.to_viewer[:2, 0]
    assert np.degrees(np.arctan2(direction_y, direction_x)) == pytest.approx(sum(degrees))
    np.testing.assert_array_equal(levelled.image[0, 0], colour)


@pytest.mark.parametrize(("degrees", "character_count"), [(8, 9), (30, 2)])
def test_a_slight_tilt_or_little_writing_is_not_levelled(degrees, character_count):
    localizer = SquareLocalizer([degrees], character_count)
    assert read_square(localizer).box == SQUARE_BOX
    assert len(localizer.pages) == 1
