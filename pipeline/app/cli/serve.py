"""`recognize serve`: run the HTTP server on the loopback interface."""

from typing import Annotated

import typer

from recognize.pipeline.app.cli.options import ModelOption, build_pipeline

DEFAULT_PORT = 8000


def run_command(
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port; 0 takes any free one.")
    ] = DEFAULT_PORT,
    model: ModelOption = "default",
) -> None:
    """Serve a page to try the reader, a page to draw templates, and POST /read.

    It listens on 127.0.0.1 only, and stores nothing. Ctrl-C ends it.
    """
    build_pipeline(model=model)  # raises UsageError for an invalid model, before the port opens
    from recognize.pipeline.app.serve.server import run_server

    run_server(port, model, _print_address)


def _print_address(address: str) -> None:
    print(f"Open {address} (Ctrl-C to stop)", flush=True)
