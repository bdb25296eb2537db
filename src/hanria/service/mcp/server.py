"""The transport-independent MCP server: two tools, the mandate templates and a prompt."""

import json
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from hanria.resources import SOURCES_DIRECTORY
from hanria.service.checker import Caller, Checker
from hanria.service.descriptors import openapi
from hanria.service.descriptors.facts import ServiceFacts
from hanria.service.descriptors.openapi import Json, build_object_schema
from hanria.service.errors import RequestError, is_request_id
from hanria.service.metrics import classify_client
from hanria.service.request_parsing import read_json
from hanria.service.responses import JsonResponse, to_json
from hanria.skill import constants
from hanria.skill.policy import templates

SERVER_NAME = "hanria-check"
_ENVELOPE_DEPTH = 3  # Nesting levels around a document: request.params.arguments
CALLER_SCOPE_KEY = "hanria.caller"  # The ASGI scope key of the request's Caller.
STDIO_CALLER = Caller("stdio", "real", openapi.MAX_BODY_BYTES)

type _Context = ServerRequestContext[Any, Any]
_TEMPLATE_NAMES_BY_URI = {f"hanria://mandates/{name}": name for name in templates.TEMPLATE_NAMES}
_PROMPT = types.Prompt(
    name="write_mandate",
    title="Write a mandate",
    description="Draft a mandate from the nearest template, then validate it.",
    arguments=[
        types.PromptArgument(name="task", description="What the agent is for.", required=False)
    ],
)
_VALIDATION_SCHEMA = {
    "type": "object",
    "required": ["valid", "reason"],
    "properties": {
        "valid": {"type": "boolean", "description": "Whether the mandate is usable now."},
        "reason": {"type": "string"},
        "clauses": {"type": "integer", "description": "How many clauses it has."},
        "expired": {"type": "boolean"},
        "mandate_digest": {"type": "string"},
        "warnings": {"type": "array"},
    },
}


class InvalidMessageError(RequestError):
    """The body is not a single JSON-RPC 2.0 message."""

    def __init__(self) -> None:
        super().__init__(
            "not_a_request", "Send one JSON-RPC 2.0 message. Batches are not supported."
        )


def read_message(body: bytes) -> Json:
    """Parse `body` strictly. The SDK's parser would accept duplicate keys and NaN."""
    match message := read_json(body, _ENVELOPE_DEPTH):
        case {"jsonrpc": "2.0"} if is_request_id(message.get("id", "")):
            return dict(message)
    raise InvalidMessageError


def build_error_response(error: RequestError, body: bytes) -> JsonResponse:
    """Convert `error` to an MCP error response."""
    response = error.to_rpc_response(body)
    if response.content["id"] is None:  # Unlike JSON-RPC, MCP forbids a null id.
        del response.content["id"]
    return response


def create_mcp_server(checker: Checker, facts: ServiceFacts) -> Server[Any]:
    """Build the MCP server, with metrics as its only middleware."""
    handlers = _Handlers(checker, facts)
    server: Server[Any] = Server(
        SERVER_NAME,
        version=facts["code.version"],
        title=openapi.format_title(facts),
        instructions=openapi.format_overview(facts),
        website_url=openapi.get_manual_url(facts),
        get_tool_input_schema=lambda name: None,  # No argument is mirrored in an HTTP header.
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_resource_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
    )
    # Replace the SDK's tracing middleware, which would record caller-supplied names.
    server.middleware[:] = [handlers.record_metrics]
    return server


def _build_tools(facts: ServiceFacts) -> list[types.Tool]:
    schemas, example = facts.schemas, openapi.build_payments_example(facts)
    mandate_properties = {"mandate": schemas["Mandate"]}
    check_input_schema = build_object_schema(mandate_properties | {"action": schemas["Action"]}) | {
        "examples": [example]
    }
    tool_schemas = {
        "check_action": (check_input_schema, schemas["Outcome"]),
        "validate_mandate": (build_object_schema(mandate_properties), _VALIDATION_SCHEMA),
    }
    read_only_annotations = types.ToolAnnotations(
        read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
    )
    return [
        types.Tool(
            name=name,
            title=title,
            description=f"{description} {openapi.format_claims(facts, 'limits.hosted_scan')}",
            input_schema=tool_schemas[name][0],
            output_schema=tool_schemas[name][1],
            annotations=read_only_annotations,
        )
        for name, (title, description) in openapi.describe_operations(facts).items()
    ]


