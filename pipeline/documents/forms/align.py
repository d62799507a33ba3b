"""Locate the reference's fields on a scan.

Each homography hypothesis is refined, extended with a flow for curl and folds, and verified. The
best fit gives each field a transform. The search runs on downscaled working images.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recognize.pipeline import geometry
from recognize.pipeline.documents.forms.flow import (
    BlockMatcher,
    dewarp_scan,
    fit_flow,
    has_discontinuity,
    sample_flow,
    smooth_flow,
)
from recognize.pipeline.documents.forms.homography import HomographyEstimator, fit_homography
from recognize.pipeline.documents.forms.image_operations import (
    compute_darkness,
    compute_local_scale,
    equalize_local_contrast,
    warp_image,
)
from recognize.pipeline.documents.forms.settings import ALIGNMENT_SETTINGS as SETTINGS
from recognize.pipeline.documents.forms.verification import (
    AlignmentQuality,
    AlignmentVerifier,
    build_box_mask,
)
from recognize.pipeline.errors import InputError, UsageError
from recognize.pipeline.geometry import Box, Transform
from recognize.pipeline.resize import resize_image
from recognize.pipeline.values import Floats, GreyImage, Ints, Page

_OTHER_FORM_MESSAGE = (
    "the page does not match the template's reference: if it is that form, "
    "scan it again, whole and sharp; if not, give it a template of its own"
)
_OTHER_EDITION_MESSAGE = (
    "the page does not match the template's reference, as its rules lie elsewhere: "
    "scan it again, flat and uncovered; or, if it is another edition, give it a template of its own"
)


@dataclass(frozen=True, eq=False)
class FieldLocation:
    """The position of one field on a page."""

    to_page: Transform  # from the template's pixels to `Page.pixels`; valid only near this field
    is_verified: bool = True  # false if the rules around it are occluded or displaced


@dataclass(frozen=True, eq=False)
class _Fit:
    """One alignment of the working reference to a page, with the evidence for it."""

    to_page: Transform  # applied after the flow
    flow: Floats
    quality: AlignmentQuality
    has_discontinuity: bool  # the flow has a step within a table that holds a field
    inlier_count: int  # feature matches that agree with the fit

    @property
    def is_complete(self) -> bool:
        """Whether every field is aligned, and nothing suggests a shift by a whole row."""
        # With enough inliers, a missing rule is occluded and does not indicate a shifted table.
        is_confirmed = self.inlier_count >= SETTINGS.min_inlier_count and self.quality.is_precise
        if self.quality.has_missing_rule and not is_confirmed:
            return False
        return all(self.quality.fields_aligned) and not self.has_discontinuity

    @property
    def is_conclusive(self) -> bool:
        """Whether the search can stop at this fit."""
        correlates_well = self.quality.correlation > SETTINGS.conclusive_correlation
        return self.is_complete and self.quality.is_precise and correlates_well

    @property
    def is_usable(self) -> bool:
        """Whether the tables match the reference's, though some fields may be occluded."""
        return self.is_complete or not (self.quality.has_missing_rule or self.has_discontinuity)

    @property
    def sort_key(self) -> tuple[bool, bool, float]:
        return self.is_complete, self.quality.is_precise, self.quality.correlation


