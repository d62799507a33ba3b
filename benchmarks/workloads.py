"""Time the command on large and unusual inputs, which workload_inputs.py generates.

uv run benchmarks/workloads.py [WORD...]      # only the workloads whose names contain a WORD
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import RECOGNIZE_EXECUTABLE, measure_command

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "samples"
ENVELOPE = SAMPLES_DIRECTORY / "envelope.png"
INPUT_GENERATOR = Path(__file__).with_name("workload_inputs.py")

DIGIT_STACK_SCRIPT = """
import sys, time, numpy, recognize
stack = numpy.load(sys.argv[1])["images"]
pipeline = recognize.Pipeline(layout="digit")
start = time.perf_counter()
pipeline.read_digits(stack)
print(f"{len(stack) / (time.perf_counter() - start):,.0f} a second")
"""


def list_workloads(directory: Path) -> dict[str, list[str | Path]]:
    """Return the command's arguments for each workload, whose files are in `directory`."""
    template = SAMPLES_DIRECTORY / "form" / "template.toml"
    results = directory / "results.jsonl"
    fields = directory / "fields.jsonl"
    return {
        "--help": ["--help"],
        "one envelope": [ENVELOPE],
        "dense A4, 300 dpi": [directory / "a4-300.png"],
        "dense A4, 600 dpi": [directory / "a4-600.png"],
        "dense A4, 300 dpi, --pattern": [directory / "a4-300.png", "--pattern", r"\d{3}\.\d\d"],
        "A4 of noise": [directory / "noise.png"],
        "dense A4, sideways": [directory / "sideways.png"],
        "A4 of small handwriting": [directory / "written.png"],
        "the same on squared paper": [directory / "squared.png"],
        "A4 of 20,000 ticks": [directory / "ticks.png"],
        "A0 sheet, 300 dpi": [directory / "a0.png"],
        "one envelope, 40,000 --values": [ENVELOPE, "--values", directory / "values.txt"],
        "one form of 500 fields": [
            directory / "large" / "0.png",
            "--template",
            directory / "500.toml",
        ],
        "5,000 fields": [directory / "large", "--template", directory / "500.toml", "-o", fields],
        "5,000 fields, review": ["review", fields, "--all", "-o", directory / "fields.html"],
        "48-megapixel photo": [directory / "48mp.jpg"],
        "50-page PDF": [directory / "50.pdf"],
        "500-page PDF": [directory / "500.pdf"],
        "1,000 tiny files to .xlsx": [directory / "tiny1000", "-o", directory / "1.xlsx"],
        "10,000 tiny files to .xlsx": [directory / "tiny10000", "-o", directory / "2.xlsx"],
        "100 forms, --template": [directory / "forms", "--template", template],
        "1,000 envelopes, --jobs 1": [directory / "envelopes", "--threshold", "1", "-o", results],
        "1,000 envelopes, --jobs 2": [
            directory / "envelopes",
            "--jobs",
            "2",
            "-o",
            directory / "2.jsonl",
        ],
        "1,000 envelopes, review": ["review", results, "-o", directory / "review.html"],
        "debug, one envelope": ["debug", ENVELOPE, "-o", directory / "report"],
        "debug, dense A4": ["debug", directory / "a4-300.png", "-o", directory / "dense"],
    }


def main(keywords: list[str], directory: Path) -> None:
    # Generate in another process, because a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, INPUT_GENERATOR, directory], check=True)
    for name, arguments in list_workloads(directory).items():
        if keywords and not any(keyword in name for keyword in keywords):
            continue
        core_count = 2 if "--jobs" in arguments else 1
        measurement = measure_command(RECOGNIZE_EXECUTABLE, *arguments, core_count=core_count)
        seconds, megabytes = measurement.seconds, measurement.peak_megabytes
        print(f"{name:30} {seconds:7.2f} s {megabytes:5.0f} MB", flush=True)
    measurement = measure_command(sys.executable, "-c", DIGIT_STACK_SCRIPT, directory / "stack.npz")
    print("stack of 28 x 28 digits:", measurement.output)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(sys.argv[1:], Path(temporary_directory))
