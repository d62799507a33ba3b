"""Operations on projection profiles.

`scipy.signal` has a peak finder, but importing it takes longer than reading a small page.
"""

import numpy as np


def find_peaks(profile: np.ndarray, min_height: float, min_distance: float) -> np.ndarray:
    """Return the ascending indices of the local maxima. Of two close ones, the higher is kept."""
    padded = np.pad(profile, 1)
    is_peak = (profile >= padded[:-2]) & (profile > padded[2:]) & (profile >= min_height)
    candidates = np.flatnonzero(is_peak)
    peaks: list[int] = []
    for index in candidates[np.argsort(-profile[candidates], kind="stable")].tolist():
        if all(abs(index - peak) >= min_distance for peak in peaks):
            peaks.append(index)
    return np.array(sorted(peaks), int)


def count_intervals(intervals: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return how many of the (n, 2) `intervals` contain each of `positions`."""
    starts, stops = np.sort(intervals, axis=0).T
    return np.asarray(starts.searchsorted(positions) - stops.searchsorted(positions))
