"""Generate the initial mandate for `hanria gate init` and `hanria gate install`."""

import secrets
from urllib.parse import quote

from hanria.gate.client import open_client
from hanria.gate.jsonrpc import Frame
from hanria.gate.tool_listing import BUILTIN_TOOLS
from hanria.gate.upstream_connection import Connector, UpstreamError
from hanria.skill.constants import MANDATE_VERSION, Outcome
from hanria.skill.errors import format_count
from hanria.skill.policy.mandate import Mandate, MandateError
from hanria.skill.policy.templates import DEFAULT_LIFETIME, compute_expiry
from hanria.skill.policy.tool_mapping import build_default_operation


async def fetch_tool_names(connect: Connector, timeout: float) -> list[str]:
    """Return the server's distinct tool names, except those of the built-in tools."""
    async with open_client(connect, "hanria-gate-init", timeout) as client:
        tool_names = dict.fromkeys(tool["name"] for tool in await client.list_tools())
    return [name for name in tool_names if name.strip() and name not in BUILTIN_TOOLS]


def generate_mandate(tool_names: list[str]) -> Frame:
    """Generate a mandate with one `escalate` clause for each of `tool_names`.

    The server's tool descriptions are omitted: a mandate contains only the operator's text.
    """
    if not tool_names:
        raise UpstreamError("The server lists no tools")
    operations = {
        name: build_default_operation(name if "/" not in name else quote(name, safe=""))
        for name in tool_names
    }
    mandate: Frame = {
        "schema_version": MANDATE_VERSION,
        "mandate_id": f"gate-{secrets.token_hex(4)}",  # Budgets are tracked by this id.
        "purpose": "Use these MCP tools as the operator allows.",
        "not_valid_after": compute_expiry(DEFAULT_LIFETIME),
        "default": Outcome.ESCALATE,
        "clauses": [
            {
                "id": name,
                "effect": Outcome.ESCALATE,
                "match": {"kind": [operation["kind"]], "target_prefix": [operation["target"]]},
            }
            for name, operation in operations.items()
        ],
    }
    if explicit_mappings := {
        name: [operation] for name, operation in operations.items() if "/" in name
    }:
        mandate["tools"] = explicit_mappings
    try:
        Mandate.from_dict(mandate)
    except MandateError as error:
        raise UpstreamError(
            f"Cannot generate a valid mandate from the server's tools. {error}".rstrip(".")
        ) from None
    return mandate


def describe_draft(path: str, mandate: Frame) -> list[str]:
    """Return the lines that tell the operator about the generated `mandate` at `path`."""
    return [
        f"Wrote {path}, with {format_count(len(mandate['clauses']), 'tool')}. "
        f"It expires at {mandate['not_valid_after']}.",
        'Each call needs your approval until you set its tool\'s "effect" to "permit" or "deny".',
    ]
