"""Real scanned lines with their transcriptions, and the pages that they were cropped from."""

import csv
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from recognize.pipeline.values import GreyImage, ImageArray

# Markup for deleted, illegible or inserted text; or thousands whose separator is not transcribed.
_UNRELIABLE_TEXT = re.compile(r"[<>#⟦⟧{}]|XX|\d \d{3}\b")
_MIN_CHARACTER_WIDTH = 0.42  # digit heights, averaged over a line


@dataclass(frozen=True)
class ScannedLine:
    """One transcribed line, whose image is the member `file` of the ZIP file `archive`."""

    archive: Path
    file: str
    text: str
    writer: str

    def load_image(self) -> GreyImage:
        """Return the line as (rows, columns) grey levels."""
        encoded = np.frombuffer(_open_archive(self.archive).read(self.file), np.uint8)
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)


@dataclass(frozen=True, eq=False)
class ScannedPage:
    """A page with one polygon, baseline and text per line. Outside them it is unlabelled."""

    path: Path
    polygons: list[np.ndarray]  # each (points, xy), in pixels
    baselines: list[np.ndarray]  # likewise
    texts: list[str]

    def load_image(self) -> ImageArray:
        """Return the page as (rows, columns, RGB)."""
        bgr = np.asarray(cv2.imread(str(self.path), cv2.IMREAD_COLOR), np.uint8)
        return bgr[..., ::-1].copy()


@cache
def _open_archive(archive: Path) -> zipfile.ZipFile:
    # Read it into memory, because worker processes must not share a file offset.
    return zipfile.ZipFile(io.BytesIO(archive.read_bytes()))


def _is_held_out(writer: str) -> bool:
    return zlib.crc32(writer.encode()) % 7 == 0


def _strip_markup(text: str) -> str:
    """Remove the markup for superscripts (^), underlining (_) and column rules (|)."""
    return " ".join(re.sub(r"[\^_]", "", text).replace("|", " ").split())


def load_scanned_lines(data_directory: Path, held_out: bool) -> list[ScannedLine]:
    """Return the reliably transcribed lines of either the training or the held-out writers."""
    lines = []
    for index_path in sorted(data_directory.glob("lines/*/lines.csv")):
        archive = index_path.with_suffix(".zip")
        with index_path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                text, writer = _strip_markup(row["text"]), row["writer_or_document"]
                if text and _is_held_out(writer) == held_out and not _UNRELIABLE_TEXT.search(text):
                    lines.append(ScannedLine(archive, row["file"], text, writer))
    if not lines:
        raise FileNotFoundError(f"no lines in {data_directory / 'lines'}")
    return lines


def compute_sampling_weights(lines: list[ScannedLine]) -> np.ndarray:
    """Return a probability for each line.

    It is higher for lines with digits, and lower for frequent writers and repeated texts.
    """
    writer_counts = Counter(line.writer for line in lines)
    text_counts = Counter((line.writer, line.text) for line in lines)
    weights = []
    for line in lines:
        digit_count = sum(map(str.isdigit, line.text))
        digit_factor = 1 + (digit_count > 0) + digit_count / len(line.text)
        writer_penalty = (writer_counts[line.writer] + 50) ** 0.4
        repeat_penalty = text_counts[line.writer, line.text] ** 0.5
        weights.append(digit_factor / writer_penalty / repeat_penalty)
    return np.asarray(np.divide(weights, sum(weights)))


def load_scanned_pages(data_directory: Path, held_out: bool) -> Iterator[ScannedPage]:
    """Yield the pages of either the training or the held-out writers."""
    for index_path in sorted(data_directory.glob("lines/*/pages.jsonl")):
        for page in map(json.loads, index_path.read_text("utf-8").splitlines()):
            if _is_held_out(page["writer_or_document"]) == held_out:
                lines = [line for line in page["lines"] if len(line["baseline"] or ()) > 1]
                yield ScannedPage(
                    path=index_path.parent / page["file"],
                    polygons=[np.array(line["polygon"], np.int32) for line in lines],
                    baselines=[np.array(line["baseline"], float) for line in lines],
                    texts=[_strip_markup(line["text"]) for line in lines],
                )


def estimate_center_and_height(image: GreyImage, text: str) -> tuple[float, float]:
    """Return the centre y and the height, in pixels, of a digit in a horizontal line of `text`.

    Both come from the vertical edges in each row. Horizontal rules have none, and vertical rules
    add the same amount to every row.
    """
    rows, columns = image.shape[:2]
    edges = np.abs(cv2.Sobel(cv2.blur(image, (2, 2)), cv2.CV_32F, 1, 0))
    vertical_rules = np.median(edges, axis=0) * (len(text) < 6)  # they dominate only short texts
    edges = np.maximum(edges - vertical_rules - 0.12 * edges.max(), 0)
    profile = np.convolve(edges.sum(1), (1, 2, 1), "same") + 1e-3
    center_prior = np.hanning(len(profile) + 2)[1:-1]
    peak = int((profile * center_prior).argmax())

    # The neighbouring lines lie beyond the profile's minimum on either side of the peak.
    start = profile[: peak + 1].argmin()
    stop = peak + profile[peak:].argmin() + 1
    cumulative = np.cumsum(np.maximum(profile[start:stop] - 0.03 * profile[peak], 0))
    quantiles = cumulative[-1] * np.array([0.06, 0.5, 0.94])
    top, median, bottom = start + 0.5 + cumulative.searchsorted(quantiles)

    # Lowercase letters are shorter than digits, and their centre is lower.
    lowercase_fraction = sum(map(str.islower, text)) / max(sum(map(str.isalnum, text)), 1)
    digit_height = float(
        np.clip((bottom - top) / (1 - 0.2 * lowercase_fraction), 0.28 * rows, rows)
    )
    digit_height = min(digit_height, columns / max(len(text), 1) / _MIN_CHARACTER_WIDTH)
    return float(median - 0.14 * lowercase_fraction * digit_height), digit_height
