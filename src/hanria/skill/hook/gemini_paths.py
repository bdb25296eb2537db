"""Predicts how Gemini CLI rewrites a tool's path argument after the hook has checked it."""

from __future__ import annotations

import os

from ..errors import DocumentError

_FILE_TOOLS = ("read_file", "write_file", "replace")
_SEARCH_TOOLS = ("list_directory", "glob", "grep_search", "search_file_content", "read_many_files")
PATH_TOOL_NAMES = (*_FILE_TOOLS, *_SEARCH_TOOLS)
_MAX_DECODING_PASSES = 8


class AmbiguousPathError(DocumentError):
    """The host, not the argument, determines which file a relative path refers to."""


def get_candidate_paths(tool: str, path: str, directory: str) -> list[str]:
    """Return every absolute path that `tool`, running in `directory`, may access for `path`.

    Raise AmbiguousPathError if the candidates can't be derived from the arguments.
    """
    literal_path = os.path.join(directory, path)  # Gemini CLI neither trims it nor expands `~`.
    candidates = _decode_repeatedly(literal_path)
    if tool not in _FILE_TOOLS or os.path.isabs(path):
        return candidates
    if os.environ.get("GEMINI_CLI_IDE_WORKSPACE_PATH"):
        raise AmbiguousPathError("In an IDE, a relative file_path depends on the active editor")
    if tool == "replace" and not all(map(os.path.exists, candidates)):
        raise AmbiguousPathError(
            "The relative file_path doesn't exist, so Gemini CLI would search for a file to edit"
        )
    if path.startswith("@") and not os.path.exists(os.path.normpath(literal_path)):
        candidates += _decode_repeatedly(os.path.join(directory, path[1:].lstrip("/\\")))
    return candidates


def _decode_repeatedly(path: str) -> list[str]:
    """Return `path` and its successive percent-decodings, since Gemini CLI may decode it again."""
    paths = [path]
    while "%" in paths[-1]:
        from urllib.parse import unquote

        decoded_path = unquote(paths[-1])
        if decoded_path == paths[-1]:
            break
        if "\0" in decoded_path:
            raise DocumentError("The path contains a percent-encoded NUL character")
        if len(paths) > _MAX_DECODING_PASSES:
            raise DocumentError(f"The path is percent-encoded over {_MAX_DECODING_PASSES} times")
        paths.append(decoded_path)
    return paths
