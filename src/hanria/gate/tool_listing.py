"""Add the mandate to the server's tool list and instructions, and implement the built-in tools."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from hanria.gate import call_mapping, jsonrpc
from hanria.gate.jsonrpc import Frame, get_nested_object
from hanria.gate.server_text import quote_server_text
from hanria.gate.tool_names import select_tool_names
from hanria.skill.analysis.tool_reachability import analyze_tool_reachability
from hanria.skill.errors import DocumentError
from hanria.skill.guard.budgets import PERIOD_DESCRIPTIONS
from hanria.skill.guard.guard import Guard
from hanria.skill.policy.descriptions import describe_mandate
from hanria.skill.policy.mandate import Mandate

LIST_KINDS = ("tools", "prompts", "resources")  # Each list changes with the mandate.
_MAX_BRIEF_LENGTH = 6000  # Characters. Clients send the instructions to the model on every turn.
_ADVICE_BY_STATUS = {
    "pending": "The operator hasn't decided yet.",
    "approved": "Make exactly the same call again, within 15 minutes of the approval.",
    "denied": "Don't try another route to the same end.",
    "used": "The call has gone through.",
    "expired": "Make the call again to open a new request.",
}
_OTHER_GATE_MESSAGE = "It was opened for another server, environment or mandate file."
_READ_ONLY_ANNOTATIONS = {"readOnlyHint": True, "openWorldHint": False}
BUILTIN_TOOLS = {
    "hanria_mandate": {
        "description": "Read the mandate that limits these tools: what is allowed, what needs "
        "the operator's approval, and how much of each budget is left.",
        "inputSchema": {"type": "object", "properties": {}},
    },
    "hanria_approvals": {
        "description": "See how your requests for approval stand. Only the operator decides them.",
        "inputSchema": {
            "type": "object",
            "properties": {"id": {"type": "string", "description": "One request; by default all"}},
        },
    },
}


def build_no_cache_fields(request: Frame) -> Frame:
    """Return the fields that disable caching of a result that depends on the mandate."""
    return {"ttlMs": 0, "cacheScope": "private"} if jsonrpc.is_stateless(request) else {}


def amend_initialize_result(guard: Guard, request: Frame, result: Frame) -> None:
    """Add a mandate summary and `listChanged` to an `initialize` or `server/discover` result."""
    brief = "\n".join(_format_mandate(guard))
    if len(brief) > _MAX_BRIEF_LENGTH:
        brief = brief[:_MAX_BRIEF_LENGTH].rpartition("\n")[0] + "\n(The rest is left out here.)"
    upstream_text = result.get("instructions")
    result["instructions"] = (
        f"{quote_server_text(upstream_text)}\n\n" if upstream_text else ""
    ) + (
        "A HANRIA gate checks each call to this server against the operator's mandate, which may "
        f"change. hanria_mandate gives it as it is then.\n\n{brief}"
    )
    capabilities: Frame = {"tools": {}} | get_nested_object(result, "capabilities")
    result["capabilities"] = capabilities
    for kind in capabilities.keys() & LIST_KINDS:
        capabilities[kind] = get_nested_object(capabilities, kind) | {"listChanged": True}
    result |= build_no_cache_fields(request)


def amend_tool_list(
    guard: Guard, mandate: Mandate | None, server_name: str | None, request: Frame, page: Frame
) -> None:
    """Hide always-denied tools in a `tools/list` page, and describe each other tool's rules."""
    tools = []
    if mandate:
        budgets, expiry = _format_budgets(guard), mandate.not_valid_after
        for tool in jsonrpc.extract_tools(page):
            name = select_tool_names(mandate, server_name, tool["name"]).name
            reachability = analyze_tool_reachability(mandate, name)
            if reachability.is_always_denied or tool["name"] in BUILTIN_TOOLS:
                continue
            lines = [
                *reachability.lines,
                *(
                    line
                    for clause_id in reachability.budgeted_clause_ids
                    for line in budgets[clause_id]
                ),
            ]
            lines += [f"The mandate expires at {expiry}."] if expiry else []
            description = tool.get("description")
            upstream_text = f"{quote_server_text(description)}\n\n" if description else ""
            tools.append(
                tool | {"description": "\n".join([f"{upstream_text}HANRIA mandate:", *lines])}
            )
    if get_nested_object(request, "params").get("cursor") is None:
        tools += [
            {"name": name, **definition, "annotations": _READ_ONLY_ANNOTATIONS}
            for name, definition in BUILTIN_TOOLS.items()
        ]
    page |= {"tools": tools, **build_no_cache_fields(request)}


def call_builtin_tool(
    guard: Guard, gate_id: str, request: Frame, is_visible: Callable[[Frame], bool]
) -> Frame:
    """Execute `hanria_mandate` or `hanria_approvals`.

    `is_visible` selects the approval requests that this client may list without giving an id.
    """
    if request["params"]["name"] == "hanria_mandate":
        lines = _format_mandate(guard)
        lines += [line for clause_lines in _format_budgets(guard).values() for line in clause_lines]
    else:
        requested_id = get_nested_object(request, "params", "arguments").get("id")
        digest = None
        with suppress(DocumentError, OSError):  # The next call reports the error.
            digest = guard.load_mandate().digest
        approval_requests = guard.list_requests()
        gate_hmac = guard.compute_hmac(gate_id) if approval_requests else None
        lines = [
            _format_approval_status(approval_request, digest)
            if approval_request.get("gate") == gate_hmac
            else f"{approval_request['id']}: {approval_request['status']}. {_OTHER_GATE_MESSAGE}"
            for approval_request in approval_requests
            if approval_request["id"] == requested_id
            or (
                not requested_id
                and approval_request.get("gate") == gate_hmac
                and is_visible(approval_request)
            )
        ] or ["There is no such request." if requested_id else "You have no requests for approval."]
    return jsonrpc.build_result(request, call_mapping.build_text_result("\n".join(lines)))


def _format_mandate(guard: Guard) -> list[str]:
    try:
        return describe_mandate(guard.load_mandate(), None)
    except (DocumentError, OSError) as error:
        return [f"No usable mandate is in force, so nothing is allowed: {error}."]


def _format_budgets(guard: Guard) -> defaultdict[str, list[str]]:
    """Return a description of each budget, by clause id."""
    lines = defaultdict(list)
    with suppress(DocumentError, OSError):  # The next call reports the error.
        for budget in guard.budgets():
            unit = budget["currency"] or "actions"
            lines[budget["clause"]].append(
                f"Budget of clause {budget['clause']}: {budget['left']} {unit} left just now, "
                f"with {budget['used']} of {budget['limit']} used "
                f"{PERIOD_DESCRIPTIONS[budget['per']]}."
            )
    return lines


def _format_approval_status(approval_request: Frame, mandate_digest: str | None) -> str:
    status = approval_request["status"]
    if status in ("pending", "approved") and mandate_digest not in (
        None,
        approval_request["mandate_digest"],
    ):
        status = "expired"  # An approval is valid only under the mandate of its request.
    note = (
        f" The operator's note: {approval_request['note']}" if approval_request.get("note") else ""
    )
    return f"{approval_request['id']}: {status}. {_ADVICE_BY_STATUS[status]}{note}"
