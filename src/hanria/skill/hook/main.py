"""The hook's entry point: reads one tool call and responds. The host enforces the response."""

from __future__ import annotations

import json
import signal
import sys

from .. import strict_json
from ..constants import MAX_BYTES, Outcome
from ..errors import DeadlineError, DocumentError, HanriaError
from ..guard.call import Call, Ruling
from ..policy.action import build_action_document
from ..policy.decision import Decision
from . import hosts
from .analysis_result import remove_url_query
from .gemini_paths import AmbiguousPathError
from .options import HookOptions, parse_installed_options
from .tool_calls import ToolCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from typing import Any

    from ..guard.guard import Guard

BLOCK_EXIT_CODE = 2  # After any other exit code, the host runs the tool.
_MAX_EVENT_BYTES = 64 * MAX_BYTES  # An event can contain file contents, unlike an action.
_TIMEOUT_SECONDS = 25  # Below the host's timeout, after which it may run the tool.
_INTERACTIVE_TOOLS = ("AskUserQuestion", "ExitPlanMode")  # "allow" would skip their prompt.


def try_run_hook(argv: list[str], now: datetime | None = None) -> int | None:
    """Run the hook and return its exit code, or return None if `argv` needs the full parser."""
    options = parse_installed_options(argv)
    return run_hook(options, now) if options else None


def run_hook(options: HookOptions, now: datetime | None = None) -> int:
    """Handle the event on stdin and return the exit code. Any exception blocks the call."""
    if options.after:
        return _handle_after_event(options, now)
    host = options.host
    try:
        _set_alarm(_TIMEOUT_SECONDS)
        event = _read_event()
        host = hosts.detect_host(host, event)
        return _handle_tool_call(options, host, event, now)
    except AmbiguousPathError as error:
        return block_call(_format_error(error), "Repeat the call with an absolute file_path.", host)
    except (Exception, KeyboardInterrupt) as error:
        return block_call(_format_error(error), host=host)
    finally:
        _set_alarm(0)


def _handle_after_event(options: HookOptions, now: datetime | None) -> int:
    """Record that the user approved the call on stdin, if the hook escalated it."""
    try:
        _set_alarm(_TIMEOUT_SECONDS)
        # Parse leniently: a tool response that strict JSON rejects must still be charged.
        if call_id := _get_call_id(json.load(sys.stdin.buffer)):
            options.create_guard().record_host_approval(call_id, now)
        return 0
    except (Exception, KeyboardInterrupt) as error:
        advice = "The tool has already run, and may not have been charged."
        return block_call(_format_error(error), advice)
    finally:
        _set_alarm(0)


def _format_error(error: BaseException) -> str:
    """Return the message for `error`. An unexpected exception's text may contain a credential."""
    if isinstance(error, HanriaError):
        return f"error: {error}."
    return f"error: {Decision.from_exception(error).reason}"


def _get_call_id(event: dict[str, Any]) -> str | None:
    """Return an id that the events before and after one tool call share."""
    tool_use_id = event.get("tool_use_id")
    return json.dumps([event.get("session_id"), tool_use_id]) if tool_use_id else None


def _set_alarm(seconds: int) -> None:
    """Raise DeadlineError after `seconds`, except on Windows. Zero cancels the alarm."""

    def raise_timeout(*_: object) -> None:
        raise DeadlineError(f"Checking the call took more than {seconds} seconds")

    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, raise_timeout)
        signal.alarm(seconds)


def block_call(
    message: str, advice: str = "Don't try another route.", host: str = hosts.DEFAULT_HOST
) -> int:
    """Print `message` and `advice` in the format of `host`, and return BLOCK_EXIT_CODE."""
    from contextlib import suppress

    from ..terminal import print_lines

    lines = [f"HANRIA {message}", advice]  # Separate lines, since `message` may end in a command.
    with suppress(OSError):
        print_lines(lines, sys.stderr)
        if denial := hosts.build_denial(host, "\n".join(lines)):
            print(json.dumps(denial), flush=True)
    return BLOCK_EXIT_CODE


def _read_event() -> dict[str, Any]:
    try:
        data = sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)
        event = strict_json.parse_json(data, max_bytes=_MAX_EVENT_BYTES)
    except DocumentError as error:
        raise DocumentError(f"The tool call on stdin can't be parsed: {error}") from None
    if not isinstance(event, dict):
        raise DocumentError("The tool call on stdin is not a JSON object")
    return event


def _handle_tool_call(
    options: HookOptions, host: str, event: dict[str, Any], now: datetime | None
) -> int:
    guard = options.create_guard()
    call = ToolCall(event, guard.load_mandate(), guard.list_protected_paths())
    session_id = str(event.get("session_id") or event.get("conversation_id") or "")
    can_prompt = hosts.HOSTS[host].supports_prompt and not options.unattended
    call_id = _get_call_id(event) if can_prompt else None
    agent = hosts.HOSTS[host].agent
    ruling = decide_tool_call(guard, call, now, agent, session_id, can_prompt, call_id)
    reason = ruling.reason
    if ruling:
        skips_prompt = options.allow and host == "claude" and call.tool not in _INTERACTIVE_TOOLS
        permission = "allow" if skips_prompt and ruling.action else ""
    else:
        from . import messages

        reason, permission = messages.format_reason(ruling, call, options), "ask"
        if ruling.outcome != Outcome.ESCALATE:
            from ..policy.tool_mapping import get_denial_advice

            return block_call(f"{ruling.outcome}: {reason}", get_denial_advice(ruling.reason), host)
        if not can_prompt:
            advice = messages.format_approval_instructions(ruling, options)
            if options.notify and ruling.new_request_reason:
                advice += _notify_operator(options.notify, ruling, call.tool)
            return block_call(f"{ruling.outcome}: {reason}", advice, host)
    if response := hosts.build_host_response(host, permission, f"HANRIA: {reason}"):
        print(json.dumps(response), flush=True)  # Flush now, so that a write error blocks the call.
    return 0


def _notify_operator(command: str, ruling: Ruling, tool: str) -> str:
    """Run the `--notify` command, and return the text to append to the message if it fails."""
    from ..guard.notification import send_notification

    server = tool.split("__")[1] if tool.startswith("mcp__") else None
    error_message = send_notification(command, ruling, server, tool)
    return f" {error_message}" if error_message else ""


def decide_tool_call(
    guard: Guard,
    call: ToolCall,
    now: datetime | None,
    agent: str,
    session_id: str = "",
    can_prompt: bool = True,
    host_call_id: str | None = None,
) -> Ruling:
    """Return the decision of `guard` on the operations of `call`.

    If `can_prompt` is false, an escalation opens an approval request. `host_call_id` links an
    escalation to the host's event that follows the call.
    """
    analysis = call.analysis
    if not analysis.operations:
        return Ruling(Decision(Outcome.PERMIT, "The tool affects only the host's session."))

    def build_actions(operations: list[dict[str, Any]]) -> list[dict[str, Any]]:
        justification = "A tool call, as the hook describes it."
        return [
            build_action_document(operation, agent, justification, session_id)
            for operation in operations
        ]

    guard_call = Call(
        build_actions(analysis.operations),
        build_actions(analysis.aliases),
        doubts=list(analysis.escalation_reasons),
        shown=remove_url_query,
        whole=call.approval_payload,
        host_asks=can_prompt,
        host_call_id=host_call_id,
        denial=analysis.denial,
    )
    return guard.decide(guard_call, now, analysis.mandate)
