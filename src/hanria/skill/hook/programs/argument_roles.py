"""Checks the paths and URLs in a command's arguments, according to each argument's role."""

from __future__ import annotations

import os
import re
from functools import cached_property

from ..files import traversal
from ..shell.expansion import SearchScope, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..analysis_result import AnalysisResult
    from ..files.analyzer import FileAnalyzer
    from .argument_parser import Invocation

_VERB_BY_ROLE = {
    **{verb: verb for verb in ("read", "list", "write", "delete")},
    **dict.fromkeys(("patterns", "script", "moved", "linked"), "read"),
}
_NO_TARGET_DIRECTORY_OPTIONS = {"-T", "--no-target-directory"}
_POSSIBLE_PATH_ROLES = ("guess", "revision", "address")


class ArgumentRoleChecker:
    """Checks one invocation. `directory` is its working directory, after options such as `-C`."""

    def __init__(
        self,
        invocation: Invocation,
        file_analyzer: FileAnalyzer,
        analysis: AnalysisResult,
        directory: str,
    ) -> None:
        self._invocation, self._entry, self._file_analyzer, self._analysis = (
            invocation,
            invocation.entry,
            file_analyzer,
            analysis,
        )
        for value in invocation.get_role_values("folder"):
            file_analyzer.check_named_path("list", value._replace(name_scopes=()), directory)
            directory = (
                os.path.realpath(os.path.join(directory, value.text))
                if value.is_known
                else directory
            )
        self.directory = directory

    def check_arguments(self) -> tuple[SearchScope, ...]:
        """Check every argument. Return the traversed scopes, whose file names may be printed."""
        invocation, entry, role_values = (
            self._invocation,
            self._entry,
            list(self._invocation.role_values),
        )
        role = entry.get("operands", "").rpartition(" ")[2].rstrip("*")
        if "default" in entry and not invocation.get_role_values(role):
            role_values.append((role, Value(entry["default"])))
        ambiguous_values = {
            invocation.operands[index]
            for index in invocation.ambiguous_operands
            if index < len(invocation.operands)
        }
        scopes: list[SearchScope] = []
        for role, value in role_values:
            if role in _POSSIBLE_PATH_ROLES or (
                role == "read" and value in ambiguous_values and self._is_missing_path(value)
            ):
                self._check_possible_path(value, role)
            elif role == "pathspec":
                scopes += self._check_pathspec(value)
            elif role in _VERB_BY_ROLE:
                scopes += self._check_path_argument(role, value)
            elif role == "into":
                self._check_copy_destination(value)
        return tuple(scopes)

    def _is_missing_path(self, value: Value) -> bool:
        return value.is_known and not os.path.lexists(os.path.join(self.directory, value.text))

    def _check_path_argument(self, role: str, value: Value) -> tuple[SearchScope, ...]:
        file_analyzer, verb = self._file_analyzer, _VERB_BY_ROLE[role]
        # Moving a file modifies it, and a new link makes its target writable.
        verbs = [verb, "write"] if role in ("moved", "linked") else [verb]
        for implied_verb in verbs:
            file_analyzer.check_named_path(implied_verb, value, self.directory)
        if not value.is_known:
            return value.name_scopes
        scope = self._build_scope(os.path.join(self.directory, value.text))
        if verbs[1:]:
            file_analyzer.check_protected_path("write", os.path.abspath(scope.path), is_move=True)
        if "reach" not in self._entry:
            return (scope._replace(max_depth=1),)
        for implied_verb in verbs:
            file_analyzer.check_descendants(implied_verb, scope)
        return (scope,)

    def _build_scope(self, path: str) -> SearchScope:
        return self._search_filters._replace(path=path)

    @cached_property
    def _has_only_magic_pathspecs(self) -> bool:
        return all(
            value.text.startswith(":") for value in self._invocation.get_role_values("pathspec")
        )

    @cached_property
    def _search_filters(self) -> SearchScope:
        """The include and exclude patterns and traversal flags, as a scope with an empty path."""

        def list_role_texts(role: str) -> list[str]:
            return [
                value.text if value.is_known else "*"
                for value in self._invocation.get_role_values(role)
            ]

        include_patterns = list_role_texts("only") + [
            f"*.{extension}" for extension in list_role_texts("extension")
        ]
        exclude_patterns = [
            f"{name}/" for name in list_role_texts("without_folder")
        ] + list_role_texts("without")
        exclude_patterns = [
            name for name in exclude_patterns if name not in ("*", "*/") and "/" not in name[:-1]
        ]
        if self._invocation.canonical_names == ["grep"] and list_role_texts("without"):
            include_patterns = []  # With --exclude, grep reads every file that no filter matches.
        traversal_flags, depth = self._entry.get("reach", ""), self._entry.get("depth", -1)
        scope = SearchScope(
            "", traversal_flags, tuple(include_patterns), tuple(exclude_patterns), depth
        )
        return traversal.apply_glob_filters(scope, list_role_texts("glob"), list_role_texts("type"))

    def _check_pathspec(self, value: Value) -> tuple[SearchScope, ...]:
        """Check a git operand, which may be a revision, a path, a pattern or an exclusion."""
        path = os.path.join(self.directory, value.text)
        if not value.is_known or os.path.lexists(path):
            return self._check_path_argument(self._entry["verb"], value)
        is_pattern = "*" in value.text and not value.text.startswith(":")
        directory = os.path.dirname(path.partition("*")[0]) if is_pattern else self.directory
        scope = self._build_scope(directory)
        if is_pattern:
            scope = scope._replace(
                include_patterns=("*" + value.text.rpartition("*")[2].rpartition("/")[2],)
            )
        elif self._entry["verb"] == "read":
            self._check_possible_path(value, "revision")
        if not value.text.startswith((":!", ":^")) or self._has_only_magic_pathspecs:
            self._file_analyzer.check_search(self._entry["verb"], scope)
        return (scope,)

    def _check_copy_destination(self, destination: Value) -> None:
        file_analyzer = self._file_analyzer
        file_analyzer.check_named_path(
            "write", destination._replace(name_scopes=()), self.directory
        )
        destination_path = (
            os.path.join(self.directory, destination.text) if destination.is_known else ""
        )
        for source in (
            self._invocation.get_role_values("read", "moved", "linked") if destination_path else ()
        ):
            if not source.is_known:
                self._analysis.add_escalation_reason(
                    "its destination paths are unknown until run time"
                )
                continue
            target_paths = [
                os.path.join(destination_path, os.path.basename(source.text.rstrip("/")))
            ]
            target_paths = (
                target_paths
                if os.path.isdir(destination_path) or destination_path.endswith("/")
                else [destination_path]
            )
            # With a trailing slash or -T, some systems copy only a directory's contents.
            copies_directory_itself = not (
                source.text.endswith("/") or self._invocation.options & _NO_TARGET_DIRECTORY_OPTIONS
            )
            for target_path in (
                target_paths if copies_directory_itself else [*target_paths, destination_path]
            ):
                file_analyzer.check_named_path(
                    "write", Value(target_path, glob=source.glob and target_path), self.directory
                )
                source_scope = SearchScope(os.path.join(self.directory, source.text))
                file_analyzer.check_descendants(
                    "write", source_scope, destination=os.path.realpath(target_path)
                )

    def _check_possible_path(self, value: Value, role: str) -> None:
        """Check an argument that may contain a path or a URL."""
        entry, text = self._entry, value.text
        may_access_any_path = bool(entry.get("open")) or role == "address"
        if value.name_scopes:
            for scope in value.name_scopes:
                self._file_analyzer.check_search("read" if may_access_any_path else "list", scope)
        elif (value.glob and not self._is_missing_path(value)) or not value.is_known:
            self._file_analyzer.check_named_path("read", value, self.directory)
        else:
            for candidate in _extract_path_candidates(text, may_access_any_path):
                if may_access_any_path or "://" in candidate:
                    self._check_url(candidate)
                path = candidate.removeprefix("file://")
                if "://" in path:
                    continue
                if (
                    self._file_analyzer.check_possible_path(
                        path, self.directory, may_write=role == "guess"
                    )
                    and may_access_any_path
                ):
                    self._file_analyzer.check_descendants(
                        "read", SearchScope(os.path.join(self.directory, path))
                    )

    def _check_url(self, text: str) -> None:
        """Apply network restrictions to `text`. Only the shortest restricted prefix is logged."""
        analysis, url = self._analysis, text if "://" in text else f"https://{text}"
        if not (clause := analysis.find_restriction("network", "get", url)):
            return
        if "://" not in text:
            if clause.prefixes:
                analysis.add_escalation_reason(
                    f"it may access a URL under clause {clause.quoted_id}"
                )
            return
        segments = re.sub(r"(?<=//)[^/]*@", "", url, count=1).partition("?")[0].split("/")
        prefixes = ("/".join(segments[:end]) + "/" for end in range(3, len(segments) + 1))
        if not any(
            analysis.add_restricted_operation("network", "get", prefix) for prefix in prefixes
        ):
            analysis.add_escalation_reason(f"it accesses a URL under clause {clause.quoted_id}")


def _extract_path_candidates(text: str, may_access_any_path: bool) -> list[str]:
    """Return substrings that may be paths, as in `--out=PATH`, `@PATH` or `HEAD:PATH`."""
    if text.startswith((":!", ":^")):
        return []
    candidates = [text] if not text.startswith("-") else []
    option_value = text.partition("=")[2] if text.startswith("-") and "=" in text else text
    if "://" in option_value:
        return [option_value]
    if may_access_any_path or " " not in option_value:
        candidates += re.split(r"[=,:;@]+", option_value)
    if may_access_any_path and (cluster := re.match(r"-[A-Za-z]{1,8}", text)):
        candidates += [text[end:].lstrip("@") for end in range(2, cluster.end() + 1)]
    return [
        candidate
        for candidate in dict.fromkeys(candidates)
        if candidate and not candidate.startswith("-")
    ]
