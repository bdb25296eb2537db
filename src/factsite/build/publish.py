"""Atomic publishing: stage changed files next to the output directory, then swap them in."""

import ctypes
import errno
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from factsite.content.source_files import SOURCE_PATHS, compute_digest
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import lock_directory, read_bytes
from factsite.core.urls import is_search_slice

# Marks an output directory, and lists the files that the build wrote there.
OUTPUT_MARKER_FILE = ".hanria-site.json"
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2  # RENAME_SWAP on macOS has the same value.


def read_output_marker(directory: Path) -> tuple[str, set[str]] | None:
    """Return the base URL and the paths of the build in `directory`, or None if it has none."""
    with suppress(SourceError, ValueError, KeyError, TypeError):
        marker = json.loads(read_bytes(directory.resolve(), OUTPUT_MARKER_FILE))
        return str(marker["base_url"]), {OUTPUT_MARKER_FILE, *marker["files"]}
    return None


class StagingArea:
    """A temporary directory with the files that differ from those in `output_directory`."""

    def __init__(
        self, output_directory: Path, published_digests: Mapping[str, bytes] | None = None
    ) -> None:
        self.output_directory = output_directory
        self.directory = output_directory.with_name(f".{output_directory.name}.staging")
        self._published_digests = published_digests
        self._created_directories: set[str] = set()

    def has_published_file(self, path: str, expected_digest: bytes) -> bool:
        """Return whether the output directory has a regular file `path` with `expected_digest`."""
        if self._published_digests is not None and path != OUTPUT_MARKER_FILE:
            return self._published_digests.get(path) == expected_digest
        file = f"{self.output_directory}/{path}"
        try:
            with open(file, "rb", buffering=0, opener=_open_no_follow) as stream:
                return compute_digest(stream.read()) == expected_digest
        except OSError:
            return False

    def stage_file(self, path: str, data: bytes) -> None:
        """Write `data` to `path` in the staging directory, unless it is already published."""
        if not self.has_published_file(path, compute_digest(data)):
            # A path collision is reported later as a finding, which stops the publishing.
            with (
                suppress(FileExistsError, NotADirectoryError),
                open(self._prepare_staged_path(path), "xb") as stream,
            ):
                stream.write(data)

    def publish_files(self, paths: Collection[str], base_url: str) -> None:
        """Swap in the smallest directory that contains every change. `paths` is the full output.

        Unchanged files in it are hard-linked, so editing one page touches only its directory.
        Search index slices change with every edit, so they are swapped separately from pages.
        """
        marker = {"base_url": base_url, "files": sorted(paths)}
        self.stage_file(OUTPUT_MARKER_FILE, json.dumps(marker, indent=0).encode() + b"\n")
        if not self.output_directory.exists():
            self.directory.rename(self.output_directory)
            return
        changed_paths = set(_walk_directory(str(self.directory)))
        slice_paths = set(filter(is_search_slice, changed_paths))
        groups = filter(None, (changed_paths - slice_paths, slice_paths))
        swap_roots = list(map(self._find_common_directory, groups))
        if swap_roots and os.path.commonpath(swap_roots) in swap_roots:
            swap_roots = [os.path.commonpath(swap_roots)]
        _, previous_paths = read_output_marker(self.output_directory) or ("", set())
        for swap_root in swap_roots:
            for path in _walk_directory(str(self.output_directory), os.path.join(swap_root, "")):
                is_output = path in paths or path == OUTPUT_MARKER_FILE
                if (is_output and path not in changed_paths) or path not in previous_paths:
                    self._preserve_file(path)
            shutil.copymode(self.output_directory / swap_root, self.directory / swap_root)
        for swap_root in swap_roots:
            _swap_directories(self.directory / swap_root, self.output_directory / swap_root)

    def _find_common_directory(self, paths: Iterable[str]) -> str:
        """Return the deepest common ancestor of `paths` that is published and has no symlink."""
        common_path = os.path.commonpath([os.path.dirname(path) for path in paths])
        while True:
            directory = self.output_directory / common_path
            if directory.is_dir() and directory.resolve() == directory:
                return common_path
            common_path = os.path.dirname(common_path)

    def _preserve_file(self, path: str) -> None:
        """Stage an unchanged output, or a file that the build didn't write, such as CNAME."""
        try:
            staged_path = self._prepare_staged_path(path)
            if not path.endswith("/"):
                _link_file(f"{self.output_directory}/{path}", staged_path)
        except FileExistsError, NotADirectoryError:
            message = "This file is not a build output, and conflicts with an output path. Move it."
            raise create_output_error(self.output_directory / path, message) from None

    def _prepare_staged_path(self, path: str) -> str:
        """Create the parent directory of `path` in the staging area, and return its full path."""
        staged_path = f"{self.directory}/{path}"
        if (parent := staged_path.rpartition("/")[0]) not in self._created_directories:
            Path(parent).mkdir(parents=True, exist_ok=True)
            self._created_directories.add(parent)
        return staged_path


