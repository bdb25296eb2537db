"""Strict parsing and encoding of JSON-RPC messages."""

import json
import re
import secrets
from collections.abc import AsyncIterable
from typing import Any

from hanria.skill import strict_json
from hanria.skill.constants import MAX_DEPTH
from hanria.skill.errors import DocumentError, HanriaError
from hanria.skill.policy import raw_numbers
from hanria.skill.policy.decision import Decision

type Frame = dict[str, Any]
type RequestId = str | int

MAX_BYTES = 64 * 2**20
TOO_LARGE_MESSAGE = f"it is larger than {MAX_BYTES // 2**20} MiB"
_MAX_SERVER_DEPTH = 256  # Above `MAX_DEPTH`, since a server's messages are not evaluated.

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
NOT_PERMITTED = -31003  # Application codes belong outside JSON-RPC's reserved range.
HEADER_MISMATCH = -32020
URL_ELICITATION_REQUIRED = -32042

_META_PREFIX = "io.modelcontextprotocol/"
VERSION_KEY = _META_PREFIX + "protocolVersion"
CLIENT_KEY = _META_PREFIX + "clientInfo"
CAPABILITIES_KEY = _META_PREFIX + "clientCapabilities"
SUBSCRIPTION_KEY = _META_PREFIX + "subscriptionId"

# The methods that the mandate decides, each with the parameter that names its target.
NAME_PARAMETER_BY_METHOD = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
STATELESS_TASK_METHODS = ("tasks/get", "tasks/update", "tasks/cancel")
SESSION_TASK_METHODS = ("tasks/result", "tasks/list")
TASK_METHODS = STATELESS_TASK_METHODS + SESSION_TASK_METHODS
_FIELDS_BY_MESSAGE_TYPE = {
    "method": {"jsonrpc", "id", "method", "params"},
    "result": {"jsonrpc", "id", "result"},
    "error": {"jsonrpc", "id", "error"},
}

_DECODER = strict_json.create_strict_decoder(raw_numbers.parse_number)

# `json` cannot emit raw text, so a `RawNumber` becomes a marked string that is then unquoted.
_RAW_NUMBER_MARKER = secrets.token_hex(16)
# ASCII output keeps line separators and encoding errors out of strings.
_encode_json = json.JSONEncoder(
    separators=(",", ":"),
    allow_nan=False,
    check_circular=False,
    default=lambda number: f"{_RAW_NUMBER_MARKER}{number.text}{_RAW_NUMBER_MARKER}",
).encode


class RequestError(Exception):
    """The gate rejects a message. `frame` is the error response."""

    def __init__(self, code: int, reason: str, request_id: RequestId | None = None) -> None:
        super().__init__(reason)
        self.frame = build_error(request_id, code, reason)


def encode_frame(value: object) -> bytes:
    """Encode `value` as compact ASCII JSON, with each `RawNumber` as its source text."""
    return (
        _encode_json(value)
        .replace(f'"{_RAW_NUMBER_MARKER}', "")
        .replace(f'{_RAW_NUMBER_MARKER}"', "")
        .encode()
    )


def parse_client_frame(data: bytes) -> Frame:
    """Parse a client's message. Raise `RequestError` if it is invalid or ambiguous."""
    try:
        frame = strict_json.parse_json(
            data, max_bytes=MAX_BYTES, max_depth=MAX_DEPTH, decoder=_DECODER
        )
    except DocumentError as error:
        raise RequestError(
            PARSE_ERROR, f"Cannot parse the message: {error}.", _recover_request_id(data)
        ) from None
    if not isinstance(frame, dict):
        raise RequestError(INVALID_REQUEST, "Expected one JSON object. Batches are unsupported.")
    if not _is_valid_frame(frame) or not any(
        frame.keys() <= fields for fields in _FIELDS_BY_MESSAGE_TYPE.values()
    ):
        reason = "This is not a JSON-RPC 2.0 request, notification or response."
        raise RequestError(INVALID_REQUEST, reason, _get_request_id(frame))
    return frame


