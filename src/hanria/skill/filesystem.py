"""Atomic file writes, the lock for read-modify-write, and the log's low-level file access.

The hook imports this on every call, so it avoids `tempfile`, `shutil` and `threading`.
"""

from __future__ import annotations

import errno
import os
import stat
import sys
import time
from _thread import get_ident
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from .errors import DocumentError
from .strict_json import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    FilePath = str | os.PathLike[str]

LOCK_TIMEOUT_SECONDS = 20
_LOCK_POLL_SECONDS = 0.01
_PRIVATE_MODE, _DEFAULT_MODE = 0o600, 0o666
_held_locks: set[tuple[int, int, int]] = set()  # (thread id, device, inode) of each held lock.


class ChangedError(DocumentError):
    """The file's content differs from the `expected` content that the update was based on."""


def create_file(path: FilePath, data: bytes, *, private: bool = False) -> None:
    """Create `path` atomically, with mode 0600 if `private`. Raise FileExistsError if it exists."""
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))
    with _attribute_errors_to(path), _write_temporary_file(path, data, private) as temporary_path:
        try:
            os.link(temporary_path, path)
        except OSError:  # Either `path` exists now, or the file system has no hard links.
            with lock_for_update(path):
                if os.path.lexists(path):
                    raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
                os.replace(temporary_path, path)
    sync_parent_directory(os.fspath(path))


def write_file(
    path: FilePath, data: bytes, *, private: bool = False, permissions_from: FilePath | None = None
) -> None:
    """Create or replace `path` atomically and durably, following symlinks.

    An existing file keeps its mode and, where permitted, its owner; a read-only one raises
    PermissionError. With `private`, the mode becomes 0600 whatever it was. With
    `permissions_from`, the mode and owner are copied from that file.
    """
    real_path = os.path.realpath(path)
    with _attribute_errors_to(path):
        file_stat = os.stat(real_path) if os.path.exists(real_path) else None
        if file_stat and not private:
            open(real_path, "r+b").close()  # A rename would bypass the file's write permission.
        if permissions_from is not None:
            file_stat = os.stat(permissions_from)
        with _write_temporary_file(real_path, data, private or bool(file_stat)) as temporary_path:
            if file_stat:
                with suppress(OSError, AttributeError):
                    os.chown(temporary_path, file_stat.st_uid, file_stat.st_gid)
                if not private:
                    os.chmod(temporary_path, stat.S_IMODE(file_stat.st_mode))
            os.replace(temporary_path, real_path)
    sync_parent_directory(real_path)


def replace_file(path: FilePath, data: bytes, expected: bytes) -> None:
    """Compare and swap: `write_file`, or ChangedError if the content is not `expected`."""
    with lock_for_update(path):
        if not os.path.exists(path) or read_bytes(os.fspath(path)) != expected:
            raise ChangedError(f"{path} was modified by another process, and was not overwritten")
        write_file(path, data)


@contextmanager
def lock_for_update(path: FilePath) -> Iterator[None]:
    """Exclude other threads and processes during a read-modify-write of `path`. Reentrant.

    The lock is on the file's directory, which must exist, since `write_file` replaces the inode.
    Don't prompt while holding the lock: waiters raise TimeoutError after LOCK_TIMEOUT_SECONDS.
    """
    directory = os.path.dirname(os.path.realpath(path))
    with ExitStack() as stack:
        with _attribute_errors_to(path):
            directory_stat = os.stat(directory)
            lock_id = get_ident(), directory_stat.st_dev, directory_stat.st_ino
            if lock_id not in _held_locks:
                _lock_directory(directory, stack)
                _held_locks.add(lock_id)
                stack.callback(_held_locks.remove, lock_id)
        yield


def _lock_directory(directory: str, stack: ExitStack) -> None:
    if sys.platform == "win32":  # Without flock(), only a regular file can be locked.
        acquire_lock(stack.enter_context(open_private(os.path.join(directory, ".hanria.lock"))))
        return
    import fcntl

    descriptor = os.open(directory, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(_LOCK_POLL_SECONDS)
    message = f"another process has locked its directory for {LOCK_TIMEOUT_SECONDS} seconds"
    raise TimeoutError(errno.ETIMEDOUT, message)


@contextmanager
def _write_temporary_file(path: FilePath, data: bytes, private: bool) -> Iterator[str]:
    """Yield the path of a synced file in the directory of `path`, and remove it afterwards."""
    temporary_path = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.new")
    mode = _PRIVATE_MODE if private else _DEFAULT_MODE
    try:
        with open(temporary_path, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield temporary_path
    finally:
        with suppress(OSError):
            os.unlink(temporary_path)


@contextmanager
def _attribute_errors_to(path: FilePath) -> Iterator[None]:
    """Set an OSError's `filename`, which otherwise is None or names the temporary file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def open_private(path: str) -> BinaryIO:
    """Open `path` unbuffered to read and write, creating it with mode 0600 if it is missing."""
    return open(path, "r+b", buffering=0, opener=_open_or_create)


def _open_or_create(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, _PRIVATE_MODE)


def write_at(file: BinaryIO, offset: int, data: bytes) -> None:
    """Write all of `data` at `offset`, retrying after a short write."""
    file.seek(offset)
    remainder = memoryview(data)
    while remainder:
        remainder = remainder[file.write(remainder) :]


def write_durably(file: BinaryIO, offset: int, data: bytes) -> None:
    """Write `data` at `offset`, fsync, and verify it by reading it back."""
    write_at(file, offset, data)
    os.fsync(file.fileno())
    file.seek(offset)
    if file.read(len(data)) != data:
        raise OSError(errno.EIO, "the data read back differs from the data written")


def acquire_lock(file: BinaryIO) -> None:
    """Wait for an exclusive lock, which is held until `file` is closed or the process exits."""
    if sys.platform == "win32":
        import msvcrt

        while True:
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
                return
            except OSError as error:
                if error.errno != errno.EDEADLOCK:  # LK_LOCK's timeout, after ten seconds.
                    raise
    acquire_advisory_lock(file)


def acquire_advisory_lock(file: BinaryIO) -> None:
    """Lock `file` without blocking its readers. Do nothing on Windows, which has no such lock."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)


def get_file_version(path: str) -> tuple[int, int, int] | None:
    """Return the inode, size and modification time of `path`, or None if it is inaccessible."""
    try:
        file_stat = os.stat(path)
    except OSError:
        return None
    return file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns


def sync_parent_directory(path: str) -> None:
    """Make the directory entry of `path` durable, if the platform can fsync a directory."""
    with suppress(OSError):
        descriptor = os.open(os.path.dirname(path) or ".", os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
