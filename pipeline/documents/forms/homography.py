"""Propose homographies from the reference to a scan, assuming that the page is flat.

The hypotheses come from the image sizes, from table outlines, and from ORB feature matches.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.documents.forms.image_operations import warp_image
from recognize.pipeline.documents.forms.settings import ALIGNMENT_SETTINGS as SETTINGS
from recognize.pipeline.geometry import Transform
from recognize.pipeline.resize import scale_image
from recognize.pipeline.values import Floats, GreyImage

Matches = tuple[Floats, Floats]  # corresponding (n, 2) points of the reference and of the scan

PIXEL_CENTER = 0.5  # added to OpenCV's coordinates, which put a pixel's center at an integer
QUARTER_TURNS = (0, 2, 1, 3)  # in order of preference: upright, upside down, sideways


class _Keypoints(NamedTuple):
    points: Floats  # (n, 2)
    descriptors: Any  # (n, 32) bytes, or None if n is 0


class HomographyEstimator:
    """Matches scans to one reference. All images are outputs of `equalize_local_contrast`."""

    def __init__(self, reference: GreyImage) -> None:
        self._reference = reference
        self._outlines = _find_quadrilaterals(reference, SETTINGS.min_reference_outline_area)[:1]
        self._keypoints = _detect_keypoints(reference)

    def propose_homographies(self, scan: GreyImage) -> tuple[list[Transform], Matches]:
        """Return homographies from the reference to `scan`, best first, and the feature matches."""
        y_scale, x_scale = np.divide(scan.shape, self._reference.shape)
        matches = _match_keypoints(self._keypoints, _detect_keypoints(scan))
        hypotheses = [
            geometry.build_scaling(x_scale, y_scale),
            *self._propose_from_outlines(scan),
            *_propose_from_matches(*matches),
        ]
        return self._select_best(scan, hypotheses), matches

    def _select_best(self, scan: GreyImage, hypotheses: list[Transform]) -> list[Transform]:
        """Return the plausible hypotheses under which the downscaled images correlate best."""
        small_reference = scale_image(self._reference, SETTINGS.ranking_scale)

        def compute_correlation(to_scan: Transform) -> float:
            warped = warp_image(scan, to_scan, self._reference.shape)
            small_scan = scale_image(warped, SETTINGS.ranking_scale)
            correlation = cv2.matchTemplate(small_scan, small_reference, cv2.TM_CCOEFF_NORMED)
            # Rounding ties the rotations of a symmetric form, so that the upright one stays first.
            return round(float(correlation[0, 0]), 2)

        plausible = filter(self._is_plausible, hypotheses)
        ranked = sorted(plausible, key=compute_correlation, reverse=True)
        return ranked[: SETTINGS.hypothesis_count]

    def _propose_from_outlines(self, scan: GreyImage) -> list[Transform]:
        """Match table outlines, since the keypoints of a large grid are all alike."""
        hypotheses: list[Transform] = []
        for reference_corners in self._outlines:
            scan_outlines = _find_quadrilaterals(scan, SETTINGS.min_scan_outline_area)
            for scan_corners in scan_outlines[: SETTINGS.scan_outline_count]:
                for quarter_turns in QUARTER_TURNS:
                    rotated_corners = np.roll(scan_corners, quarter_turns, axis=0)
                    matrix = cv2.getPerspectiveTransform(reference_corners, rotated_corners)
                    hypotheses.append(np.asarray(matrix, np.float64))
        return hypotheses

    def _is_plausible(self, to_scan: Transform) -> bool:
        """Return whether the projected page is convex, not mirrored, and of a plausible area."""
        height, width = self._reference.shape
        corners = np.array([[0, 0], [width, 0], [width, height], [0, height]])
        outline = geometry.transform_points(corners, to_scan).astype(np.float32)
        area_ratio = cv2.contourArea(outline, oriented=True) / (height * width)
        has_plausible_area = SETTINGS.min_area_ratio < area_ratio < SETTINGS.max_area_ratio
        return cv2.isContourConvex(outline) and has_plausible_area


def fit_homography(points: Floats, targets: Floats) -> Transform | None:
    """Return the RANSAC homography from (n, 2) `points` to `targets`, or None if there is none."""
    if len(points) < SETTINGS.min_match_count:
        return None
    matrix, _ = cv2.findHomography(
        points,
        targets,
        method=cv2.USAC_DEFAULT,
        ransacReprojThreshold=SETTINGS.max_reprojection_error,
    )
    return None if matrix is None else np.asarray(matrix, np.float64)


def _propose_from_matches(reference_points: Floats, scan_points: Floats) -> list[Transform]:
    """Fit a homography, and an affine transform, which extrapolates clustered matches better."""
    homography = fit_homography(reference_points, scan_points)
    if homography is None:
        return []
    # An affine transform cannot model perspective, so its inliers have larger errors.
    affine, _ = cv2.estimateAffine2D(
        reference_points, scan_points, ransacReprojThreshold=2 * SETTINGS.max_reprojection_error
    )
    if affine is None:
        return [homography]
    return [homography, np.vstack([affine, (0, 0, 1)])]


def _find_quadrilaterals(image: GreyImage, min_area_fraction: float) -> list[Floats]:
    """Return the (4, 2) corners of each large outline, top left first; the largest comes first."""
    ink_mask = (image > SETTINGS.min_outline_darkness).astype(np.uint8)
    contours, _ = cv2.findContours(ink_mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    min_area = min_area_fraction * image.size
    # An outer contour runs anticlockwise, so its signed area is negative; a hole's is positive.
    large_contours = [
        contour for contour in contours if -cv2.contourArea(contour, oriented=True) > min_area
    ]
    quadrilaterals = []
    for contour in sorted(large_contours, key=cv2.contourArea, reverse=True):
        hull = cv2.convexHull(contour, clockwise=True)
        tolerance = SETTINGS.outline_tolerance * cv2.arcLength(hull, closed=True)
        corners = cv2.approxPolyDP(contour, tolerance, closed=True)[:, 0]
        if len(corners) == 4:
            top_left_index = corners.sum(axis=1).argmin()
            ordered_corners = np.roll(corners, -top_left_index, axis=0)
            quadrilaterals.append(ordered_corners.astype(np.float32) + PIXEL_CENTER)
    return quadrilaterals


def _detect_keypoints(image: GreyImage) -> _Keypoints:
    detector = cv2.ORB.create(nfeatures=SETTINGS.keypoint_count, scaleFactor=1.25, nlevels=4)
    keypoints, descriptors = detector.detectAndCompute(image, None)
    points = np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2)
    return _Keypoints(points + PIXEL_CENTER, descriptors)


def _match_keypoints(reference: _Keypoints, scan: _Keypoints) -> Matches:
    """Return the nearest-neighbour matches that pass Lowe's ratio test."""
    index_pairs = []
    if min(len(reference.points), len(scan.points)) >= SETTINGS.min_match_count:
        matcher = cv2.BFMatcher(cv2.NORM_HAMMING)
        index_pairs = [
            (best.queryIdx, best.trainIdx)
            for best, second in matcher.knnMatch(reference.descriptors, scan.descriptors, k=2)
            if best.distance < SETTINGS.max_distance_ratio * second.distance
        ]
    reference_indices, scan_indices = np.array(index_pairs, int).reshape(-1, 2).T
    return reference.points[reference_indices], scan.points[scan_indices]
