"""Build a self-contained HTML page from a template, style sheets, scripts and JSON data."""

import json
from collections.abc import Sequence
from importlib.resources import files
from importlib.resources.abc import Traversable
from string import Template

# The pages show private scans, so the Content Security Policy blocks every network request,
# except those of a served page to its own server.
_OFFLINE_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)
_SERVED_POLICY = f"{_OFFLINE_POLICY}; connect-src 'self'"

Asset = str | Traversable  # a script or style sheet; a str is a file name in the package's assets/


def build_html_page(
    package: str, name: str, assets: Sequence[Asset], data: object, served: bool = False
) -> str:
    """Return the template assets/`name`.html of `package`, with everything inlined.

    The page holds base.css, base.js, `assets` and assets/`name`.css, in that order. Users' text
    enters only through `data`, as JSON, which the scripts insert as text and never as markup.
    `served` allows the page to send requests to its own origin.
    """
    base_directory = files("recognize.pipeline.output.drawing") / "assets"
    package_directory = files(package) / "assets"
    asset_files = [
        base_directory / "base.css",
        base_directory / "base.js",
        *(package_directory / asset if isinstance(asset, str) else asset for asset in assets),
        package_directory / f"{name}.css",
    ]
    # Escape "<", so that no string in the data can close its <script> element.
    escaped_json = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    template = Template((package_directory / f"{name}.html").read_text("utf-8"))
    return template.substitute(
        policy=_SERVED_POLICY if served else _OFFLINE_POLICY,
        style=_concatenate_files(asset_files, suffix=".css"),
        script=_concatenate_files(asset_files, suffix=".js"),
        data=escaped_json,
    )


def _concatenate_files(asset_files: Sequence[Traversable], suffix: str) -> str:
    return "\n".join(file.read_text("utf-8") for file in asset_files if file.name.endswith(suffix))
