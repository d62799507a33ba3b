"""A template's tables: their cells, edges, checks and errors."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from recognize import Form, Page, Template, UsageError
from recognize.pipeline.documents.forms.cell_edges import count_ruled_cells
from recognize.pipeline.documents.forms.template import TemplateTable
from recognize.pipeline.geometry import build_scaling
from recognize.pipeline.output.tabular import build_form_row
from tests.helpers.table_factories import (
    CELL_TEXTS,
    COLUMN_EDGES,
    ROW_EDGES,
    TABLE_BOX,
    draw_table_form,
    save_table_template,
)

IMPRECISE_BOX = (208, 142, 565, 245)


def compute_edges(image, table):
    """Return the column edges and the row edges of `table` on `image`."""
    reference = Page.of(np.array(image))
    return [table.compute_edges(reference, axis) for axis in (0, 1)]


def test_cells_are_fields_with_the_constraints_of_their_table_and_column(tmp_path):
    template = Template.load(save_table_template(tmp_path))
    assert template.names[:5] == (
        *("station", "rain.jan.days", "rain.jan.north", "rain.jan.south", "rain.feb.days"),
    )
    _, days, north, *_ = template.fields
    assert (days.table, days.row, days.column) == ("rain", "jan", "days")
    assert (days.pattern, days.range, north.pattern, north.range) == (r"\d+", (0, 31), r"\d+", None)
    assert north.box == pytest.approx((330, 150, 270, 70), abs=2)


@pytest.mark.parametrize(
    ("totals", "expected_checks"),
    [
        (None, []),
        ("row", ["'t.1.a' + 't.2.a' == 't.3.a'", """"t.1.b's" + "t.2.b's" == "t.3.b's\""""]),
        ("column", [f"""'t.{row}.a' == "t.{row}.b's\"""" for row in "123"]),
    ],
)
def test_totals_become_checks(totals, expected_checks):
    table = TemplateTable("t", TABLE_BOX, 3, ["a", "b's"], totals=totals)
    assert [check.text for check in Template([], tables=[table]).checks] == expected_checks


def test_the_corner_is_checked_both_ways():
    table = TemplateTable("t", TABLE_BOX, 3, 4, totals="both")
    checks = Template([], tables=[table]).checks
    assert len(checks) == 7
    assert sum(check.totals == {"t.3.4"} for check in checks) == 2


@pytest.mark.parametrize("cell_texts", [(), CELL_TEXTS, [["1", "111", "11"]] * 3])
@pytest.mark.parametrize("degrees", [0, 1])
def test_edges_follow_the_rules(cell_texts, degrees):
    image = draw_table_form(cell_texts)
    image = image.rotate(degrees, Image.BICUBIC, center=(490, 265), fillcolor=245)
    column_edges, row_edges = compute_edges(image, TemplateTable("t", IMPRECISE_BOX, 3, 3))
    assert column_edges == pytest.approx(COLUMN_EDGES, abs=3)
    assert row_edges == pytest.approx(ROW_EDGES, abs=3)
    reference = Page.of(np.array(image))
    assert [count_ruled_cells(reference, IMPRECISE_BOX, axis) for axis in (0, 1)] == [3, 3]


def test_edges_are_in_viewer_pixels():
    reference = replace(
        Page.of(np.array(draw_table_form())), width=1800, height=1000, to_viewer=build_scaling(2, 2)
    )
    table = TemplateTable("t", [2 * side for side in IMPRECISE_BOX], 3, 3)
    assert table.compute_edges(reference, 0) == pytest.approx(np.multiply(COLUMN_EDGES, 2), abs=4)


@pytest.mark.parametrize(
    ("rules", "expected_edges"),
    [
        ([], [150, 196, 242, 288, 334, 380]),
        ([150, 322, 380], [150, 193, 236, 279, 322, 380]),  # only the totals are ruled off
        ([150, 319, 325, 380], [150, 193, 236, 279, 322, 380]),  # by a double rule
        (range(150, 381, 23), [150, 196, 242, 288, 334, 380]),  # squared paper
    ],
)
def test_edges_without_a_rule_are_evenly_spaced(rules, expected_edges):
    image = draw_table_form(row_edges=rules)
    _, row_edges = compute_edges(image, TemplateTable("t", TABLE_BOX, 5, 3))
    assert row_edges == pytest.approx(expected_edges, abs=2)


def test_given_edges_override_the_rules():
    table = TemplateTable("t", TABLE_BOX, 2, 3, row_edges=[150, 170, 380])
    column_edges, row_edges = compute_edges(draw_table_form(), table)
    assert row_edges == [150, 170, 380]
    assert column_edges == pytest.approx(COLUMN_EDGES, abs=2)


