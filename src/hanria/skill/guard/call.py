"""The input and the result of `Guard.decide`."""

from __future__ import annotations

from ..constants import Outcome
from ..errors import HanriaError
from ..policy.decision import Decision
from ..records import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..log.records import ToolDefinition


class ServerIdentity(Record):
    """The MCP server that a call is sent to. An approval applies only to that server."""

    digest: str  # Digest of the configuration, which may have secrets. Store only its HMAC.
    summary: str  # For the log. It omits arguments and URL paths, which may contain secrets.
    description: str  # For the pending request, which is stored privately.
    name: str | None  # From `--server`.
    key: str  # Identifies its tool definitions in the log. It omits the environment.


class DefinitionChange(Record):
    """A tool's current definition, which differs from the accepted one."""

    definition: ToolDefinition
    difference: list[str]  # The diff lines that the approver sees.


class Call(Record):
    """Actions that are decided atomically, such as the operations of one tool call."""

    actions: Sequence[Any]
    aliases: Sequence[Any] = ()  # Equivalent actions, checked only against restrictions.
    doubts: Sequence[str] = ()  # Reasons to escalate the call even if a clause permits it.
    shown: Callable[[Any], Any] | None = None  # Redacts an action for the log.
    whole: Any = None  # The complete payload, if `actions` omit part of it.
    host_asks: bool = False  # The host prompts the user, so no approval request is opened.
    denial: str | None = None  # The caller's reason to deny.
    server: ServerIdentity | None = None
    gate_id: str | None = None  # Identifies the server and the mandate path; stored as an HMAC.
    host_call_id: str | None = None  # With `host_asks`: the id for `Guard.record_host_approval`.
    definition_digest: str | None = None  # Set if the tool's definition has ever changed.
    definition_change: DefinitionChange | None = None  # Accepted if the call is approved.

    @classmethod
    def of(cls, action: object) -> Call:
        """Build a call that consists of `action` alone."""
        return cls([action])


class Ruling(Record):
    """The decision on a call. It is truthy only for a permit."""

    decision: Decision
    action: Any = None  # The action with the strictest outcome.
    recorded: dict[str, Any] | None = None  # The log entry's `index` and `digest`.
    # Set if the call opened an approval request. The text quotes none of the call's arguments.
    new_request_reason: str | None = None

    @property
    def outcome(self) -> Outcome:
        """The decision's outcome."""
        return self.decision.outcome

    @property
    def reason(self) -> str:
        """The explanation of the outcome."""
        return self.decision.reason

    @property
    def clause(self) -> str | None:
        """The id of the deciding clause, if any."""
        return self.decision.clause

    @property
    def clause_note(self) -> str | None:
        """The deciding clause's `note`, if any."""
        return self.decision.clause_note

    @property
    def approval(self) -> str | None:
        """The id of the request that is pending, or whose answer decided the call."""
        return self.decision.approval

    def to_dict(self) -> dict[str, str]:
        """Return the outcome document."""
        return self.decision.to_dict()

    def __bool__(self) -> bool:
        return bool(self.decision)


class NotPermittedError(HanriaError):
    """A function under `Guard.protect_tool` was not called, because of `ruling`."""

    def __init__(self, ruling: Ruling) -> None:
        super().__init__(ruling)
        self.ruling = ruling
        self.outcome = ruling.outcome
        self.request_id = ruling.approval  # None unless the call opened or matched a request.

    def __str__(self) -> str:
        return f"{self.outcome}: {self.ruling.reason}"
