"""Parsing truth.csv in the dialects that spreadsheets write, and matching readings with it."""

import pytest
from PIL import Image

from recognize.pipeline.errors import InputError
from recognize.pipeline.training.data.examples import Example, load_examples
from recognize.pipeline.training.data.truth_csv import read_truth_csv
from recognize.pipeline.training.evaluate.matching import align_digits, match_readings

VALID_CSV = 'file,text\na.png,01028\né.png,"12,5 7|-3"\nsub/c.png,\n'


def write_dataset(directory, content):
    """Write `content` as truth.csv, and empty files for the images of VALID_CSV."""
    (directory / "sub").mkdir()
    for name in ("a.png", "é.png", "sub/c.png"):
        (directory / name).touch()
    encoded = content if isinstance(content, bytes) else content.encode()
    (directory / "truth.csv").write_bytes(encoded)
    return directory


@pytest.mark.parametrize(
    "content",
    [
        VALID_CSV,
        "\ufeff" + VALID_CSV.replace("\n", "\r\n"),
        VALID_CSV.replace("\n", "\r"),
        "sep=;\nFile;Text;\na.png;01028;\né.png;12,5 7|-3;\nsub\\c.png;;\n;;\n",
        "text\tnote\tfile\n01028\tx\ta.png\n12,5 7|-3\t\té.png\n\t\tsub/c.png",
        'My scans,\n\n file , text \na.png,"=""01028"""\né.png,"12,5  7\n\u22123"\nsub/c.png,\n',
        VALID_CSV.replace("01028", "'01028") + "a.png, 01028\n",
    ],
)
def test_every_csv_dialect_gives_the_same_rows(tmp_path, content):
    rows = read_truth_csv(write_dataset(tmp_path, content))
    assert [(row.path.relative_to(tmp_path).as_posix(), row.text) for row in rows] == [
        ("a.png", "01028"),
        ("é.png", "12,5 7|-3"),
        ("sub/c.png", ""),
    ]


@pytest.mark.parametrize(
    ("content", "expected_cause"),
    [
        (VALID_CSV.replace("01028", "1.2E+11"), "row 2: a spreadsheet has rounded .* 1.2E"),
        (VALID_CSV.replace("01028", "14-Jul"), "row 2: '14-Jul' is not a number"),
        (VALID_CSV.replace('"', ""), "row 3: has more cells"),
        (VALID_CSV.replace("a.png", "b.png"), "row 2: there is no file .*b.png"),
        (VALID_CSV.replace("a.png", ""), "row 2: the column file is empty"),
        (VALID_CSV + "a.png,7\n", "row 5: a.png has another text in row 2"),
        (VALID_CSV + "a.png\n", "row 5: the row ends before its text"),
        (VALID_CSV.encode("cp1252"), "line 3 is not UTF-8"),
        (VALID_CSV.encode("utf-16"), "line 1 is not UTF-8"),
        (VALID_CSV.replace("text", "label"), "no row names the columns file and text"),
        ("file,text\n", "no row below the header"),
    ],
)
def test_an_error_names_its_cause_and_row(tmp_path, content, expected_cause):
    with pytest.raises(InputError, match=expected_cause):
        read_truth_csv(write_dataset(tmp_path, content))


def test_a_file_of_several_pages_needs_a_page_column(tmp_path):
    pages = [Image.new("L", (width, 20)) for width in (30, 40)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    (tmp_path / "truth.csv").write_text("file,text\na.tif,1\n")
    with pytest.raises(InputError, match=r"row 2: a.tif has pages 1 to 2"):
        load_examples(tmp_path)
    (tmp_path / "truth.csv").write_text("file,page,text\na.tif,2,1\n")
    assert load_examples(tmp_path).examples[0].load_page().width == 40


@pytest.mark.parametrize(
    ("label", "has_exact_text", "readings", "expected"),
    [
        ("50000", False, "50.000", ([True], 0)),
        ("29 70", False, "29.70", ([True], 0)),
        ("29 70", False, "2970", ([False], 2)),
        ("16", True, "1.6", ([False], 1)),
        ("1.6 7", True, "7 7 16", ([True, False, False], 1)),
    ],
)
def test_readings_are_matched_with_the_label(label, has_exact_text, readings, expected):
    example = Example("", tuple(label.split()), has_exact_text, path=None)
    assert match_readings(readings.split(), example) == expected


def test_digits_are_aligned_with_fewest_edits():
    expected = [(0, -1), (1, 1), (2, 2), (3, 8), (4, 4), (5, 5), (-1, 9)]
    assert align_digits("012345", "128459") == expected
    assert align_digits("", "7") == [(-1, 7)]


def test_apostrophes_and_fractions_belong_to_a_number(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "truth.csv").write_text("file,text\na.png,3'624 93\u2019890.61|6½\n", "utf-8")
    assert read_truth_csv(tmp_path)[0].numbers == ["3'624", "93'890.61", "6½"]
