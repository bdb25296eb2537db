"""The coding agents that call the hook, with their settings paths and response formats."""

from __future__ import annotations

from ..records import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Host(Record):
    """The configuration of one host."""

    agent: str  # The agent name in log entries.
    settings: str  # The path of the project's settings file.
    event: str
    # Whether "ask" is safe. Codex and Cursor would run the tool, and in Gemini CLI it would
    # override the user's own deny rule.
    supports_prompt: bool
    after_events: tuple[str, ...] = ()  # Post-call events, which imply that the user approved.


DEFAULT_HOST = "claude"
HOSTS = {
    "claude": Host(
        "claude-code",
        ".claude/settings.local.json",
        "PreToolUse",
        supports_prompt=True,
        after_events=("PostToolUse", "PostToolUseFailure"),
    ),
    "codex": Host("codex", ".codex/hooks.json", "PreToolUse", supports_prompt=False),
    "gemini": Host("gemini-cli", ".gemini/settings.json", "BeforeTool", supports_prompt=False),
    "cursor": Host("cursor", ".cursor/hooks.json", "preToolUse", supports_prompt=False),
}


def detect_host(configured_host: str, event: dict[str, Any]) -> str:
    """Return the host that sent `event`.

    Cursor also runs the hooks in Claude Code's settings, but ignores their "ask".
    """
    return "cursor" if "cursor_version" in event or "workspace_roots" in event else configured_host


def build_host_response(host: str, permission: str, reason: str) -> dict[str, Any] | None:
    """Return the JSON for a call that is not blocked, or None if there is no output.

    `permission` is "ask", "allow", or "" to defer to the host's rules.
    """
    if host == "cursor":
        return {"permission": "allow"}  # Cursor has no response that defers.
    if not permission:
        return None
    fields = {"permissionDecision": permission, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": HOSTS[host].event, **fields}}


def build_denial(host: str, message: str) -> dict[str, str] | None:
    """Return the JSON for a declined call, or None if `host` takes the reason from stderr."""
    if host == "cursor":
        return {"permission": "deny", "user_message": message, "agent_message": message}
    return None
