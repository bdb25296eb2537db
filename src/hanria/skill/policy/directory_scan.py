"""Check the files that a mapped tool call affects through a directory, a move or a copy."""

from __future__ import annotations

import os

from ..normalization import normalize_verb_lenient
from .action import Operation
from .path_resolver import PathResolver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from .clauses import Clause
    from .mandate import Mandate

MAX_ENTRY_COUNT = 100_000  # Per call.
MOVE_VERBS = ("move", "rename")
_DELETE_VERBS = ("delete", "remove")
_DESTINATION_VERBS = ("write", "create")


class _EntryLimitError(Exception):
    """The scan exceeded `MAX_ENTRY_COUNT`."""


def find_restricted_contents(
    mandate: Mandate, operations: Sequence[dict[str, Any]], resolver: PathResolver | None = None
) -> list[str]:
    """Return a reason to escalate if one call's `operations` may affect a restricted file.

    The reason names the clause and not the file, whose name may be restricted too.
    """
    file_operations = [
        Operation.from_dict(operation)._replace(verb=normalize_verb_lenient(operation["verb"]))
        for operation in operations
        if operation["kind"] == "file"
    ]
    if not file_operations:
        return []
    try:
        clause = _DirectoryScanner(mandate, resolver or PathResolver(mandate)).find_clause(
            file_operations
        )
    except _EntryLimitError:
        return [f"its directories contain more than {MAX_ENTRY_COUNT:,} entries to check"]
    return [f"it may affect a file that clause {clause.quoted_id} restricts"] if clause else []


class _DirectoryScanner:
    """Traverses the directories that one tool call affects."""

    def __init__(self, mandate: Mandate, resolver: PathResolver) -> None:
        self._mandate = mandate
        self._resolver = resolver
        self._entry_count = 0
        self._restriction_mask = sum(
            clause.bit
            for clause in mandate.clauses
            if clause.is_restriction and "file" in clause.kinds
        )

    def find_clause(self, operations: list[Operation]) -> Clause | None:
        """Return a restriction that matches a file affected by `operations`, if any."""
        destinations = [
            operation for operation in operations if operation.verb in _DESTINATION_VERBS
        ]
        for operation in operations:
            verb, path = operation.verb, operation.target
            if verb == "list":
                continue
            verbs = [verb]
            if verb in MOVE_VERBS + _DELETE_VERBS:
                verbs += ["delete", "write"]
            # A moved or copied file becomes readable at its new path.
            if verb in (*MOVE_VERBS, "copy") or (verb in _DELETE_VERBS and destinations):
                verbs.append("read")
                if clause := self._find_restriction(
                    operation, ["read"], self._resolve_targets_and_aliases(path)
                ):
                    return clause
            if not os.path.isdir(path):
                continue
            if clause := self._scan_directory(operation, verbs, path, path):
                return clause
            for destination in () if verb in _DESTINATION_VERBS else destinations:
                for root in _get_destination_roots(path, destination.target):
                    if clause := self._scan_directory(destination, [destination.verb], path, root):
                        return clause
        return None

    def _scan_directory(
        self, operation: Operation, verbs: list[str], directory: str, root: str
    ) -> Clause | None:
        """Match each entry under `directory`, at the path that it would have under `root`."""
        index = self._mandate.index
        verbs = [verb for verb in verbs if index.match_verb(verb) & self._restriction_mask]
        for paths in self._iterate_entry_paths(directory, root) if verbs else ():
            if clause := self._find_restriction(operation, verbs, paths):
                return clause
        return None

    def _iterate_entry_paths(self, directory: str, root: str) -> Iterator[set[str]]:
        """Yield each entry's paths and aliases. A symbolic link is resolved but not traversed."""
        stack = [(directory, root)]
        while stack:
            directory, root = stack.pop()
            prefixes = {name.rstrip("/") + "/" for name in self._resolve_targets_and_aliases(root)}
            yield prefixes
            for entry in self._list_entries(directory):
                path = os.path.join(root, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    stack.append((entry.path, path))
                elif entry.is_symlink():
                    yield self._resolve_targets_and_aliases(path)
                else:
                    yield {prefix + entry.name for prefix in prefixes}

    def _list_entries(self, directory: str) -> Iterator[os.DirEntry[str]]:
        try:
            entries = os.scandir(directory)
        except OSError:  # Removed meanwhile, or unreadable to this user.
            return
        with entries:
            for entry in entries:
                self._entry_count += 1
                if self._entry_count > MAX_ENTRY_COUNT:
                    raise _EntryLimitError
                yield entry

    def _resolve_targets_and_aliases(self, path: str) -> set[str]:
        targets, aliases = self._resolver.resolve_path(path)
        return {*targets, *aliases}

    def _find_restriction(
        self, operation: Operation, verbs: list[str], paths: set[str]
    ) -> Clause | None:
        for path in sorted(paths):
            for verb in verbs:
                clause = self._mandate.find_matching_clause(
                    operation._replace(verb=verb, target=path)
                )
                if clause and clause.is_restriction:
                    return clause
        return None


def _get_destination_roots(source: str, destination: str) -> list[str]:
    """Return where `source` may end up: at `destination`, or inside it if that is a directory."""
    nested_path = os.path.join(destination, os.path.basename(source.rstrip("/")))
    return [destination, nested_path] if os.path.isdir(destination) else [destination]
