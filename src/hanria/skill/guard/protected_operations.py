"""Block tool access to the mandate and the log, which are often in a server's exposed directory."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ..policy.path_resolver import MAX_PATH_LENGTH, get_file_identity
from ..protected_paths import ProtectedPathSet

_REMOVAL_VERBS = ("delete", "remove", "move", "rename")


class ProtectedPaths:
    """Check calls against `paths`: the mandate first, then the log and their sidecar files."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._basenames = {os.path.basename(path).lower() for path in ProtectedPathSet(paths).paths}

    def find_denial_reason(self, operations: list[dict[str, Any]]) -> str | None:
        """Return a reason to deny, under any mandate, a file operation on a protected path."""
        path_set = ProtectedPathSet(self._paths)
        for verb, target in _list_file_operations(operations):
            if verb == "read" and get_file_identity(target) == get_file_identity(self._paths[0]):
                continue  # The agent may read the mandate.
            removes_ancestor = verb in _REMOVAL_VERBS and path_set.has_path_under(target)
            if removes_ancestor or path_set.contains_path(target):
                return "The call is refused: it reaches the mandate, the log or their side files."
        return None

    def find_escalation_reasons(
        self, arguments: object, operations: list[dict[str, Any]]
    ) -> list[str]:
        """Return a reason to escalate if a string in `arguments` may be a protected path.

        The targets of file `operations` are skipped: `find_denial_reason` checks them.
        """
        path_set = ProtectedPathSet(self._paths)
        mapped_targets = {target for _, target in _list_file_operations(operations)}
        for text in _iterate_path_candidates(arguments):
            path = unquote(text.removeprefix("file://")) if text.startswith("file://") else text
            segments = os.path.normpath(path).lower().split(os.sep)
            if "\0" in path or self._basenames.isdisjoint(segments):
                continue
            # The base directory of a relative path is unknown, so a matching name suffices.
            real_path = os.path.realpath(path) if os.path.isabs(path) else None
            if real_path is None or (
                real_path not in mapped_targets and path_set.contains_path(real_path)
            ):
                return ["an argument seems to name the mandate, the log or their side files"]
        return []

    def find_enclosing_directories(self, operations: list[dict[str, Any]]) -> list[str]:
        """Return a reason to escalate if an operation other than `list` targets an ancestor."""
        path_set = ProtectedPathSet(self._paths)
        for verb, target in _list_file_operations(operations):
            if verb != "list" and os.path.isdir(target) and path_set.has_path_under(target):
                return ["its directory contains the mandate, the log or their side files"]
        return []


def _list_file_operations(operations: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """Return the lowercase verb and the normalized target of each file operation."""
    return [
        (operation["verb"].lower(), os.path.normpath(operation["target"]))
        for operation in operations
        if operation["kind"] == "file"
    ]


def _iterate_path_candidates(value: object) -> Iterator[str]:
    """Yield each nested string in `value` that is short enough to be a path."""
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _iterate_path_candidates(child)
    elif isinstance(value, str) and len(value) <= MAX_PATH_LENGTH:
        yield value.strip().encode(errors="replace").decode()
