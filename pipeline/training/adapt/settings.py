"""Every setting of fine-tuning."""

from dataclasses import dataclass

from recognize.models.optimize import MLPSettings

# The weight decay of both pulls towards the initial weights.
_CLASSIFIER_SETTINGS = MLPSettings(
    epochs=3, batch_size=256, learning_rate=1e-3, weight_decay=2, dropout=0.3
)
_CONFIDENCE_SETTINGS = MLPSettings(epochs=20, batch_size=128, learning_rate=3e-4, weight_decay=10)


@dataclass(frozen=True)
class FineTuningSettings:
    """Each comment gives the unit, then what raising the value does."""

    # Segmentation.
    max_candidate_count: int = 150_000  # more of a large set is used, with more time and memory
    min_line_height: float = 0.25  # of the image's height; fewer images are also read as a line

    # Forced alignment.
    max_mislabelled_fraction: float = 0.1  # of the images; the lenient alignment is used less
    min_aligned_fraction: float = 0.3  # of an image's text; more images are skipped

    # The MLP's training rows.
    rows_per_glyph: int = 16  # augmented copies; generalizes better, but is slower
    max_row_count: int = 200_000  # rows from labelled images; takes more time and memory
    placed_digit_fraction: float = 0.3  # of the single digits; they count for more on a page

    # Rehearsal.
    rehearsal_page_count: int = 200  # generated pages; less is forgotten, but it is slower
    rehearsal_rows_per_page: int = 16  # generated single digits; likewise

    # Optimization.
    classifier: MLPSettings = _CLASSIFIER_SETTINGS
    half_strength_digit_count: int = 300  # labelled digits; a small set changes the MLP less

    # Calibration.
    prior_number_count: int = 30  # held-out numbers; the old calibration counts for more
    glyph_weight_sigma: float = 0.5  # of its prior; a few held-out digits move the weight further
    label_noise: float = 0.01  # probability; a mislabelled digit moves the weight less
    max_separator_doubt: float = 0.1  # odds; more readings count as right on their digits alone
    wrong_odds_factor: float = 2  # on the fitted odds of a wrong reading; more numbers are marked
    confidence: MLPSettings = _CONFIDENCE_SETTINGS


DEFAULT_SETTINGS = FineTuningSettings()
