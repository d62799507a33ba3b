"""Measure whether a warped scan is the reference's form, with every field aligned.

Only the print near the fields is compared, without their interiors: the reference may be a filled
copy, or show a desk around the page. Rules are the main evidence, since handwriting and watermarks
are not straight.

A `warped` image is an equalized scan in the reference's coordinates, and is 0 outside the scan.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from recognize.pipeline.documents.forms.flow import Mask
from recognize.pipeline.documents.forms.image_operations import equalize_local_contrast
from recognize.pipeline.documents.forms.settings import ALIGNMENT_SETTINGS as SETTINGS
from recognize.pipeline.values import GreyImage, Ints

HORIZONTAL_KERNEL = (1, SETTINGS.min_rule_length)  # rows, columns
VERTICAL_KERNEL = (SETTINGS.min_rule_length, 1)
# Sizes of dilation kernels, in pixels.
SKEW_DILATION = 3  # lets a slightly skewed rule contain a straight kernel
OFFSET_DILATION = 5  # lets rules that are up to two pixels apart touch
GAP_DILATION = 9  # joins the fragments of a missing rule
FIELD_BORDER_DIVISOR = 6  # a field's border is its shorter side over this; the rest is its interior
DARK_RULE_PERCENTILE = 90  # of the darkness of the fields' rules


@dataclass(frozen=True)
class AlignmentQuality:
    """The agreement between a warped scan and the reference."""

    correlation: float  # of the print near the fields, from -1 to 1
    fields_aligned: tuple[bool, ...]  # per field: most of the rules around it were found
    is_precise: bool  # every field has nearly all of its rules, so none is skewed or shifted
    has_missing_rule: bool  # as when a table has a row less, or is shifted by a row


class AlignmentVerifier:
    """Compares warped scans with the print and the rules of one reference."""

    def __init__(self, darkness: GreyImage, field_boxes: Ints) -> None:
        """`darkness` is the reference's working image, and `field_boxes` (n, 4) are in it."""
        self._reference = equalize_local_contrast(darkness)
        self._field_boxes = field_boxes

        outside_fields = np.ones(darkness.shape, bool)
        for box in field_boxes:
            border_width = box[2:].min() // FIELD_BORDER_DIVISOR
            outside_fields[_get_box_slices(box, margin=-border_width)] = False
        near_fields = build_box_mask(field_boxes, SETTINGS.field_neighbourhood, darkness.shape)
        self._comparison_mask = outside_fields & near_fields
        if self.has_too_little_print:  # the fields are far from any print: use the whole page
            self._comparison_mask = outside_fields

        print_mask = self._reference > SETTINGS.min_reference_darkness
        field_mask = build_box_mask(field_boxes, SETTINGS.rule_margin, darkness.shape)
        self.rule_mask = _detect_field_rules(darkness, print_mask, field_mask)
        vertical_lines = _extract_lines(self.rule_mask, VERTICAL_KERNEL)
        self._vertical_rule_mask = self.rule_mask & (vertical_lines > 0)

    @property
    def has_too_little_print(self) -> bool:
        is_print = self._reference[self._comparison_mask] > SETTINGS.min_reference_darkness
        return bool(is_print.sum() < SETTINGS.min_print_area)

    def compute_correlation(self, warped: GreyImage) -> float:
        """Return the correlation of `warped` with the reference's print, from -1 to 1."""
        mask = self._comparison_mask & (warped > 0)
        return _correlate_pixels(self._reference[mask], warped[mask])

    def measure_quality(self, warped: GreyImage) -> AlignmentQuality:
        """Return the correlation of `warped`, and which of the reference's rules it shows."""
        on_scan = warped > 0
        is_blank = _dilate(warped, OFFSET_DILATION) < SETTINGS.min_scan_darkness
        missing_mask = self.rule_mask & on_scan & is_blank
        missing_fractions = self._measure_missing_fractions(missing_mask, self.rule_mask)

        # Any digit would cover a short vertical rule, so there the scan must show a straight line.
        lacks_line = _extract_lines(warped, VERTICAL_KERNEL) < SETTINGS.min_scan_darkness
        vertical_fractions = self._measure_missing_fractions(
            on_scan & lacks_line, self._vertical_rule_mask
        )
        worst_fraction = max(missing_fractions + vertical_fractions)
        return AlignmentQuality(
            correlation=self.compute_correlation(warped),
            fields_aligned=tuple(
                fraction < SETTINGS.max_missing_fraction for fraction in missing_fractions
            ),
            is_precise=worst_fraction < SETTINGS.max_precise_missing_fraction,
            has_missing_rule=self._has_long_gap(missing_mask),
        )

    def _measure_missing_fractions(self, missing_mask: Mask, rule_mask: Mask) -> list[float]:
        """Return, per field, the fraction of the surrounding rule pixels that is missing."""
        missing_rules = missing_mask & rule_mask
        fractions = []
        for box in self._field_boxes:
            window = _get_box_slices(box, SETTINGS.rule_margin)
            # The minimum keeps a few stray pixels from deciding for a field that has no rules.
            rule_area = max(rule_mask[window].sum(), 2 * SETTINGS.min_rule_length)
            fractions.append(float(missing_rules[window].sum() / rule_area))
        return fractions

    def _has_long_gap(self, missing_mask: Mask) -> bool:
        """Return whether connected missing pixels span most of the table's width or height."""
        gap_mask = _dilate(missing_mask, GAP_DILATION)
        contours, _ = cv2.findContours(gap_mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        gap_sizes = np.reshape([cv2.boundingRect(contour)[2:] for contour in contours], (-1, 2))
        table_size = np.array(cv2.boundingRect(self.rule_mask.view(np.uint8))[2:])
        max_gap_size = np.maximum(
            SETTINGS.max_gap_fraction * table_size, 2 * SETTINGS.field_neighbourhood
        )
        return bool((gap_sizes > max_gap_size).any())


def build_box_mask(boxes: Ints, margin: int, shape: tuple[int, ...]) -> Mask:
    """Return a mask of `shape` that is true within `margin` pixels of any of the (n, 4) `boxes`."""
    mask = np.zeros(shape, bool)
    for box in boxes:
        mask[_get_box_slices(box, margin)] = True
    return mask


def _detect_field_rules(darkness: GreyImage, print_mask: Mask, field_mask: Mask) -> Mask:
    """Return the rules connected to the fields, without the faint ones that a copy may lose."""
    horizontal_lines = _extract_lines(print_mask, HORIZONTAL_KERNEL)
    vertical_lines = _extract_lines(print_mask, VERTICAL_KERNEL)
    rules = print_mask & (cv2.max(horizontal_lines, vertical_lines) > 0)
    if (rules & field_mask).any():
        rule_darkness = np.percentile(darkness[rules & field_mask], DARK_RULE_PERCENTILE)
        rules &= darkness > SETTINGS.min_relative_rule_darkness * rule_darkness
    _, labels = cv2.connectedComponents(_dilate(rules, OFFSET_DILATION))
    return np.asarray(rules & np.isin(labels, labels[rules & field_mask]))


def _extract_lines(image: GreyImage | Mask, kernel_shape: tuple[int, int]) -> GreyImage:
    """Return the strokes of `image` that contain a straight line of `kernel_shape`."""
    kernel = np.ones(kernel_shape, np.uint8)
    opened = cv2.morphologyEx(_dilate(image, SKEW_DILATION), cv2.MORPH_OPEN, kernel)
    return np.asarray(opened, np.uint8)


def _dilate(image: GreyImage | Mask, kernel_size: int) -> GreyImage:
    kernel = np.ones((kernel_size, kernel_size), np.uint8)
    return np.asarray(cv2.dilate(image.view(np.uint8), kernel), np.uint8)


def _get_box_slices(box: Ints, margin: int) -> tuple[slice, slice]:
    x, y, width, height = box.tolist()
    rows = slice(max(y - margin, 0), y + height + margin)
    columns = slice(max(x - margin, 0), x + width + margin)
    return rows, columns


def _correlate_pixels(reference: GreyImage, scan: GreyImage) -> float:
    """Return the Pearson correlation of two pixel vectors; 0 if they are empty or constant."""
    if not reference.size:
        return 0
    centered_reference = reference - np.float32(reference.mean())
    centered_scan = scan - np.float32(scan.mean())
    norm_product = np.linalg.norm(centered_reference) * np.linalg.norm(centered_scan)
    return float(centered_reference @ centered_scan / (norm_product + 1))
