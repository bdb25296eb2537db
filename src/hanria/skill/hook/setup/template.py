"""Instantiates the `coding-agent` mandate template for a project."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from ...errors import DocumentError
from ...policy.templates import instantiate_document

TEMPLATE_NAME = "coding-agent"


def build_coding_agent_mandate(directory: Path, now: datetime | None = None) -> dict[str, Any]:
    """Return the mandate for the project in `directory`, which must not contain `$HOME`."""
    project, home = directory.resolve(), Path.home().resolve()
    if project == home or project in home.parents:
        raise DocumentError(
            f"{project} contains the home directory. Run this in the project directory"
        )
    host_directory = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home / ".claude").resolve()
    substitutions = {
        "PROJECT": project.as_posix(),
        "HOST": host_directory.as_posix(),
        "TASKS": _get_task_output_root().as_posix(),
        "SLUG": re.sub("[^A-Za-z0-9]", "-", str(project)),  # Claude Code's project key.
    }
    text = Path(__file__).with_name(f"{TEMPLATE_NAME}.json").read_text(encoding="utf-8")
    text = re.sub(r"\$([A-Z]+)", lambda match: json.dumps(substitutions[match[1]])[1:-1], text)
    return instantiate_document(json.loads(text), now)


def _get_task_output_root() -> Path:
    """Return the directory under which Claude Code writes background commands' output."""
    default = (
        "/tmp" if sys.platform == "darwin" else os.environ.get("TMPDIR") or tempfile.gettempdir()
    )
    name = "claude" if sys.platform == "win32" else f"claude-{os.getuid()}"
    return Path(os.environ.get("CLAUDE_CODE_TMPDIR") or default, name).resolve()