def create_size_error(truncated_data: bytes) -> RequestError:
    """Create the error for an oversized message from its first and last bytes.

    SDKs write the id first or last, so `truncated_data` usually contains it.
    """
    id_pattern = rb'"id" ?: ?(0|[1-9]\d{0,17}|"[\w.:-]{1,99}")(?=[,}])'
    match = re.search(
        rb'^{[^{]*%b|%b(?:, ?"jsonrpc": ?"2.0")?}$' % (id_pattern, id_pattern), truncated_data
    )
    request_id = json.loads(match[1] or match[2]) if match else None
    return RequestError(
        INVALID_REQUEST, f"Cannot parse the message: {TOO_LARGE_MESSAGE}.", request_id
    )


def parse_server_frame(data: bytes) -> Frame:
    """Parse a server's message. Raise `DocumentError` if it is invalid."""
    frame = strict_json.parse_json(
        data, max_bytes=MAX_BYTES, max_depth=_MAX_SERVER_DEPTH, decoder=_DECODER
    )
    if not isinstance(frame, dict) or not _is_valid_frame(frame):
        raise DocumentError("it is not a JSON-RPC 2.0 message")
    return frame


def is_request_id(value: object) -> bool:
    """Return whether `value` is a string or an integer, but not a boolean."""
    return type(value) in (str, int)


def get_nested_object(value: object, *keys: str) -> Frame:
    """Return the object at the path `keys` in `value`, or an empty one if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def extract_tools(result: Frame) -> list[Frame]:
    """Return the tools that have a name in a `tools/list` result."""
    tools = result.get("tools")
    entries = tools if isinstance(tools, list) else []
    return [tool for tool in entries if isinstance(get_nested_object(tool).get("name"), str)]


def is_stateless(request: Frame) -> bool:
    """Return whether `request` uses revision 2026-07-28 or later, which has no session."""
    return (
        VERSION_KEY in get_nested_object(request, "params", "_meta")
        and request["method"] != "initialize"
    )


def build_message(method: str, params: Frame, request_id: RequestId | None = None) -> Frame:
    """Build a request, or a notification if `request_id` is None."""
    frame: Frame = {"jsonrpc": "2.0", "method": method, "params": params}
    return frame if request_id is None else frame | {"id": request_id}


def build_result(request: Frame, fields: Frame) -> Frame:
    """Build the success response to `request`, in the request's protocol revision."""
    result_type = {"resultType": "complete"} if is_stateless(request) else {}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result_type | fields}


def build_error(request_id: RequestId | None, code: int, reason: str) -> Frame:
    """Build an error response whose message identifies the gate as its source."""
    error = {"code": code, "message": f"HANRIA gate: {reason}"}
    id_field = {} if request_id is None else {"id": request_id}  # MCP allows no null id.
    return {"jsonrpc": "2.0", **id_field, "error": error}


def convert_exception_to_frame(request_id: RequestId, error: Exception) -> Frame:
    """Build the error response for an exception raised while handling a request."""
    if isinstance(error, RequestError):
        return error.frame | {"id": request_id}
    # The message of any other exception may contain an argument or a header.
    reason = (
        f"{error}." if isinstance(error, HanriaError) else Decision.from_exception(error).reason
    )
    return build_error(request_id, INTERNAL_ERROR, reason)


def _is_valid_frame(frame: Frame) -> bool:
    if frame.get("jsonrpc") != "2.0":
        return False
    if "method" in frame:
        return (
            isinstance(frame["method"], str)
            and is_request_id(frame.get("id", 0))
            and isinstance(frame.get("params"), dict | None)
        )
    if "result" in frame:
        return is_request_id(frame.get("id")) and isinstance(frame["result"], dict)
    return isinstance(frame.get("error"), dict) and (
        frame.get("id") is None or is_request_id(frame["id"])
    )


def _get_request_id(frame: object) -> RequestId | None:
    has_id = isinstance(frame, dict) and "method" in frame and is_request_id(frame.get("id"))
    return get_nested_object(frame)["id"] if has_id else None


def _recover_request_id(data: bytes) -> RequestId | None:
    """Parse `data` leniently, only to tell the client which request was rejected."""
    try:
        return _get_request_id(json.loads(data))
    except ValueError, RecursionError:
        return None


async def read_message_body(chunks: AsyncIterable[bytes]) -> bytes | None:
    """Join `chunks`, or return None as soon as they exceed `MAX_BYTES`."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_BYTES:
            return None
    return bytes(body)
