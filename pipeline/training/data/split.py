"""The split of a dataset into training rows and held-out rows for tuning and calibration."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def select_held_out(row_count: int, writers: NDArray[Any] | None = None) -> NDArray[np.bool_]:
    """Return a (row_count,) mask of the held-out rows.

    Given each row's writer ID, hold out the last sixth of the writers, because one writer's glyphs
    resemble each other. Otherwise hold out every twelfth row.
    """
    if writers is None:
        return np.asarray(np.arange(row_count) % 12 == 11)
    unique_writers = np.unique(writers)
    held_out_count = max(len(unique_writers) // 6, 1)
    return np.isin(writers, unique_writers[-held_out_count:])
