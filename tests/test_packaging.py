"""pyproject.toml lists every package, and selects versions that have wheels on each platform."""

import tomllib

import pytest
from packaging.requirements import Requirement

from tests.helpers.paths import REPOSITORY_ROOT

PYPROJECT = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text("utf-8"))


def test_every_source_package_is_in_the_wheel():
    source_packages = set()
    for top_directory in "features", "models", "pipeline":
        for path in (REPOSITORY_ROOT / top_directory).rglob("*.py"):
            relative_directory = path.parent.relative_to(REPOSITORY_ROOT)
            source_packages.add(".".join(("recognize", *relative_directory.parts)))
    listed_packages = set(PYPROJECT["tool"]["setuptools"]["packages"])
    # pipeline/api is installed as `recognize` itself.
    assert source_packages - {"recognize.pipeline.api"} == listed_packages - {"recognize"}


@pytest.mark.parametrize(
    ("system", "machine", "release", "expected_versions"),
    [
        ("darwin", "x86_64", "21.6.0", ["1.19.2", "4.10.0.84", "5.11.0"]),
        ("darwin", "x86_64", "24.1.0", ["1.23.2", "4.10.0.84", "5.16.1"]),
        ("darwin", "arm64", "22.6.0", ["1.23.2", "4.10.0.84", "5.16.1"]),
        ("darwin", "arm64", "23.6.0", ["1.32.0", "4.10.0.84", "5.16.1"]),
        ("darwin", "arm64", "24.1.0", ["1.32.0", "5.1.0.95", "5.16.1"]),
        ("linux", "x86_64", "6.1.0", ["1.32.0", "5.1.0.95", "5.16.1"]),
    ],
)
def test_uv_locks_versions_that_have_wheels(system, machine, release, expected_versions):
    """Of the candidate versions, each platform's requirements admit only the expected one."""
    candidates = {
        "onnxruntime": ["1.19.2", "1.23.2", "1.32.0"],
        "opencv-python-headless": ["4.10.0.84", "5.1.0.95"],
        "pypdfium2": ["5.11.0", "5.16.1"],
    }
    environment = {"sys_platform": system, "platform_machine": machine, "platform_release": release}
    admitted_versions = []
    for requirement in map(Requirement, PYPROJECT["dependency-groups"]["macos-wheels"]):
        if requirement.marker.evaluate(environment):
            admitted_versions += requirement.specifier.filter(candidates[requirement.name])
    assert admitted_versions == expected_versions
