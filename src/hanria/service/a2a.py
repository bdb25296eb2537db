"""A2A 1.0 over JSON-RPC. Every message gets an immediate response, so no tasks are created."""

import re
import uuid
from typing import Any

from hanria.service.checker import Caller, Checker
from hanria.service.descriptors.cards import A2A_VERSION
from hanria.service.descriptors.openapi import Json
from hanria.service.errors import InvalidParamsError, RequestError, is_request_id
from hanria.service.request_parsing import read_documents, read_json
from hanria.service.responses import JsonResponse

_ENVELOPE_DEPTH = 6  # Nesting levels around a document: request.params.message.parts[i].data
_MAX_EXACT_INTEGER = 2**53
_RPC_CODES = {
    "unknown_method": -32601,
    "no_such_task": -32001,
    "no_push": -32003,
    "unsupported": -32004,
    "content_type": -32005,
    "version": -32009,
}
_UNSUPPORTED_METHOD_LABELS = {
    "GetTask": "no_such_task",
    "CancelTask": "no_such_task",
    "SubscribeToTask": "unsupported",
    "SendStreamingMessage": "unsupported",
    "GetExtendedAgentCard": "unsupported",
    "CreateTaskPushNotificationConfig": "no_push",
    "GetTaskPushNotificationConfig": "no_push",
    "ListTaskPushNotificationConfigs": "no_push",
    "DeleteTaskPushNotificationConfig": "no_push",
}
_EMPTY_TASK_PAGE: Json = {"tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0}


class _ProtocolError(RequestError):
    def __init__(self, metric_label: str, reason: str) -> None:
        super().__init__(metric_label, reason)
        self.rpc_code = _RPC_CODES[metric_label]


async def handle_request(
    checker: Checker, body: bytes, caller: Caller, version: str
) -> JsonResponse:
    """Handle one JSON-RPC request. `version` is its A2A-Version header or parameter."""
    request = await caller.run_job(read_json, body, _ENVELOPE_DEPTH)
    if (method := _parse_method(request, version)) == "SendMessage":
        result = {"message": await _evaluate_message(_parse_message(request), checker, caller)}
    elif method == "ListTasks":
        result = _EMPTY_TASK_PAGE
    else:
        metric_label = _UNSUPPORTED_METHOD_LABELS.get(method, "unknown_method")
        raise _ProtocolError(metric_label, "This agent does not support tasks. Use `SendMessage`.")
    return JsonResponse(200, {"jsonrpc": "2.0", "id": request["id"], "result": result})


def build_error_response(error: RequestError, body: bytes) -> JsonResponse:
    """Convert `error` to a JSON-RPC response, with the status 200 in place of 400."""
    response = error.to_rpc_response(body)
    # A2A clients parse JSON-RPC errors only from a 200 response.
    return response._replace(status=200) if response.status == 400 else response


async def _evaluate_message(message: Json, checker: Checker, caller: Caller) -> Json:
    documents = await caller.run_job(_extract_documents, message["parts"])
    if isinstance(documents, dict) and "action" in documents:
        result = await checker.check_action(documents, caller)
        status = result["outcome"]
    else:
        result = await checker.validate_mandate(documents, caller)
        status = "valid" if result["valid"] else "invalid"
    summary = " ".join(f"{status}: {result['reason']}".split())
    return {
        "messageId": str(uuid.uuid4()),
        "contextId": message.get("contextId") or str(uuid.uuid4()),
        "role": "ROLE_AGENT",
        "parts": [{"data": result, "mediaType": "application/json"}, {"text": summary}],
    }


def _parse_method(request: Any, version: str) -> str:
    match request:
        case {"jsonrpc": "2.0", "id": request_id, "method": str(method)} if is_request_id(
            request_id
        ):
            if not re.fullmatch(rf"{re.escape(A2A_VERSION)}(\.\d+)?", version):
                raise _ProtocolError("version", f"Send the header `A2A-Version: {A2A_VERSION}`.")
            return method
    raise RequestError(
        "not_a_request", "Send one JSON-RPC 2.0 request, with an `id` and a `method`."
    )


def _parse_message(request: Json) -> Json:
    match request.get("params"):
        case {"message": {"taskId": task_id}} if task_id:
            raise _ProtocolError("no_such_task", "This agent does not support tasks.")
        case {"message": {"messageId": str(), "role": "ROLE_USER", "parts": [*_]} as message}:
            if isinstance(message.get("contextId") or "", str):
                return dict(message)
    reason = "`params.message` needs a `messageId`, the `role` `ROLE_USER`, and `parts`."
    raise InvalidParamsError("message", reason)


def _extract_documents(parts: list[Any]) -> Any:
    """Return the documents in the single data or text part. Ignore prose beside a data part."""
    object_parts = [part for part in parts if isinstance(part, dict)]
    data_values = [part["data"] for part in object_parts if "data" in part]
    texts = [part["text"] for part in object_parts if isinstance(part.get("text"), str)]
    if len(data_values) == 1 and not any(text.lstrip().startswith("{") for text in texts):
        return _restore_integers(data_values[0])
    if len(texts) == 1 and not data_values:
        return read_documents(texts[0].encode(errors="surrogatepass"))
    reason = "Send one data part, or one text part that contains JSON."
    if object_parts and not data_values and not texts:
        raise _ProtocolError("content_type", reason)
    raise InvalidParamsError("parts", reason)


def _restore_integers(value: Any) -> Any:
    """Convert integral floats to ints: protobuf has one number type, so 1 arrives as 1.0."""
    if isinstance(value, dict):
        return {key: _restore_integers(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_restore_integers(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) <= _MAX_EXACT_INTEGER:
        return int(value)
    return value
