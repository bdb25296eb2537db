"""Checks the files and settings that a git command reads or changes without naming them."""

from __future__ import annotations

import os
import re

from ..files import git_config
from ..files.git_queries import GitQueryError, Repository, read_config
from ..files.traversal import find_repository_root
from ..shell.expansion import SearchScope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..analysis_result import AnalysisResult
    from ..files.analyzer import FileAnalyzer
    from .argument_parser import Invocation

_PATCH_OPTIONS_PATTERN = (
    r"-[puUcL]|--(?:patch|unified|cc|dd|binary|word-diff|color-words|remerge|diff-m).*"
)
_SUMMARY_OPTIONS = "--stat --numstat --shortstat --name-only --name-status --quiet --no-patch -s"
_ALL_REFS_OPTIONS_PATTERN = r"-g|--(?:all|branches|tags|remotes|glob|reflog|walk-reflogs|stdin|not)"
_OBJECT_PATH_PATTERN = r"(?::[0-3]|[^:]*):([^/].*)"
# With any other option, such as `--author` or `--skip`, a count can select older commits.
_UNFILTERED_OPTIONS_PATTERN = (
    r"-[-pnuUCc\d]|--(?:patch|unified|max-count|stat|oneline|format|pretty|date"
    r"|no-pager|no-color|color)"
)
_LOG_ARGUMENTS = "log --format= --diff-merges=first-parent"
_SHOW_ARGUMENTS = f"{_LOG_ARGUMENTS} --no-walk"
# The abstract interpreter substitutes "0" for a revision that is unknown until run time.
_UNKNOWN_REVISION_PATTERN = r"(?:^|\.\.)0(?:$|\.\.|[~^])"


class GitScope:
    """Escalates the git commands of one shell line that affect a restricted or protected file."""

    def __init__(self, file_analyzer: FileAnalyzer, analysis: AnalysisResult) -> None:
        self._file_analyzer, self._analysis = file_analyzer, analysis
        self._repositories: dict[str, Repository] = {}
        # Git is queried before the line runs, so the effects of earlier commands are tracked here.
        self._staged_paths: dict[str, None] = {}
        self._has_new_repository = False

    def check_command(self, invocation: Invocation, directory: str) -> None:
        """Check the git command `invocation`, which runs in `directory`."""
        if invocation.options & {"--help", "-h"}:
            return
        try:
            self._check_scope(invocation, os.path.realpath(directory))
        except GitQueryError as error:
            self._analysis.add_escalation_reason(f"the files that it affects are unknown ({error})")

    def _check_scope(self, invocation: Invocation, directory: str) -> None:
        subcommand = " ".join(invocation.canonical_names[1:])
        if git_config.contains_credential(_list_printed_config(invocation, directory)):
            self._analysis.add_escalation_reason(
                git_config.ESCALATION_REASON, git_config.ESCALATION_HINT
            )
        self._has_new_repository |= subcommand == "init"
        if not (root := find_repository_root(directory)):
            if subcommand == "add":
                self._file_analyzer.check_descendants("read", SearchScope(directory))
            return
        if subcommand == "worktree add" and invocation.operands and invocation.operands[0].is_known:
            self._file_analyzer.add_worktree(
                os.path.join(directory, invocation.operands[0].text), root
            )
        git = self._repositories.setdefault(directory, Repository(directory))
        may_change_ignore_rules = (
            self._has_new_repository or self._file_analyzer.changes_ignore_file
        )
        scope = _CommandScope(invocation, git, may_change_ignore_rules)

        def check_paths(verb: str, paths: list[str] | None) -> None:
            if paths is not None:
                absolute_paths = [os.path.normpath(os.path.join(root, path)) for path in paths]
                self._file_analyzer.check_paths(verb, [*absolute_paths, *self._staged_paths])

        if subcommand in ("show", "cat-file", "diff", "grep"):
            # In `REVISION:PATH`, the path is relative to the top level, not to `directory`.
            matches = (
                re.fullmatch(_OBJECT_PATH_PATTERN, operand.text) for operand in invocation.operands
            )
            object_paths = [match[1] for match in matches if match and "\0" not in match[1]]
            self._file_analyzer.check_paths(
                "read", [os.path.join(root, path) for path in object_paths]
            )
        if subcommand == "add":
            entries = scope.list_added_files()
            is_forced = invocation.has_option("--force")
            paths = {os.path.normpath(os.path.join(root, path)): code for code, path in entries}
            ignored_paths = [path for path, code in paths.items() if code == "!!"]
            self._file_analyzer.check_paths(
                "read", [path for path in paths if is_forced or paths[path] != "!!"]
            )
            if is_forced:  # The hook's files are ignored so that git never removes them.
                self._file_analyzer.check_paths("write", ignored_paths)
            self._staged_paths |= dict.fromkeys(paths)
        elif subcommand == "commit" and not invocation.has_option("--verbose"):
            committed_paths = [
                os.path.join(root, path) for path in scope.list_read_files(subcommand) or ()
            ]
            self._file_analyzer.check_paths("read", committed_paths)
        else:
            check_paths("read", scope.list_read_files(subcommand))
            check_paths("delete", scope.list_changed(subcommand))


