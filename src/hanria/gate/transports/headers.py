"""The HTTP headers that mirror parts of a request's body, from revision 2026-07-28."""

import re
from base64 import b64encode
from collections.abc import Iterator

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame, get_nested_object
from hanria.skill.policy.raw_numbers import RawNumber

SESSION_HEADER = "mcp-session-id"
VERSION_HEADER = "mcp-protocol-version"
_ROUTING_HEADERS = (VERSION_HEADER, "mcp-method", "mcp-name")
HEADER_NAME_PATTERN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_NAME_PARAMETERS = jsonrpc.NAME_PARAMETER_BY_METHOD | dict.fromkeys(
    jsonrpc.STATELESS_TASK_METHODS, "taskId"
)

type MirroredArgument = tuple[tuple[str, ...], str]  # An argument's path, and its header name.


def build_routing_headers(request: Frame) -> dict[str, str]:
    """Return the values that the routing headers must have for `request`."""
    params = get_nested_object(request, "params")
    values = [get_nested_object(params, "_meta").get(jsonrpc.VERSION_KEY), request["method"]]
    values.append(params.get(_NAME_PARAMETERS.get(request["method"], "")))
    return {
        name: value
        for name, value in zip(_ROUTING_HEADERS, values, strict=True)
        if isinstance(value, str)
    }


def find_mirrored_arguments(
    schema: Frame, path: tuple[str, ...] = ()
) -> Iterator[MirroredArgument]:
    """Yield the path and header name of each argument that `schema` marks with `x-mcp-header`."""
    for name, property_schema in get_nested_object(schema, "properties").items():
        header = get_nested_object(property_schema).get("x-mcp-header")
        if isinstance(header, str) and HEADER_NAME_PATTERN.fullmatch(header):
            yield (*path, name), f"mcp-param-{header}"
        yield from find_mirrored_arguments(get_nested_object(property_schema), (*path, name))


def build_argument_headers(
    mirrored_arguments: list[MirroredArgument], arguments: Frame
) -> dict[str, str]:
    """Return the header value of each scalar argument that `mirrored_arguments` lists."""
    values = {
        header: get_nested_object(arguments, *path[:-1]).get(path[-1])
        for path, header in mirrored_arguments
    }
    return {
        header: value if isinstance(value, str) else jsonrpc.encode_frame(value).decode()
        for header, value in values.items()
        if isinstance(value, str | int | float | RawNumber)
    }


def encode_header_value(value: str) -> str:
    """Return `value`, base64-encoded if it is not a safe literal header value."""
    is_safe = value.isascii() and value.isprintable() and value == value.strip()
    return (
        value
        if is_safe and not re.fullmatch(r"=\?base64\?.*\?=", value)
        else encode_base64_value(value)
    )


def encode_base64_value(value: str) -> str:
    """Return `value` in MCP's `=?base64?...?=` form."""
    return f"=?base64?{b64encode(value.encode(errors='surrogatepass')).decode()}?="
