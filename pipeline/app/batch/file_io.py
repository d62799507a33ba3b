"""Low-level file operations for the journal and the output: locking, writing and hashing."""

import errno
import hashlib
import sys
from io import FileIO
from pathlib import Path
from typing import IO


def try_lock(file: IO[bytes], *, exclusive: bool) -> bool:
    """Lock `file` until it is closed. Return False if another process holds a conflicting lock.

    On Windows, and on network file systems without locks, return True without locking.
    """
    if sys.platform != "win32":
        import fcntl

        mode = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
        try:
            fcntl.lockf(file, mode | fcntl.LOCK_NB)  # unlike flock, not inherited by workers
        except OSError as error:
            return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


def write_all(file: FileIO, data: bytes) -> None:
    """Write all of `data`. One unbuffered write may be partial, as when the disk fills."""
    while data:
        written_count = file.write(data)
        data = data[written_count:]


def hash_file(path: Path) -> str:
    """Return the SHA-256 digest of the file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
