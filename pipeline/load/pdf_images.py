"""Validate the images of a PDF page.

PDFium reports no error when it renders a page: it omits an image that it cannot decode, and fills
the missing rows of a truncated one. The numbers in them would be lost without a message.
"""

import io
import math
import zlib
from contextlib import closing

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from PIL import Image

from recognize.pipeline.load.limits import UnreadableFileError

_UNDECODABLE = "damaged: an image on the page cannot be decoded"
_TRUNCATED = "cut short: the data of an image on the page is truncated"

_JPEG_START_OF_SCAN = b"\xff\xda"
_JPEG_END_OF_IMAGE = b"\xff\xd9"  # also the end of a JPEG 2000 codestream
_FAX_END_OF_BLOCK = "000000000001" * 2  # bits
_INFLATE_CHUNK_SIZE = 16_384  # compressed bytes, which inflate to at most 17 MB
_MAX_TRAILER_SIZE = 16_384  # bytes of metadata or padding after a JPEG 2000 codestream


def check_image(image: pdfium.PdfImage) -> None:
    """Raise UnreadableFileError if `image` is undecodable or truncated."""
    bits_per_pixel = image.get_metadata().bits_per_pixel
    if not bits_per_pixel:  # PDFium could not start a decoder
        raise UnreadableFileError(_UNDECODABLE)
    match image.get_filters(skip_simple=True):
        case []:
            is_complete = _has_all_samples(image, bits_per_pixel)
        case ["DCTDecode" | "DCT"]:
            is_complete = _is_complete_jpeg(_read_data(image))
        case ["JPXDecode"]:
            is_complete = _JPEG_END_OF_IMAGE in _read_data(image)[-_MAX_TRAILER_SIZE:]
        case ["CCITTFaxDecode" | "CCF"]:
            is_complete = _is_complete_fax(image)
        case _:
            is_complete = _decode_pixels(image).size > 0
    if not is_complete:
        raise UnreadableFileError(_TRUNCATED)


def _read_data(image: pdfium.PdfImage) -> bytes:
    """Return the stream after its general-purpose filters, such as Flate and ASCII85."""
    return bytes(image.get_data(decode_simple=True))


def _decode_pixels(image: pdfium.PdfImage) -> NDArray[np.uint8]:
    try:
        bitmap = image.get_bitmap()
    except pdfium.PdfiumError:
        raise UnreadableFileError(_UNDECODABLE) from None
    return np.atleast_3d(np.array(bitmap.to_numpy()))


def _has_all_samples(image: pdfium.PdfImage, bits_per_pixel: int) -> bool:
    """Return whether the stream of an image without an image codec is long enough for its size."""
    width, height = image.get_px_size()
    if image.get_filters() == ["FlateDecode"]:
        byte_count = _count_inflated_bytes(bytes(image.get_data()))
    else:
        byte_count = len(_read_data(image))
    is_cmyk = image.get_metadata().colorspace == pdfium.raw.FPDF_COLORSPACE_DEVICECMYK
    usual_depth = 32 if is_cmyk and bits_per_pixel == 24 else bits_per_pixel
    if byte_count >= height * math.ceil(width * usual_depth / 8):
        return True

    # `bits_per_pixel` is that of PDFium's output: 1, 8 or 24. The stream may have another depth,
    # and then its length must match it. The tolerance is a predictor byte per row, and a line end.
    pixels = _decode_pixels(image)
    if usual_depth == 32 and (pixels[-1] == pixels[-1, 0]).all():  # PDFium fills missing rows
        return False
    channels = np.moveaxis(pixels, 2, 0)
    level_count = max(np.count_nonzero(np.bincount(channel.ravel())) for channel in channels)
    depths = [16] if bits_per_pixel == 24 else []  # 16-bit grey, or 4-bit CMYK
    if bits_per_pixel > 1 and level_count <= 16:
        depths += [2, 3, 4, 6] if bits_per_pixel == 8 else [12]
    expected_sizes = (height * math.ceil(width * depth / 8) for depth in depths)
    tolerance = height + 2
    return any(0 <= byte_count - size <= tolerance for size in expected_sizes)


def _count_inflated_bytes(data: bytes) -> int:
    """Return the inflated size. Unlike PDFium, zlib detects invalid codes and bad checksums."""
    decompressor = zlib.decompressobj()
    byte_count = 0
    try:
        for offset in range(0, len(data), _INFLATE_CHUNK_SIZE):
            byte_count += len(decompressor.decompress(data[offset : offset + _INFLATE_CHUNK_SIZE]))
    except zlib.error:
        raise UnreadableFileError(_UNDECODABLE) from None
    return byte_count


def _is_complete_jpeg(data: bytes) -> bool:
    """Decode the image only if no end marker follows its last scan."""
    if data.rfind(_JPEG_END_OF_IMAGE) > data.rfind(_JPEG_START_OF_SCAN):
        return True
    try:
        with Image.open(io.BytesIO(data)) as decoded:
            decoded.load()
    except OSError:
        return False
    return True


def _is_complete_fax(image: pdfium.PdfImage) -> bool:
    """Return whether CCITT data has an end-of-block code, which is optional, or all of its rows."""
    data = _read_data(image)
    if _FAX_END_OF_BLOCK in "".join(f"{byte:08b}" for byte in data[-16:]):
        return True
    pixels = _decode_pixels(image)[..., 0]
    # PDFium does not expose /K, the coding scheme: find the one that reproduces the pixels.
    for scheme in -1, 0, 1:
        normal = _decode_fax(data, pixels.shape, f"/K {scheme}")
        inverted = _decode_fax(data, pixels.shape, f"/K {scheme}/BlackIs1 true")
        variants = normal, inverted, ~normal, ~inverted
        if any(np.array_equal(pixels, variant) for variant in variants):
            # /BlackIs1 inverts the decoded rows, but not the rows that PDFium fills in.
            return not np.array_equal(normal[-1], inverted[-1])
    return True


def _decode_fax(data: bytes, shape: tuple[int, ...], parameters: str) -> NDArray[np.uint8]:
    """Decode CCITT `data` with the given /DecodeParms, as the only image of a temporary PDF."""
    height, width = shape
    header = f"""%PDF-1.7
        1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
        2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
        3 0 obj <</Type/Page/Contents 4 0 R/Resources<</XObject<</I 5 0 R>>>>>> endobj
        4 0 obj <</Length 5>> stream\n/I Do\nendstream endobj
        5 0 obj <</Subtype/Image/Width {width}/Height {height}/ColorSpace/DeviceGray
            /BitsPerComponent 1/Filter/CCITTFaxDecode/DecodeParms<</Columns {width}{parameters}>>
            /Length {len(data)}>> stream\n"""
    trailer = b"\nendstream endobj trailer <</Root 1 0 R>>\n%%EOF"
    with closing(pdfium.PdfDocument(header.encode() + data + trailer)) as pdf:
        page = pdf[0]
        return _decode_pixels(next(page.get_objects()))[..., 0]
