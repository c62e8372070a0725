"""Writing files so that an interruption loses nothing."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import RecordingError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to `path` if the block succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
            partial = Path(scratch, path.name)
            yield partial
            partial.replace(path)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise RecordingError(
            f"{path} cannot be written: {error.strerror}. Make room on the disk. No partial file is left."
        ) from error


def require_new(path: Path) -> None:
    """Refuse an output that is already there."""
    if path.exists():
        raise RecordingError(f"{path} already exists. Choose another name, or delete it first.")
