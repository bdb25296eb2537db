"""The service's routes and schemas as an OpenAPI 3.1 document, and the text shared with MCP."""

from typing import Any

from hanria.service.descriptors.facts import ServiceFacts
from hanria.skill import constants

Json = dict[str, Any]

CHECK_PATH = "/v1/check"
MCP_PATH = "/v1/mcp"
A2A_PATH = "/v1/a2a"
KEYS_PATH = "/.well-known/hanria-receipt-keys.json"
HEALTH_PATH = "/healthz"
FLAG_HEADER = "X-Hanria-Flag"
MAX_BODY_BYTES = 2 * constants.MAX_BYTES + 2**16  # A mandate, an action and their envelope.
NO_BUDGETS_NOTICE = "This service keeps no totals, so a clause with `limits` escalates here."


def format_claims(facts: ServiceFacts, *paths: str) -> str:
    """Join the first claim about each fact in `paths`. Unlike claim ids, fact paths are stable."""
    return " ".join(facts.claims[path] for path in paths if path in facts.claims)


def format_title(facts: ServiceFacts) -> str:
    """Return the service's display name."""
    return f"{facts['product.name']} {facts['components.check.name'].lower()}"


def get_manual_url(facts: ServiceFacts) -> str:
    """Return the URL of the site's page about the service."""
    return facts["product.url"] + facts["components.check.page"]


def format_overview(facts: ServiceFacts) -> str:
    """Return the product summary, and the claims about availability and data handling."""
    availability_paths = [
        f"components.check.{key}" for key in ("status", "price", "access", "effect")
    ]
    availability_paths.append("components.runtime.status")
    data_handling_paths = (
        "components.check.retention",
        "components.check.telemetry",
        "limits.hosted_scan",
    )
    return "\n\n".join(
        [
            facts["product.summary"],
            format_claims(facts, *availability_paths),
            format_claims(facts, *data_handling_paths),
        ]
    )


def describe_operations(facts: ServiceFacts) -> dict[str, tuple[str, str]]:
    """Return each operation's title and description, by its MCP and A2A name."""
    outcome_descriptions = " ".join(
        f"`{name}`: {facts[f'outcomes.{name}']}" for name in constants.EXIT_CODES
    )
    caveats = format_claims(
        facts, "components.check.effect", "components.check.receipts", "limits.receipt"
    )
    return {
        "check_action": (
            "Check an action",
            f"Ask, before acting, whether one action is within a mandate. {outcome_descriptions} "
            f"{NO_BUDGETS_NOTICE} {caveats}",
        ),
        "validate_mandate": (
            "Validate a mandate",
            "Ask whether a mandate is usable now, and if not, why. "
            + format_claims(facts, "rules.notes"),
        ),
    }


def build_payments_example(facts: ServiceFacts) -> Json:
    """Return a complete check request whose outcome is `permit`."""
    return {
        "mandate": {
            "schema_version": constants.MANDATE_VERSION,
            "mandate_id": "supplier-payments",
            "purpose": "Pay one supplier's invoices. An example: a real mandate expires soon.",
            "not_valid_after": facts["examples.expiry"],
            "default": "escalate",
            "clauses": [
                {
                    "id": "small-invoices",
                    "effect": "permit",
                    "match": {
                        "kind": ["transaction"],
                        "verb": ["pay"],
                        "target_prefix": ["invoices/"],
                        "counterparty": ["paper-supplier"],
                        "max_amount": {"value": "200.00", "currency": "USD"},
                    },
                }
            ],
        },
        "action": {
            "schema_version": constants.ACTION_VERSION,
            "requested_by": {"agent": "payments-agent"},
            "operation": {
                "kind": "transaction",
                "verb": "pay",
                "target": "invoices/1042",
                "counterparty": "paper-supplier",
                "amount": {"value": "125.00", "currency": "USD"},
            },
            "justification": "Invoice 1042 is due, and matches the order.",
        },
    }


