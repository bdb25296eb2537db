"""A fast prefilter, so that a directory traversal matches only candidate paths against clauses."""

from __future__ import annotations

import os
from functools import cache

from ...constants import Outcome
from ...policy.name_patterns import GlobSet
from ...protected_paths import convert_to_prefix
from .git_config import is_config_with_credential
from .protected_paths import HOST_CONFIGURATION_NAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ...policy.mandate import Mandate
    from .protected_paths import ProtectedPaths
    from .worktrees import WorktreeResolver

IMPLIED_VERBS = {"delete": ("delete", "write")}  # A write restriction also covers delete.


def build_path_prefilter(
    verb: str, mandate: Mandate, resolver: WorktreeResolver, protected_paths: ProtectedPaths
) -> Callable[[str], bool] | None:
    """Return a fast predicate that is true for every restricted or protected path.

    It may have false positives. Return None if nothing restricts `verb`.
    """
    index = mandate.index
    clause_mask = index.match_verb(verb) | index.match_verb(IMPLIED_VERBS.get(verb, (verb,))[-1])
    clause_mask &= index.kinds.get("file", 0)
    restrictions = [
        clause
        for clause in mandate.clauses
        if clause.bit & clause_mask and clause.effect != Outcome.PERMIT
    ]
    name_globs = GlobSet(
        pattern
        for clause in restrictions
        if clause.name_patterns
        for pattern in clause.name_patterns.included.patterns
    )
    directories = [
        directory
        for clause, _, directory in resolver.restricted_directories
        if clause.bit & clause_mask
    ]
    directories += protected_paths.paths if verb != "list" else []
    prefixes = tuple(map(convert_to_prefix, directories))
    name_cache = dict.fromkeys(
        HOST_CONFIGURATION_NAMES if verb in ("write", "delete") else (), True
    )
    directory_cache: dict[str, bool] = {}
    map_to_checkouts = cache(resolver.map_to_checkouts)

    def has_restricted_name(path: str) -> bool:
        directory, _, name = path.rpartition(os.sep)
        if name not in name_cache:
            name_cache[name] = name_globs.matches_leniently(name)
        if directory not in directory_cache:
            directory_cache[directory] = bool(directory) and has_restricted_name(directory)
        return name_cache[name] or directory_cache[directory]

    def is_candidate(path: str) -> bool:
        if (path.lower() + os.sep).startswith(prefixes) or has_restricted_name(path):
            return True
        directory, _, name = path.rpartition(os.sep)
        for _, mapped_directory in map_to_checkouts(directory + os.sep):
            if f"{mapped_directory}{name}{os.sep}".lower().startswith(prefixes):
                return True
        return verb == "read" and is_config_with_credential(path)

    return is_candidate if name_globs.patterns or prefixes else None
