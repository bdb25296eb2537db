"""List, read and fingerprint a project's source files."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import MAX_TEXT_BYTES, decode_text, read_bytes
from factsite.core.urls import CONTENT_DIRECTORY

SOURCE_PATHS = ("LICENSE", CONTENT_DIRECTORY, "data", "locales", "schemas", "site")
# Temporary and backup files of editors, Office, archivers, `patch` and `git mergetool`.
_IGNORED_NAME = re.compile(
    r"__pycache__|node_modules|Thumbs\.db|desktop\.ini|__MACOSX|#.*#|.*~|~\$.*"
    r"|.*\.(?:tmp|swo|wbk|crdownload)"
    r"|.*\.(?:bak|orig|rej|swp|save|mo)(?:\.\d+)?|.*_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+(?:\.\w+)?"
)


def compute_digest(data: bytes | memoryview) -> bytes:
    """Return the first 16 bytes of the SHA-256 of `data`."""
    return hashlib.sha256(data).digest()[:16]


def is_ignored_name(name: str) -> bool:
    """Return whether `name` is that of a hidden or temporary file or directory."""
    is_hidden = name.startswith(".") and name != ".well-known"
    return is_hidden or _IGNORED_NAME.fullmatch(name) is not None


def iterate_files(root: Path, path: str, ancestors: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the files at or under `path` in sorted order, skipping hidden and temporary files.

    `ancestors` holds the real paths of the enclosing directories, to detect symlink loops.
    """
    real_path = os.path.realpath(os.path.join(root, path))
    if not os.path.isdir(real_path):
        if os.path.lexists(os.path.join(root, path)):
            yield path
        return
    if real_path in ancestors or not Path(real_path).is_relative_to(root):
        message = "This symlink points outside the project, or forms a loop. Remove it."
        raise SourceError(Finding(path, 1, "bad-source", "", message))
    for entry in sorted(os.scandir(real_path), key=lambda entry: entry.name):
        if is_ignored_name(entry.name):
            continue
        if entry.is_file(follow_symlinks=False):
            yield f"{path}/{entry.name}"
        else:
            yield from iterate_files(root, f"{path}/{entry.name}", (*ancestors, real_path))


class SourceFiles:
    """One build's view of the sources. Text files are cached, so all readers see one version."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._contents: dict[str, bytes] = {}
        self._digests: dict[str, bytes] = {}
        self._verified_directories: set[str] = set()

    def read_text(self, file: str) -> str:
        """Return the decoded, cached contents of `file`."""
        self.load_file(file)
        return decode_text(self._contents[file], file)

    def load_file(self, file: str) -> bytes:
        """Cache the text file `file`, and return its digest."""
        if file not in self._contents:
            self.override_file(
                file, read_bytes(self.root, file, MAX_TEXT_BYTES, self._verified_directories)
            )
        return self._digests[file]

    def override_file(self, file: str, data: bytes) -> None:
        """Set the cached contents of `file`, which need not exist on disk."""
        self._contents[file], self._digests[file] = data, compute_digest(data)

    def read_bytes(self, file: str) -> bytes:
        """Read `file` without caching it, since it may be large."""
        return read_bytes(self.root, file, verified_directories=self._verified_directories)

    def get_file_fingerprint(self, file: str) -> bytes:
        """Return the digest of `file`, or of the error message if it is unreadable."""
        if file not in self._digests:
            try:
                self._digests[file] = compute_digest(self.read_bytes(file))
            except SourceError as error:
                return compute_digest(str(error).encode(errors="replace"))
        return self._digests[file]

    def list_files(self, directory: str) -> list[str]:
        """Return the sorted source files under `directory`."""
        return list(iterate_files(self.root, directory))

    def get_directory_fingerprint(self, directory: str) -> bytes:
        """Return a digest of the names and contents of the files under `directory`."""
        key = f"{directory}/"
        if key not in self._digests:
            fingerprints = [
                (file, self.get_file_fingerprint(file)) for file in self.list_files(directory)
            ]
            self._digests[key] = compute_digest(repr(fingerprints).encode())
        return self._digests[key]
