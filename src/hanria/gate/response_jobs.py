"""The executor jobs that amend or record a server's response before the client gets it."""

from collections.abc import Callable
from functools import partial

from hanria.gate import jsonrpc, tool_listing
from hanria.gate.authorization import CallAuthorizer
from hanria.gate.context import GateContext
from hanria.gate.jsonrpc import Frame
from hanria.gate.upstream_connection import PendingRequest


def create_response_job(
    gate: GateContext,
    authorizer: CallAuthorizer,
    pending: PendingRequest,
    response: Frame,
    agent: str,
    tool_list_version: int,
) -> Callable[[], None] | None:
    """Return the job that must amend or record `response` before it is sent, if any."""
    request, permit = pending.request, pending.permit
    error_code = jsonrpc.get_nested_object(response, "error").get("code")
    if permit and error_code == jsonrpc.URL_ELICITATION_REQUIRED:
        return partial(authorizer.expect_retry, request, agent, permit)
    if (result := response.get("result")) is None:
        return None
    if request["method"] in ("initialize", "server/discover"):
        return partial(tool_listing.amend_initialize_result, gate.guard, request, result)
    if request["method"] == "tools/list":
        return partial(_process_tool_page, gate, authorizer, request, result, tool_list_version)
    if permit and result.get("resultType") == "input_required":
        return partial(authorizer.expect_input_response, request, agent, result, permit)
    return None


def _process_tool_page(
    gate: GateContext, authorizer: CallAuthorizer, request: Frame, page: Frame, list_version: int
) -> None:
    """Record the definitions in a `tools/list` page, and then amend it."""
    mandate = gate.mandate_watcher.get_active_mandate()
    authorizer.definitions.set_list_version(list_version)
    authorizer.definitions.record_tools(mandate, jsonrpc.extract_tools(page), is_complete=False)
    tool_listing.amend_tool_list(gate.guard, mandate, gate.server.name, request, page)
