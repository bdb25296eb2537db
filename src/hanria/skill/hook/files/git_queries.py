"""Read-only git subprocesses. Hooks, filters, diff drivers and transports are disabled."""

from __future__ import annotations

import os
from functools import cached_property

from ...errors import DocumentError

_TIMEOUT_SECONDS = 10
_MAX_QUERIES = 500  # For one directory in one tool call.
_DIFF_OPTIONS = "--name-only -z --no-renames --no-ext-diff --no-textconv --ignore-submodules=all"
_SAFE_CONFIG = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "diff.relative": "false",
    "log.showRoot": "true",
    "log.showSignature": "false",
}


class GitQueryError(DocumentError):
    """A git query failed or exceeded a limit, so a command's affected files are unknown."""


def run_git(
    directory: str, *arguments: str, config: dict[str, str] | None = None
) -> list[str] | None:
    """Return the NUL-separated fields that git prints in `directory`, or None if it fails."""
    import subprocess

    overrides = _SAFE_CONFIG if config is None else config
    environment = dict(os.environ, GIT_OPTIONAL_LOCKS="0", GIT_ALLOW_PROTOCOL="")
    offset = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for index, (key, value) in enumerate(overrides.items(), offset):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    environment["GIT_CONFIG_COUNT"] = str(offset + len(overrides))
    try:
        result = subprocess.run(
            ["git", "-C", directory, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=_TIMEOUT_SECONDS,
        )
    except OSError:
        return None
    except subprocess.TimeoutExpired:
        raise GitQueryError(f"A git query took more than {_TIMEOUT_SECONDS} seconds") from None
    fields = os.fsdecode(result.stdout).split("\0")
    return None if result.returncode else list(filter(None, fields))


def read_config(directory: str, *selection: str) -> list[tuple[str, str]]:
    """Return the keys and values that `git config` prints with the options in `selection`."""
    entries = run_git(directory, "config", "-z", *selection, config={}) or []
    return [entry.partition("\n")[::2] for entry in entries]


class Repository:
    """Cached queries in one working directory. Result paths are relative to the top level."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._results: dict[tuple[str, ...], list[str] | None] = {}

    @cached_property
    def _config(self) -> dict[str, str]:
        # Comparing a file with the index would otherwise start its `clean` filter.
        filters = read_config(self._directory, "--get-regexp", r"^filter\.")
        return _SAFE_CONFIG | {key: "" for key, _ in filters}

    def query(self, *arguments: str) -> list[str] | None:
        """Return the output fields of `git *arguments`, or None if it fails."""
        if arguments not in self._results:
            if len(self._results) >= _MAX_QUERIES:
                raise GitQueryError(f"The call needs more than {_MAX_QUERIES} git queries")
            self._results[arguments] = run_git(self._directory, *arguments, config=self._config)
        return self._results[arguments]

    def list_status(self, pathspecs: list[str], *, ignored: bool) -> list[tuple[str, str]]:
        """Return the status code and path of each changed or untracked file."""
        options = "--porcelain -z --no-renames --untracked-files=all --ignore-submodules=all"
        command = ["status", *options.split(), *["--ignored"] * ignored, "--"]
        for selected_pathspecs in (pathspecs, []):
            if (entries := self.query(*command, *selected_pathspecs)) is not None:
                return [(entry[:2], entry[3:]) for entry in entries]
        raise GitQueryError("`git status` failed")

    def list_tracked(self, *pathspecs: str) -> list[str]:
        """Return the files in the index that match `pathspecs`, or all of them."""
        return self.query("ls-files", "-z", "--full-name", "--", *pathspecs or [":/"]) or []

    def list_changed(self, command: str, *arguments: str) -> list[str] | None:
        """Return the files in the patch of `git command *arguments`, or None if it fails."""
        return self.query(*command.split(), *_DIFF_OPTIONS.split(), *arguments)
