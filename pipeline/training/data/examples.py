"""Images labelled with their numbers, loaded from a truth.csv or from a corrections file."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from recognize.pipeline.documents.forms.reader import Form
from recognize.pipeline.errors import InputError
from recognize.pipeline.geometry import Box, enclose_boxes
from recognize.pipeline.load.document import Document
from recognize.pipeline.review.corrections import Correction, read_corrections
from recognize.pipeline.review.crops import convert_to_pixel_box, corrected_crops
from recognize.pipeline.training.data import truth_csv
from recognize.pipeline.values import ImageArray, Page

# All three are in heights of the label's box.
_CORRECTION_MARGIN = 1.5  # around a correction: its neighbours, and any digit that was missed
_MAX_LINE_CROP_HEIGHT = 3  # a taller crop may hold other lines
_MAX_LINE_CROP_PADDING = 2.5  # left plus right; a wider crop may hold other numbers


@dataclass(frozen=True, eq=False)
class Example:
    """A labelled page, or a labelled region of one."""

    name: str  # tells the user where to find the label
    numbers: tuple[str, ...]  # in reading order
    has_exact_text: bool  # if not, the image may show signs and separators that `numbers` lacks
    path: Path
    page_number: int = 1
    crop: ImageArray | None = None  # for a correction or a field: the upright page around it
    label_box: Box | None = None  # the region of `crop` that `numbers` describes
    field: str | None = None  # the name of the form's field, if the region is one

    def load_page(self) -> Page:
        """Return the crop, or load the page. Thousands of cached pages would not fit in memory."""
        if self.crop is not None:
            return Page.of(self.crop)
        return _load_file_page(self.path, self.page_number)

    @property
    def fits_line_layout(self) -> bool:
        """Whether the image holds one number and little else, so that layout line can read it."""
        if self.crop is not None and self.label_box is not None:
            crop_height, crop_width = self.crop.shape[:2]
            _, _, width, height = self.label_box
            is_too_tall = crop_height > _MAX_LINE_CROP_HEIGHT * height
            is_too_wide = crop_width > width + _MAX_LINE_CROP_PADDING * height
            if is_too_tall or is_too_wide:
                return False
        return len(self.numbers) == 1 and not self.field


@dataclass(frozen=True, eq=False)
class ExampleSet:
    """The examples of one truth.csv or corrections file."""

    name: str
    examples: list[Example]
    unlocated_fields: Sequence[Example] = ()  # fields that were not found on their page
    warnings: Sequence[str] = ()  # the reasons why they were not found


def is_example_source(path: Path) -> bool:
    """Return whether `path` is for `load_examples`, and not a set of single digits."""
    if path.is_dir():
        return (path / truth_csv.TRUTH_FILE_NAME).exists()
    return path.suffix.lower() in (".csv", ".tsv", ".json")


def load_examples(path: Path, form: Form | None = None) -> ExampleSet:
    """Load a corrections file, a truth.csv, or the truth.csv in the directory `path`.

    With a `form`, each page is aligned with it and the labelled fields are cropped.
    """
    field_names = form.template.names if form else ()
    if path.is_file() and path.suffix.lower() == ".json":
        examples = _load_correction_examples(path, field_names)
    else:
        examples = _load_truth_examples(path, field_names)
    warnings: list[str] = []
    if form:
        examples, warnings = _attach_field_crops(examples, form)
    located = [example for example in examples if not example.field or example.crop is not None]
    unlocated = [example for example in examples if example.field and example.crop is None]
    if unlocated:
        warnings.append(f"{path}: {len(unlocated):,} fields could not be located on their page")
    return ExampleSet(str(path), located, unlocated_fields=unlocated, warnings=warnings)


def group_by_page(examples: Sequence[Example]) -> list[list[Example]]:
    """Return the examples of each page, sorted by path and page number."""

    def get_page_key(example: Example) -> tuple[Path, int]:
        return example.path, example.page_number

    return [list(group) for _, group in groupby(sorted(examples, key=get_page_key), get_page_key)]


def deduplicate_examples(examples: list[Example]) -> list[Example]:
    """Return the last label of each page, field or crop. Each saved review repeats earlier ones."""
    examples_by_region = {}
    for example in examples:
        region = example.field or (None if example.crop is None else example.crop.tobytes())
        examples_by_region[example.path.resolve(), example.page_number, region] = example
    return list(examples_by_region.values())


def _load_file_page(path: Path, page_number: int) -> Page:
    with closing(Document(path)) as document:
        return document.load_page(page_number)


def _attach_field_crops(examples: list[Example], form: Form) -> tuple[list[Example], list[str]]:
    """Return the examples with their fields cropped, and the errors of pages that do not align.

    A field that is not located keeps the crop of its correction, if it has one.
    """
    cropped_examples = [example for example in examples if not example.field]
    warnings = []
    for page_examples in group_by_page([example for example in examples if example.field]):
        page = _load_file_page(page_examples[0].path, page_examples[0].page_number)
        try:
            crops = _crop_verified_fields(form, page)
        except InputError as error:
            crops = {}
            warnings.append(str(error))
        for example in page_examples:
            crop, label_box = crops.get(str(example.field), (example.crop, example.label_box))
            cropped_examples.append(replace(example, crop=crop, label_box=label_box))
    return cropped_examples, warnings


def _crop_verified_fields(form: Form, page: Page) -> dict[str, tuple[ImageArray, Box]]:
    """Return, by field name, the crop around each verified field and the field's box in it."""
    crops = {}
    for index, location in enumerate(form.locate_fields(page)):
        if location.is_verified:
            crop, localizer = form.crop_field(page, location.to_page, index)
            field_box = tuple(localizer.field_boxes[0].tolist())
            crops[form.template.names[index]] = crop.image, field_box
    return crops


