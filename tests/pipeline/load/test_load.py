"""Every image format, pixel format and kind of source loads as the same page."""

import csv
import io

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.ExifTags import Base

from recognize import InputError
from recognize.pipeline.load.document import Document
from tests.helpers.command_line import DATA_DIRECTORY, needs_data
from tests.helpers.marked_images import (
    MARK_BOX,
    assert_mark_is_loaded,
    draw_marked_image,
    encode_image,
    find_mark_box,
    load_pages,
)


@pytest.mark.parametrize(
    "format_and_mode",
    [
        *("PNG:L", "PNG:P", "PNG:RGBA", "PNG:LA", "JPEG:L", "JPEG:RGB", "JPEG:CMYK", "TIFF:CMYK"),
        *("TIFF:LAB", "TIFF:YCbCr", "TIFF:F", "TIFF:I", "GIF:P", "BMP:RGB", "WEBP:RGB", "AVIF:RGB"),
        *("JPEG2000:L", "PPM:RGB", "TGA:RGB", "PCX:L", "QOI:RGB", "PDF:L", "PDF:RGB"),
    ],
)
def test_the_format_is_detected_from_the_content(format_and_mode, tmp_path):
    image_format, mode = format_and_mode.split(":")
    path = tmp_path / "misnamed.png"
    path.write_bytes(encode_image(draw_marked_image().convert("RGB").convert(mode), image_format))
    page = assert_mark_is_loaded(path)
    assert page.file == str(path)
    assert (page.colour is None) == (mode != "P")  # Pillow's palette dithers grey with colours


def test_heic_is_decoded():
    pillow_heif = pytest.importorskip("pillow_heif")
    stream = io.BytesIO()
    pillow_heif.from_pillow(draw_marked_image().convert("RGB")).save(stream)
    assert_mark_is_loaded(stream.getvalue())


@pytest.mark.parametrize(
    ("dtype", "gain"), [("<u2", 257), ("<u2", 16), (">u2", 4), ("f4", 1 / 255), ("i4", 1e5)]
)
def test_high_bit_depths_are_scaled(dtype, gain):
    array = (np.asarray(draw_marked_image(), float) * gain).astype(dtype)
    assert_mark_is_loaded(array)
    assert_mark_is_loaded(encode_image(Image.fromarray(array), "TIFF"))


def test_the_grain_of_a_blank_16_bit_page_is_not_amplified():
    grain = np.random.default_rng(0).integers(3900, 4000, (50, 50)).astype(np.uint16)
    assert load_pages(grain)[0].pixels.min() > 240


