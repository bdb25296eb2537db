"""Classifies a `gh api` request as a read or a write, for the operation's `access` parameter."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .argument_parser import Invocation

_FIELD_OPTIONS = {"-f", "--raw-field", "-F", "--field"}  # They make POST the default method.
_READ_OPTIONS = {
    *"-X --method -H --header -q --jq -t --template --cache".split(),
    *"--paginate --slurp --silent -i --include".split(),
    *_FIELD_OPTIONS,
}
_READ_HEADERS = ("accept:", "x-github-api-version:")  # Another header may override the method.


def classify_access(invocation: Invocation) -> str:
    """Return "read" if the request certainly changes nothing on GitHub, and otherwise "write"."""
    words = [word.text for word in invocation.operands]
    headers = [value.text.lower() for value in invocation.get_role_values("header")]
    methods = {value.text.upper() for value in invocation.get_role_values("method")}
    if (
        not words
        or not all(word.is_known and not word.glob for word in invocation.arguments)
        or invocation.options - _READ_OPTIONS
        or not all(header.startswith(_READ_HEADERS) for header in headers)
        or any("://" in word.partition("=")[0] for word in words)  # A URL may name any host.
        or any("=@" in word.text for word in invocation.arguments)  # `key=@path` sends a file.
    ):
        return "write"
    if any("graphql" in word.lower().partition("=")[0] for word in words):
        has_mutation = any(re.search(r"\bmutation\b", word.text) for word in invocation.arguments)
        is_read = methods <= {"GET", "POST"} and not has_mutation
    else:
        is_read = methods <= {"GET", "HEAD"} and bool(
            methods or not invocation.options & _FIELD_OPTIONS
        )
    return "read" if is_read else "write"
