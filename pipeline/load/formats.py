"""Detect a file's format from its header, which is its first HEADER_SIZE bytes."""

from collections.abc import Mapping
from typing import Any, BinaryIO

from PIL import ExifTags, Image, UnidentifiedImageError

from recognize.pipeline.load.limits import UnreadableFileError

HEADER_SIZE = 1024  # bytes; a PDF's signature may start at any offset within them
_PDF_SIGNATURE = b"%PDF-"

# A file with one of these suffixes is an input whatever its content, so damage is reported.
IMAGE_SUFFIXES = {
    *(".apng", ".avif", ".bmp", ".dcx", ".dib", ".gif", ".heic", ".heif", ".hif", ".j2k", ".jfif"),
    *(".jp2", ".jpe", ".jpeg", ".jpg", ".jpx", ".mpo", ".pbm", ".pcx", ".pdf", ".pfm", ".pgm"),
    *(".png", ".pnm", ".ppm", ".psd", ".qoi", ".tga", ".tif", ".tiff", ".webp"),
}

# Pillow identifies these formats, but has no decoder for them or runs an external program.
_UNSUPPORTED_FORMATS = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
_HEIC_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NO_COMPRESSION = 1
# TIFF's codes for the compressions that the wheels of Pillow do not decode.
_UNSUPPORTED_COMPRESSIONS = {
    **dict.fromkeys((33003, 33005, 34712), "JPEG 2000"),
    **dict.fromkeys((50002, 52546), "JPEG XL"),
    **{34661: "JBIG", 34887: "LERC", 50001: "WebP"},
}
_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", *_TIFF_SIGNATURES)


def is_multipage_format(header: bytes) -> bool:
    """Return whether `header` is that of a PDF or a TIFF."""
    return is_pdf(header) or header.startswith(_TIFF_SIGNATURES)


def is_pdf(header: bytes) -> bool:
    """Return whether `header` is that of a PDF, and not of an image whose metadata quotes one."""
    return _PDF_SIGNATURE in header and not header.startswith(_IMAGE_SIGNATURES)


def has_known_signature(header: bytes) -> bool:
    """Return whether `header` is that of a common format, even if the file is damaged."""
    is_webp = header[8:12] == b"WEBP"
    return header.startswith((_PDF_SIGNATURE, *_IMAGE_SIGNATURES)) or is_webp or _is_heic(header)


def open_image(stream: BinaryIO, header: bytes) -> Image.Image:
    """Open `stream` without decoding its pixels. Raise UnreadableFileError if unsupported."""
    if _is_heic(header):
        _enable_heic()
    try:
        image = Image.open(stream)
    except UnidentifiedImageError:
        if header.startswith(_TIFF_SIGNATURES):
            from recognize.pipeline.load.tiff import read_first_frame_tags

            check_compression(read_first_frame_tags(stream))
        if has_known_signature(header):
            raise UnreadableFileError("cut short or damaged: the header cannot be read") from None
        raise UnreadableFileError("not an image or a PDF") from None
    if image.format in _UNSUPPORTED_FORMATS:
        raise UnreadableFileError(f"{image.format} files are not supported: save it as PNG or PDF")
    return image


def check_compression(tags: Mapping[int, Any]) -> None:
    """Raise UnreadableFileError if the `tags` of a TIFF frame name an unsupported compression."""
    compression_code = tags.get(ExifTags.Base.Compression, _NO_COMPRESSION)
    if name := _UNSUPPORTED_COMPRESSIONS.get(compression_code):
        raise UnreadableFileError(
            f"TIFF with {name} compression is not supported: save it with LZW"
        )


def _is_heic(header: bytes) -> bool:
    box_type, major_brand = header[4:8], header[8:12]
    is_avif = b"avif" in header[:64]  # AVIF shares the generic brands mif1 and msf1
    return box_type == b"ftyp" and major_brand in _HEIC_BRANDS and not is_avif


def _enable_heic() -> None:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise UnreadableFileError("HEIC needs the `heic` extra: pip install pillow-heif") from None
    register_heif_opener(thumbnails=False)
