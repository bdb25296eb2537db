"""Versions, enumerations and limits that mandates, logs and client programs depend on."""

from enum import Enum


class Outcome(str, Enum):
    """The result of a check. A member compares, prints and serializes as its string value."""

    PERMIT = "permit"
    ESCALATE = "escalate"
    DENY = "deny"
    ERROR = "error"

    # `enum.StrEnum` requires Python 3.11.
    __str__ = str.__str__
    __repr__ = str.__repr__
    __format__ = str.__format__  # type: ignore[assignment]


MANDATE_VERSIONS = ("0.2-draft", "0.3-draft")
MANDATE_VERSION = MANDATE_VERSIONS[-1]
ACTION_VERSION = "0.1-draft"  # Also the version of outcome documents.
MIN_PYTHON_VERSION = "3.10"

KINDS = (
    "file",
    "process",
    "package",
    "network",
    "device",
    "credential_use",
    "transaction",
    "administrative",
)
EFFECTS = (Outcome.PERMIT, Outcome.ESCALATE, Outcome.DENY)  # In order of increasing strictness.
PERIODS = ("hour", "day", "mandate")  # The values of a limit's `per`.
EXIT_CODES: dict[str, int] = {
    Outcome.PERMIT: 0,
    Outcome.DENY: 1,
    Outcome.ESCALATE: 2,
    Outcome.ERROR: 3,
}

MAX_BYTES = 1_048_576
MAX_DEPTH = 64

__version__ = "0.10.0"