def test_a_table_is_read_and_a_wrong_sum_is_marked(tmp_path):
    form = pickle.loads(pickle.dumps(Form(save_table_template(tmp_path))))
    cell_texts = [*CELL_TEXTS[:2], ["19", "305", "860"]]
    (page,) = form.read(draw_table_form(cell_texts)).pages
    row = build_form_row(page)
    cells = page.field_details[1:]
    assert [row.get(cell.name, "") for cell in cells] == np.ravel(cell_texts).tolist()
    assert (cells[1].table, cells[1].row, cells[1].column) == ("rain", "jan", "north")
    assert [check.holds for check in page.checks] == [True, True, False]
    assert {"rain.jan.south", "rain.total.south"} <= set(row["to_review"].split("; "))


def test_a_column_reads_its_values_beside_the_template(tmp_path):
    (tmp_path / "codes.txt").write_text("7\n9\n")
    (tmp_path / "t.toml").write_text(
        "checks = [\"'t.1900.1' < 't.1901.1'\"]\n"
        "[tables.t]\nbox = [0, 0, 90, 90]\nrows = [1900, 1901]\ncolumns = 2\nvalues = [1]\n"
        "[tables.t.column.2]\nvalues = 'codes.txt'"
    )
    fields = Template.load(tmp_path / "t.toml").fields
    assert [field.values.texts for field in fields] == [{"1"}, {"7", "9"}] * 2


@pytest.mark.parametrize(
    ("keys", "expected_message"),
    [
        ({"box": None}, "table t: a box is x, y, width and height"),
        ({"box": "[800, 0, 200, 200]"}, "table t runs off the reference"),
        ({"rows": None}, "table t: rows must be a count or a list of names"),
        *(({"rows": rows}, "rows must be a count") for rows in ("0", "true", "[]", "'a'", "2.5")),
        ({"rows": "99999999999"}, "over the limit of 2,000"),
        ({"rows": "50", "columns": "50"}, "2,500 cells are over the limit of 2,000"),
        ({"rows": "51"}, "51 rows do not fit in the box"),
        ({"rows": "['a', 'a']"}, "rows has the name a twice"),
        ({"rows": "['a', '']"}, "a name cannot be empty"),
        ({"rows": "[1.50]"}, "put the name 1.5 in quotes"),
        ({"rows": """['a"']"""}, "cannot contain a double quote"),
        ({"columns": "['page']"}, "the output has a column named page already"),
        ({"totals": "true"}, 'totals must be "row", "column" or "both"'),
        ({"totals": "'both'", "columns": "1"}, "needs at least 2 columns"),
        ({"row_edges": "[0, 200]"}, "row_edges must list 3 pixel positions"),
        ({"row_edges": "[0, 'a', nan]"}, "row_edges must list 3 pixel positions"),
        ({"column_edges": "[0, 150, 100]"}, "column_edges must increase"),
        ({"row_edges": "[0, 200, 400]"}, "a row from 200 to 400, outside the box"),
        ({"range": "[5, 1]"}, "table t: a range is"),
        ({"column.3.range": "[0, 1]"}, "there is no column 3: the columns are 1, 2"),
        ({"column.1.box": "[0, 1]"}, "table t: column 1: unknown key 'box'"),
        ({"column.1.pattern": "5"}, "column 1: put the pattern in single quotes"),
        ({"column": "2"}, r"in a section \[tables.NAME.column.COLUMN\]"),
        ({"total": "'row'"}, "table t: unknown key 'total'"),
        ({"decimal": "','"}, r"decimal must come before the first \[tables.NAME\]"),
    ],
)
def test_an_invalid_table_is_rejected_with_its_cause(keys, expected_message, tmp_path):
    draw_table_form().save(tmp_path / "blank.png")
    keys = {"box": "[0, 0, 200, 200]", "rows": "2", "columns": "2"} | keys
    lines = [f"{key} = {value}" for key, value in keys.items() if value]
    (tmp_path / "t.toml").write_text("\n".join(["reference = 'blank.png'", "[tables.t]", *lines]))
    with pytest.raises(UsageError, match=expected_message):
        Template.load(tmp_path / "t.toml")


def test_the_cell_limit_and_the_names_span_all_tables():
    large_tables = [TemplateTable(name, TABLE_BOX, 40, 30) for name in "ab"]
    with pytest.raises(UsageError, match="2,400 cells are over the limit"):
        Template([], tables=large_tables)
    small_table = TemplateTable("a", TABLE_BOX, 1, 1)
    with pytest.raises(UsageError, match="table a is named twice"):
        Template([], tables=[small_table] * 2)
    with pytest.raises(UsageError, match=r"field a\.1\.1 is named twice"):
        Template(["a.1.1=0,0,9,9"], tables=[small_table])
