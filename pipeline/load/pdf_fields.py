"""Render the form fields of a PDF page, each with its own value.

`PdfDocument.init_forms` is not enough for a form that was split or merged. It skips a document
that has lost its /AcroForm dictionary, and it gives all fields of one name the first one's value.
"""

import ctypes
from typing import Any
from uuid import uuid4

import pypdfium2 as pdfium
from pypdfium2 import raw

from recognize.pipeline.load.limits import UnreadableFileError


def check_form_type(pdf: pdfium.PdfDocument) -> None:
    """Refuse a dynamic XFA form: its pages are placeholders for XML that PDFium cannot lay out."""
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        raise UnreadableFileError(
            "a dynamic XFA form cannot be rendered: print it to a new PDF from Adobe Reader"
        )


class FormRenderer:
    """Renders the pages of one document with their fields. Close it before the document."""

    def __init__(self, pdf: pdfium.PdfDocument) -> None:
        self._pdf = pdf
        self._config = raw.FPDF_FORMFILLINFO(version=2)  # must outlive the environment
        self._environment: Any = None  # PDFium's form-fill environment

    def render(self, page: pdfium.PdfPage, scale: float, *, grayscale: bool) -> pdfium.PdfBitmap:
        """Return a bitmap of `page` at `scale` pixels per point. The caller must close it."""
        if not self._environment:
            self._open_environment()
        if self._rename_widgets(page):
            self._open_environment()  # an environment reads each field's name only once
        raw.FORM_OnAfterLoadPage(page, self._environment)
        try:
            bitmap = page.render(scale=scale, grayscale=grayscale, prefer_bgrx=True)
            flags = raw.FPDF_ANNOT | (raw.FPDF_GRAYSCALE if grayscale else 0)
            viewport = 0, 0, bitmap.width, bitmap.height
            raw.FPDF_FFLDraw(self._environment, bitmap, page, *viewport, 0, flags)
        finally:
            raw.FORM_OnBeforeClosePage(page, self._environment)
        return bitmap

    def close(self) -> None:
        if self._environment:
            raw.FPDFDOC_ExitFormFillEnvironment(self._environment)
            self._environment = None

    def _open_environment(self) -> None:
        self.close()
        self._environment = raw.FPDFDOC_InitFormFillEnvironment(self._pdf, self._config)
        if not self._environment:
            raise UnreadableFileError("damaged: the PDF's form fields cannot be loaded")

    def _rename_widgets(self, page: pdfium.PdfPage) -> bool:
        """Give a unique name, in memory, to each widget that shares its field or has none yet.

        Return whether any widget shared its field.
        """
        has_shared_field = False
        for index in range(raw.FPDFPage_GetAnnotCount(page)):
            annotation = raw.FPDFPage_GetAnnot(page, index)
            is_widget = raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_WIDGET
            widget_count = raw.FPDFAnnot_GetFormControlCount(self._environment, annotation)
            is_registered = raw.FPDFAnnot_GetFormControlIndex(self._environment, annotation) >= 0
            is_shared = is_registered and widget_count > 1
            if is_widget and (is_shared or not is_registered):
                name = ctypes.create_string_buffer(f"{uuid4().hex}\0".encode("utf-16-le"))
                raw.FPDFAnnot_SetStringValue(
                    annotation, b"T", ctypes.cast(name, raw.FPDF_WIDESTRING)
                )
                has_shared_field |= is_shared
            raw.FPDFPage_CloseAnnot(annotation)
        return has_shared_field
