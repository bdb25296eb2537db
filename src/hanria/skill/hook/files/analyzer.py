"""Converts the paths that a tool call accesses, or may access, into file operations."""

from __future__ import annotations

import os
import re
from functools import cache

from ...constants import Outcome
from ...errors import DocumentError, quote_text
from ...policy.path_resolver import MAX_PATH_LENGTH, convert_path_to_target, get_ancestors
from ..shell.expansion import SearchScope, Value
from . import git_config, traversal
from .prefilter import IMPLIED_VERBS, build_path_prefilter
from .protected_paths import ProtectedPaths
from .worktrees import WorktreeResolver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...policy.clauses import Clause
    from ..analysis_result import AnalysisResult

_MAX_LOGGED_MATCHES = 20  # Further glob matches are logged only if they match new clauses.
_STREAM_PATHS = (
    "/dev/null",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/zero",
    "/dev/urandom",
)


class FileAnalyzer:
    """Adds the file operations and escalation reasons of one tool call to `analysis`."""

    def __init__(
        self,
        analysis: AnalysisResult,
        protected_paths: ProtectedPaths,
        project_directory: str,
        base_directories: list[str],
    ) -> None:
        self.resolver = WorktreeResolver(analysis.mandate, [project_directory, *base_directories])
        self._resolve_cached = cache(self.resolver.resolve_path)
        self._analysis, self._protected_paths, self._project_directory = (
            analysis,
            protected_paths,
            project_directory,
        )
        clauses = [clause for clause in analysis.mandate.clauses if "file" in clause.kinds]
        self._permits = [clause for clause in clauses if clause.effect == Outcome.PERMIT]
        self.changes_ignore_file = False  # Whether the call may change what git ignores.
        self._match_count = 0
        self._visited_keys: set[object] = set()

    def check_named_path(self, verb: str, value: Value, directory: str) -> None:
        """Check a shell value that a command is known to read, list, write or delete."""
        text = value.text
        if value.name_scopes:
            for scope in value.name_scopes:
                self.check_search(verb, scope)
        elif not value.is_known:
            self._analysis.add_escalation_reason("one of its paths is unknown until run time")
        elif value.glob:
            self._check_glob_match(verb, value, directory)
        elif not _is_standard_stream(text):
            self.check_path(verb, os.path.join(directory, text))

    def check_path(self, verb: str, path: str, *, needs_permit: bool = True) -> None:
        """Add the operations for `verb` on the absolute `path` and on its aliases.

        If `needs_permit` is false, only restrictions apply.
        """
        targets, aliases = self._resolve_path(path)
        for target in targets:
            verbs = ("list", "read") if verb == "list" else (verb,)
            if verb == "list" and self._analysis.find_restriction("file", "read", target):
                verbs = ("list",)  # A read permit covers list. A read restriction does not.
            if needs_permit:
                worktree, permit_target = self._map_worktree_target(verbs, target)
                with self._analysis.use_parameters(worktree=worktree):
                    self._analysis.add_operation_variants(
                        "file", [(checked_verb, permit_target) for checked_verb in verbs]
                    )
        for target_or_alias in dict.fromkeys(targets + aliases):
            for checked_verb in IMPLIED_VERBS.get(verb, (verb,)):
                self._analysis.add_restricted_operation("file", checked_verb, target_or_alias)
            self.check_protected_path(verb, target_or_alias)
            self._check_git_config(verb, target_or_alias)
            if verb in ("write", "delete") and target_or_alias.lower().endswith("/.gitignore"):
                self.changes_ignore_file = True

    def _map_worktree_target(self, verbs: tuple[str, ...], target: str) -> tuple[str, str]:
        """Return `(worktree, equivalent path in the project)` for a `target` in a worktree.

        Return `("", target)` if a clause matches `target`, or if none matches the equivalent path.
        """
        if not self._has_clause(verbs, target):
            mapping = self.resolver.map_to_project(target)
            if mapping and self._has_clause(verbs, mapping[1]):
                return mapping
        return "", target

    def _has_clause(self, verbs: tuple[str, ...], target: str) -> bool:
        return any(self._analysis.find_clause("file", verb, target) for verb in verbs)

    def _check_git_config(self, verb: str, path: str) -> bool:
        """Escalate a read of a git configuration file that contains a credential."""
        is_exposed = verb == "read" and git_config.is_config_with_credential(path)
        if is_exposed:
            self._analysis.add_escalation_reason(
                git_config.ESCALATION_REASON, git_config.ESCALATION_HINT
            )
        return is_exposed

    def check_paths(self, verb: str, paths: list[str]) -> None:
        """Escalate if `verb` on any of the absolute `paths` is restricted or protected."""
        if paths and (
            prefilter := build_path_prefilter(
                verb, self._analysis.mandate, self.resolver, self._protected_paths
            )
        ):
            any(self.escalate_if_restricted(verb, path) for path in filter(prefilter, paths))

    def add_worktree(self, path: str, checkout: str) -> None:
        """Apply the restrictions in `checkout` to the worktree that the call creates at `path`."""
        self.resolver.add_worktree(path, checkout)
        self._resolve_cached.cache_clear()

    def check_patch(self, patch: str, directory: str) -> None:
        """Check the files that `patch`, in Codex's `apply_patch` format, modifies."""
        headers = re.findall(
            r"(?m)^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to):(.+)", patch
        )
        if not headers:
            raise DocumentError("The patch has no file header")
        for patch_action, path in headers:
            verb = "delete" if patch_action == "Delete File" else "write"
            self.check_path(verb, os.path.join(directory, path.strip()))

    def check_protected_path(self, verb: str, target: str, *, is_move: bool = False) -> None:
        """Deny or escalate if `verb` on `target` affects a protected path or host configuration."""
        path = os.path.normpath(target)
        if verb == "read" and self._protected_paths.is_private(path):
            self._analysis.set_denial_reason("it reads the log's private files")
        elif verb in ("read", "list"):
            return
        elif self._protected_paths.contains_path(path) or (
            (is_move or verb == "delete") and self._protected_paths.has_path_under(path)
        ):
            self._analysis.set_denial_reason("it changes the hook's mandate, log, settings or code")
        elif self._protected_paths.is_host_configuration(path):
            self._analysis.add_escalation_reason(
                "it changes a file that the host or the hook loads at startup"
            )

    def escalate_if_restricted(self, verb: str, path: str) -> bool:
        """Escalate, but never deny, if `verb` on `path` is restricted. Return whether it is."""
        targets, aliases = self._resolve_path(path)
        for name in dict.fromkeys(targets + aliases):
            for checked_verb in IMPLIED_VERBS.get(verb, (verb,)):
                if clause := self._analysis.find_restriction("file", checked_verb, name):
                    reason = (
                        f"it may {verb} {self._format_path(name)}, under clause {clause.quoted_id}"
                    )
                    self._analysis.add_escalation_reason(
                        reason, f"narrow the call, or clause {clause.quoted_id}"
                    )
                    return True
            if self._check_git_config(verb, name):
                return True
            protected_paths, name = self._protected_paths, os.path.normpath(name)
            modifies_protected_path = verb in ("write", "delete") and (
                protected_paths.contains_path(name) or protected_paths.is_host_configuration(name)
            )
            if modifies_protected_path or (verb == "read" and protected_paths.is_private(name)):
                self._analysis.add_escalation_reason(
                    f"it may {verb} {self._format_path(name)}, which is a protected path"
                )
                return True
        return False

    def _format_path(self, path: str) -> str:
        return quote_text(
            path.removeprefix(convert_path_to_target(self._project_directory)) or path
        )

    def _check_glob_match(self, verb: str, value: Value, directory: str) -> None:
        """Check one glob match. Deny only if the pattern's literal part is itself a denied path."""
        path = os.path.join(directory, value.text)
        is_restricted = self.escalate_if_restricted(verb, path)
        if is_restricted or value.text == value.glob:
            literal_path = os.path.join(directory, re.sub(r"[*?]|\[.*\]", "", value.glob))
            if self._is_denied(verb, literal_path):
                self.check_path(verb, literal_path)
        if is_restricted:
            return
        self._match_count += 1
        clauses = tuple(
            self._analysis.find_clause(
                "file", verb, self._map_worktree_target((verb, "read"), target)[1]
            )
            for target in self._resolve_path(path)[0]
        )
        has_budget = any(clause and clause.limits for clause in clauses)
        if (
            self._mark_visited(verb, clauses)
            or has_budget
            or self._match_count <= _MAX_LOGGED_MATCHES
        ):
            self.check_path(verb, path)

    def check_possible_path(
        self, text: str, directory: str, *, may_write: bool, escalate_only: bool = False
    ) -> bool:
        """Check `text`, which may be a path or a credential. Return whether it is a directory.

        Only its existing ancestor is logged, unless a restriction matches the full path.
        """
        if _is_standard_stream(text) or len(text) > MAX_PATH_LENGTH // 4:
            return False
        path = os.path.join(directory, os.path.expanduser(text))
        if not self._mark_visited("guess", path, may_write):
            return False
        exists = os.path.lexists(path)
        existing_ancestor = next(
            filter(os.path.lexists, get_ancestors(os.path.abspath(path))), directory
        )
        is_outside = text.startswith(("/", "~/", "../")) and " " not in text
        if exists or is_outside:
            loggable_path = path if exists else existing_ancestor
            if not (escalate_only and self.escalate_if_restricted("read", loggable_path)):
                self.check_path("read", loggable_path, needs_permit=bool(self._permits))
        if exists or (" " not in text and not self._find_restrictions("read", existing_ancestor)):
            if escalate_only:
                self.escalate_if_restricted("read", path)
            else:
                self.check_path("read", path, needs_permit=False)
            if may_write and (exists or "/" in text):
                is_ancestor_restricted = not exists and self._find_restrictions(
                    "write", existing_ancestor
                )
                self.escalate_if_restricted(
                    "write", existing_ancestor if is_ancestor_restricted else path
                )
        return os.path.isdir(path)

    def _is_denied(self, verb: str, path: str) -> bool:
        return any(clause.effect == Outcome.DENY for clause in self._find_restrictions(verb, path))

    def _find_restrictions(self, verb: str, path: str) -> list[Clause]:
        candidate_paths = [
            candidate_path
            for candidate_paths in self._resolve_path(path)
            for candidate_path in candidate_paths
        ]
        clauses = (
            self._analysis.find_restriction("file", verb, candidate_path)
            for candidate_path in candidate_paths
        )
        return [clause for clause in clauses if clause]

    def check_working_directory(self, directory: str) -> None:
        """Check `directory`, since most programs access their working directory implicitly."""
        if not self._mark_visited("working", directory):
            return
        self.escalate_if_restricted("read", directory)
        target = convert_path_to_target(os.path.realpath(directory))
        prefixes = [prefix for clause in self._permits for prefix in clause.prefixes or ["/"]]
        is_inside = target.startswith(tuple(prefixes))
        is_project = directory == self._project_directory and any(
            prefix.startswith(target) for prefix in prefixes
        )
        if prefixes and not is_inside and not is_project:
            self.check_path("list", directory)

    def check_search(self, verb: str, scope: SearchScope) -> None:
        """Require a permit for the root of `scope`, and escalate for a restricted file in it."""
        is_project = os.path.normpath(scope.path) == os.path.normpath(self._project_directory)
        if verb == "delete" and (scope.include_patterns or is_project):  # The root is not deleted.
            for pattern in scope.include_patterns or ("*",):
                self.check_path(verb, os.path.join(scope.path, pattern))
        else:
            self.check_path(verb, scope.path)
        for pattern in scope.include_patterns:
            if not re.search(r"[*?\[]", pattern):
                self.check_path(verb, os.path.join(scope.path, pattern), needs_permit=False)
        if "ignored" in scope.traversal_flags:  # The hosts' search tools skip git's own directory.
            scope = scope._replace(exclude_patterns=(*scope.exclude_patterns, ".git/"))
        self.check_descendants(verb, scope)

    def check_descendants(self, verb: str, scope: SearchScope, destination: str = "") -> None:
        """Escalate if a file in `scope`, or its copy under `destination`, is restricted."""
        scope = scope._replace(path=os.path.realpath(scope.path))
        if "untracked" in scope.traversal_flags:
            scope = scope._replace(exclude_patterns=(*scope.exclude_patterns, ".git/"))
        if not os.path.isdir(scope.path) or not self._mark_visited(verb, scope, destination):
            return
        _, root = self._map_worktree_target((verb, "read"), convert_path_to_target(scope.path))
        if self._permits and not self._has_clause((verb, "read"), root):
            return  # The root is not permitted, and may be too large to traverse.
        prefilter = build_path_prefilter(
            verb, self._analysis.mandate, self.resolver, self._protected_paths
        )
        if not prefilter and "links" not in scope.traversal_flags:
            return
        for entry in traversal.walk_scope(scope, prefilter):
            path = destination + entry.path[len(scope.path) :] if destination else entry.path
            if entry.is_symlink() and "links" in scope.traversal_flags:
                self._check_glob_match(verb, Value(path, glob="*"), scope.path)
            if entry.is_symlink() or (prefilter and prefilter(path)):
                is_relevant = verb != "read" or not entry.is_dir()
                if (
                    is_relevant
                    and traversal.matches_scope(scope, entry.path)
                    and self.escalate_if_restricted(verb, path)
                ):
                    return

    def _resolve_path(self, path: str) -> tuple[list[str], list[str]]:
        """Return the targets and aliases of `path`."""
        if len(path) > MAX_PATH_LENGTH:
            raise DocumentError(f"A path is longer than {MAX_PATH_LENGTH:,} characters")
        return self._resolve_cached(path)

    def _mark_visited(self, *key: object) -> bool:
        """Record `key`, and return whether this is its first visit."""
        is_new = key not in self._visited_keys
        self._visited_keys.add(key)
        return is_new


def _is_standard_stream(text: str) -> bool:
    return text in ("", "-", *_STREAM_PATHS) or (text.startswith("/dev/fd/") and text[8:].isdigit())
