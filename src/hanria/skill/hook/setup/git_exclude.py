"""Lists the hook's files in git's per-clone `info/exclude`.

They contain machine-specific paths, and if they were committed, checking out another branch would
remove them.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
from pathlib import Path

from ...filesystem import lock_for_update, write_file


def update_git_exclude(host: str, paths: list[str]) -> Path | None:
    """Replace this directory's patterns for `host` with those of `paths` in the working tree.

    Return the exclude file's path if it now has any such pattern.
    """
    root = _query_git_path("--show-toplevel")
    exclude_path = root and _query_git_path("--git-path", "info/exclude")
    if not (root and exclude_path):
        return None
    # Exclude both a symlink and its target.
    path_variants = (
        variant
        for path in map(Path, paths)
        for variant in (path.resolve(), path.parent.resolve() / path.name)
    )
    relative_paths = dict.fromkeys(
        path.relative_to(root).as_posix() for path in path_variants if root in path.parents
    )
    # Subdirectories and linked worktrees share the file, so each has its own block.
    directory = Path.cwd().resolve()
    is_main_root = directory == root and (root / ".git").is_dir()
    label = f"hanria hook for {host}" + (
        "" if is_main_root else f" in {json.dumps(str(directory))}"
    )
    exclude_path.parent.mkdir(exist_ok=True)
    with lock_for_update(exclude_path):
        old_text = os.fsdecode(exclude_path.read_bytes()) if exclude_path.exists() else ""
        text = _replace_block(old_text, label, list(map(_format_pattern, relative_paths)))
        if text != old_text:
            write_file(exclude_path, os.fsencode(text))
    return exclude_path if relative_paths else None


def _query_git_path(*options: str) -> Path | None:
    """Return the path that `git rev-parse` prints, or None without git or a working tree."""
    try:
        output = subprocess.run(["git", "rev-parse", *options], capture_output=True).stdout
    except FileNotFoundError:
        return None
    path = os.fsdecode(output).removesuffix("\n")
    return Path(path).resolve() if path else None


def _format_pattern(name: str) -> str:
    return "/" + re.sub(r"[\r\n]", "?", re.sub(r"[\\*?\[ ]", r"\\\g<0>", name))


def _replace_block(text: str, label: str, patterns: list[str]) -> str:
    escaped_label = re.escape(label)
    text = re.sub(rf"(?s)# {escaped_label}\r?\n.*?# end of {escaped_label}(?:\r?\n|\Z)", "", text)
    if not patterns:
        return text
    separator = "\n" if text and not text.endswith("\n") else ""
    return text + separator + "\n".join([f"# {label}", *patterns, f"# end of {label}", ""])
