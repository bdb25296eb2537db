"""The refund mandate, which the gate's demo uses and the console offers as a template."""

from typing import Any

from hanria.skill.constants import MANDATE_VERSION
from hanria.skill.policy.templates import DEFAULT_LIFETIME, compute_expiry


def build_refund_mandate() -> dict[str, Any]:
    """Build a mandate that permits order lookups, and refunds of 50 EUR each and 100 EUR a day."""
    refund_match = {"kind": ["transaction"], "verb": ["refund"], "target_prefix": ["orders/"]}
    amount = {"value": "{amount}", "currency": "{currency}"}
    operation = {"kind": "transaction", "verb": "refund", "target": "orders/{order_id}"}
    return {
        "schema_version": MANDATE_VERSION,
        "mandate_id": "demo-refunds",
        "purpose": "Settle small refunds for the shop's customers.",
        "not_valid_after": compute_expiry(DEFAULT_LIFETIME),
        "default": "deny",
        "tools": {"refund": [operation | {"amount": amount, "counterparty": "{customer}"}]},
        "clauses": [
            {
                "id": "look-up",
                "effect": "permit",
                "match": {"kind": ["process"], "target_prefix": ["tools/get_order/"]},
            },
            {
                "id": "small-refunds",
                "effect": "permit",
                "match": refund_match | {"max_amount": {"value": "50.00", "currency": "EUR"}},
                "limits": [{"per": "day", "amount": {"value": "100.00", "currency": "EUR"}}],
            },
            {"id": "large-refunds", "effect": "escalate", "match": refund_match},
        ],
    }
