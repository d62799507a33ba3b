"""Read a form: align the page, then run the chain on a crop around each field."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from os import PathLike

import numpy as np

from recognize.pipeline import geometry, runner
from recognize.pipeline.documents.constraints.resolver import ConstraintResolver
from recognize.pipeline.documents.constraints.value_constraints import ValueConstraint
from recognize.pipeline.documents.forms.align import FieldLocation, FormAligner
from recognize.pipeline.documents.forms.field_crops import (
    compute_crop_window,
    compute_visible_fraction,
    crop_page,
)
from recognize.pipeline.documents.forms.field_localizer import (
    TARGET_FIELD,
    FieldLocalizer,
    measure_solid_ink_fraction,
)
from recognize.pipeline.documents.forms.settings import FIELD_READING_SETTINGS as SETTINGS
from recognize.pipeline.documents.forms.template import Field, Template
from recognize.pipeline.documents.pipeline import Pipeline
from recognize.pipeline.documents.segment_groups import UNREADABLE_TEXT, is_empty_marker
from recognize.pipeline.errors import InputError, UsageError
from recognize.pipeline.geometry import Box, Transform
from recognize.pipeline.orientation import choose_quarter_turns
from recognize.pipeline.reasons import DiscardReason, ReviewReason
from recognize.pipeline.results import FieldDetail, Number, PageResult, Result
from recognize.pipeline.stages import Decoder, Source, Stage
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import DiscardedReading, Page, Reading

MAX_INLINE_VALUES = 100  # a page's result gives a longer value list as the path of its file


@dataclass(frozen=True, eq=False)
class FieldTrace:
    """The run of the chain on one field's crop, before any constraint is applied."""

    field: Field
    trace: Trace  # its page is the crop, whose `to_viewer` maps to the scan's viewer pixels
    box: Box  # of the field, in the crop
    unread: bool = False  # the field may hold a value even if no number was read
    doubt: str | None = None  # a review reason that applies whatever the confidence

    def build_numbers(self) -> tuple[Number, ...]:
        """Return the field's numbers, with boxes in the scan's viewer pixels."""
        numbers = self.trace.result().numbers
        if not numbers and self.unread:
            placeholder = Number(
                text=UNREADABLE_TEXT,
                confidence=0.0,
                needs_review=True,
                line=1,
                box=self.trace.page.viewer_box(self.box),
                digits=(),
            )
            numbers = (placeholder,)
        if self.doubt:
            numbers = tuple(
                replace(
                    number,
                    confidence=min(number.confidence, SETTINGS.max_marked_confidence),
                    needs_review=True,
                    doubt=self.doubt,
                )
                for number in numbers
            )
        return tuple(replace(number, field=self.field.name, cell=None) for number in numbers)


