"""Directory traversal that applies a search command's filters and git's ignore rules.

The traversal flags "hidden", "ignored" and "untracked" skip such files. "links" follows symlinks.
"""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from ...policy.path_resolver import get_ancestors
from ..shell.expansion import SearchScope, expand_braces
from .git_queries import GitQueryError, run_git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable, Iterator

_GIT_QUERY_THRESHOLD = 1000  # Up to this entry count, traversal is faster than querying git.
# File extensions of ripgrep's most common `--type` names. Other types filter nothing.
_EXTENSIONS_BY_TYPE = {
    "py": "py,pyi",
    "js": "js,jsx,vue,cjs,mjs",
    "ts": "ts,tsx,cts,mts",
    "go": "go",
    "rust": "rs",
    "md": "md,markdown,mdown,mdwn,mkd,mkdn,mdx",
    "yaml": "yaml,yml",
}


def apply_glob_filters(
    scope: SearchScope, globs: Iterable[str], types: Iterable[str] = ()
) -> SearchScope:
    """Return `scope` narrowed by ripgrep `globs` and `types`. A leading `!` excludes."""
    include_patterns, exclude_patterns = list(scope.include_patterns), list(scope.exclude_patterns)
    for glob in (alternative for name in globs for alternative in expand_braces(name)):
        name = glob.removeprefix("!").removeprefix("**/")
        if not glob.startswith("!"):
            include_patterns.append(glob.rpartition("/")[2] or "*")
        elif glob.startswith("!**/") and "/" not in name.removesuffix("/**"):
            exclude_patterns += [name.removesuffix("**"), name.removesuffix("/**") + "/"]
        elif "/" not in name.rstrip("/"):
            exclude_patterns += [name, name.rstrip("/") + "/"]
    if (
        not include_patterns
        and (types := list(types))
        and all(name in _EXTENSIONS_BY_TYPE for name in types)
    ):
        include_patterns = [
            f"*.{extension}" for name in types for extension in _EXTENSIONS_BY_TYPE[name].split(",")
        ]
    return scope._replace(
        include_patterns=tuple(include_patterns), exclude_patterns=tuple(exclude_patterns)
    )


def walk_scope(
    scope: SearchScope, prefilter: Callable[[str], bool] | None
) -> Iterable[os.DirEntry[str]]:
    """Return the entries that a search of `scope` may visit, before its include patterns apply.

    Git is queried for skipped paths only if an entry is a symlink or passes `prefilter`, or if the
    tree is large.
    """
    if "ignored" not in scope.traversal_flags and "untracked" not in scope.traversal_flags:
        return _iterate_entries(scope)
    if not find_repository_root(scope.path):
        return () if "untracked" in scope.traversal_flags else _iterate_entries(scope)
    for entry_count, entry in enumerate(_iterate_entries(scope)):
        if (
            entry_count > _GIT_QUERY_THRESHOLD
            or entry.is_symlink()
            or (prefilter and prefilter(entry.path))
        ):
            return _iterate_entries(scope, _list_skipped_paths(scope))
    return ()


def _iterate_entries(
    scope: SearchScope, skipped_paths: Container[str] = ()
) -> Iterator[os.DirEntry[str]]:
    stack, visited_link_targets = [(scope.path, "", scope.max_depth)], set()
    while stack:
        directory, relative_parent, depth = stack.pop()
        try:
            with os.scandir(directory) as scanner:
                entries = list(scanner) if depth else []
        except OSError:
            continue
        for entry in entries:
            is_directory = entry.is_dir(follow_symlinks="links" in scope.traversal_flags)
            relative_path = relative_parent + entry.name + "/" * is_directory
            is_skipped = relative_path in skipped_paths or (
                "hidden" in scope.traversal_flags and entry.name[0] == "."
            )
            # In ripgrep, an include pattern overrides the hidden and ignore rules.
            if is_skipped and (
                "untracked" in scope.traversal_flags
                or not _matches_any_pattern(entry.name, scope.include_patterns)
            ):
                continue
            if scope.exclude_patterns and _is_excluded(
                scope, entry.name + "/" * is_directory, relative_path
            ):
                continue
            yield entry
            if is_directory and entry.is_symlink():
                is_directory = (
                    real_path := os.path.realpath(entry.path)
                ) not in visited_link_targets
                visited_link_targets.add(real_path)
            if is_directory:
                stack.append((entry.path, relative_path, depth - 1))


def matches_scope(scope: SearchScope, path: str) -> bool:
    """Return whether `path` or one of its ancestors in `scope` matches the include patterns.

    An ancestor counts because a matching directory may be passed to a recursive command.
    """
    segments = [os.path.basename(scope.path), *path[len(scope.path) :].split(os.sep)]
    return not scope.include_patterns or any(
        _matches_any_pattern(segment, scope.include_patterns) for segment in segments
    )


def _matches_any_pattern(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def _is_excluded(scope: SearchScope, name: str, relative_path: str) -> bool:
    for pattern in scope.exclude_patterns:
        if "/" in pattern[:-1]:
            if fnmatchcase(f"./{relative_path}", pattern) and (
                name[-1] != "/" or pattern[-1] == "*"
            ):
                return True
        elif (name[-1] == "/") == (pattern[-1:] == "/") and fnmatchcase(name, pattern):
            # A later include pattern may override the exclusion of a file.
            return name[-1] == "/" or not scope.include_patterns
    return False


def find_repository_root(path: str) -> str | None:
    """Return the nearest ancestor of `path` that contains `.git`, or None."""
    for ancestor in get_ancestors(path):
        if os.path.exists(os.path.join(ancestor, ".git")):
            return ancestor
    return None


def _list_skipped_paths(scope: SearchScope) -> frozenset[str]:
    """Return the ignored or untracked paths in `scope`. A skipped directory is one entry."""
    ignore_options = (
        [] if "untracked" in scope.traversal_flags else ["--ignored", "--exclude-standard"]
    )
    try:
        paths = run_git(scope.path, "ls-files", "-z", "--others", "--directory", *ignore_options)
    except GitQueryError:
        return frozenset()
    sorted_paths = sorted(paths or ())
    # Git also lists a non-ignored directory, directly before its ignored files.
    pairs = zip(sorted_paths, [*sorted_paths[1:], ""], strict=False)
    return frozenset(
        path for path, next_path in pairs if not (path[-1:] == "/" and next_path.startswith(path))
    )