def create_output_error(path: Path, message: str) -> SourceError:
    """Return a `bad-output` error for `path`."""
    return SourceError(Finding(str(path), 1, "bad-output", "", message))


def reject_symlinked_output(root: Path, output_directory: Path) -> None:
    """Raise SourceError if a symlink under the untrusted `root` redirects `output_directory`."""
    absolute_path = output_directory.absolute()
    for path in (absolute_path, *absolute_path.parents):
        if path.is_symlink() and path.parent.resolve().is_relative_to(root):
            message = (
                f"Output directory {output_directory} is redirected by this symlink in the site. "
                "Remove the symlink, or name the target directory itself."
            )
            raise create_output_error(path, message)


@contextmanager
def open_staging_area(
    root: Path, output_directory: Path, published_digests: Mapping[str, bytes] | None = None
) -> Iterator[StagingArea]:
    """Yield an empty staging area, locked against other builds, and remove it on exit."""
    reject_symlinked_output(root, output_directory)
    output_directory = output_directory.resolve()
    for source_path in (root / path for path in SOURCE_PATHS):
        if root.is_relative_to(output_directory) or output_directory.is_relative_to(source_path):
            message = (
                f"Output directory {output_directory} overlaps source path {source_path}. "
                "Pass another directory to --out."
            )
            raise create_output_error(output_directory, message)
    staging_area = StagingArea(output_directory, published_digests)
    try:
        output_directory.parent.mkdir(parents=True, exist_ok=True)
        with lock_directory(output_directory.parent):
            _reject_foreign_directory(output_directory)
            shutil.rmtree(staging_area.directory, ignore_errors=True)
            staging_area.directory.mkdir()
            try:
                yield staging_area
            finally:
                shutil.rmtree(staging_area.directory, ignore_errors=True)
    except OSError as error:
        message = f"The output directory can't be written: {error}. Check --out."
        raise create_output_error(output_directory, message) from None


def _reject_foreign_directory(directory: Path) -> None:
    if directory.exists() and read_output_marker(directory) is None and any(directory.iterdir()):
        message = (
            "This directory is not empty and is not a build output. Pass an empty one to --out."
        )
        raise create_output_error(directory, message)


def _walk_directory(directory: str, prefix: str = "") -> Iterator[str]:
    """Yield the relative path of each file, symlink and empty directory (with a trailing slash)."""
    entries = list(os.scandir(f"{directory}/{prefix}"))
    if prefix and not entries:
        yield prefix
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _walk_directory(directory, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name


def _link_file(source: str, target: str) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except PermissionError:  # Another user's file, or a file system without hard links.
        shutil.copy2(source, target, follow_symlinks=False)


def _open_no_follow(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW)


def _swap_directories(first: Path, second: Path) -> None:
    """Exchange two directories atomically through libc, since `os` has no call for it."""
    libc = ctypes.CDLL(None, use_errno=True)
    if hasattr(libc, "renamex_np"):  # macOS
        status = libc.renamex_np(bytes(first), bytes(second), _RENAME_EXCHANGE)
    else:
        status = libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE)
    if status == 0:
        return
    error_number = ctypes.get_errno()
    if error_number not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
        raise OSError(error_number, os.strerror(error_number))
    # Network file systems can't exchange, so `second` is briefly absent there.
    backup_path = second.with_name(f".{second.name}.previous-{os.getpid()}")
    second.rename(backup_path)
    first.rename(second)
    backup_path.rename(first)
