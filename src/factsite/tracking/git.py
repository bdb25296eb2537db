"""Run read-only git commands."""

import os
from pathlib import Path
lazy import subprocess


def run_git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """Run git in `root` and return its output, or None if it fails or isn't installed."""
    # A clone can contain a bare repository, whose `config` can name programs for git to run.
    command = ["git", "-c", "safe.bareRepository=explicit", "-C", os.fspath(root), *arguments]
    try:
        process = subprocess.run(command, input=stdin, capture_output=True)
    except FileNotFoundError:
        return None
    return None if process.returncode else process.stdout