class Form:
    """Reads the fields of a template, with the stages and options of a pipeline."""

    def __init__(
        self, template: Template | str | PathLike[str], pipeline: Pipeline | None = None
    ) -> None:
        """`template` is a Template or the path of its file. Raises UsageError if it is invalid."""
        self.template = template if isinstance(template, Template) else Template.load(template)
        self.pipeline = pipeline or Pipeline()
        fields = self.template.fields
        boxes = [field.box for field in fields]
        self._boxes = np.array(boxes)
        self._decoders = [_create_field_decoder(self.pipeline, field) for field in fields]
        # The pipeline's value list, like its pattern, is the default for fields that have none.
        self._constraints = {
            field.name: ValueConstraint(
                range=field.range, values=field.constraint.values or self.pipeline.values
            )
            for field in fields
        }
        decimal = self.template.decimal or self.pipeline.decimal
        if self.pipeline.decimal not in (None, decimal):
            raise UsageError(
                f'the template has decimal = "{decimal}", '
                f'which conflicts with the option decimal = "{self.pipeline.decimal}"'
            )
        self._resolver = ConstraintResolver(self.pipeline.defaults.threshold, decimal)
        reference = self.template.reference
        self._aligner = FormAligner(reference, boxes) if reference else None

    def read(self, source: Source) -> Result:
        """Return the fields of every page of `source`."""
        return self.pipeline.read_pages_with(self.read_page, source)

    def read_page(self, page: Page) -> PageResult:
        """Return the fields of `page`. If it is not this form, it has an `error` and no numbers."""
        result = replace(Trace(page).result(self.pipeline.model_name), fields=self.template.names)
        try:
            field_traces = self.traces(page)
        except InputError as error:
            return replace(result, error=error.cause)
        for field_trace in field_traces:
            if field_trace.trace.error:
                raise field_trace.trace.error
        # Each field counts as one line.
        numbers = tuple(
            replace(number, line=line_number)
            for line_number, field_trace in enumerate(field_traces, 1)
            for number in field_trace.build_numbers()
        )
        result = replace(
            result,
            numbers=numbers,
            turned=_compute_rotation_degrees(field_traces[0].trace.page),
            decimal=self._resolver.decimal,
            field_details=tuple(map(self._build_field_detail, field_traces)),
        )
        return self._resolver.resolve_form(result, self._constraints, self.template.checks)

    def traces(self, page: Page, until: Stage | None = None) -> tuple[FieldTrace, ...]:
        """Run the chain on each field, through the stage `until`, and return the traces.

        Raises InputError if `page` is not this form.
        """
        locations = self.locate_fields(page)
        field_traces = [
            self._trace_field(page, location, index, until)
            for index, location in enumerate(locations)
        ]
        # If one field is not verified, the others may be shifted by a row.
        if not all(location.is_verified for location in locations):
            reason = ReviewReason.PARTIAL_MISALIGNMENT.value
            field_traces = [
                replace(field_trace, doubt=field_trace.doubt or reason)
                for field_trace in field_traces
            ]
        # Alignment cannot orient a page that has no reference, or a symmetric one.
        if _is_writing_rotated(field_traces):
            field_traces = [
                replace(
                    field_trace,
                    doubt=ReviewReason.NOT_UPRIGHT.value,
                    unread=field_trace.unread or _has_characters(field_trace.trace),
                )
                for field_trace in field_traces
            ]
        return tuple(field_traces)

    def locate_fields(self, page: Page) -> list[FieldLocation]:
        """Return each field's location on `page`.

        Raises InputError if `page` is not this form, or a field's center is outside it.
        """
        if self._aligner:
            locations = self._aligner.locate_fields(page)
        else:
            locations = [FieldLocation(np.linalg.inv(page.to_viewer))] * len(self._boxes)
        page_size = page.pixels.shape[::-1]
        for name, box, location in zip(self.template.names, self._boxes, locations, strict=True):
            center = geometry.transform_points(box[:2] + box[2:] / 2, location.to_page)
            if not ((center > 0) & (center < page_size)).all():
                message = f"field {name} lies outside the page"
                if self._aligner:
                    message += ": scan it again, with the whole form in the image"
                raise InputError(page.file, message)
        return locations

    def crop_field(self, page: Page, to_page: Transform, index: int) -> tuple[Page, FieldLocalizer]:
        """Return the rectified crop around the field at `index`, and its localizer for that crop.

        `to_page` maps the template's pixels to `page.pixels`.
        """
        box = self._boxes[index]
        # The layout "digit" treats the whole crop as one glyph, so it must hold nothing else.
        relative_margin = (0.0, 0.0) if self.pipeline.layout == "digit" else SETTINGS.crop_margins
        margin = np.array(relative_margin) * box[2:].min()
        to_template, shape = compute_crop_window(box, margin, to_page)
        crop = crop_page(page, geometry.compose_transforms(to_page, to_template), shape)

        target_first = np.roll(self._boxes, -index, axis=0)
        boxes = geometry.transform_boxes(target_first, np.linalg.inv(to_template))
        top_lefts = boxes[:, :2]
        bottom_rights = top_lefts + boxes[:, 2:]
        overlaps_crop = ((top_lefts < shape[::-1]) & (bottom_rights > 0)).all(axis=1)
        return crop, FieldLocalizer(self.pipeline.localizer, boxes[overlaps_crop])

    def _trace_field(
        self, page: Page, location: FieldLocation, index: int, until: Stage | None
    ) -> FieldTrace:
        """Run the chain on the field at `index`, and determine its review reason."""
        field = self.template.fields[index]
        crop, localizer = self.crop_field(page, location.to_page, index)
        box = tuple(localizer.field_boxes[TARGET_FIELD].tolist())
        chain = runner.ChainRunner(
            self.pipeline.loader,
            localizer,
            self.pipeline.extractor,
            self.pipeline.classifier,
            self._decoders[index],
            layout=self.pipeline.layout,
        )
        trace = chain.trace_upright(crop, until)
        reading = trace.reading
        if not reading:
            return FieldTrace(field, trace, box)

        has_pattern_mismatch = any(
            discarded.reason == DiscardReason.PATTERN_MISMATCH for discarded in reading.discarded
        )
        visible_fraction = compute_visible_fraction(page, location.to_page, self._boxes[index])
        is_outside_page = visible_fraction < SETTINGS.min_visible_fraction
        is_unreadable = not reading.numbers and (
            has_pattern_mismatch or self._has_word_or_blot(crop, localizer, index)
        )
        conditions = {  # in order of priority
            ReviewReason.FIELD_OUTSIDE_PAGE: is_outside_page,
            ReviewReason.FIELD_NOT_LOCATED: not location.is_verified,
            ReviewReason.FIELD_UNREADABLE: is_unreadable,
            ReviewReason.MULTIPLE_NUMBERS: len(reading.numbers) + has_pattern_mismatch > 1,
            ReviewReason.OVERLAPS_OTHER_FIELD: localizer.overlaps_other_field,
        }
        return FieldTrace(
            field,
            replace(trace, reading=_discard_weak_numbers(reading)),
            box,
            unread=bool(is_unreadable or is_outside_page or not location.is_verified),
            doubt=next((reason.value for reason, applies in conditions.items() if applies), None),
        )

    def _has_word_or_blot(self, crop: Page, localizer: FieldLocalizer, index: int) -> bool:
        """Return whether the field at `index` holds a word or a blot that the reference lacks."""
        has_word = not is_empty_marker(localizer.transcript)
        solid_ink = _measure_field_ink(crop, localizer)
        reference = self.template.reference
        if reference and (has_word or solid_ink > SETTINGS.max_solid_ink_fraction):
            to_reference = np.linalg.inv(reference.to_viewer)
            reference_crop, reference_localizer = self.crop_field(reference, to_reference, index)
            reference_localizer.localize(reference_crop)  # sets its transcript
            matcher = SequenceMatcher(a=localizer.transcript, b=reference_localizer.transcript)
            has_word &= matcher.ratio() < SETTINGS.min_printed_similarity
            reference_ink = _measure_field_ink(reference_crop, reference_localizer)
            solid_ink -= SETTINGS.reference_ink_weight * reference_ink
        return has_word or solid_ink > SETTINGS.max_solid_ink_fraction

    def _build_field_detail(self, field_trace: FieldTrace) -> FieldDetail:
        field = field_trace.field
        value_list = self._constraints[field.name].values
        values: tuple[str, ...] | str | None = None
        if value_list and len(value_list.texts) > MAX_INLINE_VALUES:
            values = value_list.file
        elif value_list:
            values = tuple(sorted(value_list.texts))
        # An empty field has no number to hold its review reason, so its detail holds it.
        is_misaligned = field_trace.doubt == ReviewReason.PARTIAL_MISALIGNMENT
        needs_reason = is_misaligned and not field_trace.build_numbers()
        return FieldDetail(
            name=field.name,
            box=field_trace.trace.page.viewer_box(field_trace.box),
            pattern=field.pattern or self.pipeline.defaults.pattern,
            range=field.range,
            values=values,
            doubt=ReviewReason.PARTIAL_MISALIGNMENT.value if needs_reason else None,
            table=field.table,
            row=field.row,
            column=field.column,
        )


