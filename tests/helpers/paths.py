"""Paths that do not depend on the directory of the calling test."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
