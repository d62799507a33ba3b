"""No command writes over one of its inputs, even with --overwrite."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from recognize.models.store import WEIGHTS_DIRECTORY
from tests.helpers import fake_stages as fake
from tests.helpers.command_line import run_cli, start_cli_process
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.result_factories import (
    make_correction,
    make_form_result,
    make_number,
    make_page_result,
    save_corrections,
    save_results,
    save_scan,
)

TEMPLATE = """
reference = "blank.png"
[fields.total]
box = [10, 10, 100, 40]
values = "codes.txt"
"""


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    """Fill a temporary working directory with one input of each kind."""
    monkeypatch.chdir(tmp_path)
    for directory in "report", "moved", "digits/1":
        Path(directory).mkdir(parents=True)
    for name in "a.png", "moved/b.png", "digits/1/confusion.png", "report/1-load-page.png":
        save_scan(Path(name))
    save_scan(Path("report/a.png.page1.png"))
    shutil.copy(REPOSITORY_ROOT / "samples/form/blank.png", "blank.png")
    shutil.copy(WEIGHTS_DIRECTORY / "classic.npz", "model.npz")
    Path("form.toml").write_text(TEMPLATE)
    Path("codes.txt").write_text("1\n2\n")
    Path("values.journal").write_text("1\n2\n")
    Path("truth.csv").write_text("file,text\na.png,1\n")
    Path("hard-link.csv").hardlink_to("codes.txt")
    Path("hard-link.html").hardlink_to("a.png")
    plain_page = make_page_result("a.png", make_number("1", 0.5))
    form_page = make_form_result("b.png", {"total": "1"}, total={"values": "codes.txt"})
    save_results(Path("results.jsonl"), plain_page, form_page)
    save_corrections(Path("c.json"), make_correction(plain_page, plain_page.numbers[0], "7"))


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "a.png --template form.toml -o blank.png",
        "a.png --template form.toml -o form.toml",
        "a.png --template form.toml -o codes.txt",
        "a.png --values codes.txt -o codes.txt",
        "a.png --values codes.txt -o hard-link.csv",
        "a.png --values values.journal -o values",
        "a.png --model model.npz -o model.npz",
        "a.png report/a.png.page1.png --annotate report",
        "debug report/1-load-page.png -o report",
        "export results.jsonl -o a.png",
        "export results.jsonl -o moved/b.png",
        "export results.jsonl -o codes.txt",
        "export results.jsonl --corrections c.json --format csv -o c.json",
        "review results.jsonl -o hard-link.html",
        "train c.json -o c.json",
        "train c.json -o a.png",
        "train . -o truth.csv",
        "train digits -o digits/1/confusion.png",
        "train c.json --from model.npz -o model.npz",
        "evaluate digits -o digits/1",
    ],
)
def test_an_input_is_refused_as_the_output(command):
    original_contents = read_all_files()
    process = run_cli(*shlex.split(command), "--overwrite")
    assert process.returncode == 2
    assert "cannot be the output" in process.stderr
    assert read_all_files() == original_contents


def test_the_module_of_a_stage_is_refused_as_the_output(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    source = "from tests.helpers.fake_stages import FakeDecoder\n"
    Path("custom_stage.py").write_text(source)
    process = run_cli(
        "a.png", "--stage=decode=custom_stage:FakeDecoder", "-o", "custom_stage.py", "--overwrite"
    )
    assert process.returncode == 2
    assert Path("custom_stage.py").read_text() == source


@pytest.mark.skipif(sys.platform == "win32", reason="needs the inode of standard input")
def test_the_file_on_standard_input_is_refused_as_the_output():
    original_contents = read_all_files()
    with open("a.png", "rb") as stream:
        process = start_cli_process(
            "-", "-o", "a.png", "--overwrite", *fake.STAGE_OPTIONS, stdin=stream
        )
    assert "cannot be the output" in process.communicate()[1]
    assert read_all_files() == original_contents


def test_another_file_with_the_journals_name_is_kept():
    process = run_cli("a.png", "-o", "values", "--overwrite", *fake.STAGE_OPTIONS)
    assert process.returncode == 2
    assert "is not a journal" in process.stderr
    assert Path("values.journal").read_text() == "1\n2\n"
