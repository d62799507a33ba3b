"""--resume and the journal: interruptions, changed inputs and damaged files."""

import json
import re
import shutil
import signal
import sys

import psutil
import pytest

from recognize.models import store
from recognize.pipeline.app.batch.journal import get_journal_path
from tests.helpers import fake_stages as fake
from tests.helpers.command_line import read_output_texts, run_cli, start_cli_process, wait_until
from tests.helpers.result_factories import make_page_result, save_results

GREY_LEVELS = [*range(10), fake.HANG_LEVEL, *range(10, 15)]
STALL_INDEX = GREY_LEVELS.index(fake.HANG_LEVEL)
EXPECTED_TEXTS = [fake.format_expected_text(grey_level) for grey_level in GREY_LEVELS]
STREAM_SUFFIXES = [".txt", ".jsonl", ".csv"]
MAX_FILE_BYTES = 5000  # less than the journal of the whole batch


class BatchDriver:
    """Runs the command on 16 pages: eight PNG files, and a TIFF file with eight pages.

    The page at `STALL_INDEX` blocks its worker while `stall_path` exists.
    """

    def __init__(self, directory, suffix):
        self.scan_directory = directory / "scans"
        self.output_path = directory / f"results{suffix}"
        self.journal_path = get_journal_path(self.output_path)
        self.stall_path = directory / "stall"
        self.log_path = directory / "log"
        self.scan_directory.mkdir()
        for grey_level in GREY_LEVELS[:8]:
            fake.save_uniform_pages(self.scan_directory / f"{grey_level}.png", grey_level)
        fake.save_uniform_pages(self.scan_directory / "pages.tif", *GREY_LEVELS[8:])
        self.arguments = [
            self.scan_directory,
            "--output",
            self.output_path,
            "--jobs=2",
            *fake.STAGE_OPTIONS,
        ]

    def run(self, *options):
        self.log_path.write_text("")
        return run_cli(*self.arguments, *options)

    def start_until_stalled(self, **popen_options):
        """Start a subprocess, and return it once the journal has every page before the stall."""
        self.stall_path.touch()
        process = start_cli_process(*self.arguments, **popen_options)
        wait_until(self.journal_path.exists)
        wait_until(lambda: self.journal_path.read_text().count("task") == STALL_INDEX)
        return process

    def read_processed_levels(self):
        """Return the sorted grey levels of the pages that the last `run` did not reuse."""
        return sorted(grey_level for _, grey_level in fake.read_call_log(self.log_path))


@pytest.fixture
def batch(request, tmp_path, monkeypatch):
    """Yield a BatchDriver. The indirect parameter is the output's suffix, by default .csv."""
    driver = BatchDriver(tmp_path, suffix=getattr(request, "param", ".csv"))
    monkeypatch.setenv("FAKE_STALL", str(driver.stall_path))
    monkeypatch.setenv("FAKE_LOG", str(driver.log_path))
    yield driver
    driver.stall_path.unlink(missing_ok=True)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("batch", [*STREAM_SUFFIXES, ".xlsx"], indirect=True)