class FormAligner:
    """Aligns pages to one reference. It holds only arrays, so it can be pickled for workers."""

    def __init__(self, reference: Page, field_boxes: Sequence[Box]) -> None:
        """`field_boxes` are in viewer pixels. Raises UsageError if `reference` is nearly blank."""
        darkness, to_pixels = _build_working_image(reference.pixels)
        to_viewer = geometry.compose_transforms(reference.to_viewer, to_pixels)
        self._from_viewer = np.linalg.inv(to_viewer)
        self._boxes = geometry.transform_boxes(np.array(field_boxes), self._from_viewer)
        self._shape = darkness.shape
        self._verifier = AlignmentVerifier(darkness, self._boxes)
        if self._verifier.has_too_little_print:
            raise UsageError("the reference has too little print to align scans by")
        equalized = equalize_local_contrast(darkness)
        near_fields = build_box_mask(self._boxes, SETTINGS.field_neighbourhood, self._shape)
        self._homography_estimator = HomographyEstimator(equalized)
        self._wide_matcher = BlockMatcher(equalized, SETTINGS.wide_search)
        self._coarse_matcher = BlockMatcher(darkness, SETTINGS.coarse_search)
        self._fine_matcher = BlockMatcher(darkness, SETTINGS.fine_search, mask=near_fields)

    def locate_fields(self, page: Page) -> list[FieldLocation]:
        """Return each field's location on `page`. Raises InputError if it is not this form."""
        fit = self._find_best_fit(page)
        locations = []
        for box, is_aligned in zip(self._boxes, fit.quality.fields_aligned, strict=True):
            to_page = fit.to_page @ _fit_local_affine(box, fit.flow) @ self._from_viewer
            locations.append(FieldLocation(to_page, is_verified=is_aligned))
        return locations

    def _find_best_fit(self, page: Page) -> _Fit:
        correlated_fits: list[_Fit] = []
        usable_fits: list[_Fit] = []
        for new_fit in self._generate_fits(page.pixels):
            if new_fit.quality.correlation > SETTINGS.min_correlation:
                correlated_fits.append(new_fit)
                best_correlation = max(fit.quality.correlation for fit in correlated_fits)
                min_correlation = best_correlation - SETTINGS.max_correlation_deficit
                usable_fits = [
                    fit
                    for fit in correlated_fits
                    if fit.is_usable and fit.quality.correlation > min_correlation
                ]
            if any(fit.is_conclusive for fit in usable_fits):
                break
        if not usable_fits:
            message = _OTHER_EDITION_MESSAGE if correlated_fits else _OTHER_FORM_MESSAGE
            raise InputError(page.file, message)
        return max(usable_fits, key=lambda fit: fit.sort_key)

    def _generate_fits(self, pixels: GreyImage) -> Iterator[_Fit]:
        """Yield two fits per homography, lazily, so that the caller can stop early."""
        for to_page, reference_points, page_points in self._generate_homographies(pixels):
            # Give the form the reference's size, whatever fraction of its photo it fills.
            page_scale = compute_local_scale(self._boxes[:, :2].mean(axis=0), to_page)
            zoom = max(pixels.shape) / SETTINGS.working_size / page_scale
            darkness, to_pixels = _build_working_image(pixels, min(zoom, SETTINGS.max_zoom))
            scan = equalize_local_contrast(darkness)
            to_scan = np.linalg.inv(to_pixels) @ to_page
            targets = geometry.transform_points(page_points, np.linalg.inv(to_page))

            # Start from a zero flow. Beyond a deep fold, block matching may then converge on the
            # wrong row, so the second fit starts from the feature matches.
            for match_count in 0, len(targets):
                initial_flow = fit_flow(
                    reference_points[:match_count], targets[:match_count], self._shape
                )
                flow, quality = self._refine_flow(scan, to_scan, initial_flow)
                if not quality.is_precise:  # a few tiles may have matched the wrong rule
                    flow, quality = self._refine_flow(scan, to_scan, smooth_flow(flow))
                displaced_points = reference_points + sample_flow(reference_points, flow)
                residuals = np.linalg.norm(displaced_points - targets, axis=1)
                yield _Fit(
                    to_page=to_page,
                    flow=flow,
                    quality=quality,
                    has_discontinuity=has_discontinuity(flow, self._verifier.rule_mask),
                    inlier_count=int((residuals < SETTINGS.fine_search.max_shift).sum()),
                )

    def _generate_homographies(
        self, pixels: GreyImage
    ) -> Iterator[tuple[Transform, Floats, NDArray[Any]]]:
        """Yield a homography to `pixels`, with matched points of the reference and of `pixels`."""
        for zoom in SETTINGS.zooms:
            darkness, to_pixels = _build_working_image(pixels, zoom)
            scan = equalize_local_contrast(darkness)
            hypotheses, matches = self._homography_estimator.propose_homographies(scan)
            reference_points, scan_points = matches
            page_points = geometry.transform_points(scan_points, to_pixels)
            for hypothesis in hypotheses:
                refined = self._refine_homography(scan, hypothesis)
                to_scan = max(refined, hypothesis, key=partial(self._score_homography, scan))
                yield to_pixels @ to_scan, reference_points, page_points

    def _score_homography(self, scan: GreyImage, to_scan: Transform) -> float:
        warped = warp_image(_reserve_zero(scan), to_scan, self._shape)
        return self._verifier.compute_correlation(warped)

    def _refine_homography(self, scan: GreyImage, to_scan: Transform) -> Transform:
        """Refit `to_scan` to tile matches, which extends a locally correct fit over the page."""
        for _ in range(SETTINGS.max_search_repeats):
            warped = warp_image(scan, to_scan, self._shape)
            points, targets = self._wide_matcher.find_matches(warped)
            correction = fit_homography(points, targets)
            if correction is None:
                break
            to_scan = geometry.compose_transforms(to_scan, correction)
            displacements = geometry.transform_points(points, correction) - points
            if np.abs(displacements).max() < SETTINGS.coarse_search.max_shift:
                break
        return to_scan

    def _refine_flow(
        self, scan: GreyImage, to_scan: Transform, initial_flow: Floats
    ) -> tuple[Floats, AlignmentQuality]:
        """Return the flow after coarse and fine block matching, and its quality."""
        dewarp = partial(dewarp_scan, _reserve_zero(scan), to_scan)
        initial_warped = dewarp(initial_flow)
        flow = initial_flow
        warped = initial_warped
        for _ in range(SETTINGS.max_search_repeats):
            update = self._coarse_matcher.estimate_flow(warped)
            flow = flow + update
            warped = dewarp(flow)
            field_updates = sample_flow(self._boxes[:, :2], update)
            if np.abs(field_updates).max() < SETTINGS.fine_search.max_shift:
                break
        flow = flow + self._fine_matcher.estimate_flow(warped)
        warped = dewarp(flow)

        # Block matching can diverge in a fine grid that is full of writing.
        initial_correlation = self._verifier.compute_correlation(initial_warped)
        if initial_correlation > self._verifier.compute_correlation(warped):
            return initial_flow, self._verifier.measure_quality(initial_warped)
        return flow, self._verifier.measure_quality(warped)


