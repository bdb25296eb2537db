"""Convert MCP requests to guard calls, and guard results to MCP rejections."""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame, RequestError
from hanria.gate.tool_names import select_tool_names
from hanria.skill.constants import Outcome
from hanria.skill.guard.call import Call, Ruling
from hanria.skill.guard.protected_operations import ProtectedPaths
from hanria.skill.guard.tool_calls import build_mapped_call, serialize_arguments
from hanria.skill.policy.action import build_action_document
from hanria.skill.policy.mandate import Mandate
from hanria.skill.policy.path_resolver import MAX_PATH_LENGTH, PathResolver
from hanria.skill.policy.raw_numbers import ToolArguments
from hanria.skill.policy.tool_mapping import (
    MALFORMED_CALL,
    ToolMapping,
    get_denial_advice,
    map_tool_call,
)
from hanria.skill.strict_json import encode_canonical_json

_JUSTIFICATION = "An MCP request, as the gate describes it."
_ENVELOPE_PARAMETERS = {"_meta", "task", "inputResponses", "requestState"}
_ADVICE_BY_OUTCOME: dict[str, str] = {
    Outcome.DENY: "{denial_advice} Tell the user, or call hanria_mandate to see what is allowed.",
    Outcome.ESCALATE: "Ask the operator to approve request {approval}. Once it is approved, make "
    "exactly the same call again. hanria_approvals tells you how the request stands.",
    Outcome.ERROR: "Tell the user: the operator has to put this right.",
}


class Permit(NamedTuple):
    """A permitted call, and the digest of the mandate that permitted it."""

    mandate_digest: str
    call: Call

    def compute_digest(self) -> str:
        """Return a digest that changes if the mandate or any resolved path changes."""
        return sha256(encode_canonical_json(self).encode()).hexdigest()


def reject_ambiguous_parameters(request: Frame) -> None:
    """Raise `RequestError` for invalid or unknown parameters.

    The gate would not check a parameter such as `Name`, but a server might read it.
    """
    name_parameter, params = (
        jsonrpc.NAME_PARAMETER_BY_METHOD[request["method"]],
        jsonrpc.get_nested_object(request, "params"),
    )
    known_parameters = (
        {name_parameter, "arguments"} if name_parameter == "name" else {name_parameter}
    )
    if not isinstance(params.get(name_parameter), str) or not params[name_parameter].strip():
        raise RequestError(
            jsonrpc.INVALID_PARAMS, f"`{name_parameter}` must be a non-empty string."
        )
    if not isinstance(params.get("arguments"), dict | None):
        raise RequestError(jsonrpc.INVALID_PARAMS, "`arguments` must be an object.")
    if not params.keys() <= known_parameters | _ENVELOPE_PARAMETERS:
        raise RequestError(
            jsonrpc.INVALID_PARAMS, "The request has a parameter that MCP doesn't define."
        )


def get_approval_payload(request: Frame, agent: str) -> Frame:
    """Return the call's identity for approvals, without the fields that vary between retries."""
    return _build_payload(request, agent, _parse_arguments(request))


def convert_request_to_call(
    mandate: Mandate,
    protected_paths: ProtectedPaths,
    request: Frame,
    agent: str,
    session_id: str,
    server_name: str | None = None,
) -> Call:
    """Map `request` to the actions that the guard decides, and check it for protected paths."""
    arguments = _parse_arguments(request)
    call = build_mapped_call(
        mandate,
        protected_paths,
        arguments,
        lambda values: _map_request(mandate, request, values, server_name),
        lambda operation: build_action_document(operation, agent, _JUSTIFICATION, session_id),
        may_name_paths=request["method"] == "tools/call",
    )
    return call._replace(whole=_build_payload(request, agent, arguments))


def format_reason(guard_result: Ruling) -> str:
    """Join the decision's reason and the deciding clause's note."""
    return " ".join(filter(None, [guard_result.reason, guard_result.clause_note]))