class _Handlers:
    """The SDK's callbacks, one for each MCP method."""

    def __init__(self, checker: Checker, facts: ServiceFacts) -> None:
        self._checker = checker
        self._facts = facts
        self._templates_directory = SOURCES_DIRECTORY / "data" / "templates"
        self._tools = _build_tools(facts)
        self._resources = [
            types.Resource(
                uri=uri,
                name=name,
                description=templates.instantiate_template(self._templates_directory, name)[
                    "purpose"
                ],
                mime_type="application/json",
            )
            for uri, name in _TEMPLATE_NAMES_BY_URI.items()
        ]

    async def record_metrics(self, ctx: _Context, call_next: CallNext) -> HandlerResult:
        """Count the request, and any error that its handler raises."""
        metrics = self._checker.metrics
        match ctx.method, ctx.params:
            case "initialize", {"clientInfo": {"name": str(name)}}:
                metrics.increment("mcp", "initialize", classify_client(name))
            case "initialize", _:
                metrics.increment("mcp", "initialize", classify_client(""))
            case "tools/call", _:
                metrics.increment("mcp", "tools/call")
        try:
            return await call_next(ctx)
        except (MCPError, ValidationError) as error:
            if isinstance(error, MCPError) and error.code == types.METHOD_NOT_FOUND:
                metrics.increment("failures", "unknown_method")
            else:
                metrics.increment("failures", "invalid_params", "mcp")
            raise
        except Exception:
            metrics.increment("errors", "internal")
            raise

    async def list_tools(self, context: _Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._tools)

    async def call_tool(
        self, context: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        caller = context.request.scope[CALLER_SCOPE_KEY] if context.request else STDIO_CALLER
        error_result: Json
        if params.name == "check_action":
            evaluation = self._checker.check_action(params.arguments, caller)
            error_result = {
                "schema_version": constants.ACTION_VERSION,
                "outcome": constants.Outcome.ERROR,
            }
        elif params.name == "validate_mandate":
            evaluation = self._checker.validate_mandate(params.arguments, caller)
            error_result = {"valid": False}
        else:
            raise _create_not_found_error("tool", [tool.name for tool in self._tools])
        try:
            return _build_tool_result(await evaluation, is_error=False)
        except RequestError as error:
            self._checker.record_request_error(error)
            return _build_tool_result(error_result | {"reason": error.reason}, is_error=True)

    async def list_resources(self, context: _Context, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=self._resources)

    async def list_resource_templates(
        self, context: _Context, params: object
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(
        self, context: _Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if params.uri not in _TEMPLATE_NAMES_BY_URI:
            raise _create_not_found_error("resource", list(_TEMPLATE_NAMES_BY_URI))
        text = json.dumps(
            templates.instantiate_template(
                self._templates_directory, _TEMPLATE_NAMES_BY_URI[params.uri]
            ),
            indent=2,
        )
        resource = types.TextResourceContents(
            uri=params.uri, mime_type="application/json", text=text
        )
        return types.ReadResourceResult(contents=[resource])

    async def list_prompts(self, context: _Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_PROMPT])

    async def get_prompt(
        self, context: _Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        if params.name != _PROMPT.name:
            raise _create_not_found_error("prompt", [_PROMPT.name])
        task = (params.arguments or {}).get("task")
        paragraphs = [
            f"Draft a mandate for this task: {task}" if task else "Ask me what the agent is for.",
            "Start from whichever of these templates is nearest:",
            "\n".join(f"- {resource.uri}: {resource.description}" for resource in self._resources),
            "Put each deny above the permit that it carves from, set a near expiry, and list in "
            "`requires_human` the kinds that a model must not decide. "
            + openapi.format_claims(self._facts, "rules.notes", "limits.hosted_scan"),
            f"Set `schema_version` to {constants.MANDATE_VERSION} in a new mandate; "
            f"{' and '.join(constants.MANDATE_VERSIONS[:-1])} is still read. "
            + openapi.NO_BUDGETS_NOTICE,
            "Call `validate_mandate` and fix what it reports. Then show me the draft, for the "
            "operator to approve.",
        ]
        prompt_content = types.TextContent(text="\n\n".join(paragraphs))
        messages = [types.PromptMessage(role="user", content=prompt_content)]
        return types.GetPromptResult(description=_PROMPT.description, messages=messages)


def _build_tool_result(result: Json, *, is_error: bool) -> types.CallToolResult:
    text = types.TextContent(text=to_json(result))
    return types.CallToolResult(content=[text], structured_content=result, is_error=is_error)


def _create_not_found_error(kind: str, known_names: list[str]) -> MCPError:
    return MCPError(types.INVALID_PARAMS, f"No such {kind}. There are: {', '.join(known_names)}.")
