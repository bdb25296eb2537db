"""Check an agent's action against its operator's mandate.

mandate = hanria.Mandate.from_dict(document)
mandate.check(action).outcome  # "permit", "deny", "escalate" or "error"

guard = hanria.Guard("mandate.json", log="log.jsonl")  # Adds budgets and approvals.
guard.check(action).outcome
"""

from hanria.skill.constants import Outcome, __version__
lazy from hanria.skill import (
    Call,
    Decision,
    DocumentError,
    Guard,
    Mandate,
    MandateError,
    NotPermittedError,
    Ruling,
)

__all__ = [
    "Call",
    "Decision",
    "DocumentError",
    "Guard",
    "Mandate",
    "MandateError",
    "NotPermittedError",
    "Outcome",
    "Ruling",
    "__version__",
]
