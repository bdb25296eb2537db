"""A mock shop's MCP server on stdio. It stores orders in memory, and moves no money.

Run it with `python -m hanria.gate.demo.refunds`.
"""

import json
import sys
from decimal import Decimal, InvalidOperation
from typing import Any

type Json = dict[str, Any]

ORDERS = {str(number): Decimal("120.00") for number in range(1001, 1011)}  # Amount paid in EUR.
_SESSION_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_SERVER_INFO = {"name": "demo-shop", "version": "1"}
_SERVER_DESCRIPTION = {
    "capabilities": {"tools": {}},
    "instructions": "A pretend shop. No money moves.",
}
_STRING_SCHEMA = {"type": "string"}
_ARGUMENT_SCHEMAS = {
    "order_id": _STRING_SCHEMA | {"description": "1001 to 1010"},
    "amount": {"type": ["string", "number"], "description": "Such as 12.50"},
    "currency": _STRING_SCHEMA | {"description": "EUR"},
    "customer": _STRING_SCHEMA,
}
TOOLS = {
    "get_order": ("Say what is left to refund of an order.", ["order_id"]),
    "refund": ("Refund all or part of an order.", ["order_id", "amount", "currency", "customer"]),
    "delete_customer": ("Delete a customer's account for good.", ["customer"]),
}


class Shop:
    """The server's request handlers, and the refundable balance of each order."""

    def __init__(self) -> None:
        self._balances = dict(ORDERS)

    def handle_request(self, method: str, params: Json) -> Json | None:
        """Return the result of a request, or None if `method` is unsupported."""
        no_cache_fields = {"ttlMs": 0, "cacheScope": "private"}
        match method:
            case "initialize":
                requested_version = params.get("protocolVersion")
                version = (
                    requested_version
                    if requested_version in _SESSION_VERSIONS
                    else _SESSION_VERSIONS[-1]
                )
                return {
                    "protocolVersion": version,
                    "serverInfo": _SERVER_INFO,
                    **_SERVER_DESCRIPTION,
                }
            case "server/discover":
                return {
                    "supportedVersions": ["2026-07-28"],
                    **_SERVER_DESCRIPTION,
                    **no_cache_fields,
                }
            case "ping":
                return {}
            case "tools/list":
                return {"tools": list(map(_build_tool_definition, TOOLS)), **no_cache_fields}
            case "tools/call":
                is_success, message = self._call_tool(
                    params.get("name", ""), params.get("arguments") or {}
                )
                return {"content": [{"type": "text", "text": message}], "isError": not is_success}
        return None

    def _call_tool(self, tool: str, arguments: Json) -> tuple[bool, str]:
        """Execute `tool`, and return whether it succeeded and its message."""
        if tool not in TOOLS:
            return False, "There is no such tool."
        if missing_names := [name for name in TOOLS[tool][1] if name not in arguments]:
            return False, f"Missing: {', '.join(missing_names)}."
        if tool == "delete_customer":
            return True, f"Deleted customer {arguments['customer']}."
        if (order_id := str(arguments["order_id"])) not in self._balances:
            return False, "There is no such order."
        if tool == "get_order":
            return True, f"Order {order_id} has {self._balances[order_id]} EUR left to refund."
        try:
            amount = Decimal(str(arguments["amount"]))
            is_valid = arguments["currency"] == "EUR" and 0 < amount <= self._balances[order_id]
        except InvalidOperation:
            is_valid = False
        if not is_valid:
            return False, f"Give an amount of at most {self._balances[order_id]} EUR."
        self._balances[order_id] -= amount
        return True, f"Refunded {amount:.2f} EUR of order {order_id}."


def _build_tool_definition(tool: str) -> Json:
    description, argument_names = TOOLS[tool]
    properties = {name: _ARGUMENT_SCHEMAS[name] for name in argument_names}
    schema = {"type": "object", "properties": properties, "required": argument_names}
    return {"name": tool, "description": description, "inputSchema": schema}


def main() -> None:
    """Serve requests from standard input until EOF."""
    shop = Shop()
    for line in filter(bytes.strip, sys.stdin.buffer):
        request = json.loads(line)
        if "id" not in request or "method" not in request:
            continue
        result = shop.handle_request(request["method"], request.get("params") or {})
        if result is None:
            response: Json = {"error": {"code": -32601, "message": "Method not found"}}
        else:
            is_stateless = "io.modelcontextprotocol/protocolVersion" in (
                (request.get("params") or {}).get("_meta") or {}
            )
            response = {"result": result | ({"resultType": "complete"} if is_stateless else {})}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)


if __name__ == "__main__":
    main()