def build_object_schema(properties: Json, optional: tuple[str, ...] = ()) -> Json:
    """Return a closed object schema that requires every property not in `optional`."""
    return {
        "type": "object",
        "additionalProperties": False,
        "required": [name for name in properties if name not in optional],
        "properties": properties,
    }


def build_openapi_document(facts: ServiceFacts, base_url: str) -> Json:
    """Return the OpenAPI document for a service at `base_url`."""
    return {
        "openapi": "3.1.0",
        "info": {
            "title": format_title(facts),
            "version": facts["code.version"],
            "description": format_overview(facts),
            "contact": {"email": facts["product.contact"]},
        },
        "externalDocs": {"url": get_manual_url(facts)},
        "servers": [{"url": base_url}],
        "security": [],
        "paths": {
            CHECK_PATH: {"post": _build_check_operation(facts)},
            KEYS_PATH: _build_get_operation(
                "receipt_keys", "The public keys, retired ones too", "Keys"
            ),
            HEALTH_PATH: _build_get_operation(
                "health", "Whether this process is serving", "Health"
            ),
        },
        "components": {"schemas": facts.schemas | _build_service_schemas()},
    }


def _build_check_operation(facts: ServiceFacts) -> Json:
    summary, description = describe_operations(facts)["check_action"]
    traffic_class_parameter = {
        "name": FLAG_HEADER,
        "in": "header",
        "description": "`probe` or `test`, to be counted as that. Anything else counts as real.",
        "schema": {"type": "string"},
    }
    request_content = {
        "schema": _build_schema_reference("CheckRequest"),
        "example": build_payments_example(facts),
    }
    retry_after_header = {"description": "Seconds to wait.", "schema": {"type": "integer"}}
    return {
        "operationId": "check_action",
        "summary": summary,
        "description": description,
        "parameters": [traffic_class_parameter],
        "requestBody": {
            "description": f"At most {MAX_BODY_BYTES} bytes. Each document may be "
            f"{constants.MAX_BYTES} bytes and {constants.MAX_DEPTH} levels deep.",
            "required": True,
            "content": {"application/json": request_content},
        },
        "responses": {
            "200": _build_response_object(
                "The outcome, which may be `deny` or `error`.", "Outcome"
            ),
            "400": _build_response_object(
                "The body is malformed, too large or holds secret material."
            ),
            "403": _build_response_object("The `Origin` header names a site that is not allowed."),
            "408": _build_response_object("The request arrived too slowly."),
            "421": _build_response_object("The `Host` header names another service."),
            "500": _build_response_object("An unforeseen fault."),
            "503": _build_response_object("Over a daily limit, or busy.")
            | {"headers": {"Retry-After": retry_after_header}},
        },
    }


def _build_service_schemas() -> Json:
    string_schema = {"type": "string"}
    any_schema = {"description": "Any other value is read too, and is answered `error` or `deny`."}
    constant_members = {"kty": "OKP", "crv": "Ed25519", "use": "sig", "alg": "EdDSA"}
    jwk_properties = {
        name: string_schema | {"const": value} for name, value in constant_members.items()
    }
    return {
        "CheckRequest": build_object_schema(
            {
                name.lower(): {"anyOf": [_build_schema_reference(name), any_schema]}
                for name in ("Mandate", "Action")
            }
        ),
        "Refusal": build_object_schema({"error": string_schema, "reason": string_schema}),
        "Keys": build_object_schema(
            {
                "keys": {
                    "type": "array",
                    "items": build_object_schema(
                        jwk_properties | {"x": string_schema, "kid": string_schema}
                    ),
                }
            }
        ),
        "Health": build_object_schema(
            {"status": string_schema | {"const": "ok"}, "version": string_schema}
        ),
    }


def _build_get_operation(name: str, summary: str, schema: str) -> Json:
    responses = {"200": _build_response_object(f"{summary}.", schema)}
    return {"get": {"operationId": name, "summary": summary, "responses": responses}}


def _build_response_object(description: str, schema: str = "Refusal") -> Json:
    content = {"application/json": {"schema": _build_schema_reference(schema)}}
    return {"description": description, "content": content}


def _build_schema_reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
