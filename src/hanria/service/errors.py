"""Request errors, and their HTTP and JSON-RPC responses."""

from typing import Any

from pydantic_core import from_json

from hanria.service.descriptors.openapi import MAX_BODY_BYTES
from hanria.service.responses import JsonResponse, create_error_response


class RequestError(Exception):
    """A rejected request, counted under `metric_group` and `metric_label`.

    The labels are constants, and `reason` never quotes request data.
    """

    metric_group: tuple[str, ...] = ()
    rpc_code = -32600

    def __init__(self, metric_label: str, reason: str) -> None:
        super().__init__(metric_label)
        self.metric_label, self.reason = metric_label, reason

    def to_http_response(self) -> JsonResponse:
        """Build the plain HTTP error response."""
        return create_error_response(400, "bad_request", self.reason)

    def to_rpc_response(self, body: bytes) -> JsonResponse:
        """Build the JSON-RPC error response, with the id from `body` if it can be parsed."""
        error = {"code": self.rpc_code, "message": self.reason}
        content = {"jsonrpc": "2.0", "id": _extract_request_id(body), "error": error}
        return self.to_http_response()._replace(content=content)


class InvalidJsonError(RequestError):
    """The body is not strict JSON within the depth limit."""

    metric_group, rpc_code = ("bad_json",), -32700


class InvalidParamsError(RequestError):
    """The body is valid JSON, but its fields are not acceptable."""

    metric_group, rpc_code = ("invalid_params",), -32602


class BodyTooLargeError(RequestError):
    """The body exceeds `MAX_BODY_BYTES`."""

    def __init__(self) -> None:
        reason = f"The request is too large: the limit is {MAX_BODY_BYTES} bytes."
        super().__init__("body_too_large", reason)


class RequestTimeoutError(RequestError):
    """The headers or the body did not arrive within the read timeout."""

    def __init__(self) -> None:
        super().__init__("too_slow", "The request arrived too slowly.")

    def to_http_response(self) -> JsonResponse:
        """Build a 408 response."""
        return create_error_response(408, "request_timeout", self.reason)


class CapacityError(RequestError):
    """The daily limit or the buffer limit is reached."""

    rpc_code = -32603

    def __init__(self, metric_label: str, message: str, retry_after: int) -> None:
        super().__init__(metric_label, f"{message} Try again in {retry_after} seconds.")
        self._retry_after = retry_after

    def to_http_response(self) -> JsonResponse:
        """Build a 503 response with a Retry-After header."""
        headers = [(b"retry-after", b"%d" % self._retry_after)]
        return create_error_response(503, "service_unavailable", self.reason)._replace(
            headers=headers
        )


def is_request_id(value: Any) -> bool:
    """Return whether `value` is a valid JSON-RPC id. A bool is not."""
    return type(value) in (str, int)


def _extract_request_id(body: bytes) -> Any:
    # Clients match responses by id. The id usually precedes `params`, and so any parse error.
    for prefix in (body.partition(b'"params"')[0], body):
        try:
            request_id = from_json(prefix, allow_partial=True)["id"]
        except ValueError, LookupError, TypeError:
            continue
        return request_id if is_request_id(request_id) else None
    return None
