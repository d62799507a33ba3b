"""Loading values files, and the constraints of a template."""

import pytest

import recognize
from recognize import Field, Form, Template, UsageError
from recognize.pipeline.documents.constraints import value_constraints
from recognize.pipeline.documents.constraints.value_constraints import ValueList
from tests.pipeline.documents.constraints.resolver_factories import BOX


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"postcode\n78000\n", "line 1, 'postcode', is not a number"),
        (b"78000\n\n75001;Paris", "line 3"),
        (b" \n", "empty"),
        (b"78000,12\r\n69001,7\r\n", "line 1, '78000,12', may be several columns"),
        (b"78000,\n\n69001,7\n", "line 3, '69001,7', may be several columns"),
        (b",78000\n,69001\n", "line 1, ',78000', may be several columns"),
        ("78000".encode("utf-16"), "not UTF-8"),
        (b"1\n" * 51, "over the limit"),
    ],
)
def test_invalid_values_file_error_names_the_cause(content, message, tmp_path, monkeypatch):
    monkeypatch.setattr(value_constraints, "MAX_VALUE_FILE_CHARACTERS", 100)
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        ValueList.load(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("top_level_line", "field_line", "message"),
    [
        ("", "range = [300, 0]", "field a: a range is"),
        ("", "range = 300", "field a: a range is"),
        ("", "range = [0, nan]", "field a: a range is"),
        ("", "values = 7", "field a: values must be a list"),
        ("", "values = [true]", "field a: values: item 1"),
        ("", "values = 'no.txt'", r"field a: values .*no\.txt: no such file"),
        ("", "checks = ['a > 0']", "checks must come before"),
        ("checks = 'a > 0'", "", "checks must be a list"),
        ("checks = ['a > b']", "", "no field b"),
        ("decimal = 'comma'", "", "decimal must be"),
        (r'reference = "C:\Users\me\blank.png"', "", "Windows paths in single quotes"),
        (r'reference = "C:\forms\blank.png"', "", "Windows paths in single quotes"),
    ],
)
def test_invalid_template_constraint_error_names_the_cause(
    top_level_line, field_line, message, tmp_path
):
    (tmp_path / "a.toml").write_text(
        f"{top_level_line}\n[fields.a]\nbox = [1, 2, 30, 40]\n{field_line}"
    )
    with pytest.raises(UsageError, match=message):
        Template.load(tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ('"2,5"\n"3,75"\n', None, {"2,5", "3,75"}),
        ("2,5\n3\n", None, {"2,5", "3"}),
        ("2,5;\n3,75;\n", None, {"2,5", "3,75"}),
        ("2,5\n3,75\n", ",", {"2,5", "3,75"}),
    ],
)
def test_unambiguous_decimal_comma_is_accepted(content, decimal, expected, tmp_path):
    (tmp_path / "a.txt").write_text(content)
    header = f"decimal = '{decimal}'" if decimal else ""
    (tmp_path / "a.toml").write_text(
        f"{header}\n[fields.a]\nbox = [1, 2, 30, 40]\nvalues = 'a.txt'"
    )
    assert Template.load(tmp_path / "a.toml").fields[0].values.texts == expected


def test_fields_share_a_values_file_until_its_content_changes(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("1\n2\n")
    entries = (f"fields.{name} = {{box = [1, 2, 30, 40], values = 'a.txt'}}" for name in "ab")
    (tmp_path / "a.toml").write_text("\n".join(entries))
    first, second = Template.load(tmp_path / "a.toml").fields
    assert first.values is second.values is Field("c", BOX, values=path).values
    path.write_text("3\n4\n")
    assert Field("c", BOX, values=path).values.texts == {"3", "4"}


def test_digest_depends_on_constraints_but_not_on_file_paths(tmp_path):
    (tmp_path / "a.txt").write_bytes('"2"\r\n 1,\r\n,\r\n'.encode("utf-8-sig"))

    def compute_digest(checks=(), decimal=None, **keys):
        return Template([Field("a", BOX, **keys)], None, checks, decimal).digest

    assert compute_digest(values=tmp_path / "a.txt") == compute_digest(values=[1, 2])
    changed = (
        compute_digest(values=[1, 2]),
        compute_digest(values=[1]),
        compute_digest(range=(0, 1)),
        compute_digest(["a > 0"]),
    )
    assert len({compute_digest(), compute_digest(decimal=","), *changed}) == 6


def test_conflicting_decimal_marks_are_rejected():
    with pytest.raises(UsageError, match="the template has decimal"):
        Form(Template([Field("a", BOX)], decimal=","), recognize.Pipeline(decimal="."))
