"""The types of the JSON objects in a log entry. Their keys are the stored format.

Import this module only under `TYPE_CHECKING`: importing `typing` slows the hook's start-up.
"""

from __future__ import annotations

from typing import Any, Literal, TypedDict


class _ChargeFields(TypedDict):
    clause: str
    count: int


class ChargeRecord(_ChargeFields, total=False):
    """What one call adds to one clause's totals."""

    amounts: dict[str, str]  # Decimal text by currency.
    limits: list[dict[str, Any]]  # Copied from the mandate, which `log report` does not read.


class _RequestFields(TypedDict):
    id: str
    call: str  # The call's HMAC.
    step: Literal["opened", "repeated", "used", "refused"]


class RequestRecord(_RequestFields, total=False):
    """The approval request that a decision opened or referred to."""

    server: str
    gate: str


class _AnswerFields(TypedDict):
    id: str
    call: str  # The call's HMAC.
    mandate_digest: str
    verdict: Literal["approve", "deny"]
    decided_at: str
    by: str
    note: str | None


class AnswerRecord(_AnswerFields, total=False):
    """A person's response to an approval request."""

    signature: str


class ToolDefinition(TypedDict):
    """An MCP tool's entry in `tools/list`."""

    name: str
    digest: str
    lines: list[str]  # `path: JSON` for each value, masked and truncated.


class _DefinitionsFields(TypedDict):
    server_key: str
    server: str
    tools: list[ToolDefinition]


class DefinitionsRecord(_DefinitionsFields, total=False):
    """The first definitions of a server's tools, or with `approval` a changed one."""

    approval: AnswerRecord


class GuardRecord(TypedDict, total=False):
    """The `guard` field of a body. All but a `rotation` have `mandate_id` and `mandate_digest`."""

    mandate_id: str
    mandate_digest: str
    signed_by: list[str]
    actions: list[Any]  # All of the call's actions, unless the body's `action` is the only one.
    charges: list[ChargeRecord]
    request: RequestRecord
    answer: AnswerRecord
    operation: Any  # With `answer`: the operation from the entry that opened the request.
    definitions: DefinitionsRecord
    revoked: bool
    host_approval: dict[str, int]
    head_may_lag: bool
    rotation: dict[str, str]  # Its `archive` names the previous segment.
    carried: bool  # A rotation copied this entry's state from the previous segment.


class EntryBody(TypedDict, total=False):
    """The hashed part of an entry. A stored one always has `recorded_at`."""

    recorded_at: str
    action: Any  # Unvalidated: a denied action may have any structure.
    outcome: dict[str, Any]
    guard: GuardRecord
