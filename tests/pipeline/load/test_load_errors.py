"""A damaged, oversized or unsupported file raises an InputError that names the cause."""

import struct
import zlib

import pytest
from PIL.ExifTags import Base

from recognize import InputError
from tests.helpers.marked_images import draw_marked_image, encode_image, load_pages


@pytest.mark.parametrize(
    ("image_format", "options"),
    [
        *((image_format, {}) for image_format in ("PNG", "JPEG", "GIF", "BMP", "WEBP")),
        ("PDF", {"save_all": True}),
        ("TIFF", {"save_all": True}),
        ("TIFF", {"save_all": True, "compression": "tiff_lzw"}),
    ],
)
def test_a_truncated_file_loads_unchanged_or_is_rejected(image_format, options, capfd):
    image, *later_pages = (
        draw_marked_image().rotate(angle).resize((20, 12)) for angle in (0, 90, 180)
    )
    data = encode_image(
        image, image_format, append_images=later_pages if options else [], **options
    )
    expected_pixels = [page.pixels.tolist() for page in load_pages(data)]
    for end in range(len(data) - 1, 0, -7):
        try:
            assert [page.pixels.tolist() for page in load_pages(data[:end])] == expected_pixels, end
        except InputError as error:
            assert "cut short" in error.cause or end < 64
    assert capfd.readouterr().err == ""


def build_png_with_size(width, height):
    """Return a small PNG whose header declares another size, with a valid checksum."""
    data = bytearray(encode_image(draw_marked_image(), "PNG"))
    data[16:24] = width.to_bytes(4) + height.to_bytes(4)
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    return bytes(data)


def build_tiff_with_compression(code):
    """Return an uncompressed TIFF whose Compression tag is `code`."""
    plain, other = (struct.pack("<HHIH", Base.Compression, 3, 1, value) for value in (1, code))
    return encode_image(draw_marked_image(), "TIFF").replace(plain, other)


def build_encrypted_pdf():
    encryption = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>>/Root" % (
        b"ab" * 32,
        b"cd" * 32,
    )
    return encode_image(draw_marked_image(), "PDF").replace(b"/Root", encryption)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"just some words", "not an image"),
        (encode_image(draw_marked_image(), "EPS"), "EPS files are not supported"),
        (build_png_with_size(16001, 16000), "256 megapixels"),
        (build_png_with_size(30000, 30000), "256 megapixels"),
        (build_png_with_size(16000, 16000)[:-20], "cut short"),
        (
            encode_image(draw_marked_image(), "PDF")
            .replace(b"/Width 160", b"/Width 99999")
            .replace(b"/Height 96", b"/Height 9999"),
            "256 megapixels",
        ),
        (
            encode_image(draw_marked_image(), "PDF").replace(b"\xff\xc0", b"\0\0"),
            "cannot be decoded",
        ),
        (build_encrypted_pdf(), "encrypted"),
        (build_tiff_with_compression(50001), "WebP compression"),
        (build_tiff_with_compression(50002), "JPEG XL compression"),
        (None, "no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_file_and_the_cause(data, cause, tmp_path):
    path = tmp_path / "scan.png"
    if data is not None:
        path.write_bytes(data)
    with pytest.raises(InputError, match=rf"scan\.png: .*{cause}"):
        load_pages(path)
