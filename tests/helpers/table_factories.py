"""A printed form with one ruled table of uneven columns, and its template."""

from tests.helpers.page_factories import draw_printed_page

COLUMN_EDGES = [200, 330, 600, 780]
ROW_EDGES = [150, 220, 290, 380]
TABLE_BOX = (200, 150, 580, 230)
CELL_TEXTS = [["12", "305", "4"], ["7", "", "20"], ["19", "305", "24"]]  # the last row holds sums
TEMPLATE_TEXT = r"""
version = 1
reference = "blank.png"

[fields.station]
box = [560, 30, 220, 70]

[tables.rain]
box = [206, 144, 570, 240]
rows = ["jan", "feb", "total"]
columns = ["days", "north", "south"]
pattern = '\d+'
totals = "row"

[tables.rain.column.days]
range = [0, 31]
"""


def draw_table_form(cell_texts=(), row_edges=ROW_EDGES, column_edges=COLUMN_EDGES):
    """Return the form with rules at the given edges, and with `cell_texts` in its cells."""
    left, top, width, height = TABLE_BOX
    lines = [(left, y, left + width, y) for y in row_edges]
    lines += [(x, top, x, top + height) for x in column_edges]
    texts = [("Rainfall", 40, 60), ("Jan", 40, 185), ("Feb", 40, 255), ("Total", 40, 335)]
    for row_texts, row_top in zip(cell_texts, ROW_EDGES, strict=False):
        for text, column_left in zip(row_texts, COLUMN_EDGES, strict=False):
            texts.append((text, column_left + 30, row_top + 36))
    return draw_printed_page(boxes=[(560, 30, 220, 70)], lines=lines, texts=texts)


def save_table_template(directory):
    """Write the blank form and its template into `directory`, and return the template's path."""
    draw_table_form().save(directory / "blank.png")
    (directory / "template.toml").write_text(TEMPLATE_TEXT)
    return directory / "template.toml"
