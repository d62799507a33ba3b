"""Select the items that the review lists, and the pages that it embeds as full images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePath

from recognize.pipeline.load.digest import find_scan
from recognize.pipeline.results import CheckResult, PageResult
from recognize.pipeline.review.items import ReviewItem, list_review_items

# Full images dominate the size of the HTML file, which the browser loads into memory at once.
MAX_FULL_PAGE_IMAGES = 500


@dataclass(frozen=True)
class ReviewGroup:
    """Items that are listed together: a single item, or the members of related failed checks."""

    review_items: tuple[ReviewItem, ...]
    checks: tuple[str, ...] = ()  # the texts of the failed checks

    @property
    def confidence(self) -> float:
        """The minimum confidence of the items, by which the groups are sorted."""
        return min(map(_get_sort_confidence, self.review_items))


@dataclass(frozen=True)
class PageSelection:
    """What the review includes of one page."""

    result: PageResult
    path: Path  # of the scan
    groups: tuple[ReviewGroup, ...] = ()
    has_full_image: bool = False  # whether the review embeds an image of the whole page


def select_for_review(
    pages: Iterable[PageResult],
    search_directories: Sequence[Path],
    include_confident: bool,
    file_patterns: Sequence[str],
) -> list[PageSelection]:
    """Return the pages that match `file_patterns`, each with its scan and the groups to list.

    With `include_confident`, items that need no review are listed too.
    """

    @cache  # search once per file, not once per page
    def locate_scan(file: str, digest: str | None) -> Path:
        return resolve_input_path(file, search_directories, digest)

    selections = [
        PageSelection(
            result=page,
            path=locate_scan(page.file, page.digest),
            groups=_build_groups(page, include_confident),
        )
        for page in pages
        if matches_file_patterns(page.file, file_patterns)
    ]
    # A page that failed to load has width 0 and no image.
    indices = [index for index, selection in enumerate(selections) if selection.result.width]
    indices.sort(key=lambda index: _rank_for_full_image(selections[index].result))
    for index in indices[:MAX_FULL_PAGE_IMAGES]:
        selections[index] = replace(selections[index], has_full_image=True)
    return selections


def list_search_directories(results_path: Path) -> list[Path]:
    """Return the directories in which the batch that wrote `results_path` probably started."""
    return [Path(), *results_path.absolute().parents]


def resolve_input_path(
    file: str, search_directories: Sequence[Path], digest: str | None = None
) -> Path:
    """Return the absolute path of `file`, which may be relative to any of `search_directories`."""
    candidates = [(directory / file).absolute() for directory in search_directories]
    return find_scan(candidates, digest)


def matches_file_patterns(file: str, patterns: Sequence[str]) -> bool:
    """Return whether `file` or its base name matches a glob pattern, or `patterns` is empty."""
    if not patterns:
        return True
    names = file, PurePath(file).name
    return any(
        name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names
    )


def _get_sort_confidence(item: ReviewItem) -> float:
    if item.confidence is not None:
        return item.confidence
    # An empty field has no confidence: it sorts first if it needs review, and otherwise last.
    return 0.0 if item.doubt else 1.0


def _rank_for_full_image(page: PageResult) -> tuple[bool, bool, bool]:
    """Return a key that sorts failed pages first, then empty ones, then those that need review."""
    return not page.error, bool(page.numbers), not page.to_review


def _build_groups(page: PageResult, include_confident: bool) -> tuple[ReviewGroup, ...]:
    items = [item for item in list_review_items(page) if item.box]
    failed_checks = [check for check in page.checks if check.holds is False]
    groups = []
    for field_names in _find_connected_fields(failed_checks):
        group_items = tuple(item for item in items if item.name in field_names)
        check_texts = tuple(
            check.text for check in failed_checks if field_names.intersection(check.fields)
        )
        if group_items:
            groups.append(ReviewGroup(group_items, check_texts))

    grouped_fields = {name for check in failed_checks for name in check.fields}
    for item in items:
        is_empty_cell = item.cell is not None and not item.numbers
        is_listed = item.doubt or (include_confident and not is_empty_cell)
        if is_listed and item.name not in grouped_fields:
            groups.append(ReviewGroup((item,)))
    return tuple(groups)


def _find_connected_fields(checks: Iterable[CheckResult]) -> list[set[str]]:
    """Return the connected components of field names, where each check connects its fields."""
    components: list[set[str]] = []
    for check in checks:
        check_fields = set(check.fields)
        overlapping = [component for component in components if component & check_fields]
        disjoint = [component for component in components if not component & check_fields]
        components = [*disjoint, check_fields.union(*overlapping)]
    return components
