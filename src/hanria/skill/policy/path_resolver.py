"""Resolve file paths for the hook and the gate. The evaluator never accesses the file system."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from ..normalization import split_target_lenient

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .clauses import Clause
    from .mandate import Mandate

MAX_PATH_LENGTH = 4096


class PathResolver:
    """Resolves paths against a mandate's restrictions. It caches, so create one per tool call."""

    def __init__(self, mandate: Mandate, bases: Sequence[str] = ()) -> None:
        self._mandate = mandate
        self._base_directories = bases or [os.curdir]  # For relative prefixes.
        self._get_identity = cache(get_file_identity)

    def resolve_path(self, path: str) -> tuple[list[str], list[str]]:
        """Return the targets that must be permitted, and aliases that only restrictions match."""
        # `link/..` is ambiguous: the OS resolves the link first; a host may collapse `..` first.
        real_paths = list(dict.fromkeys(map(os.path.realpath, (path, os.path.abspath(path)))))
        aliases = [convert_path_to_target(os.path.abspath(path))]
        aliases += [
            name for real_path in real_paths for name in self.iterate_restricted_aliases(real_path)
        ]
        return list(map(convert_path_to_target, real_paths)), aliases

    @cached_property
    def restricted_directories(self) -> list[tuple[Clause, str, str]]:
        """`(clause, prefix, real path)` for each directory that a restriction's prefix denotes."""
        return [
            (clause, prefix, directory)
            for clause in self._mandate.clauses
            if clause.is_restriction and "file" in clause.kinds
            for prefix in clause.prefixes
            for directory in self._resolve_prefix(prefix)
        ]

    def _resolve_prefix(self, prefix: str) -> set[str]:
        """Return the real paths of `prefix`, which may be a `file:` URL, relative, or under `~`."""
        root, *segments = split_target_lenient(prefix)
        variants = map(os.path.expanduser, (prefix, os.path.join(root, *segments, "")))
        paths = {
            os.path.join(base, variant) for variant in variants for base in self._base_directories
        }
        return set(map(os.path.realpath, paths))

    def iterate_restricted_aliases(self, path: str) -> Iterator[str]:
        """Yield `path` rewritten under each restricted prefix that resolves to an ancestor."""
        for directory in get_ancestors(path) if self._prefixes_by_identity else ():
            for prefix in self._prefixes_by_identity.get(self._get_identity(directory), ()):
                relative_path = path[len(directory) :].lstrip(os.sep)
                yield prefix + relative_path.replace(os.sep, "/")

    @cached_property
    def _prefixes_by_identity(self) -> dict[object, list[str]]:
        prefixes: dict[object, list[str]] = {}
        for _, prefix, directory in self.restricted_directories:
            prefixes.setdefault(self._get_identity(directory), []).append(prefix)
        return prefixes


def convert_path_to_target(path: str) -> str:
    """Use forward slashes, and end a directory with one so that it matches its own prefix."""
    text = path.replace(os.sep, "/")
    return text.rstrip("/") + "/" if os.path.isdir(path) else text


def get_ancestors(path: str) -> list[str]:
    """Return the absolute `path` followed by its ancestors, innermost first."""
    ancestors = [path]
    while (parent := os.path.dirname(ancestors[-1])) != ancestors[-1]:
        ancestors.append(parent)
    return ancestors


def get_file_identity(path: str) -> object:
    """Return a key that is equal for all real paths of one file, such as hard links."""
    try:
        stat_result = os.stat(path)
    except OSError:
        return path
    return stat_result.st_dev, stat_result.st_ino
