"""Applies the clauses on a project's paths to the same paths in its git worktrees."""

from __future__ import annotations

import os

from ...policy.path_resolver import PathResolver, get_ancestors
from .traversal import find_repository_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from ...policy.mandate import Mandate

_WORKTREE_PARENTS = (os.sep + ".worktrees", os.sep + os.path.join(".claude", "worktrees"))


class WorktreeResolver(PathResolver):
    """A resolver that also maps a path in a linked worktree to its source checkouts."""

    def __init__(self, mandate: Mandate, bases: Sequence[str]) -> None:
        super().__init__(mandate, bases)
        self._project = os.path.realpath(bases[0])
        self._added_worktrees: dict[str, str] = {}
        self._mappings: dict[str, list[tuple[str, str]]] = {}

    def add_worktree(self, path: str, checkout: str) -> None:
        """Register a worktree of `checkout` that the call creates at `path`."""
        self._added_worktrees[os.path.realpath(path)] = checkout
        self._mappings.clear()

    def iterate_restricted_aliases(self, path: str) -> Iterator[str]:
        """Yield the restricted aliases of `path` and of its equivalents in source checkouts."""
        yield from super().iterate_restricted_aliases(path)
        for checkout, mapped_path in self.map_to_checkouts(path):
            # Aliases are innermost first. A restriction on a whole checkout isn't inherited.
            aliases = list(super().iterate_restricted_aliases(mapped_path))
            yield from aliases[
                : len(aliases) - len(list(super().iterate_restricted_aliases(checkout)))
            ]

    def map_to_checkouts(self, path: str) -> list[tuple[str, str]]:
        """Return `(source checkout, equivalent path)` for the worktrees that contain `path`."""
        mappings = self._get_mappings(os.path.dirname(path))
        return [(checkout, checkout + path[len(worktree) :]) for worktree, checkout in mappings]

    def map_to_project(self, target: str) -> tuple[str, str] | None:
        """Return the registered worktree of `target` and the path in its source checkout."""
        for worktree in get_ancestors(os.path.normpath(target)):
            checkouts = self._find_checkouts(worktree)
            if checkouts and _is_registered_worktree(worktree):
                project_root = find_repository_root(self._project)
                preferred_checkouts = checkouts.intersection([project_root]) or checkouts
                checkout = min(preferred_checkouts - {worktree} or checkouts)
                return worktree, checkout.replace(os.sep, "/") + target[len(worktree) :]
        return None

    def _get_mappings(self, directory: str) -> list[tuple[str, str]]:
        uncached_directories = []
        while directory not in self._mappings and directory != os.path.dirname(directory):
            uncached_directories.append(directory)
            directory = os.path.dirname(directory)
        mappings = self._mappings.get(directory, [])
        for child in reversed(uncached_directories):
            if checkouts := self._find_checkouts(child):
                # A nested worktree inherits the source checkouts of the enclosing worktree.
                checkouts.update(checkout for _, checkout in mappings)
                mappings = [*mappings, *((child, path) for path in sorted(checkouts - {child}))]
            self._mappings[child] = mappings
        return mappings

    def _find_checkouts(self, directory: str) -> set[str]:
        parent = os.path.dirname(directory)
        checkouts = {
            parent.removesuffix(name) for name in _WORKTREE_PARENTS if parent.endswith(name)
        }
        if directory in self._added_worktrees:
            checkouts.add(self._added_worktrees[directory])
        if common_directory := _read_common_directory(directory):
            if os.path.basename(common_directory) == ".git":
                checkouts.add(os.path.dirname(common_directory))
            project_root = find_repository_root(self._project)
            if project_root and _read_common_directory(project_root) == common_directory:
                checkouts.add(project_root)
        return checkouts


def _read_common_directory(directory: str) -> str | None:
    """Return the shared git directory if `directory` is the top level of a linked worktree."""
    parent = os.path.dirname(_read_git_link(directory, ".git"))
    return os.path.dirname(parent) if os.path.basename(parent) == "worktrees" else None


def _is_registered_worktree(directory: str) -> bool:
    """Return whether the repository links back to `directory`, which a copied `.git` can't do."""
    git_directory = _read_git_link(directory, ".git")
    git_file = os.path.join(directory, ".git")
    return bool(git_directory) and _read_git_link(git_directory, "gitdir") == git_file


def _read_git_link(directory: str, name: str) -> str:
    """Return the real path that the file `name` in `directory` points to, or "" without one."""
    if not os.path.isfile(path := os.path.join(directory, name)):
        return ""
    with open(path, "rb") as source:
        link = os.fsdecode(source.readline(8192)).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(directory, link))
