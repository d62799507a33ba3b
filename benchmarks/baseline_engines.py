"""Run another OCR engine on one thread, and print its numbers as JSON Lines.

    python benchmarks/baseline_engines.py rapidocr|tesseract FILE...

This script does not import `recognize`, so that it can run in the engine's own environment.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable

TextReader = Callable[[str], str]  # takes an image's path, and returns all of its text

# General OCR reads a handwritten 0 as O and a 1 as l. A fair comparison corrects those.
LETTER_TO_DIGIT = str.maketrans("OoDQlI|ZzSsbGBgq", "0000111225566899")
TESSERACT_SPARSE_TEXT_MODE = "11"


def create_rapidocr_reader() -> TextReader:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # RapidOCR imports ONNX Runtime
    import cv2
    from rapidocr import RapidOCR

    cv2.setNumThreads(1)
    engine = RapidOCR(
        params={
            "Global.log_level": "error",
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )

    def read_text(path: str) -> str:
        output = engine(path, use_cls=False)
        return " ".join(getattr(output, "txts", None) or ())

    return read_text


def create_tesseract_reader() -> TextReader:
    def read_text(path: str) -> str:
        command = ["tesseract", path, "stdout", "--psm", TESSERACT_SPARSE_TEXT_MODE]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return read_text


def extract_numbers(text: str) -> list[str]:
    """Return the words that are at least half digits, with look-alike letters as digits."""
    numbers = []
    for word in text.split():
        digit_count = sum(character.isdigit() for character in word)
        if digit_count >= len(word) / 2:
            numbers.append(word.translate(LETTER_TO_DIGIT))
    return numbers


def main() -> None:
    engine_name, *paths = sys.argv[1:]
    factories = {"rapidocr": create_rapidocr_reader, "tesseract": create_tesseract_reader}
    read_text = factories[engine_name]()
    for path in paths:
        record = {"file": path, "numbers": [], "error": None}
        try:
            record["numbers"] = [{"text": text} for text in extract_numbers(read_text(path))]
        except Exception as error:  # a failure is the engine's result for that file
            record["error"] = re.sub(r"\s+", " ", str(error))
        print(json.dumps(record))


if __name__ == "__main__":
    main()
