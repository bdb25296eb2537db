"""Detection of credentials in git's configuration, such as a token in a remote's URL."""

from __future__ import annotations

import os
import re

from ...credentials import scanner as credentials
from ...strict_json import encode_canonical_json
from .git_queries import read_config

ESCALATION_REASON = "it may print a credential that is in git's configuration"
ESCALATION_HINT = "move the credential from git's configuration to a credential helper"
# A password, or a user name long enough to be a token.
_URL_CREDENTIAL_PATTERN = r"(?i)://[^/@\s:]*:[^/@\s]+@|https?://[^/@\s]{20,}@"


def contains_credential(entries: list[tuple[str, str]]) -> bool:
    """Return whether the key or value of any configuration entry contains a credential."""
    lines = [f"{key}={value}" for key, value in entries]
    if any(re.search(_URL_CREDENTIAL_PATTERN, line) for line in lines):
        return True
    document = [{key.rpartition(".")[2]: value} for key, value in entries]
    return bool(credentials.find_credential_problems(document, encode_canonical_json(document)))


def is_config_with_credential(path: str) -> bool:
    """Return whether the absolute `path` is a git configuration file that contains a credential."""
    if not path.lower().endswith(("config", "config.worktree")):
        return False
    pattern = r"(?i)/(?:\.gitconfig|\.?git/(?:modules/.+/|worktrees/.+/)?config(?:\.worktree)?)$"
    if not (re.search(pattern, path.replace(os.sep, "/")) and os.path.isfile(path)):
        return False
    return contains_credential(read_config(os.path.dirname(path), "--list", "--file", path))
