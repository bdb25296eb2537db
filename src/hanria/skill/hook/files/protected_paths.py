"""The files that configure and run the hook. No mandate can permit the agent to modify them."""

from __future__ import annotations

import os
import sys

from ...protected_paths import ProtectedPathSet, is_path_within

# Each host's configuration directory, and the files in it that register hooks.
_HOST_SETTINGS = {
    ".claude": ("settings.json", "settings.local.json"),
    ".codex": ("hooks.json", "config.toml"),
    ".gemini": ("settings.json",),
    ".cursor": ("hooks.json",),
}
# Environment variables that relocate a host's configuration directory.
_DIRECTORY_VARIABLES = {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex"}
_HOST_FILES = (".mcp.json", ".claude.json", ".agents")  # Hosts share `.agents`, for skills.
# The entries of `.vscode` that start programs. The empty name is the directory itself.
_EDITOR_DIRECTORY, _EDITOR_FILES = ".vscode", ("", "mcp.json", "tasks.json")
_DATA_DIRECTORIES = ("worktrees", "plans", "projects")  # Host subdirectories without settings.
HOST_CONFIGURATION_NAMES = (*_HOST_SETTINGS, *_HOST_FILES, _EDITOR_DIRECTORY)


class ProtectedPaths(ProtectedPathSet):
    """The guard's files, the hook's code and interpreter, and every host's hook settings."""

    def __init__(self, guard_paths: list[str]) -> None:
        """`guard_paths` are the mandate, the signers file, the log and their sidecar files."""
        package = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
        # A module in the package's parent directory would shadow the standard library's.
        paths = [*guard_paths, os.path.dirname(package), sys.executable, sys.argv[0]]
        for variable, default_directory in _DIRECTORY_VARIABLES.items():
            if directory := os.environ.get(variable):
                names = _HOST_SETTINGS[default_directory]
                paths += [os.path.join(directory, name) for name in names]
        super().__init__(paths)
        self._state_directories = [
            path for path in guard_paths if path.rstrip(os.sep).endswith(".state")
        ]

    def contains_path(self, path: str) -> bool:
        """Return whether `path` is protected, or is a host's settings file in any directory."""
        directory, name = os.path.split(path.lower())
        is_settings_file = name in _HOST_SETTINGS.get(os.path.basename(directory), ())
        return is_settings_file or super().contains_path(path)

    def has_path_under(self, directory: str) -> bool:
        """Return whether `directory` contains a protected path, or is a host's directory."""
        is_host_directory = os.path.basename(directory.lower()) in _HOST_SETTINGS
        return is_host_directory or super().has_path_under(directory)

    def is_private(self, path: str) -> bool:
        """Return whether `path` is in the state directory, with the HMAC key and pending calls."""
        directories = map(os.path.realpath, self._state_directories)
        return any(is_path_within(path, directory) for directory in directories)

    def is_host_configuration(self, path: str) -> bool:
        """Return whether a host or the hook's virtual environment loads `path` at startup.

        Skills, subagents and MCP servers can all register hooks or run programs.
        """
        segments = path.lower().split(os.sep)
        for segment, next_segment in zip(segments, [*segments[1:], ""], strict=True):
            if segment == _EDITOR_DIRECTORY and next_segment not in _EDITOR_FILES:
                continue
            if segment in HOST_CONFIGURATION_NAMES and next_segment not in _DATA_DIRECTORIES:
                return True
        roots = [os.environ.get(variable) for variable in _DIRECTORY_VARIABLES]
        roots += [sys.prefix] if sys.prefix != sys.base_prefix else []
        return any(
            is_path_within(path, root)
            and not any(is_path_within(path, f"{root}{os.sep}{name}") for name in _DATA_DIRECTORIES)
            for root in map(os.path.realpath, filter(None, roots))
        )
