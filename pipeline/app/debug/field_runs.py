"""Pair the trace of each form field with the result that is reported for the field.

The two can differ, because a form's checks, ranges and value lists may override the decoder.
"""

from dataclasses import dataclass, replace

import numpy as np

from recognize.pipeline.documents.forms.reader import FieldTrace, Form
from recognize.pipeline.geometry import Box, transform_boxes, transform_points
from recognize.pipeline.results import Number, PageResult
from recognize.pipeline.stages import Stage
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import Page

_CHECK_OUTCOME_NAMES = {True: "holds", False: "fails", None: "undecided"}


@dataclass(frozen=True)
class FieldRun:
    """One run of the pipeline, on the crop of one field."""

    field_trace: FieldTrace
    page_result: PageResult | None  # of the whole page; None if any field's run ended early

    @property
    def field_name(self) -> str:
        """The field's name in the template."""
        return self.field_trace.field.name

    @property
    def field_result(self) -> PageResult | None:
        """The page's result, restricted to this field's numbers."""
        if self.page_result is None:
            return None
        numbers = [number for number in self.page_result.numbers if number.field == self.field_name]
        return replace(self.page_result, numbers=tuple(numbers))

    @property
    def trace(self) -> Trace:
        """The field's trace, with the reported numbers in place of the decoder's."""
        trace = self.field_trace.trace
        result = self.field_result
        if result is None or trace.reading is None:
            return trace
        numbers = tuple(_transform_number_to_crop(number, trace) for number in result.numbers)
        return replace(trace, reading=replace(trace.reading, numbers=numbers))

    @property
    def review_reason(self) -> str | None:
        """The reason why the field needs review although it is empty, if there is one."""
        details = self.page_result.field_details if self.page_result else ()
        return next((detail.doubt for detail in details if detail.name == self.field_name), None)

    def describe_constraints(self) -> list[str]:
        """Return a phrase for each of the field's constraints, and for each check's outcome."""
        details = self.page_result.field_details if self.page_result else ()
        matching_details = (detail for detail in details if detail.name == self.field_name)
        field = next(matching_details, self.field_trace.field)

        descriptions = [f"pattern {field.pattern}" if field.pattern else "no pattern"]
        if field.range:
            minimum, maximum = field.range
            descriptions.append(f"from {minimum} to {maximum}")
        if field.values:
            descriptions.append("a list of values")
        checks = self.page_result.checks if self.page_result else ()
        for check in checks:
            if self.field_name in check.fields:
                descriptions.append(f"{check.text}: {_CHECK_OUTCOME_NAMES[check.holds]}")
        return descriptions


def trace_form_fields(form: Form, page: Page, until: Stage | None) -> list[FieldRun]:
    """Run each field of `form` on `page`, up to and including the stage `until`."""
    field_traces = form.traces(page, until)
    traces = [field_trace.trace for field_trace in field_traces]
    all_finished = all(trace.reading and not trace.error for trace in traces)
    page_result = form.read_page(page) if all_finished else None
    return [FieldRun(field_trace, page_result) for field_trace in field_traces]


def get_box_corners(box: Box) -> np.ndarray:
    """Return the (4, 2) corners of `box` as (x, y), clockwise from the top left."""
    x, y, width, height = box
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], float)


def project_field_corners(field_trace: FieldTrace, scan: Page) -> np.ndarray:
    """Return the (4, 2) corners of the field, in the pixel coordinates of `scan`."""
    crop_to_scan = np.linalg.inv(scan.to_viewer) @ field_trace.trace.page.to_viewer
    return transform_points(get_box_corners(field_trace.box), crop_to_scan)


def _transform_number_to_crop(number: Number, trace: Trace) -> Number:
    """Return `number` with its boxes converted from viewer coordinates to those of `trace.page`.

    An axis-aligned box grows with every rotation, so the inverse transform does not restore it.
    Boxes that the decoder produced are therefore looked up, and only the others are transformed.
    """
    decoded_boxes: list[Box] = []
    for decoded_number in trace.reading.numbers if trace.reading else ():
        decoded_boxes.append(decoded_number.box)
        decoded_boxes.extend(digit.box for digit in decoded_number.digits)
    crop_box_by_viewer_box = {trace.page.viewer_box(box): box for box in decoded_boxes}
    viewer_to_crop = np.linalg.inv(trace.page.to_viewer)

    def find_crop_box(viewer_box: Box) -> Box:
        if viewer_box in crop_box_by_viewer_box:
            return crop_box_by_viewer_box[viewer_box]
        crop_boxes = transform_boxes(np.array([viewer_box]), viewer_to_crop)
        return tuple(crop_boxes[0].tolist())

    digits = tuple(replace(digit, box=find_crop_box(digit.box)) for digit in number.digits)
    return replace(number, box=find_crop_box(number.box), digits=digits)
