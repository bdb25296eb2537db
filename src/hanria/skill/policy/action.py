"""Typed views of a schema-valid action document."""

from __future__ import annotations

from ..constants import ACTION_VERSION
from ..records import Record
from .amounts import Amount

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class Operation(Record):
    """The part of an action that clauses match."""

    kind: str
    verb: str
    target: str
    parameters: Mapping[str, Any] | None = None
    amount: Amount | None = None
    counterparty: str | None = None

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Operation:
        """Build an operation from its schema-valid JSON object."""
        amount = document.get("amount")
        return cls(
            document["kind"],
            document["verb"],
            document["target"],
            document.get("parameters"),
            Amount.from_dict(amount) if amount else None,
            document.get("counterparty"),
        )


class Action(Record):
    """An operation, with its requester and justification."""

    operation: Operation
    agent: str
    session: str | None
    justification: str

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Action:
        """Build an action from its schema-valid JSON object."""
        requester = document["requested_by"]
        return cls(
            Operation.from_dict(document["operation"]),
            requester["agent"],
            requester.get("session"),
            document["justification"],
        )


def build_action_document(
    operation: Mapping[str, Any], agent: str, justification: str, session: str | None = None
) -> dict[str, Any]:
    """Return the action document in which `agent` requests `operation`."""
    return {
        "schema_version": ACTION_VERSION,
        "requested_by": {"agent": agent} | ({"session": session} if session else {}),
        "operation": operation,
        "justification": justification,
    }
