"""Exceptions that the command reports as a one-line message, each with its exit status."""


class RecognizeError(Exception):
    """The base class of every error that the user can act on."""

    exit_status = 1


class InputError(RecognizeError):
    """A file or page cannot be read. `file` is its name and `cause` is the reason."""

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(file, cause)  # unpickling passes these arguments to __init__ again
        self.file = file
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"


class UsageError(RecognizeError):
    """An option, pattern, template or model is invalid."""

    exit_status = 2


class StageError(RecognizeError):
    """The stage named `stage` raised an exception, or violated its protocol, as `cause` says."""

    def __init__(self, stage: str, cause: str) -> None:
        super().__init__(stage, cause)  # unpickling passes these arguments to __init__ again
        self.stage = stage
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.stage} stage: {self.cause}"