def _create_field_decoder(pipeline: Pipeline, field: Field) -> Decoder:
    """Return a default decoder that reads `field` as one number, or else the pipeline's decoder."""
    try:
        if pipeline.uses_default_decoder and pipeline.layout != "digit":
            return pipeline.defaults.create_decoder(field.pattern, one_number=True)
        if field.pattern is not None:
            raise UsageError("a pattern needs the default decoder, and layout auto or line")
    except UsageError as error:
        raise UsageError(f"field {field.name}: {error}") from None
    return pipeline.decoder


def _discard_weak_numbers(reading: Reading) -> Reading:
    """Keep the most confident number of a field, and any other with a high confidence."""
    best = max(reading.numbers, key=lambda number: number.confidence, default=None)
    kept = tuple(
        number
        for number in reading.numbers
        if number is best or number.confidence > SETTINGS.min_extra_number_confidence
    )
    discarded = (
        DiscardedReading(number.text, number.box, DiscardReason.WEAKER_IN_FIELD.value)
        for number in reading.numbers
        if number not in kept
    )
    return Reading(kept, (*reading.discarded, *discarded))


def _measure_field_ink(crop: Page, localizer: FieldLocalizer) -> float:
    return measure_solid_ink_fraction(crop.pixels, tuple(localizer.field_boxes[TARGET_FIELD]))


def _is_writing_rotated(field_traces: list[FieldTrace]) -> bool:
    """Return whether the orientation scores, summed over the fields, favour a rotation."""
    scores = [
        field_trace.trace.candidates.turns
        for field_trace in field_traces
        if field_trace.trace.candidates is not None
    ]
    return bool(scores and choose_quarter_turns(tuple(np.sum(scores, axis=0))))


def _has_characters(trace: Trace) -> bool:
    """Return whether the localizer detected a character in any orientation."""
    if trace.candidates is None:
        return False
    return sum(trace.candidates.turns) > SETTINGS.min_character_count


def _compute_rotation_degrees(crop: Page) -> int:
    """Return the anticlockwise rotation that makes the scan upright: 0, 90, 180 or 270."""
    start, end = geometry.transform_points(np.array([[0, 0], [1, 0]]), crop.to_viewer)
    x_offset, y_offset = end - start
    angle = float(np.arctan2(y_offset, x_offset))
    quarter_turns = round(angle / (np.pi / 2)) % 4
    return quarter_turns * 90
