"""The A2A agent card and the MCP server card."""

import textwrap

from hanria.service.descriptors import openapi
from hanria.service.descriptors.facts import ServiceFacts
from hanria.service.descriptors.openapi import Json

MCP_REGISTRY_NAME = "ai.hanria/agent-mandate-check"
MCP_CARD = ".well-known/mcp/server-card.json"
A2A_VERSION = "1.0"
_MCP_DESCRIPTION_LIMIT = 100


def build_service_documents(facts: ServiceFacts, base_url: str | None = None) -> dict[str, Json]:
    """Return each description by URL path. `base_url` defaults to the hosted check's URL."""
    base_url = base_url or facts["components.check.url"]
    return {
        ".well-known/agent-card.json": _build_agent_card(facts, base_url),
        MCP_CARD: _build_mcp_card(facts, base_url),
        "openapi.json": openapi.build_openapi_document(facts, base_url),
    }


def _build_agent_card(facts: ServiceFacts, base_url: str) -> Json:
    media_types = ["application/json", "text/plain"]
    inputs = {"check_action": '{"mandate", "action"}', "validate_mandate": '{"mandate"}'}
    encoding_hint = (
        "as one data part, or as JSON in one text part, which keeps numbers exactly as written."
    )
    return {
        "name": openapi.format_title(facts),
        "description": openapi.format_overview(facts),
        "version": facts["code.version"],
        "provider": {"organization": facts["product.name"], "url": facts["product.url"]},
        "documentationUrl": openapi.get_manual_url(facts),
        "supportedInterfaces": [
            {
                "url": base_url + openapi.A2A_PATH,
                "protocolBinding": "JSONRPC",
                "protocolVersion": A2A_VERSION,
            }
        ],
        "capabilities": {"streaming": False, "pushNotifications": False},
        "defaultInputModes": media_types,
        "defaultOutputModes": media_types,
        "skills": [
            {
                "id": name,
                "name": title,
                "description": f"{description} Send {inputs[name]} {encoding_hint}",
                "tags": ["mandate", name.partition("_")[0]],
            }
            for name, (title, description) in openapi.describe_operations(facts).items()
        ],
    }


def _build_mcp_card(facts: ServiceFacts, base_url: str) -> Json:
    # `description` is limited to 100 characters, so the overview goes in `_meta`.
    sentence = openapi.format_claims(facts, "components.check.effect")
    return {
        "$schema": "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json",
        "name": MCP_REGISTRY_NAME,
        "title": openapi.format_title(facts),
        "description": textwrap.shorten(sentence, _MCP_DESCRIPTION_LIMIT, placeholder="…"),
        "version": facts["code.version"],
        "websiteUrl": openapi.get_manual_url(facts),
        "remotes": [{"type": "streamable-http", "url": base_url + openapi.MCP_PATH}],
        "_meta": {MCP_REGISTRY_NAME: {"description": openapi.format_overview(facts)}},
    }