def _load_truth_examples(path: Path, field_names: Sequence[str]) -> list[Example]:
    csv_path = path / truth_csv.TRUTH_FILE_NAME if path.is_dir() else path
    rows = truth_csv.read_truth_csv(csv_path, field_names)
    # A file with no sign or separator at all may have been labelled with the digits only.
    has_exact_text = any(
        row.field or not number.isdigit() for row in rows for number in row.numbers
    )
    examples = []
    for row in rows:
        with closing(Document(row.path)) as document:
            page_count = document.page_count
        page_number = row.page or 1
        if page_number > page_count or (page_count > 1 and not row.page):
            cause = f"{row.path.name} has pages 1 to {page_count}; give one in a column named page"
            raise InputError(str(csv_path), f"row {row.row_number}: {cause}")
        example = Example(
            name=f"{csv_path} row {row.row_number} ({row.path.name})",
            numbers=tuple(row.numbers),
            has_exact_text=has_exact_text,
            path=row.path,
            page_number=page_number,
            field=row.field,
        )
        examples.append(example)
    return examples


def _load_correction_examples(path: Path, field_names: Sequence[str]) -> list[Example]:
    # A number that was added and then deleted is no evidence about the ink in its box.
    corrections = [
        correction
        for correction in read_corrections(path)
        if correction.text or not correction.is_new
    ]
    if not corrections:
        raise InputError(str(path), "holds no corrections")
    corrections = _remove_merged_fragments(corrections)
    for correction in corrections:
        if field_names and correction.field and correction.field not in field_names:
            raise InputError(str(path), f"the template has no field {correction.field!r}")

    examples = [
        _build_correction_example(path, correction, crop)
        for correction, crop in corrected_crops(corrections, _CORRECTION_MARGIN)
    ]
    for correction in corrections:
        if not correction.box:
            examples.append(_build_correction_example(path, correction, crop=None))
    return examples


def _build_correction_example(path: Path, correction: Correction, crop: Page | None) -> Example:
    if correction.field:
        description = correction.field
    elif correction.reading:
        description = f"read as {correction.reading}"
    else:
        description = f"added {correction.text}"
    return Example(
        name=f"{path} ({correction.file}, {description})",
        numbers=tuple(correction.text.split()),
        has_exact_text=True,
        path=correction.path,
        page_number=correction.page,
        crop=crop.image if crop else None,
        label_box=convert_to_pixel_box(crop, correction.box) if crop and correction.box else None,
        field=correction.field,
    )


def _remove_merged_fragments(corrections: list[Correction]) -> list[Correction]:
    """Drop the rejections of fragments whose digits were retyped into a neighbouring number.

    Such a rejection would wrongly label the fragment's digits as no number.
    """
    extended_by_page = defaultdict(list)
    for correction in corrections:
        if correction.reading and len(correction.text) > len(correction.reading):
            extended_by_page[correction.path, correction.page].append(correction)

    def is_merged(correction: Correction) -> bool:
        extended = extended_by_page[correction.path, correction.page]
        return not correction.text and any(_is_fragment_of(correction, whole) for whole in extended)

    return [correction for correction in corrections if not is_merged(correction)]


def _is_fragment_of(fragment: Correction, whole: Correction) -> bool:
    """Return whether `whole.text` contains `fragment.reading`, and their boxes fit that text."""
    if not (fragment.reading and fragment.reading in whole.text and fragment.box and whole.box):
        return False
    # Indices into a box, which swap on a page that lies sideways.
    length_index, height_index = (2, 3) if whole.turned % 180 == 0 else (3, 2)
    text_height = max(fragment.box[height_index], whole.box[height_index])
    union = enclose_boxes([fragment.box, whole.box])
    is_one_line = union[height_index] < 2 * text_height
    is_near = union[length_index] < 2 * text_height * len(whole.text)
    return is_one_line and is_near
