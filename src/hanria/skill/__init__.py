"""The evaluator, the log and their commands, using only the standard library.

Start reading at policy/mandate.py. An agent starts a process for each check, so the modules
on that path minimize imports: `typing` is imported only for type checking, and other modules
on first use.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .errors import DocumentError
    from .guard.call import Call, NotPermittedError, Ruling
    from .guard.guard import Guard
    from .policy.decision import Decision
    from .policy.mandate import Mandate, MandateError, evaluate_documents
    from .policy.validation import validate_mandate
    from .strict_json import (
        compute_action_digest,
        compute_mandate_digest,
        encode_canonical_json,
        parse_json,
    )

__all__ = [
    "Call",
    "Decision",
    "DocumentError",
    "Guard",
    "Mandate",
    "MandateError",
    "NotPermittedError",
    "Ruling",
    "compute_action_digest",
    "compute_mandate_digest",
    "encode_canonical_json",
    "evaluate_documents",
    "parse_json",
    "validate_mandate",
]


def __getattr__(name: str) -> object:
    """Import a public name on first access."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import strict_json
    from .guard import call, guard
    from .policy import decision, mandate, validation

    modules = (decision, strict_json, mandate, validation, call, guard)
    globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
    return globals()[name]
