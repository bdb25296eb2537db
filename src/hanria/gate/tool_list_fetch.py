"""Fetch the server's tool list for a call that the client made without a current list."""

from collections.abc import Callable

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame, RequestError, get_nested_object
from hanria.gate.upstream_connection import PendingRequest, UpstreamConnection

_MAX_PAGES = 1000
_META_KEYS = (jsonrpc.VERSION_KEY, jsonrpc.CLIENT_KEY, jsonrpc.CAPABILITIES_KEY)


def fetch_tool_list(
    connection: UpstreamConnection,
    call: PendingRequest,
    on_result: Callable[[list[Frame] | RequestError], None],
) -> None:
    """Request every page in the protocol revision of `call`, and then call `on_result` once."""
    meta = get_nested_object(call.request, "params", "_meta")
    meta = {key: meta[key] for key in _META_KEYS if key in meta}
    pages: list[list[Frame]] = []

    def request_page(params: Frame) -> None:
        request = jsonrpc.build_message("tools/list", params | ({"_meta": meta} if meta else {}), 0)
        connection.forward_request(PendingRequest(request, call.stream, handle_response))

    def handle_response(_: PendingRequest, frame: Frame, __: bytes | None) -> None:
        if "result" not in frame or len(pages) == _MAX_PAGES:
            reason = "`tools/list` failed, so the tool's definition is unknown. Nothing was sent."
            return on_result(RequestError(jsonrpc.INTERNAL_ERROR, reason))
        pages.append(jsonrpc.extract_tools(frame["result"]))
        if (cursor := frame["result"].get("nextCursor")) is not None:
            return request_page({"cursor": cursor})
        return on_result([tool for page in pages for tool in page])

    request_page({})
