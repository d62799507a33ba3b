"""The load stage: decode a file, bytes, a Pillow image or an array into full-size pages."""

from collections.abc import Iterator
from contextlib import closing

from recognize.pipeline.load.document import Document
from recognize.pipeline.stages import Source
from recognize.pipeline.values import Page


class FileLoader:
    """Loads images and PDFs. The format is detected from the content, not from the suffix."""

    def load(self, source: Source) -> Iterator[Page]:
        """Yield the pages of `source` in order. Raise InputError if one cannot be decoded."""
        with closing(Document(source)) as document:
            for page_number in range(1, document.page_count + 1):
                yield document.load_page(page_number)
