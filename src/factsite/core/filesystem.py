"""Read and write project files, confined to the project root and within size limits."""

import fcntl
import os
import shutil
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from factsite.core.diagnostics import Finding, SourceError

MAX_TEXT_BYTES = 2 * 2**20
MAX_FILE_BYTES = 25 * 2**20


def read_bytes(
    root: Path, file: str, limit: int = MAX_FILE_BYTES, verified_directories: set[str] | None = None
) -> bytes:
    """Read `file` under the resolved `root`. Raises SourceError if unreadable or over `limit`.

    `verified_directories` caches the directories known to have no symlink in their path.
    """

    def create_error(message: str) -> SourceError:
        return SourceError(Finding(file, 1, "bad-source", "", message))

    try:
        path, status = _locate_file(
            root, file, set() if verified_directories is None else verified_directories
        )
        if not path:
            raise create_error(
                "This path resolves outside the project, into .git, or by a symlink to a hidden "
                "path. Copy the file into the project."
            )
        if not status or not stat.S_ISREG(status.st_mode):
            raise create_error("There is no such file in the project. Check the path, and --root.")
        if status.st_size > limit:
            raise create_error(
                f"This file is too large: {status.st_size:,} bytes, and the limit is "
                f"{limit >> 20} MiB. Split it."
            )
        with open(path, "rb", buffering=0) as stream:
            return stream.read()
    except (OSError, ValueError) as error:
        raise create_error(f"This file can't be read: {error}.") from None


def resolve_project_path(root: Path, file: str) -> Path | None:
    """Resolve `file` under the resolved `root`, or return None if the path is disallowed.

    A disallowed path is outside `root`, in `.git`, or hidden and reached through a symlink.
    """
    path = Path(os.path.realpath(root / file))
    if not path.is_relative_to(root):
        return None
    parts = path.relative_to(root).parts
    hidden_parts = {part.lower() for part in parts if part[0] == "." and part != ".well-known"}
    is_symlinked = str(path) != os.path.normpath(root / file)
    return None if ".git" in hidden_parts or (hidden_parts and is_symlinked) else path


def _locate_file(
    root: Path, file: str, verified_directories: set[str]
) -> tuple[str, os.stat_result | None]:
    """Return the real path of `file` and its `lstat` result. The path is empty if disallowed."""
    path, directory = f"{root}/{file}", file.rpartition("/")[0]
    if (
        directory in verified_directories
        or str(resolve_project_path(root, directory)) == f"{root}/{directory}"
    ):
        verified_directories.add(directory)
        if (status := _get_file_status(path)) and stat.S_ISREG(status.st_mode):
            return path, status
    resolved_path = resolve_project_path(root, file)
    return (
        (str(resolved_path), _get_file_status(str(resolved_path))) if resolved_path else ("", None)
    )


def _get_file_status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError, ValueError:
        return None


def decode_text(data: bytes, file: str) -> str:
    """Decode UTF-8 `data`, removing a BOM and normalizing newlines. `file` is for errors."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = "This file's encoding is not UTF-8. Save it as UTF-8."
        raise SourceError(Finding(file, line, "bad-source", "", message)) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(root: Path, file: str) -> str:
    """Read and decode the text file `file` under the resolved `root`."""
    return decode_text(read_bytes(root, file, MAX_TEXT_BYTES), file)


_held_locks: set[tuple[int, int, int]] = set()  # Thread id, device and inode of each held lock.


def write_file(root: Path, file: str, data: bytes, mode: int = 0o666) -> None:
    """Atomically replace `file` under `root`. An existing file keeps its mode, ignoring `mode`."""
    with lock_for_update(root, file) as target:
        if target.is_file() and target.stat().st_size == len(data) and target.read_bytes() == data:
            return
        temporary_path = target.with_name(f".{target.name}.draft")
        with defer_signals():
            try:
                temporary_path.unlink(missing_ok=True)  # Left by SIGKILL or a power failure.
                with open(
                    os.open(temporary_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb"
                ) as stream:
                    stream.write(data)
                    stream.flush()
                    os.fsync(stream.fileno())
                with suppress(FileNotFoundError):
                    shutil.copymode(target, temporary_path)
                temporary_path.replace(target)
            finally:
                temporary_path.unlink(missing_ok=True)


@contextmanager
def lock_for_update(root: Path, file: str) -> Iterator[Path]:
    """Exclude other writers of `file` under `root`, and yield its resolved path.

    Raises SourceError for an OSError, and for a symlink that is dangling or leaves the sources.
    """
    path = root / file
    try:
        target = resolve_project_path(root.resolve(), file)
        if target is None or (path.is_symlink() and not path.exists()):
            raise OSError(0, "a symlink points outside the site, to a hidden path or to no file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with lock_directory(target.parent):
            yield target
    except OSError as error:
        message = f"This file can't be written, and is unchanged: {error.strerror}."
        raise SourceError(Finding(str(path), 1, "bad-output", "", message)) from None


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold an exclusive lock on `directory`. Reentrant within one thread."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        status = os.fstat(descriptor)
        lock_id = threading.get_ident(), status.st_dev, status.st_ino
        if lock_id in _held_locks:
            yield
            return
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        _held_locks.add(lock_id)
        try:
            yield
        finally:
            _held_locks.remove(lock_id)
    finally:
        os.close(descriptor)


@contextmanager
def defer_signals() -> Iterator[None]:
    """Block SIGINT, SIGTERM and SIGHUP until exit, so that they leave no partial write."""
    previous_mask = signal.pthread_sigmask(
        signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    )
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
