"""Path containment tests for the files that the hook and the gate protect from the agent."""

from __future__ import annotations

import os
from functools import cache, cached_property

from .policy.path_resolver import get_ancestors, get_file_identity


class ProtectedPathSet:
    """A set of protected files and directories, matched by path and by file identity.

    Paths are compared case-insensitively, as many file systems do. Identities also match hard
    links. File system lookups are cached, so create a new instance for each tool call.
    """

    def __init__(self, paths: list[str]) -> None:
        self._raw_paths = paths
        self._get_identity = cache(get_file_identity)

    @cached_property
    def paths(self) -> list[str]:
        """The absolute path and the real path of each protected file or directory."""
        converters = (os.path.abspath, os.path.realpath)
        return sorted({convert(path) for path in self._raw_paths for convert in converters})

    def contains_path(self, path: str) -> bool:
        """Return whether the absolute `path` is a protected path or a descendant of one."""
        return convert_to_prefix(path).startswith(self._prefixes) or not (
            self._identities.isdisjoint(map(self._get_identity, get_ancestors(path)))
        )

    def has_path_under(self, directory: str) -> bool:
        """Return whether the absolute `directory` is a protected path or an ancestor of one."""
        return (
            any(is_path_within(path, directory) for path in self.paths)
            or self._get_identity(directory) in self._ancestor_identities
        )

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(map(convert_to_prefix, self.paths))

    @cached_property
    def _identities(self) -> set[object]:
        return set(map(self._get_identity, self.paths))

    @cached_property
    def _ancestor_identities(self) -> set[object]:
        ancestors = (ancestor for path in self.paths for ancestor in get_ancestors(path))
        return set(map(self._get_identity, ancestors))


def convert_to_prefix(path: str) -> str:
    """Return `path` in lowercase with exactly one trailing separator, for prefix comparison."""
    return path.lower().rstrip(os.sep) + os.sep


def is_path_within(path: str, directory: str) -> bool:
    """Return whether `path` equals `directory` or is its descendant, ignoring case."""
    return convert_to_prefix(path).startswith(convert_to_prefix(directory))
