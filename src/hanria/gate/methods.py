"""The MCP methods that the gate accepts from a client, by how it handles them."""

from hanria.gate import jsonrpc

# Forwarded even without a usable mandate, so that a client can connect and wait for one.
CONNECTION_METHODS = frozenset(
    {"initialize", "server/discover", "ping", "logging/setLevel", "subscriptions/listen"}
)
RESULT_KEY_BY_LIST_METHOD = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
SESSION_METHODS = frozenset(
    {"initialize", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}
).union(jsonrpc.SESSION_TASK_METHODS)
REQUEST_METHODS = CONNECTION_METHODS.union(
    jsonrpc.NAME_PARAMETER_BY_METHOD,
    jsonrpc.STATELESS_TASK_METHODS,
    RESULT_KEY_BY_LIST_METHOD,
    SESSION_METHODS,
    ["completion/complete"],
)
CACHEABLE_METHODS = frozenset({*RESULT_KEY_BY_LIST_METHOD, "resources/read"})
NOTIFICATION_METHODS = frozenset(
    f"notifications/{name}"
    for name in ("initialized", "progress", "roots/list_changed", "tasks/status")
)
