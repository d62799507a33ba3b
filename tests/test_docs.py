"""The manual's commands and Python examples run as printed, and its links resolve."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from recognize.pipeline.output.records import read_results
from tests.helpers import result_factories
from tests.helpers.command_line import run_cli, start_cli_process
from tests.helpers.paths import REPOSITORY_ROOT

README = REPOSITORY_ROOT / "README.md"
DOC_PATHS = [
    README,
    REPOSITORY_ROOT / "CONTRIBUTING.md",
    *sorted((REPOSITORY_ROOT / "docs").glob("*.md")),
]
RECOGNIZE_COMMAND = re.compile(r"^(uv run )?recognize ", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\((?!https:)([^)#]*)#?([^)]*)\)")  # captures the file and anchor
PERCENTAGE = re.compile(r"([\d.]+)%")


def find_code_blocks(path, language):
    pattern = rf"^```{language}\n(.*?)^```"
    return re.findall(pattern, path.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def collect_examples(language):
    """Return a test parameter per Python block, or per shell block that runs `recognize`."""
    return [
        pytest.param(block, id=f"{path.stem}-{index}")
        for path in DOC_PATHS
        for index, block in enumerate(find_code_blocks(path, language))
        if language == "python" or RECOGNIZE_COMMAND.search(block)
    ]


def list_anchors(path):
    """Return the anchor that GitHub generates for each heading of a Markdown file."""
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Run each test beside the `samples` and `scans` directories that the examples name."""
    samples = REPOSITORY_ROOT / "samples"
    shutil.copytree(samples, tmp_path / "samples")
    shutil.copytree(samples, tmp_path / "scans", ignore=shutil.ignore_patterns("form"))
    monkeypatch.chdir(tmp_path)


def run_successfully(*arguments):
    """Run the command, assert that its exit status is 0, and return its standard output."""
    process = run_cli(*arguments)
    assert process.returncode == 0, process.stderr
    return process.stdout


def run_successfully_with_stdin(arguments, input_path):
    """Like `run_successfully`, in a subprocess that reads `input_path` from standard input."""
    with open(input_path, "rb") as input_file:
        process = start_cli_process(*arguments, stdin=input_file)
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    return stdout


def simulate_review():
    """Write corrections.json, as a user would who confirms the first number of results.jsonl."""
    first_page, *_ = read_results("results.jsonl")
    number = first_page.numbers[0]
    correction = result_factories.make_correction(first_page, number, number.text)
    result_factories.save_corrections(Path("corrections.json"), correction)


def prepare_training():
    """Remove the previous example's model, and provide labelled directories and corrections."""
    Path("mine.npz").unlink(missing_ok=True)
    if not Path("labelled").exists():
        for directory in "labelled", "other-labelled":
            shutil.copytree("scans", directory)
        run_successfully("scans", "--output", "results.jsonl")
        simulate_review()


@pytest.mark.parametrize("block", collect_examples("python"))
def test_python_examples_run(block):
    exec(compile(block, "example", "exec"), {"__name__": "example"})


@pytest.mark.parametrize("block", collect_examples("sh"))
def test_commands_exit_with_status_0(block):
    for line in block.splitlines():
        if "save corrections.json" in line:
            simulate_review()
        if not RECOGNIZE_COMMAND.match(line):
            continue
        _, *arguments = shlex.split(line.removeprefix("uv run "), comments=True)
        if arguments[:1] == ["train"]:
            prepare_training()
        if "<" in arguments:
            *arguments, _, input_path = arguments
            assert "78000" in run_successfully_with_stdin(arguments, input_path)
        else:
            run_successfully(*arguments)


def test_the_readme_shows_real_output():
    actual = run_successfully("samples/envelope.png")
    documented = find_code_blocks(README, "text")[0]
    assert PERCENTAGE.sub("", documented).split() == PERCENTAGE.sub("", actual).split()
    # The last decimal of a confidence may differ between processors.
    actual_confidences = [float(text) for text in PERCENTAGE.findall(actual)]
    documented_confidences = [float(text) for text in PERCENTAGE.findall(documented)]
    assert documented_confidences == pytest.approx(actual_confidences, abs=0.15)


@pytest.mark.parametrize("path", DOC_PATHS, ids=lambda path: path.stem)
def test_relative_links_resolve(path):
    for file_name, anchor in RELATIVE_LINK.findall(path.read_text("utf-8")):
        target = path.parent / file_name if file_name else path
        assert target.exists(), file_name
        if anchor:
            assert anchor in list_anchors(target)
