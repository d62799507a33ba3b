"""A PDF page is rendered at a resolution that suits its content, in bounded memory."""

import io
from unittest.mock import Mock

import pypdfium2 as pdfium
import pytest
from PIL import Image

from recognize.pipeline.load import pdf as pdf_loader
from tests.helpers.marked_images import (
    MARK_BOX,
    assert_mark_is_loaded,
    draw_marked_image,
    encode_image,
    find_mark_box,
    load_pages,
)


@pytest.mark.parametrize("dpi", [72, 150, 600])
def test_a_scanned_pdf_keeps_its_resolution(dpi):
    assert assert_mark_is_loaded(
        encode_image(draw_marked_image(), "PDF", resolution=dpi)
    ).pixels.shape == (96, 160)


def test_a_scan_on_a_larger_rotated_page_keeps_its_resolution():
    scan = pdfium.PdfDocument(encode_image(draw_marked_image(), "PDF"))
    pdf = pdfium.PdfDocument.new()
    page = pdf.new_page(80, 48)
    page_object = scan.page_as_xobject(0, pdf).as_pageobject()
    page_object.transform(pdfium.PdfMatrix().scale(0.25, 0.25))
    page.insert_obj(page_object)
    page.gen_content()
    page.set_rotation(90)
    pdf.save(stream := io.BytesIO())
    assert load_pages(stream.getvalue())[0].pixels.shape == (320, 192)


def build_vector_pdf(width, height, content="", annotation=""):
    """Return a one-page PDF with Helvetica as /F. PDFium needs no cross-reference table."""
    fonts = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    box = f"/MediaBox[0 0 {width} {height}]"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[5 0 R]/DR{fonts}/NeedAppearances true>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R{box}/Contents 4 0 R/Resources{fonts}/Annots[5 0 R]>>",
        f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        f"<</Type/Annot/F 4{annotation}>>",
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()


def measure_ink_height(page):
    return int((page.pixels.min(axis=1) < 128).sum())


def test_a_huge_vector_page_is_bounded():
    (page,) = load_pages(build_vector_pdf(14400, 1440))
    assert (page.width, page.height) == (3500, 350) and page.pixels.shape == (2530, 25298)


@pytest.mark.parametrize(
    ("points", "font_size", "size", "digit_height"),
    [
        ((595, 842), 8, (1653, 2339), 16),
        ((595, 842), 4, (1653, 2339), 12),
        ((1684, 2384), 10, (2472, 3500), 20),
    ],
)
def test_small_text_raises_only_the_render_size(points, font_size, size, digit_height):
    (page,) = load_pages(build_vector_pdf(*points, f"BT /F {font_size} Tf 100 100 Td (8) Tj ET"))
    assert (page.width, page.height) == size and page.colour is None
    assert measure_ink_height(page) == pytest.approx(digit_height, abs=1)
    assert find_mark_box(page)[0] == pytest.approx(100 * size[0] / points[0], abs=2)


@pytest.mark.parametrize(
    ("annotation", "height"),
    [
        ("/Subtype/Widget/FT/Tx/T(a)/V(2594)/Rect[120 65 240 89]/DA(/F 14 Tf 0 g)", 28),
        ("/Subtype/Ink/C[0 0 0]/Rect[10 10 90 90]/InkList[[50 20 50 56]]", 100),
    ],
)
def test_annotations_without_an_appearance_stream_are_rendered(annotation, height):
    (page,) = load_pages(build_vector_pdf(300, 150, annotation=annotation))
    assert measure_ink_height(page) == pytest.approx(height, abs=3)


def insert_pdf_image(data, image, width, height):
    """Return the PDF `data` with `image` added to its page, at `width` x `height` points."""
    pdf = pdfium.PdfDocument(data)
    page = pdf[0]
    page_object = pdfium.PdfImage.new(pdf)
    page_object.load_jpeg(io.BytesIO(encode_image(image, "JPEG")), inline=True)
    page_object.set_matrix(pdfium.PdfMatrix().scale(width, height))
    page.insert_obj(page_object)
    page.gen_content()
    pdf.save(stream := io.BytesIO())
    return stream.getvalue()


def test_a_photo_in_a_small_frame_is_rendered_within_the_pixel_budget():
    (page,) = load_pages(
        insert_pdf_image(build_vector_pdf(595, 842), Image.new("L", (4000, 3000), 20), 158, 119)
    )
    assert page.pixels.shape == (page.height, page.width) == (9517, 6725)
    assert measure_ink_height(page) == pytest.approx(119 / 842 * 9517, abs=2)


def test_text_beside_a_low_resolution_scan_keeps_its_resolution():
    text_pdf = build_vector_pdf(300, 150, "BT /F 9 Tf 100 120 Td (8) Tj ET")
    (page,) = load_pages(insert_pdf_image(text_pdf, Image.new("L", (150, 50), 255), 300, 100))
    assert measure_ink_height(page) == pytest.approx(18, abs=1)


@pytest.mark.parametrize(("limit", "open_count"), [(10**6, 1), (0, 41)])
def test_a_pdf_is_reopened_only_to_free_memory(limit, open_count, monkeypatch):
    data = encode_image(
        draw_marked_image(), "PDF", save_all=True, append_images=[draw_marked_image()] * 39
    )
    monkeypatch.setattr(pdf_loader, "_REOPEN_AFTER_BYTES", limit)
    opener = Mock(wraps=pdf_loader._open_pdf)
    monkeypatch.setattr(pdf_loader, "_open_pdf", opener)
    assert [find_mark_box(page) for page in load_pages(data)] == [MARK_BOX] * 40
    assert opener.call_count == open_count
