"""Scratch folders that a later run clears if their process was killed."""

import os
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

PREFIX = ".saddleway-scratch-"

FOREIGN_AGE = 7 * 24 * 3600
"""Seconds before another machine's scratch counts as abandoned: a shared disk may not show that machine's locks."""

Rescue = Callable[[Path], None]
"""Moves anything of value out of a scratch folder that is about to be deleted."""


@contextmanager
def scratch_folder(parent: Path | None = None, rescue: Rescue | None = None) -> Iterator[Path]:
    """Yield an empty private folder under `parent`, by default the system's temporary folder, and then delete it.

    A lock, which the system releases when the process dies, tells `clear_abandoned` that the folder is in use.
    """
    clear_abandoned(parent, rescue)
    holder = Path(tempfile.mkdtemp(prefix=_own_prefix(), dir=parent))
    lock = FileLock(holder / "lock", timeout=0, thread_local=False)
    try:
        with suppress(OSError, NotImplementedError):  # on a disk without locks, nobody can take it from us either
            lock.acquire()
        (holder / "content").mkdir()
        yield holder / "content"
    finally:
        _delete(holder, lock, rescue)


def clear_abandoned(parent: Path | None = None, rescue: Rescue | None = None) -> None:
    """Delete the scratch folders under `parent` whose process has died."""
    for holder in Path(parent or tempfile.gettempdir()).glob(PREFIX + "*"):
        with suppress(OSError, NotImplementedError):  # in use, or just removed by its owner
            status = holder.lstat()
            ours = not holder.is_symlink() and (os.name == "nt" or status.st_uid == os.getuid())
            lock_is_visible = holder.name.startswith(_own_prefix()) or time.time() - status.st_mtime > FOREIGN_AGE
            if ours and lock_is_visible and (holder / "content").exists():  # `content` is made once the lock is held
                lock = FileLock(holder / "lock", timeout=0)
                lock.acquire()
                _delete(holder, lock, rescue)


def _own_prefix() -> str:
    return f"{PREFIX}{zlib.crc32(socket.gethostname().encode()):08x}-"


def _delete(holder: Path, lock: FileLock, rescue: Rescue | None) -> None:
    try:
        if rescue:
            rescue(holder / "content")
        shutil.rmtree(holder / "content", ignore_errors=True)
    finally:
        lock.release()
    shutil.rmtree(holder, ignore_errors=True)
