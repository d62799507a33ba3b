"""The thresholds of form alignment, of a table's cell edges, and of field reading.

Each comment gives the setting's unit and the effect of raising it.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchLevel:
    """One level of coarse-to-fine block matching. Lengths are in pixels before downscaling."""

    downscale: int  # divisor of the image size. Higher: faster, and less precise.
    tile_stride: int  # between tile centers; tiles overlap by a third. Higher: a coarser flow.
    max_shift: int  # search radius. Higher: follows larger displacements, but is slower.
    # Tiles: the Gaussian sigma of the first and last flow update. Higher: a smoother flow.
    smoothing_sigmas: tuple[float, float]


@dataclass(frozen=True)
class AlignmentSettings:
    """Pixels are those of the working images, whose longer side is about `working_size`."""

    # --- Preprocessing
    # Pixels. Higher: more precise and slower; every other length then covers less of the page.
    working_size: int = 960
    # Scales of the scan, tried in order, for a form that fills more or less of its image than the
    # reference does. More entries: more framings are found, and a rejection takes longer.
    zooms: tuple[float, ...] = (1, 1.7, 0.6)
    # Scale. Higher: a form that is small in its photo is matched in more detail, but more slowly.
    max_zoom: float = 3
    # Pixels. Higher: wider marks, and eventually shadows, count as print.
    max_stroke_width: int = 15
    # Grey levels: the minimum divisor in normalization. Higher: amplifies faint marks less.
    min_divisor: int = 40

    # --- Homography
    # ORB keypoints per image. Higher: more matches, and slower.
    keypoint_count: int = 1500
    # Best over second-best descriptor distance (Lowe's ratio). Higher: more matches, more outliers.
    max_distance_ratio: float = 0.8
    # Matches needed to fit a homography. Higher: fewer, more reliable hypotheses.
    min_match_count: int = 8
    # Pixels: the RANSAC inlier threshold. Higher: tolerates more curl, and more wrong matches.
    max_reprojection_error: int = 10
    # Equalized darkness of an outline's pixels. Higher: faint table borders are ignored.
    min_outline_darkness: int = 80
    # Fractions of the image that an outline encloses. Higher: smaller tables are ignored.
    min_reference_outline_area: float = 0.25
    min_scan_outline_area: float = 0.08
    # Outlines of the scan that are tried. Higher: tolerates more other quadrilaterals; slower.
    scan_outline_count: int = 2
    # Fraction of an outline's perimeter. Higher: more curved outlines count as quadrilaterals.
    outline_tolerance: float = 0.02
    # Ratios of the projected to the original area. Higher: rejects more small hypotheses (minimum),
    # or fewer large ones (maximum).
    min_area_ratio: float = 0.03
    max_area_ratio: float = 30
    # Scale at which hypotheses are ranked. Higher: the ranking tolerates less misalignment.
    ranking_scale: float = 1 / 8
    # Hypotheses refined per zoom. Higher: more robust, and a rejection takes longer.
    hypothesis_count: int = 2

    # --- Flow
    wide_search: SearchLevel = SearchLevel(
        downscale=4, tile_stride=64, max_shift=64, smoothing_sigmas=(2, 1)
    )
    coarse_search: SearchLevel = SearchLevel(
        downscale=2, tile_stride=32, max_shift=24, smoothing_sigmas=(4, 1.2)
    )
    fine_search: SearchLevel = SearchLevel(
        downscale=1, tile_stride=32, max_shift=6, smoothing_sigmas=(2, 0.8)
    )
    # Repetitions of a search that has not converged. Higher: follows larger errors; slower.
    max_search_repeats: int = 3
    # Iterations of block matching and of kernel regression. Higher: anneals more gradually.
    flow_iterations: int = 5
    # A tile's standard deviation over the darkness of dark print. Higher: fewer tiles are matched.
    min_tile_contrast: float = 0.06
    # Correlation at which a tile counts as a match. Higher: fewer, more reliable matches.
    min_tile_correlation: float = 0.5
    # Log-likelihood per unit of correlation. Higher: a tile follows its best shift more strictly.
    likelihood_sharpness: int = 10
    # Weight of a zero update among the tiles' updates. Higher: sparse print moves the flow less.
    update_damping: float = 0.003
    # Pixels: the sigma of the regression kernel. Higher: a stiffer initial flow.
    kernel_sigma: int = 250
    # Ridge coefficient of the regression. Higher: the initial flow follows each match less.
    kernel_ridge: float = 0.01
    # Pixels. Higher: follows deeper folds, and admits more wrong matches.
    max_fold_shift: int = 160
    # Matches used in the regression. Higher: more detail, at cubic cost.
    max_regression_matches: int = 200
    # Tiles: the Gaussian sigma applied before a retry. Higher: removes larger local errors.
    retry_smoothing_sigma: int = 2
    # Pixels per tile. Higher: accepts sharper folds, and misses more skipped rows.
    max_flow_gradient: int = 6

    # --- Verification
    # Pixels around the fields in which print is compared. Higher: more distant print counts.
    field_neighbourhood: int = 64
    # Pixels around a field in which a rule belongs to it. Higher: neighbours' rules count too.
    rule_margin: int = 8
    # Pixels. Higher: fewer character strokes, and fewer small boxes, count as rules.
    min_rule_length: int = 31
    # Pixels of print near the fields. Higher: more references are rejected as too sparse.
    min_print_area: int = 62
    # Fraction of the darkness of the fields' darkest rules. Higher: more faint rules are ignored.
    min_relative_rule_darkness: float = 0.5
    # Equalized darkness of print in the reference. Higher: less print is required of a scan.
    min_reference_darkness: int = 120
    # Equalized darkness of a rule in a scan. Higher: more rules count as missing.
    min_scan_darkness: int = 40
    # Fractions of a field's rules that may be missing for it to be aligned, and for a fit to be
    # precise. A field that straddles two rows still finds half of them. Higher: more lenient.
    max_missing_fraction: float = 0.5
    max_precise_missing_fraction: float = 1 / 3
    # Fraction of the table's size from which a gap is a missing rule. Higher: more lenient.
    max_gap_fraction: float = 0.6

    # --- Selection of a fit
    # Correlation with the reference. Higher: more pages are rejected as another form.
    min_correlation: float = 0.45
    # Correlation that ends the search early. Higher: more hypotheses are tried; slower.
    conclusive_correlation: float = 0.6
    # Correlation below the best fit's. Higher: worse fits may be selected for their rules.
    max_correlation_deficit: float = 0.05
    # Feature matches that show a missing rule to be occluded. Higher: more pages are rejected.
    min_inlier_count: int = 30


@dataclass(frozen=True)
class FieldReadingSettings:
    """Pixels are those of a field's crop, which has the scan's resolution."""

    # --- Cropping
    # Horizontal and vertical, in the field's shorter side. Higher: keeps more overflowing writing.
    crop_margins: tuple[float, float] = (2.0, 0.7)
    # Fraction of the field that is on the page. Higher: more fields at an edge are marked.
    min_visible_fraction: float = 0.85

    # --- Assignment of segments to fields
    # Digit heights between the segments of a run. Higher: more writing is assigned as one unit.
    max_run_gap: float = 0.35
    # Characters of a run that two fields must each exceed for the run to be split between them.
    # Higher: more touching numbers go to one field.
    min_split_count: float = 1.5
    # Characters of a run per character inside a field. Higher: a field claims more outside writing.
    max_overflow_ratio: int = 3
    # Characters of a field's run inside another field. Higher: fewer overlaps are marked.
    max_overlap_count: float = 0.5
    # Gap within one number, in digit heights and in field heights; the larger applies, for small
    # digits in a large box. Higher: fewer fields are read as several numbers.
    max_number_gap: float = 2.5
    max_number_gap_in_field_heights: float = 1.5

    # --- Review
    # Confidence that a field's further numbers must exceed. Higher: more of them are discarded.
    min_extra_number_confidence: float = 0.5
    # Confidence cap of a field that has a review reason. Higher: its numbers rank as more reliable.
    max_marked_confidence: float = 0.5
    # Characters, summed over all orientations. Higher: fewer fields of a rotated page are marked.
    min_character_count: float = 0.5
    # Darkness, of 255. Higher: only darker ink counts as a blot.
    min_blot_darkness: int = 110
    # Solid ink area over the square of the field's shorter side. Higher: larger blots are ignored.
    max_solid_ink_fraction: float = 0.02
    # Multiple of the reference's solid ink that is subtracted. Higher: fewer blots are marked.
    reference_ink_weight: int = 2
    # Similarity to the reference's transcript, from 0 to 1, at which a word counts as printed.
    # Higher: more words are marked as unreadable writing.
    min_printed_similarity: float = 0.7


@dataclass(frozen=True)
class CellEdgeSettings:
    """Lengths in cells are multiples of the table's mean cell size in that direction."""

    # Pixels of the table's longer side. Higher: finds thinner rules on a large reference; slower.
    max_working_size: int = 2500
    # Darkness, of 255. Higher: fewer faint rules are found.
    min_rule_darkness: int = 24
    # Tangent of a rule's angle. Higher: follows a more tilted reference, and is slower.
    max_slope: float = 0.03
    # Pixels by which a rule may deviate from a straight line. Higher: more writing counts as rules.
    rule_tolerance: int = 2
    # Cells: the shortest part of a rule. Higher: ignores taller digits, and more broken rules.
    min_segment_length: float = 0.9
    # Fraction of the table that a rule crosses. Higher: more partial rules are ignored.
    min_rule_coverage: float = 0.5
    # Cells between the lines of a double rule. Higher: merges the rules of wider columns too.
    max_double_rule_gap: float = 0.12
    # Cells from a side of the box to its rule. Higher: the box may be drawn less precisely.
    max_border_shift: float = 0.3
    # Cells from an even edge to its rule, if the rule count does not fit. It must be below 0.5.
    # Higher: follows less regular rules, and more unrelated ones.
    max_edge_shift: float = 0.4
    # Cells along the reference's longer side, assumed while the cell counts are unknown.
    # Higher: counts smaller cells, and more digits as rules.
    assumed_cell_count: int = 35


CELL_EDGE_SETTINGS = CellEdgeSettings()
ALIGNMENT_SETTINGS = AlignmentSettings()
FIELD_READING_SETTINGS = FieldReadingSettings()
