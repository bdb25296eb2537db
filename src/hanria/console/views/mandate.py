"""The mandate overview and revocation views."""

from hanria.console.backend import MANDATE_CHANGED_MESSAGE
from hanria.console.hook_summary import summarize_hook_mandate
from hanria.console.responses import Page, RequestContext
from hanria.console.views import activity
from hanria.skill.errors import DocumentError
from hanria.skill.policy.renewal import MAX_DAYS
from hanria.skill.policy.unmatchable import is_hook_mandate


def show_mandate(context: RequestContext) -> Page:
    """Show the mandate's status, budgets and clauses."""
    bars = activity.build_budget_bars(context) if context.mandate_status.state == "active" else []
    mandate = context.mandate_status.mandate
    summary = summarize_hook_mandate(mandate) if mandate and is_hook_mandate(mandate) else None
    return Page("mandate.html", {"bars": bars, "max_days": MAX_DAYS, "hook_summary": summary})


def show_revocation_form(context: RequestContext) -> Page | str:
    """Show the confirmation form, or redirect if there is no mandate."""
    if not context.mandate_status.mandate:
        return "./"
    return Page("revoke.html", {"is_log_empty": not context.backend.store.has_log()})


def revoke_mandate(context: RequestContext) -> str:
    """Revoke the mandate, provided that its digest equals the posted `digest`."""
    mandate = context.mandate_status.mandate
    if not mandate or mandate.digest != context.parameters.get("digest"):
        raise DocumentError(MANDATE_CHANGED_MESSAGE)
    context.backend.guard.revoke()
    return "./"