def _build_working_image(pixels: GreyImage, zoom: float = 1) -> tuple[GreyImage, Transform]:
    """Return the darkness of `pixels` at `zoom` times the working size, and the transform back.

    Each side is rounded to a whole number of tiles.
    """
    stride = SETTINGS.wide_search.tile_stride
    tiles_per_pixel = zoom * SETTINGS.working_size / max(pixels.shape) / stride
    tile_counts = np.rint(np.multiply(pixels.shape, tiles_per_pixel)).clip(1).astype(int)
    shape = (tile_counts * stride).tolist()
    darkness = compute_darkness(resize_image(pixels, shape))
    y_scale, x_scale = np.divide(pixels.shape, shape)
    return darkness, geometry.build_scaling(x_scale, y_scale)


def _reserve_zero(scan: GreyImage) -> GreyImage:
    """Raise 0 to 1, so that after warping, 0 identifies the pixels outside the scan."""
    return np.maximum(scan, 1)


def _fit_local_affine(box: Ints, flow: Floats) -> Transform:
    """Return the least-squares affine approximation of `flow`, on a 5 x 5 grid over `box`."""
    unit_grid = np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1).T
    points = box[:2] + box[2:] * unit_grid
    targets = points + sample_flow(points, flow)
    homogeneous_points = np.column_stack([points, np.ones(len(points))])
    solution, *_ = np.linalg.lstsq(homogeneous_points, targets)
    return np.vstack([solution.T, (0, 0, 1)])