def test_a_killed_run_resumes_without_rereading_pages(batch):
    process = batch.start_until_stalled()
    if batch.output_path.suffix != ".xlsx":
        wait_until(lambda: read_output_texts(batch.output_path) == EXPECTED_TEXTS[:STALL_INDEX])
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.communicate()
    wait_until(lambda: all(map(has_exited, workers)))
    batch.stall_path.unlink()

    refused_run = batch.run()
    assert refused_run.returncode == 2
    assert "--resume" in refused_run.stderr
    assert batch.run("--resume").returncode == 0
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS
    assert batch.read_processed_levels() == sorted(GREY_LEVELS[STALL_INDEX:])


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals and file locks")
def test_a_concurrent_run_is_refused_and_an_interrupted_run_resumes(batch):
    # A shell's background process ignores SIGINT, and the command would inherit that.
    process = batch.start_until_stalled(
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    concurrent_run = batch.run("--resume")
    assert concurrent_run.returncode == 2
    assert "another run" in concurrent_run.stderr
    for member in (*psutil.Process(process.pid).children(), process):  # as a terminal does
        member.send_signal(signal.SIGINT)
    _, stderr = process.communicate()
    assert process.returncode == 130
    assert "--resume" in stderr
    assert "Traceback" not in stderr
    batch.stall_path.unlink()
    assert batch.run("--resume").returncode == 0
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS


@pytest.mark.parametrize("batch", [".csv", ".xlsx"], indirect=True)
def test_a_run_resumes_after_a_partial_write(batch):
    """A limit on file size fails a write half-way through, as a full disk does."""
    resource = pytest.importorskip("resource")
    limits = (MAX_FILE_BYTES, MAX_FILE_BYTES)
    process = start_cli_process(
        *batch.arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    )
    _, stderr = process.communicate()
    assert process.returncode == 1
    assert "Traceback" not in stderr
    assert f"cannot write {batch.output_path}" in stderr
    assert "--resume" in stderr
    assert not batch.journal_path.read_text().endswith("\n")
    assert batch.run("--resume").returncode == 0
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS
    assert 0 < len(batch.read_processed_levels()) < len(GREY_LEVELS)


@pytest.mark.parametrize("batch", [".xlsx"], indirect=True)
@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_run_resumes_after_writing_the_workbook_fails(batch):
    batch.output_path.with_name(f".{batch.output_path.name}.draft").symlink_to("/dev/full")
    process = batch.run()
    assert process.returncode == 1
    assert "no space left" in process.stderr
    assert not batch.output_path.exists()
    assert batch.run("--resume").returncode == 0
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS
    assert batch.read_processed_levels() == []


@pytest.mark.parametrize("batch", STREAM_SUFFIXES, indirect=True)
def test_resume_completes_an_output_truncated_within_a_line(batch):
    batch.run()
    original_bytes = batch.output_path.read_bytes()
    batch.output_path.write_bytes(original_bytes[: len(original_bytes) // 2 + 3])
    assert batch.run("--resume").returncode == 0
    assert batch.output_path.read_bytes() == original_bytes


@pytest.mark.parametrize("batch", [".csv", ".xlsx"], indirect=True)
def test_resume_reads_new_changed_and_failed_files_only(batch):
    (batch.scan_directory / "4.png").write_text("broken")
    assert batch.run("--resume").returncode == 1
    fake.save_uniform_pages(batch.scan_directory / "4.png", 4)
    fake.save_uniform_pages(batch.scan_directory / "0.bmp", 100)
    fake.save_uniform_pages(batch.scan_directory / "1.png", 101)
    assert batch.run("--resume").returncode == 0
    assert batch.read_processed_levels() == [4, 100, 101]
    assert batch.run("--resume").returncode == 0
    assert batch.read_processed_levels() == []
    assert read_output_texts(batch.output_path) == ["01100", "01000", "01101", *EXPECTED_TEXTS[2:]]


@pytest.mark.parametrize(
    ("option", "expected_message"),
    [
        ("--threshold=0.5", "threshold was 0.9 and is now 0.5"),
        ("--pattern=12", "pattern was not set and is now 12"),
        ("--layout=line", "layout"),
        ("--format=jsonl", "format was csv"),
    ],
)
def test_resume_refuses_other_options(batch, option, expected_message):
    batch.run()
    process = batch.run("--resume", option)
    assert process.returncode == 2
    assert expected_message in process.stderr
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS


def test_resume_refuses_another_model(batch):
    arguments = [batch.scan_directory, "--output", batch.output_path, "--layout=digit", "--resume"]
    assert run_cli(*arguments).returncode == 0
    process = run_cli(*arguments, "--model=classic")
    assert process.returncode == 2
    assert "model was default@" in process.stderr


def test_resume_refuses_other_weights_of_the_localizer(batch, tmp_path, monkeypatch):
    weights_copy = shutil.copytree(store.WEIGHTS_DIRECTORY, tmp_path / "weights")
    monkeypatch.setattr(store, "WEIGHTS_DIRECTORY", weights_copy)
    network_path = store.WEIGHTS_DIRECTORY / "any-name.onnx"
    network_path.write_bytes(b"one")
    arguments = [batch.scan_directory, "--output", batch.output_path, "--layout=digit", "--resume"]
    assert run_cli(*arguments).returncode == run_cli(*arguments).returncode == 0
    network_path.write_bytes(b"two")
    process = run_cli(*arguments)
    assert process.returncode == 2
    assert "model was default@" in process.stderr


def corrupt_journal_entry(batch, old, new):
    """Replace the first `old` with `new` in the journal's entry for the third page."""
    lines = batch.journal_path.read_text().splitlines(keepends=True)
    assert old in lines[4]
    assert json.loads(lines[4])["task"][0].endswith("2.png")
    lines[4] = lines[4].replace(old, new, 1)
    batch.journal_path.write_text("".join(lines))


@pytest.mark.parametrize("batch", [".csv", ".xlsx"], indirect=True)
@pytest.mark.parametrize(
    ("old", "new"),
    [('"numbers"', '"numb"'), ("[2, 4, 10, 6]", "[2]"), ("{", "\0"), ('"pages"', '"p"')],
)
def test_the_page_of_a_damaged_record_is_read_again(batch, old, new):
    batch.run()
    corrupt_journal_entry(batch, old, new)
    assert batch.run("--resume").returncode == 0
    assert batch.read_processed_levels() == [2]
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS


def simulate_interrupted_run(batch):
    """Run the batch, and delete the journal's last entry, which records the end of the run."""
    batch.run()
    lines = batch.journal_path.read_text().splitlines(keepends=True)
    batch.journal_path.write_text("".join(lines[:-1]))


def test_resume_refuses_an_output_that_a_corrupt_journal_cannot_verify(batch):
    simulate_interrupted_run(batch)
    corrupt_journal_entry(batch, '"numbers"', '"numb"')
    process = batch.run("--resume")
    assert process.returncode == 2
    assert "journal is damaged" in process.stderr
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS
    batch.output_path.unlink()
    assert batch.run("--resume").returncode == 0
    assert batch.read_processed_levels() == [2]


@pytest.mark.parametrize("batch", [".jsonl"], indirect=True)
@pytest.mark.parametrize(("command", "name"), [("export", "a.csv"), ("review", "a.html")])
def test_export_and_review_refuse_unfinished_results(batch, command, name, tmp_path):
    simulate_interrupted_run(batch)
    process = run_cli(command, batch.output_path, "--output", tmp_path / name)
    assert process.returncode == 1
    assert "has not finished" in process.stderr
    assert not (tmp_path / name).exists()
    batch.run("--resume")
    assert run_cli(command, batch.output_path, "--output", tmp_path / name).returncode == 0


def test_resume_refuses_to_drop_results(batch):
    batch.run()
    (batch.scan_directory / "3.png").unlink()
    process = batch.run("--resume")
    assert process.returncode == 2
    assert "3.png" in process.stderr
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS


@pytest.mark.parametrize("batch", [".csv", ".xlsx"], indirect=True)
def test_an_existing_output_is_replaced_only_with_overwrite(batch):
    batch.output_path.write_text("user data")
    assert batch.run().returncode == batch.run("--resume").returncode == 2
    assert batch.output_path.read_text() == "user data"
    assert not batch.journal_path.exists()
    assert batch.run("--overwrite").returncode == 0
    assert batch.run().returncode == 2

    edited_bytes = batch.output_path.read_bytes() + b"a correction"
    batch.output_path.write_bytes(edited_bytes)
    process = batch.run("--resume")
    assert process.returncode == 2
    assert "was changed" in process.stderr
    assert batch.output_path.read_bytes() == edited_bytes

    batch.output_path.unlink()
    assert batch.run().returncode == 0
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS


def test_an_input_is_never_the_output(tmp_path):
    path = fake.save_uniform_pages(tmp_path / "a.png", 1)
    assert run_cli(path, "--output", path, "--overwrite", *fake.STAGE_OPTIONS).returncode == 2
    assert path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(sys.platform == "win32", reason="needs file locks")
@pytest.mark.parametrize("batch", [".csv", ".xlsx"], indirect=True)
def test_export_refuses_the_output_of_a_running_batch(batch, tmp_path):
    other_results = save_results(tmp_path / "other.jsonl", make_page_result("a.png"))
    link = tmp_path / "link.csv"
    link.symlink_to(batch.output_path)
    process = batch.start_until_stalled()
    exports = [
        run_cli("export", other_results, "-o", path, "--overwrite")
        for path in (batch.output_path, link)
    ]
    batch.stall_path.unlink()
    process.communicate()
    for export in exports:
        assert export.returncode == 2
        assert "another run" in export.stderr
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS


def list_files_beside_output(batch):
    return sorted(
        path.name for path in batch.output_path.parent.glob(f"*{batch.output_path.name}*")
    )


def test_a_batch_leaves_no_hidden_file(batch):
    batch.run()
    assert list_files_beside_output(batch) == ["results.csv", "results.csv.journal"]


def downgrade_journal(batch):
    """Rewrite a run as release 0.2.0 stored it: a hidden journal, and no digests."""
    for path in batch.journal_path, batch.output_path:
        text = re.sub(r'"digest": "\w+", ', "", path.read_bytes().decode())
        path.write_bytes(re.sub(r'"[0-9a-f]{64}"', '"100 1700000000"', text).encode())
    batch.journal_path.rename(batch.output_path.with_name(f".{batch.output_path.name}.journal"))


@pytest.mark.parametrize("batch", [".csv", ".jsonl"], indirect=True)
def test_an_interrupted_run_of_release_0_2_resumes(batch, tmp_path):
    simulate_interrupted_run(batch)
    downgrade_journal(batch)
    assert (
        "has not finished" in run_cli("export", batch.output_path, "-o", tmp_path / "a.csv").stderr
    )
    assert batch.run("--resume").returncode == 0
    assert read_output_texts(batch.output_path) == EXPECTED_TEXTS
    assert batch.read_processed_levels() == sorted(GREY_LEVELS)
    assert list_files_beside_output(batch) == [batch.output_path.name, batch.journal_path.name]
