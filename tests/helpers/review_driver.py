"""Drive the review page in a Playwright `tab`, through the keyboard and the mouse."""

from recognize.pipeline.output.records import read_results
from recognize.pipeline.review.corrections import read_corrections
from tests.helpers.command_line import run_cli
from tests.helpers.result_factories import save_results

# Scrolls a point in scan pixels into view, and returns its client coordinates.
_SCROLL_TO_POINT_SCRIPT = """([x, y]) => {
  const margin = 40;
  const viewport = document.getElementById("viewport");
  const pageToScreen = document.getElementById("page-layer").getScreenCTM();
  const point = new DOMPoint(x, y).matrixTransform(pageToScreen);
  const bounds = viewport.getBoundingClientRect();
  const bottomOverflow = Math.max(point.y + margin - bounds.bottom, 0);
  const topOverflow = Math.max(bounds.top - point.y + margin, 0);
  const previousScrollTop = viewport.scrollTop;
  viewport.scrollBy(0, bottomOverflow - topOverflow);
  return [point.x, point.y - viewport.scrollTop + previousScrollTop];
}"""
_READ_GRID_SCRIPT = """() => [...document.querySelectorAll("#grid tbody tr")].map((row) =>
  [...row.querySelectorAll("td:not(.row-sum)")].map((cell) => cell.textContent))"""


def open_review(tab, results_path, html_path, *options):
    """Run `recognize review` with `options`, and load the page that it writes to `html_path`."""
    process = run_cli("review", results_path, "-o", html_path, *options)
    assert process.returncode == 0, process.stderr
    tab.goto(html_path.as_uri())


def open_review_of_pages(tab, directory, *pages, options=()):
    """Save `pages` in `directory`, load their review, and return the path of the results."""
    results_path = save_results(directory / "results.jsonl", *pages)
    open_review(tab, results_path, directory / "review.html", *options)
    return results_path


def open_scan_view(tab, file_name):
    """Open the page view of the first page whose index entry contains `file_name`."""
    tab.click("#show-pages")
    tab.locator("#index button", has_text=file_name).first.click()


def open_table_view(tab, table_name="Table 1"):
    tab.click("#show-pages")
    tab.locator("#index button.table", has_text=table_name).first.click()


def click_cell(tab, row, column):
    """Select a cell of the grid. `row` and `column` count from 1."""
    tab.click(f"#grid tbody tr:nth-child({row}) td:nth-of-type({column})")


def read_grid(tab):
    """Return the texts of the grid's cells, as a list of rows."""
    return tab.evaluate(_READ_GRID_SCRIPT)


def click_scan(tab, point, drag_to=None):
    """Click `point`, or drag from it to `drag_to`. Both are (x, y) in scan pixels."""
    tab.mouse.move(*tab.evaluate(_SCROLL_TO_POINT_SCRIPT, list(point)))
    tab.mouse.down()
    if drag_to:
        tab.mouse.move(*tab.evaluate(_SCROLL_TO_POINT_SCRIPT, list(drag_to)))
    tab.mouse.up()


def download_corrections(tab, path):
    """Save the corrections to `path`, and return them as (reading, verdict, text) tuples."""
    with tab.expect_download() as download:
        tab.keyboard.press("s")
    download.value.save_as(path)
    return [
        (correction.reading, correction.verdict, correction.text)
        for correction in read_corrections(path)
    ]


def export_first_page(tab, results_path):
    """Save c.json beside `results_path`, export with it, and return the first PageResult."""
    corrections_path = results_path.with_name("c.json")
    output_path = results_path.with_name("final.jsonl")
    download_corrections(tab, corrections_path)
    process = run_cli("export", results_path, "--corrections", corrections_path, "-o", output_path)
    assert process.returncode == 0, process.stderr
    return next(read_results(output_path))
