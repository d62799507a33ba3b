"""The thresholds of the single-digit localizer, in the order in which it applies them."""

from dataclasses import dataclass

from recognize.features.normalize import GLYPH_SIZE


@dataclass(frozen=True)
class SingleDigitSettings:
    """Each comment gives the unit, then the effect of raising the value."""

    # Image size.

    # Pixels. Larger images skip the vectorized path for clean crops. Raising it tries more on it.
    max_clean_crop_size: int = 4 * GLYPH_SIZE
    # Pixels. Images are downscaled by their longer side's multiple of this. Raising it keeps
    # thinner strokes, and is slower.
    working_size: int = 1000

    # Background subtraction.

    # Pixels on the longer side of the thumbnail on which the background is estimated. Raising it
    # follows sharper shadows, and takes thick strokes for background.
    thumbnail_size: int = 48
    # Thumbnail pixels: half the width of the thickest stroke. Raising it keeps thicker strokes,
    # and takes narrow shadows for ink.
    closing_radius: int = 10
    # Fraction of the grey range: the mean residual up to which a median filter gives the
    # background. Raising it takes the polarity from that filter in tighter crops.
    max_median_residual: float = 0.15
    # Fraction of the grey range by which the mean must differ from the mid-level to decide the
    # polarity alone. Raising it lets the border decide more often.
    polarity_margin: float = 0.27
    # Grey levels. Raising it makes more faint images blank.
    min_ink_contrast: int = 12

    # Ruling.

    # Pixels. Up to this shorter side an image is a crop, whose strokes may span it. Raising it
    # leaves the ruling in larger images.
    max_unruled_size: int = 2 * GLYPH_SIZE
    # Fraction of a row or column that a rule may leave uncovered. Raising it removes shorter lines.
    max_rule_gap: float = 0.1
    # Fraction of the strongest ink. Raising it removes darker lines.
    max_rule_strength: float = 0.5

    # Connected components.

    # Fraction of the strongest ink at which the image is binarized. Raising it splits strokes at
    # their faint parts.
    binarization_level: float = 0.25
    # Fraction of each side in which a cell's frame may lie. Raising it finds frames further in.
    margin_width: float = 0.12
    # Fraction of the image's side that a frame spans. Raising it keeps more marginal lines.
    min_frame_length: float = 0.75
    # Fraction of a frame's length that the ink inside it may span. Raising it removes frames
    # that fit the digit more tightly.
    max_frame_fill: float = 0.85
    # Fraction of the digit's size: the gap across which any component joins it. Raising it
    # includes more detached strokes, and more specks.
    base_gap: float = 0.2
    # Further gap per unit of mass relative to the main component. Raising it includes heavy
    # components from further away.
    gap_per_mass: float = 2
    # Fraction of the main component's mass at which that gap stops growing. Raising it does the
    # same for the heaviest ones only.
    max_relative_mass: float = 0.3
    # Fraction of the main component's mean ink below which a component is faint. Raising it makes
    # more components faint.
    faint_strength: float = 0.55
    # Fraction of the digit's size: the gap for a faint component. Raising it includes more ruling.
    faint_gap: float = 0.05
    # Multiple of the main component's size. Raising it lets longer components join the digit.
    max_relative_length: float = 2

    # Blank images.

    # Fraction of the digit's mass that its main component holds. Raising it takes more
    # fragmented ink for dust.
    min_main_mass: float = 0.05
    # Pixels on the longer side. Raising it takes larger marks for specks.
    min_digit_size: int = 5
    # Fraction of its bounding square above which a mark is a blob. Raising it makes fewer blobs.
    min_blob_fill: float = 0.5
    # Fraction of the image's longer side. Raising it takes larger blobs for specks.
    min_blob_size: float = 0.1

    def compute_min_blob_size(self, image_size: int) -> float:
        """Return the size in pixels below which a blob is a speck, given the longer image side."""
        return max(self.min_blob_size * image_size, self.min_digit_size)


DEFAULT_SETTINGS = SingleDigitSettings()
