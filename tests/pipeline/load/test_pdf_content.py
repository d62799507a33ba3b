"""A PDF page is rendered with all of its fields and images, or refused with the cause."""

import base64
import io
import zlib

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image
from PIL.ExifTags import Base

import recognize
from recognize import InputError
from tests.helpers.marked_images import load_pages

WIDTH, HEIGHT = 161, 96
PIXELS = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH), np.uint8)
FONTS = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
GREY = "/ColorSpace/DeviceGray/BitsPerComponent 8"
BILEVEL = "/ColorSpace/DeviceGray/BitsPerComponent 1"


def build_stream(dictionary, data):
    return f"<<{dictionary}/Length {len(data)}>>\nstream\n".encode() + data + b"\nendstream"


def build_pdf(pages, objects, catalog=""):
    """`pages` are the entries of the page dictionaries. `objects` are numbered from 10."""
    references = " ".join(f"{3 + index} 0 R" for index in range(len(pages)))
    dictionaries = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Kids[{references}]/Count {len(pages)}>>",
        *(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 150]{page}>>" for page in pages),
    ]
    numbered = [*enumerate(dictionaries, 1), *enumerate(objects, 10)]
    body = b"".join(
        b"%d 0 obj\n%s\nendobj\n"
        % (number, content.encode() if isinstance(content, str) else content)
        for number, content in numbered
    )
    return b"%PDF-1.7\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def build_form(values, catalog="", has_appearance=True):
    """A page for content value. The fields all have one name, as merged copies of a form do."""
    pages, objects = [], []
    for value in values:
        number = 10 + len(objects)
        appearance = f"/AP<</N {number + 1} 0 R>>" if has_appearance else ""
        pages.append(f"/Annots[{number} 0 R]")
        objects += [
            f"<</Type/Annot/Subtype/Widget/F 4/FT/Tx/T(a)/V({value})/Rect[50 50 250 90]"
            f"/DA(/F 24 Tf 0 g){appearance}>>",
            build_stream(
                f"/Subtype/Form/BBox[0 0 200 40]/Resources<<{FONTS}>>",
                f"BT /F 24 Tf 4 10 Td ({value}) Tj ET".encode(),
            ),
        ]
    return build_pdf(pages, objects, catalog)


def build_scan(dictionary, data):
    """A page with an image, and a footer, so that it is not blank without the image."""
    content = b"q 161 0 0 96 0 50 cm /I Do Q BT /F 9 Tf 20 20 Td (Page 1) Tj ET"
    image = build_stream(f"/Subtype/Image/Width {WIDTH}/Height {HEIGHT}{dictionary}", data)
    page = f"/Contents 10 0 R/Resources<<{FONTS}/XObject<</I 11 0 R>>>>"
    return build_pdf([page], [build_stream("", content), image])


def read_texts(data):
    return [[number.text for number in page.numbers] for page in recognize.read(data).pages]


def encode_pixels(image_format, **options):
    stream = io.BytesIO()
    Image.fromarray(PIXELS).save(stream, image_format, **options)
    return stream.getvalue()


def encode_fax(compression):
    stream = io.BytesIO()
    Image.fromarray(PIXELS > 128).save(stream, "TIFF", compression=compression)
    tags = Image.open(stream).tag_v2
    (offset,), (byte_count,) = tags[Base.StripOffsets], tags[Base.StripByteCounts]
    return stream.getvalue()[offset : offset + byte_count]


def describe_fax(parameters, colour=BILEVEL):
    return f"{colour}/Filter/CCITTFaxDecode/DecodeParms<</Columns {WIDTH}{parameters}>>"


IMAGES = {
    "jpeg": (f"{GREY}/Filter/DCTDecode", encode_pixels("JPEG")),
    "padded jpeg": (f"{GREY}/Filter/DCTDecode", encode_pixels("JPEG") + bytes(100)),
    "progressive jpeg": (f"{GREY}/Filter/DCTDecode", encode_pixels("JPEG", progressive=True)),
    "deflated jpeg": (
        f"{GREY}/Filter[/FlateDecode/DCTDecode]",
        zlib.compress(encode_pixels("JPEG")),
    ),
    "jpeg 2000": (f"{GREY}/Filter/JPXDecode", encode_pixels("JPEG2000")),
    "raw": (GREY, PIXELS.tobytes()),
    "ascii85": (f"{GREY}/Filter/ASCII85Decode", base64.a85encode(PIXELS.tobytes()) + b"~>"),
    "flate": (f"{GREY}/Filter/FlateDecode", zlib.compress(PIXELS.tobytes())),
    "flate without checksum": (f"{GREY}/Filter/FlateDecode", zlib.compress(PIXELS.tobytes())[:-4]),
    "flate with predictor": (
        f"{GREY}/Filter/FlateDecode/DecodeParms<</Predictor 15/Columns {WIDTH}>>",
        zlib.compress(np.pad(PIXELS, ((0, 0), (1, 0))).tobytes()),
    ),
    "rgb": ("/ColorSpace/DeviceRGB/BitsPerComponent 8", PIXELS.repeat(3).tobytes()),
    "cmyk": ("/ColorSpace/DeviceCMYK/BitsPerComponent 8", PIXELS.repeat(4).tobytes()),
    "16 bits": ("/ColorSpace/DeviceGray/BitsPerComponent 16", PIXELS.repeat(2).tobytes()),
    "4 bits": ("/ColorSpace/DeviceGray/BitsPerComponent 4", PIXELS[:, :81].tobytes()),
    "palette": (
        "/ColorSpace[/Indexed/DeviceRGB 3<000000ff000000ff00ffffff>]/BitsPerComponent 2",
        PIXELS[:, :41].tobytes(),
    ),
    "1 bit": (BILEVEL, PIXELS[:, :21].tobytes()),
    "1-bit cmyk": ("/ColorSpace/DeviceCMYK/BitsPerComponent 1", PIXELS[:, :81].tobytes()),
    "mask": ("/ImageMask true", PIXELS[:, :21].tobytes()),
    "group 4": (describe_fax("/K -1"), encode_fax("group4")),
    "group 4 without end": (describe_fax("/K -1/EndOfBlock false"), encode_fax("group4")[:-2]),
    "inverted group 4": (describe_fax("/K -1/BlackIs1 true"), encode_fax("group4")),
    "group 4 mask": (describe_fax("/K -1", "/ImageMask true"), encode_fax("group4")),
    "group 3": (describe_fax("/K 0"), encode_fax("group3")),
}