class _CommandScope:
    """Lists the files of one command. None means that the command has no such effect."""

    def __init__(
        self,
        invocation: Invocation,
        git: Repository,
        may_change_ignore_rules: bool,
    ) -> None:
        self._invocation, self._git = invocation, git
        self._may_change_ignore_rules = may_change_ignore_rules
        self._has_known_operands = all(operand.is_known for operand in invocation.operands)
        texts = [operand.text for operand in invocation.operands if operand.is_known]
        # No option of the call is passed to git, since some write files or start programs.
        self._operands = [text for text in texts if text == "-" or not text.startswith("-")]
        has_other_paths = invocation.has_option("--pathspec-from-file") or invocation.has_option(
            "--icase-pathspecs"
        )
        self._pathspecs = texts if self._has_known_operands and not has_other_paths else []

    def list_added_files(self) -> list[tuple[str, str]]:
        """Return the status code and path of each file that `git add` may stage."""
        if self._is_limited_by("--dry-run"):
            return []
        is_update = self._is_limited_by("--update") or self._is_limited_by("--patch")
        ignored = self._invocation.has_option("--force") or self._may_change_ignore_rules
        entries = self._list_status(self._pathspecs, untracked=not is_update, ignored=ignored)
        return [(code, path) for code, path in entries if code[1] not in " D"]

    def list_read_files(self, name: str) -> list[str] | None:
        """Return the files whose contents the subcommand `name` prints or commits."""
        invocation, git = self._invocation, self._git
        # Before the subcommand, `-c` is a setting.
        setting_count = len(invocation.get_role_values("setting"))
        is_setting = setting_count == sum(word.text == "-c" for word in invocation.arguments) > 0
        options = invocation.options - {"-c"} if is_setting else invocation.options
        has_patch = any(re.fullmatch(_PATCH_OPTIONS_PATTERN, option) for option in options)
        is_summary = not has_patch and bool(
            invocation.options.intersection(_SUMMARY_OPTIONS.split())
        )
        match name:
            case "commit":
                entries = self._list_status([])
                paths = [path for code, path in entries if code[0] not in " D"]
                if (
                    invocation.has_option("--all")
                    or invocation.operands
                    or invocation.has_option("--pathspec-from-file")
                ):
                    entries = (
                        entries
                        if invocation.has_option("--all")
                        else self._list_status(self._pathspecs)
                    )
                    paths += [path for code, path in entries if "D" not in code]
                return paths
            case "reset" | "restore" if has_patch:
                return [path for _, path in self._list_status([])]
            case "status" if invocation.has_option("--verbose"):
                return [path for _, path in self._list_status([])]
            case "diff" if not is_summary and "--no-index" not in invocation.options:
                return self._list_patch_files(
                    "diff", *filter(invocation.has_option, ("--cached", "--merge-base"))
                )
            case "show" | "cat-file" if self._reads_unnamed_blob():
                return git.list_tracked()
            case "show" if not is_summary:
                revisions = [text for text in self._operands if not re.match(r"[^:]*:(?!/)", text)]
                if self._operands and not revisions:
                    return None  # `REVISION:PATH` names its file, which is checked as an operand.
                return self._list_patch_files(_SHOW_ARGUMENTS, *self._get_log_options())
            case "log" | "whatchanged" if has_patch:
                return self._list_patch_files(_LOG_ARGUMENTS, *self._get_log_options())
            case "format-patch" | "range-diff":
                return self._list_patch_files(_LOG_ARGUMENTS)
            case "diff-tree" if has_patch:
                return self._list_patch_files("diff" if self._operands[1:] else _SHOW_ARGUMENTS)
            case "reflog" | "reflog show" | "stash list" if has_patch:
                reference = ["refs/stash"] if name == "stash list" else []
                return self._list_patch_files(_LOG_ARGUMENTS, "--walk-reflogs", *reference)
            case "stash show" if has_patch or (invocation.options and not is_summary):
                return self._list_stashed_files()
            case "grep":
                paths = git.list_tracked() if invocation.has_option("--cached") else []
                has_pattern_operand = len(invocation.get_role_values("pathspec")) < len(
                    invocation.operands
                )
                operands = invocation.operands[has_pattern_operand : invocation.separator_index]
                for revision in (word.text for word in operands if word.is_known and not word.glob):
                    ls_tree_argv = ("ls-tree", "-rz", "--name-only", "--full-name", "--", revision)
                    paths = paths + (git.query(*ls_tree_argv) or [])
                return paths
            case "archive":
                return git.list_tracked()
        return None

    def list_changed(self, name: str) -> list[str] | None:
        """Return the working tree's files that the subcommand `name` overwrites or removes."""
        invocation, git = self._invocation, self._git
        match name:
            case "stash" | "stash push" | "stash save":
                untracked = invocation.has_option("--include-untracked") or invocation.has_option(
                    "--all"
                )
                ignored = invocation.has_option("--all") or (
                    untracked and self._may_change_ignore_rules
                )
                pathspecs = [] if name == "stash save" else self._pathspecs
                entries = self._list_status(pathspecs, untracked=untracked, ignored=ignored)
                return [path for _, path in entries]
            case "stash pop" | "stash apply" | "stash branch":
                return self._list_stashed_files()
            case "clean" if not self._is_limited_by("--dry-run"):
                ignored = bool(invocation.options & {"-x", "-X"}) or self._may_change_ignore_rules
                entries = self._list_status(self._pathspecs, untracked=True, ignored=ignored)
                return [path for code, path in entries if code in ("??", "!!")]
            case "rm" if not self._is_limited_by("--cached"):
                return git.list_tracked(*self._pathspecs)
            case "restore" if invocation.has_option("--worktree"):
                return git.list_tracked(*self._pathspecs)
            case "reset" if invocation.has_option("--hard") or invocation.has_option("--keep"):
                uncommitted = [path for _, path in self._list_status([])]
                return uncommitted + (self._list_differences("HEAD..") or [])
            case "switch" if invocation.has_option("--orphan"):
                return git.list_tracked()
            case "checkout" | "switch" if not invocation.inner_argv:
                entries = self._list_status([]) if invocation.has_option("--force") else []
                paths = self._list_differences("HEAD..")
                return [path for _, path in entries] + (paths or []) if entries else paths
            case "rebase" | "bisect start" | "bisect good" | "bisect bad" | "bisect reset":
                return self._list_differences("HEAD..", use_upstream=name == "rebase")
            case "merge":
                return self._list_differences("HEAD...", use_upstream=True)
            case "cherry-pick" | "revert" if invocation.operands:
                return self._list_patch_files(_SHOW_ARGUMENTS)
        return None

    def _is_limited_by(self, option: str) -> bool:
        """Return whether the call has `option`, and no `--no-…` option that may cancel it."""
        negations = (name for name in self._invocation.options if name.startswith("--no-"))
        return self._invocation.has_option(option) and not any(
            option.startswith(f"--{negation[5:]}") for negation in negations
        )

    def _list_status(
        self, pathspecs: list[str], *, untracked: bool = False, ignored: bool = False
    ) -> list[tuple[str, str]]:
        entries = self._git.list_status(pathspecs, ignored=ignored and untracked)
        return [(code, path) for code, path in entries if untracked or code != "??"]

    def _get_log_options(self) -> list[str]:
        """Return options that select at least the commits and files that the call selects."""
        invocation = self._invocation
        options = ["--full-diff"] * invocation.has_option("--full-diff")
        if any(re.fullmatch(_ALL_REFS_OPTIONS_PATTERN, option) for option in invocation.options):
            return [*options, "--all", "--reflog"]
        counts = [value.text for value in invocation.get_role_values("count")]
        counts += [
            word.text[1:] for word in invocation.arguments if re.fullmatch(r"-\d+", word.text)
        ]
        is_filtered = not all(
            re.fullmatch(_UNFILTERED_OPTIONS_PATTERN, option) for option in invocation.options
        )
        if len(counts) == 1 and counts[0].isdecimal() and not is_filtered:
            options.append(f"--max-count={counts[0]}")
        return options

    def _list_patch_files(self, command: str, *options: str) -> list[str]:
        """Return the files in the command's patch, or all tracked files if git can't list them."""
        paths = None
        if self._has_known_operands:
            separator_index = self._invocation.separator_index
            operands = list(self._operands)
            if separator_index is not None:
                operands.insert(separator_index, "--")
            paths = self._git.list_changed(command, *options, *operands)
        return self._git.list_tracked() if paths is None else paths

    def _list_stashed_files(self) -> list[str]:
        operands = (
            self._operands[1:]
            if self._invocation.canonical_names[-1] == "branch"
            else self._operands
        )
        return self._git.list_changed("stash show --include-untracked", *operands[:1]) or []

    def _list_differences(self, prefix: str, *, use_upstream: bool = False) -> list[str] | None:
        """Return the files that differ in the range `prefix` + each revision of the call."""
        revisions = [
            value.text for value in self._invocation.get_role_values("base")
        ] + self._operands
        if not self._has_known_operands or any(
            re.search(_UNKNOWN_REVISION_PATTERN, text) for text in revisions
        ):
            return self._git.list_tracked()
        if (
            use_upstream
            and not revisions
            and not self._invocation.options & {"--continue", "--quit"}
        ):
            revisions = ["@{upstream}"]
        paths: list[str] = []
        for revision in revisions:
            # Git creates a missing branch from the remote branch of that name.
            for candidate in ["@{-1}"] if revision == "-" else [revision, f"origin/{revision}"]:
                if (
                    changed := self._git.list_changed("diff", prefix + candidate, "--")
                ) is not None:
                    paths += changed
                    break
        return paths if revisions else None

    def _reads_unnamed_blob(self) -> bool:
        """Return whether the call may print a file by its object id."""
        if any(option.startswith("--batch") for option in self._invocation.options):
            return not self._invocation.has_option("--batch-check")
        object_ids = [text for text in self._operands if re.fullmatch(r"[0-9a-fA-F]{4,}", text)]
        return any(self._git.query("cat-file", "-t", text) == ["blob\n"] for text in object_ids)


def _list_printed_config(invocation: Invocation, directory: str) -> list[tuple[str, str]]:
    """Return the configuration entries that `invocation` may print."""
    subcommand, keys = (
        " ".join(invocation.canonical_names[1:]),
        [operand.text for operand in invocation.operands],
    )
    prints_urls = subcommand in ("remote get-url", "remote show", "ls-remote")
    if prints_urls or (subcommand == "remote" and invocation.has_option("--verbose")):
        return read_config(directory, "--get-regexp", r"^(remote|url)\.")
    is_query = subcommand in ("config get", "config list") or (
        subcommand == "config" and invocation.has_option("--get")
    )
    if not is_query and subcommand != "var":
        return []
    is_known = all(operand.is_known for operand in invocation.operands)
    if not keys or not is_known or invocation.options & {"--get-urlmatch", "--url"}:
        return read_config(directory, "--list")
    if any(option.startswith(("--get-r", "--reg")) for option in invocation.options):
        return read_config(directory, "--get-regexp", "--", "|".join(keys))
    requested_keys = {key.lower() for key in keys}
    entries = read_config(directory, "--list")
    return [(key, value) for key, value in entries if key.lower() in requested_keys]
