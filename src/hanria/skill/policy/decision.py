"""The result of checking an action."""

from __future__ import annotations

from ..constants import ACTION_VERSION, Outcome
from ..records import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .action import Action

_OPTIONAL_FIELDS = ("mandate_ref", "clause", "clause_note", "action_digest", "approval")


class Decision(Record):
    """The immutable result of a check. It is truthy only if `outcome` is a permit."""

    outcome: Outcome
    reason: str
    mandate_ref: str | None = None
    mandate_digest: str | None = None
    action_digest: str | None = None
    clause: str | None = None
    clause_note: str | None = None
    action: Action | None = None  # None if the check ended before clause matching.
    approval: str | None = None  # The id of the approval request for an escalation.
    found_credential: bool = False  # Whether the mandate or the action contains a credential.

    @classmethod
    def from_exception(cls, error: BaseException) -> Decision:
        """Return the `error` decision for an unexpected exception."""
        # Report only the type: the exception's message may quote the documents.
        return cls(Outcome.ERROR, f"An unexpected exception ({type(error).__name__}) occurred.")

    def to_dict(self) -> dict[str, str]:
        """Return the outcome document."""
        fields = {
            "schema_version": ACTION_VERSION,
            "outcome": str(self.outcome),
            "reason": self.reason,
        }
        for name in _OPTIONAL_FIELDS:
            if (value := getattr(self, name)) is not None:
                fields[name] = value
        return fields

    def __bool__(self) -> bool:
        return self.outcome == Outcome.PERMIT

    def __repr__(self) -> str:
        return f"Decision({self.outcome!r}, {self.reason!r})"