@pytest.mark.parametrize("encoding", IMAGES)
def test_a_complete_image_is_rendered(encoding, caplog):
    (page,) = load_pages(build_scan(*IMAGES[encoding]))
    assert page.pixels[200:260, :400].std() > 20  # its last rows
    assert caplog.text == ""


@pytest.mark.parametrize("fraction", [0, 0.5, 0.9])
@pytest.mark.parametrize("encoding", IMAGES)
def test_a_truncated_image_is_refused(encoding, fraction):
    dictionary, data = IMAGES[encoding]
    with pytest.raises(InputError, match="an image on the page"):
        load_pages(build_scan(dictionary, data[: int(fraction * len(data))]))


@pytest.mark.parametrize("codec", ["DCT", "JPX", "JBIG2", "Flate", "Unknown"])
def test_an_undecodable_image_is_refused_on_a_page_with_text(codec):
    with pytest.raises(InputError, match="an image on the page cannot be decoded"):
        load_pages(build_scan(f"{BILEVEL}/Filter/{codec}Decode", PIXELS.tobytes()))


def test_a_flate_image_with_a_wrong_checksum_is_refused():
    dictionary, data = IMAGES["flate"]
    with pytest.raises(InputError, match="cannot be decoded"):
        load_pages(build_scan(dictionary, data[:5000] + bytes(50) + data[5050:]))


def test_a_page_split_from_a_filled_form_keeps_its_value():
    source = pdfium.PdfDocument(build_form(["40917"], "/AcroForm<</Fields[10 0 R]>>"))
    split = pdfium.PdfDocument.new()
    split.import_pages(source)
    split.save(stream := io.BytesIO())
    assert read_texts(stream.getvalue()) == [["40917"]]


@pytest.mark.parametrize("has_appearance", [True, False])
@pytest.mark.parametrize(
    "catalog",
    [
        "",
        "/AcroForm<</Fields[10 0 R]>>",
        "/AcroForm<</Fields[10 0 R 12 0 R]>>",
        f"/AcroForm<</Fields[10 0 R 12 0 R]/DR<<{FONTS}>>/NeedAppearances true>>",
    ],
)
def test_merged_copies_of_a_form_keep_their_own_values(catalog, has_appearance):
    data = build_form(["40917", "2586"], catalog, has_appearance)
    assert read_texts(data) == [["40917"], ["2586"]]


@pytest.mark.parametrize("values", [("40917", "2586"), ("40917", "")])
def test_widgets_inherit_the_value_of_their_own_parent(values):
    widget = "/Type/Annot/Subtype/Widget/F 4/Rect[50 50 250 90]"
    objects = [
        f"<</FT/Tx/T(a)/V({values[0]})/Kids[12 0 R 13 0 R]>>",
        f"<</FT/Tx/T(a)/V({values[1]})/Kids[14 0 R]>>",
        *(f"<<{widget}/Parent {parent} 0 R>>" for parent in (10, 10, 11)),
    ]
    pages = [f"/Annots[{number} 0 R]" for number in (12, 13, 14)]
    catalog = f"/AcroForm<</Fields[10 0 R 11 0 R]/DA(/F 24 Tf 0 g)/DR<<{FONTS}>>>>"
    expected = [["40917"], ["40917"], values[1].split()]
    assert read_texts(build_pdf(pages, objects, catalog)) == expected


def test_a_dynamic_xfa_form_is_refused_and_a_static_one_is_read(caplog):
    catalog = "/AcroForm<</Fields[10 0 R]/XFA 11 0 R>>"
    with pytest.raises(InputError, match="dynamic XFA form"):
        load_pages(build_form(["40917"], catalog + "/NeedsRendering true"))
    assert read_texts(build_form(["40917"], catalog)) == [["40917"]]
    assert caplog.text == ""
