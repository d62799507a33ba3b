"""The entry point: run a subcommand, and convert its errors to a message and an exit status."""

import atexit
import functools
import gc
import io
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

import typer

from recognize.pipeline.errors import RecognizeError

# Each is a module of this package with a function `run_command`, imported only when requested.
SUBCOMMANDS = {
    "debug": "Show every stage of one reading.",
    "serve": "Try the reader and draw templates in a browser; read over HTTP.",
    "review": "Make a page for correcting the marked numbers.",
    "export": "Write results, with their corrections, in another format.",
    "train": "Train a model on your own data.",
    "evaluate": "Measure a model's errors.",
    "explain": "Run a lesson on neurons and networks.",
}
DEFAULT_SUBCOMMAND = "read"

# A shell reports a process that a signal ended as 128 + the signal's number.
SIGINT_EXIT_STATUS = 130
SIGPIPE_EXIT_STATUS = 141

_MAX_HELP_COLUMNS = 100


def main(arguments: list[str] | None = None) -> None:
    """Run the command with `arguments`, by default `sys.argv[1:]`. Always raises SystemExit."""
    if arguments is None:
        arguments = sys.argv[1:]
    atexit.register(gc.freeze)  # skip the final garbage collection, which slows a short run
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")

    if arguments and arguments[0] in SUBCOMMANDS:
        subcommand, *arguments = arguments
        program_name = f"recognize {subcommand}"
        epilog = None
    else:
        subcommand = DEFAULT_SUBCOMMAND
        program_name = "recognize"
        epilog = _format_subcommand_list()

    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    module = import_module(f"recognize.pipeline.app.cli.{subcommand}")
    settings = {"help_option_names": ["--help", "-h"], "max_content_width": _MAX_HELP_COLUMNS}
    register_command = app.command(epilog=epilog, context_settings=settings)
    register_command(_add_error_handling(module.run_command))
    app(arguments, prog_name=program_name)


def _format_subcommand_list() -> str:
    lines = [f"  recognize {name:<10}{summary}" for name, summary in SUBCOMMANDS.items()]
    # A line with only \b stops Typer from rewrapping the paragraph.
    return "\n".join(["\b", "Other commands, each with its own --help:", *lines])


def _add_error_handling(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` wrapped so that expected errors exit without a traceback."""

    @functools.wraps(command)  # Typer reads the options from the wrapped function's signature
    def run_with_error_handling(**options: Any) -> None:
        try:
            command(**options)
            sys.stdout.flush()
        except RecognizeError as error:
            _exit_with_error(error, str(error), error.exit_status)
        except KeyboardInterrupt as error:
            _exit_with_error(error, "interrupted", SIGINT_EXIT_STATUS)
        except BrokenPipeError:
            _discard_stdout()
            sys.exit(SIGPIPE_EXIT_STATUS)
        except OSError as error:
            _discard_stdout()
            file_prefix = f"{error.filename}: " if error.filename else ""
            cause = str(error.strerror or error).lower()
            _exit_with_error(error, file_prefix + cause, exit_status=1)

    return run_with_error_handling


def _exit_with_error(error: BaseException, message: str, exit_status: int) -> NoReturn:
    print(f"recognize: {message}", file=sys.stderr)
    for note in getattr(error, "__notes__", ()):
        print(note, file=sys.stderr)
    sys.exit(exit_status)


def _discard_stdout() -> None:
    """Redirect stdout to the null device, so that the flush at exit cannot fail again."""
    null_descriptor = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_descriptor, sys.stdout.fileno())
