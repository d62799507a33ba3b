"""Capture the manual's images of the debug page, the stages, the grid and `recognize serve`.

python samples/draw_docs.py      # needs chromium, and the `test` extra
"""

import io
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from recognize.pipeline.training.synth.strokes import get_stroke_variants

REPOSITORY_ROOT = Path(__file__).parents[1]
FORM_DIRECTORY = REPOSITORY_ROOT / "samples" / "form"
IMAGES_DIRECTORY = REPOSITORY_ROOT / "docs" / "images"
COMMAND = [sys.executable, "-c", "from recognize.pipeline.app.cli.main import main; main()"]

# The number that the mouse writes on the Try page, in CSS pixels.
DIGIT_HEIGHT = 170
DIGIT_PITCH = 140
NUMBER_LEFT, NUMBER_TOP = 130, 230
SLANT_MATRIX = np.array([[1, 0], [-0.12, 1]])


def wait_until_idle(tab: Page) -> None:
    tab.wait_for_selector("body[aria-busy=false]")


def save_screenshot(tab: Page, name: str) -> None:
    wait_until_idle(tab)
    screenshot = Image.open(io.BytesIO(tab.screenshot()))
    screenshot.save(IMAGES_DIRECTORY / name, optimize=True)


def capture_debug_page(tab: Page) -> None:
    with TemporaryDirectory() as report_directory:
        arguments = ["debug", "samples/envelope.png", "--output", report_directory]
        subprocess.run([*COMMAND, *arguments], cwd=REPOSITORY_ROOT, check=True)
        overview = Image.open(Path(report_directory, "stages.png"))
        overview.save(IMAGES_DIRECTORY / "stages.png", optimize=True)
        tab.set_viewport_size({"width": 1440, "height": 1080})
        tab.goto(Path(report_directory, "index.html").as_uri())
        tab.click(".number button >> text=8")
        save_screenshot(tab, "debug-page.png")


def capture_review_grid(tab: Page) -> None:
    with TemporaryDirectory() as output_directory:
        results_path = Path(output_directory, "results.jsonl")
        review_path = Path(output_directory, "review.html")
        for arguments in (
            ["samples/tally.png", "--output", results_path],
            ["review", results_path, "--output", review_path],
        ):
            subprocess.run([*COMMAND, *arguments], cwd=REPOSITORY_ROOT, check=True)
        tab.set_viewport_size({"width": 1280, "height": 520})
        tab.goto(review_path.as_uri())
        tab.click("#show-pages")
        tab.click("#index button.table")
        tab.click("#grid >> text=307")
        screenshot = Image.open(io.BytesIO(tab.screenshot()))
        screenshot.save(IMAGES_DIRECTORY / "review-grid.png", optimize=True)


def capture_try_page(tab: Page, server_url: str) -> None:
    tab.set_viewport_size({"width": 1280, "height": 660})
    tab.goto(server_url)
    for index, digit in enumerate("2068"):
        for stroke in get_stroke_variants(digit)[0]:
            origin = NUMBER_LEFT + DIGIT_PITCH * index, NUMBER_TOP
            points = DIGIT_HEIGHT * (stroke @ SLANT_MATRIX) + origin
            first_point, *later_points = points.tolist()
            tab.mouse.move(*first_point)
            tab.mouse.down()
            for point in later_points:
                tab.mouse.move(*point)
            tab.mouse.up()
    save_screenshot(tab, "try-page.png")


def capture_template_page(tab: Page, server_url: str) -> None:
    tab.set_viewport_size({"width": 1280, "height": 760})
    tab.goto(f"{server_url}/template")
    wait_until_idle(tab)
    scan_paths = sorted((FORM_DIRECTORY / "scans").iterdir())
    tab.set_input_files(
        "#file-input", [FORM_DIRECTORY / "template.toml", FORM_DIRECTORY / "blank.png", *scan_paths]
    )
    tab.click("#copy-list >> text=copy-2.png")
    tab.click("#fields >> text=cars")
    save_screenshot(tab, "template-page.png")


def main() -> None:
    server = subprocess.Popen([*COMMAND, "serve", "--port=0"], stdout=subprocess.PIPE, text=True)
    try:
        server_url = server.stdout.readline().split()[1]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page()
            capture_debug_page(tab)
            capture_review_grid(tab)
            capture_try_page(tab, server_url)
            capture_template_page(tab, server_url)
    finally:
        server.terminate()


if __name__ == "__main__":
    main()
