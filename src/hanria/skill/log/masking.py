"""Redaction of an outcome before it is logged."""

from __future__ import annotations

from ..credentials import scanner as credentials

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Excludes the action's digest and receipt: either would allow brute-forcing a masked value.
_SAFE_FIELDS = ("schema_version", "outcome", "reason", "mandate_ref", "clause", "clause_note")


def mask_outcome(outcome: dict[str, Any], is_action_complete: bool) -> Any:
    """Mask credentials in `outcome`, and keep only safe fields if its action was redacted."""
    if not is_action_complete:
        outcome = {name: outcome[name] for name in _SAFE_FIELDS if name in outcome}
    return credentials.mask_credentials(outcome)
