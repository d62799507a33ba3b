"""Generate the input files of workloads.py from the samples. Sizes are in pixels.

python benchmarks/workload_inputs.py DIRECTORY
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "samples"
ENVELOPE_PATH = SAMPLES_DIRECTORY / "envelope.png"

A4_300_DPI = (2480, 3508)
A4_600_DPI = (4960, 7016)
A0_300_DPI = (9933, 14043)
PAPER_LEVEL = 250
SAMPLE_PAPER_LEVEL = 248
GRID_LEVEL = 150
INK_LEVEL = 20
GRID_PITCH = 59  # 5 mm at 300 dpi
WORDS = "the total of each order was paid on delivery and entered in our books by hand".split()


def save_dense_pages(directory: Path, rng: np.random.Generator) -> None:
    """Save an A4 page of 10-point print, in which a fifth of the words are numbers."""
    page = Image.new("L", A4_600_DPI, PAPER_LEVEL)
    font = ImageFont.load_default(84)
    for y in range(400, 6600, 110):
        tokens = [
            f"{rng.random() * 900:.2f}" if rng.random() < 0.2 else rng.choice(WORDS)
            for _ in range(21)
        ]
        ImageDraw.Draw(page).text((350, y), " ".join(tokens), fill=INK_LEVEL, font=font)
    page.save(directory / "a4-600.png")
    halved = page.reduce(2)
    halved.save(directory / "a4-300.png")
    halved.rotate(90, expand=True).save(directory / "sideways.png")


def save_noise_page(directory: Path, rng: np.random.Generator) -> None:
    noise = rng.integers(256, size=A4_300_DPI[::-1], dtype=np.uint8)
    Image.fromarray(noise).save(directory / "noise.png")


def save_tick_page(directory: Path, rng: np.random.Generator) -> None:
    page = Image.new("L", A4_300_DPI, PAPER_LEVEL)
    positions = rng.random((20_000, 2)) * A4_300_DPI
    for x, y in positions.tolist():
        ImageDraw.Draw(page).line((x, y, x + 4, y + 6, x + 12, y - 8), fill=INK_LEVEL, width=2)
    page.save(directory / "ticks.png")


def save_handwritten_pages(directory: Path, rng: np.random.Generator) -> None:
    """Save the notebook sample tiled on plain and on squared A4, and scattered on A0."""
    notebook = Image.open(SAMPLES_DIRECTORY / "notebook.png").convert("L")
    tile = notebook.reduce(2)
    page = Image.new("L", A4_300_DPI, PAPER_LEVEL)
    for column, row in np.ndindex(page.width // tile.width, page.height // tile.height):
        rotated_tile = tile.rotate(rng.normal(), fillcolor=PAPER_LEVEL)
        page.paste(rotated_tile, (column * tile.width, row * tile.height))
    page.save(directory / "written.png")

    grid = np.full(A4_300_DPI[::-1], PAPER_LEVEL, np.uint8)
    grid[::GRID_PITCH] = GRID_LEVEL
    grid[:, ::GRID_PITCH] = GRID_LEVEL
    Image.fromarray(np.minimum(grid, page)).save(directory / "squared.png")

    poster = Image.new("L", A0_300_DPI, PAPER_LEVEL)
    for position in (500, 500), (5000, 7000), (8500, 13000):
        poster.paste(notebook, position)
    poster.save(directory / "a0.png", compress_level=1)


def save_large_form(directory: Path, rng: np.random.Generator) -> None:
    """Save a blank form of 500 fields, its template and ten filled copies."""
    page = Image.new("L", A4_300_DPI, PAPER_LEVEL)
    draw = ImageDraw.Draw(page)
    font = ImageFont.load_default(44)
    width, height = 230, 64
    corners = [(90 + width * column, 200 + height * row) for row, column in np.ndindex(50, 10)]
    draw.text((90, 80), "Weekly returns of each district, by hour", fill=INK_LEVEL, font=font)
    for x, y in corners:
        draw.rectangle((x, y, x + width, y + height), outline=INK_LEVEL, width=2)
    page.save(directory / "blank.png")

    for x, y in corners:
        draw.text((x + 30, y + 6), str(rng.integers(10_000)), fill=INK_LEVEL, font=font)
    (directory / "large").mkdir()
    for index in range(10):
        page.save(directory / "large" / f"{index}.png")

    template = 'version = 1\nreference = "blank.png"\n'
    for index, (x, y) in enumerate(corners):
        template += f"[fields.f{index}]\nbox = {[x, y, width, height]}\n"
    (directory / "500.toml").write_text(template)


def save_envelope_variants(directory: Path) -> None:
    """Save the envelope sample as a 48-megapixel photo and as long PDFs."""
    envelope = Image.open(ENVELOPE_PATH)
    photo = envelope.resize((8000, 3240)).crop((0, 0, 8000, 6000))
    photo.convert("RGB").save(directory / "48mp.jpg")
    for page_count in 50, 500:
        later_pages = [envelope] * (page_count - 1)
        envelope.save(directory / f"{page_count}.pdf", save_all=True, append_images=later_pages)


def save_small_digits(directory: Path, rng: np.random.Generator) -> None:
    """Save one 28 x 28 digit, and a stack of 50,000 shifted copies with the ink high."""
    digit = Image.open(SAMPLES_DIRECTORY / "digit.png").resize((28, 28), Image.Resampling.BOX)
    digit.save(directory / "tiny.png")
    ink = (SAMPLE_PAPER_LEVEL - np.asarray(digit, int)).clip(0).astype(np.uint8)
    stack = [np.roll(ink, rng.integers(-2, 3, size=2), axis=(0, 1)) for _ in range(50_000)]
    np.savez(directory / "stack.npz", images=np.array(stack))


def copy_repeatedly(source: Path, output_directory: Path, count: int) -> None:
    output_directory.mkdir()
    for index in range(count):
        shutil.copy(source, output_directory / f"{index}.png")


def main(directory: Path) -> None:
    rng = np.random.default_rng(0)
    save_dense_pages(directory, rng)
    save_noise_page(directory, rng)
    save_small_digits(directory, rng)

    rng = np.random.default_rng(1)
    save_tick_page(directory, rng)
    save_handwritten_pages(directory, rng)
    save_large_form(directory, rng)

    save_envelope_variants(directory)
    (directory / "values.txt").write_text("\n".join(map(str, range(50_000, 90_000))))
    copy_repeatedly(directory / "tiny.png", directory / "tiny1000", 1_000)
    copy_repeatedly(directory / "tiny.png", directory / "tiny10000", 10_000)
    copy_repeatedly(ENVELOPE_PATH, directory / "envelopes", 1_000)
    copy_repeatedly(SAMPLES_DIRECTORY / "form" / "scans" / "copy-1.png", directory / "forms", 100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