def test_arrays_and_pillow_images():
    grey = np.asarray(draw_marked_image())
    with_nan = np.where(grey > 128, np.nan, -1.0)
    with_nan[0, 0] = 1
    for source in (grey, grey > 128, grey // 128, grey[..., None], with_nan, draw_marked_image()):
        assert_mark_is_loaded(source)
    assert_mark_is_loaded(np.asarray(draw_marked_image().convert("RGBA")) / 255)
    for invalid_source in (np.zeros((5, 28, 28)), np.zeros((0, 4)), np.array([["a"]]), 7):
        with pytest.raises(InputError):
            load_pages(invalid_source)


def test_the_callers_image_is_not_modified():
    image = Image.open(io.BytesIO(encode_image(draw_marked_image(25).convert("RGB"), "JPEG")))
    limit = Image.MAX_IMAGE_PIXELS
    assert_mark_is_loaded(image, 25)
    assert (image.size, image.mode) == ((4000, 2400), "RGB")
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("image_format", ["PNG", "TIFF"])
def test_an_image_that_the_caller_has_decoded_and_closed(image_format, tmp_path):
    draw_marked_image().save(tmp_path / "scan", image_format)
    with Image.open(tmp_path / "scan") as image:
        image.load()
    assert_mark_is_loaded(image)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(image_format, orientation):
    stored = draw_marked_image()
    stored.getexif()[Base.Orientation] = {6: 8, 8: 6}.get(
        orientation, orientation
    )  # the inverse orientation
    stored = ImageOps.exif_transpose(stored)
    stored.getexif()[Base.Orientation] = orientation
    assert_mark_is_loaded(encode_image(stored, image_format, exif=stored.getexif()))


@pytest.mark.parametrize("ink_level", [0, 128, 170, 255])
@pytest.mark.parametrize("transparent_level", [0, 255])
def test_ink_on_a_transparent_background_has_contrast(ink_level, transparent_level):
    is_ink = np.asarray(draw_marked_image()) < 128
    levels = np.uint8(np.where(is_ink, ink_level, transparent_level))
    alpha = np.uint8(is_ink * 255)
    image = Image.fromarray(np.dstack([levels, levels, levels, alpha]))
    assert_mark_is_loaded(encode_image(image, "PNG"))


def test_a_transparent_palette_entry():
    image = Image.fromarray(np.uint8(np.asarray(draw_marked_image()) < 128))
    image.putpalette([0, 0, 0] * 2)
    assert_mark_is_loaded(encode_image(image, "PNG", transparency=0))


def test_a_transparent_margin_gets_the_paper_level():
    image = draw_marked_image().convert("LA")
    image.putalpha(ImageOps.expand(Image.new("L", (152, 88), 255), 4))
    assert assert_mark_is_loaded(encode_image(image, "PNG")).pixels[0, 0] == 240


@pytest.mark.parametrize("orientation", [1, 6])
def test_fax_pixels_are_made_square(orientation):
    fax = draw_marked_image().convert("1", dither=Image.Dither.NONE)
    data = encode_image(
        fax, "TIFF", compression="group3", dpi=(200, 100), tiffinfo={Base.Orientation: orientation}
    )
    (page,) = load_pages(data)
    if orientation == 1:
        assert page.pixels.shape == (192, 160) and find_mark_box(page) == MARK_BOX
    else:
        assert page.pixels.shape == (160, 192) and find_mark_box(page) == (56, 16, 32, 48)


def test_previews_are_not_pages():
    preview = draw_marked_image().resize((40, 24))
    assert_mark_is_loaded(
        encode_image(draw_marked_image(), "MPO", save_all=True, append_images=[preview])
    )
    preview = preview.copy()
    preview.encoderinfo = {"tiffinfo": {Base.NewSubfileType: 1}}
    assert_mark_is_loaded(
        encode_image(draw_marked_image(), "TIFF", save_all=True, append_images=[preview])
    )


@pytest.mark.parametrize(
    ("image_format", "size"),
    [("JPEG", (4032, 3024)), ("TIFF", (7016, 9921)), ("PNG", (30000, 100))],
)
def test_no_page_is_downscaled(image_format, size):
    image = Image.new("L", size, 240)
    image.paste(20, (801, 41, 802, 51))  # a hairline 1
    (page,) = load_pages(encode_image(image, image_format))
    assert page.pixels.shape == size[::-1] and page.pixels[41:51, 801].max() < 100


RED, GREEN = (220, 60, 60), (40, 150, 70)  # of equal luminance


def draw_red_on_green():
    image = Image.new("RGB", (160, 96), GREEN)
    image.paste(RED, (16, 8, 64, 40))
    return image


@pytest.mark.parametrize(
    "format_and_mode",
    [
        *("PNG:RGB", "PNG:P", "PNG:RGBA", "JPEG:RGB", "JPEG:CMYK", "TIFF:LAB", "TIFF:YCbCr"),
        *("GIF:RGB", "BMP:RGB", "WEBP:RGB", "AVIF:RGB", "PDF:RGB"),
    ],
)
def test_colour_is_kept(format_and_mode):
    image_format, mode = format_and_mode.split(":")
    (page,) = load_pages(
        encode_image(
            draw_red_on_green().convert(mode, palette=Image.Palette.ADAPTIVE), image_format
        )
    )
    assert page.colour.shape == (*page.pixels.shape, 3) == (96, 160, 3)
    np.testing.assert_allclose(page.colour[[24, 80], [40, 120]], [RED, GREEN], atol=10)
    np.testing.assert_allclose(page.pixels[[24, 80], [40, 120]], 108, atol=5)


def test_colour_is_rotated_and_flattened_with_its_page():
    image = draw_red_on_green().convert("RGBA")
    image.putalpha(Image.fromarray(np.uint8(np.asarray(draw_marked_image()) < 128) * 255))
    image.getexif()[Base.Orientation] = 6
    (page,) = load_pages(encode_image(image, "PNG", exif=image.getexif()))
    assert page.colour[[40, 120], [72, 16]].tolist() == [list(RED), [255] * 3]


def test_one_small_coloured_digit_is_colour_and_a_faint_tint_is_not():
    paper = np.full((600, 400, 3), (250, 245, 235), np.uint8)
    assert load_pages(paper)[0].colour is None
    paper[509:519, 201] = RED
    assert np.array_equal(load_pages(paper)[0].colour, paper)


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "PDF"])
def test_a_page_over_the_colour_limit_is_full_size_greyscale(image_format, monkeypatch):
    for module in "images", "pdf", "pixels":
        monkeypatch.setattr(f"recognize.pipeline.load.{module}.MAX_COLOUR_PIXELS", 100)
    image = ImageOps.colorize(draw_marked_image(), "navy", "yellow")
    page = assert_mark_is_loaded(encode_image(image, image_format))
    assert page.colour is None and page.pixels.shape == (96, 160)


def test_a_page_can_be_loaded_twice():
    document = Document(encode_image(draw_marked_image(), "PNG"))
    assert find_mark_box(document.load_page(1)) == find_mark_box(document.load_page(1)) == MARK_BOX


def test_an_open_file_is_read_and_left_open(tmp_path):
    path = tmp_path / "scan.png"
    draw_marked_image().save(path)
    with path.open("rb") as file:
        assert assert_mark_is_loaded(file).file == str(path) and not file.closed
    assert (
        assert_mark_is_loaded(io.BytesIO(encode_image(draw_marked_image(), "PDF"))).file
        == "<BytesIO>"
    )
    with path.open() as file, pytest.raises(InputError, match='mode "rb"'):
        load_pages(file)


@pytest.mark.parametrize("image_format", ["TIFF", "PDF"])
def test_pages_come_in_order(image_format):
    first, *rest = (Image.new("L", (16, 16), 10 * index) for index in range(20))
    pages = load_pages(encode_image(first, image_format, save_all=True, append_images=rest))
    assert [page.number for page in pages] == list(range(1, 21))
    assert [round(page.pixels.mean() / 10) for page in pages] == list(range(20))


@needs_data
def test_every_encoding_of_a_scan_loads_the_same_pixels():
    plain = load_pages(DATA_DIRECTORY / "inputs" / "plain.png")[0].pixels.ravel()
    rows = csv.DictReader((DATA_DIRECTORY / "inputs" / "truth.csv").read_text("utf-8").splitlines())
    names = [row["file"] for row in rows if row["kind"] == "file"]
    assert names
    for name in names:
        first, *rest = load_pages(DATA_DIRECTORY / "inputs" / name)
        assert len(rest) == {"two-pages.pdf": 1, "three-pages.tif": 2}.get(name, 0), name
        assert abs(np.corrcoef(first.pixels.ravel(), plain)[0, 1]) > 0.95, name