def build_rejection(request: Frame, guard_result: Ruling) -> Frame:
    """Build the response to a request that was not permitted: a tool error or a JSON-RPC error."""
    reason = format_reason(guard_result)
    denial_advice = get_denial_advice(guard_result.reason)
    advice = _ADVICE_BY_OUTCOME[guard_result.outcome].format(
        approval=guard_result.approval, denial_advice=denial_advice
    )
    text = f"{guard_result.outcome}: {reason} Nothing was sent to the server. {advice}"
    decision_fields = {
        "outcome": guard_result.outcome,
        "clause": guard_result.clause,
        "approval": guard_result.approval,
    }
    meta = {"ai.hanria/decision": {key: value for key, value in decision_fields.items() if value}}
    if request["method"] == "tools/call" and "task" not in request["params"]:
        return jsonrpc.build_result(
            request, {**build_text_result(f"HANRIA {text}"), "isError": True, "_meta": meta}
        )
    frame = jsonrpc.build_error(request["id"], jsonrpc.NOT_PERMITTED, text)
    frame["error"]["data"] = meta
    return frame


def build_text_result(text: str) -> Frame:
    """Build a tool result whose only content is `text`."""
    return {"content": [{"type": "text", "text": text}]}


def _parse_arguments(request: Frame) -> ToolArguments:
    return ToolArguments.parse_arguments(jsonrpc.get_nested_object(request, "params", "arguments"))


def _build_payload(request: Frame, agent: str, arguments: ToolArguments) -> Frame:
    name_parameter = jsonrpc.NAME_PARAMETER_BY_METHOD[request["method"]]
    payload = {
        "agent": agent,
        "method": request["method"],
        name_parameter: request["params"][name_parameter],
    }
    return payload | serialize_arguments(arguments)


def _map_request(
    mandate: Mandate, request: Frame, arguments: Frame, server_name: str | None
) -> ToolMapping:
    method, params = request["method"], request["params"]
    if method == "resources/read":
        return _map_resource(mandate, params["uri"])
    if method == "tools/call":
        name, alias = select_tool_names(mandate, server_name, params["name"])
        mapping = map_tool_call(mandate, name, arguments)
        if alias is None:
            return mapping
        operations, aliases, denial = map_tool_call(mandate, alias, arguments)
        return mapping._replace(
            aliases=mapping.aliases + operations + aliases, denial=mapping.denial or denial
        )
    path_segment = params["name"].replace("/", "%2F")
    return map_tool_call(
        mandate,
        path_segment,
        arguments,
        operation=_build_call_operation(f"prompts/{path_segment}/"),
    )


def _map_resource(mandate: Mandate, uri: str) -> ToolMapping:
    """Map a resource URI to operations. A `file:` URI is also a read of its resolved path."""
    operations = [_build_call_operation(f"resources/{uri}")]
    # URL parsers strip control characters and outer whitespace, but prefix matching does not.
    if min(uri) < " " or uri != uri.strip():
        return ToolMapping(operations, [], f"{MALFORMED_CALL}: its URI has invisible characters.")
    if not uri.lower().startswith("file:"):
        return ToolMapping(operations, [])
    path = ""
    if re.fullmatch(r"file:(//(localhost)?|(?!//))/[^?#\\]*", uri, re.IGNORECASE):
        path = unquote(urlsplit(uri).path, errors="surrogateescape")
    if not 0 < len(path) <= MAX_PATH_LENGTH or "\0" in path:
        reason = f"{MALFORMED_CALL}: a `file:` URI must be a plain, absolute path on this machine."
        return ToolMapping(operations, [], reason)
    targets, aliases = PathResolver(mandate).resolve_path(path)
    return ToolMapping(
        operations + _build_read_operations(targets), _build_read_operations(aliases)
    )


def _build_call_operation(target: str) -> Frame:
    return {"kind": "process", "verb": "call", "target": target}


def _build_read_operations(paths: Iterable[str]) -> list[Frame]:
    return [{"kind": "file", "verb": "read", "target": path} for path in paths]
