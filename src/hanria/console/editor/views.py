"""The editor's views: template choice, bounds, intent and review."""

import os
from collections.abc import Callable
from datetime import timedelta
from threading import Lock

from hanria.console import formatting
from hanria.console.approvers import find_approver_error
from hanria.console.backend import MANDATE_CHANGED_MESSAGE
from hanria.console.editor.drafts import (
    Draft,
    DraftSession,
    DraftStore,
    encode_mandate,
    load_templates,
)
from hanria.console.editor.fields import Json
from hanria.console.editor.forms import PAGE_SIZE, BoundsForm, IntentForm
from hanria.console.responses import Page, RequestContext
from hanria.skill.analysis.samples import generate_samples
from hanria.skill.analysis.semantic_diff import compare_mandates
from hanria.skill.constants import MANDATE_VERSION
from hanria.skill.errors import DocumentError, Problem, quote_text
from hanria.skill.hook.permits import permit_line
from hanria.skill.policy.clause_editing import replace_clauses
from hanria.skill.policy.mandate import Mandate, MandateError
from hanria.skill.policy.renewal import MAX_DAYS, replace_expiry
from hanria.skill.policy.shadowing import ShadowingProblem
from hanria.skill.policy.templates import DEFAULT_LIFETIME, compute_expiry
from hanria.skill.policy.unmatchable import UnmatchableValues
from hanria.skill.policy.validation import Validation

# Keys kept when a template replaces the clauses. Budget totals are keyed by `mandate_id`.
_PRESERVED_KEYS = ("mandate_id", "issued_by", "approvers", "requires_human", "intent")
_MAX_CLAUSE_MOVES = 100


class EditorViews:
    """The views that share the draft store."""

    def __init__(self) -> None:
        self._drafts = DraftStore()
        self._edit_lock = Lock()

    def show_templates(self, context: RequestContext) -> Page:
        """Show the templates that a draft can start from."""
        return Page("grant.html", {"templates": load_templates()})

    def create_draft(self, context: RequestContext) -> str:
        """Create a draft from the template named by `from`, or else from the current mandate."""
        mandate_status, template_name = context.mandate_status, context.parameters.get("from", "")
        if mandate_status.state == "unreadable":
            raise DocumentError(mandate_status.error)
        if template := load_templates().get(template_name):
            current_document = (
                _create_draft_from_current(context).parse_document() if mandate_status.data else {}
            )
            template |= {
                key: current_document[key] for key in _PRESERVED_KEYS if key in current_document
            }
            draft = Draft.parse_bytes(encode_mandate(template), mandate_status.data)
        else:
            draft = _create_draft_from_current(context)
            is_inactive = mandate_status.state in ("expired", "revoked", "replaced")
            if is_inactive or not draft.mandate.not_valid_after:
                draft = Draft.parse_bytes(
                    replace_expiry(draft.data, compute_expiry(DEFAULT_LIFETIME)), draft.base
                )
        return f"bounds?draft={self._drafts.add_draft(draft)}"

    def create_renewal_draft(self, context: RequestContext) -> str:
        """Create a draft that expires in `days`. Without `days`, it is unchanged, for signing."""
        draft = _create_draft_from_current(context)
        if "days" in context.parameters:
            if not 1 <= (days := context.get_integer("days")) <= MAX_DAYS:
                raise DocumentError(f"Give a number of days from 1 to {MAX_DAYS:,}")
            draft = Draft.parse_bytes(
                replace_expiry(draft.data, compute_expiry(timedelta(days))), draft.base
            )
        return f"review?draft={self._drafts.add_draft(draft)}"

    def create_permit_draft(self, context: RequestContext) -> str:
        """Create a draft that permits the shell command `line`, as `hook permit` would."""
        if not (line := context.parameters.get("line", "").strip()):
            raise DocumentError("Type a command to let pass")
        draft = _create_draft_from_current(context)
        guard_paths = context.backend.guard.list_protected_paths()
        subdirectory = os.path.expanduser(context.parameters.get("directory", ""))
        directory = os.path.normpath(os.path.join(os.path.dirname(guard_paths[0]), subdirectory))
        document = permit_line(draft.parse_document(), line, directory, guard_paths)
        if document == draft.parse_document():
            raise DocumentError("That command passes already")
        draft = Draft.parse_bytes(replace_clauses(draft.data, document["clauses"]), draft.base)
        return f"review?draft={self._drafts.add_draft(draft)}"

    def show_bounds_form(self, context: RequestContext) -> Page | str:
        """Show one page of the bounds form."""
        session = self._get_session(context)
        return _intercept_outdated_draft(context, session, "bounds") or _build_form_page(
            "bounds", _build_bounds_form(context, session.draft), []
        )

    def submit_bounds(self, context: RequestContext) -> Page | str:
        """Apply the posted bounds form."""
        return self._submit_form(
            context, "bounds", lambda draft: _build_bounds_form(context, draft)
        )

    def show_intent_form(self, context: RequestContext) -> Page | str:
        """Show the intent form."""
        session = self._get_session(context)
        return _intercept_outdated_draft(context, session, "intent") or _build_form_page(
            "intent", IntentForm(session.draft), []
        )

    def submit_intent(self, context: RequestContext) -> Page | str:
        """Apply the posted intent form."""
        return self._submit_form(context, "intent", IntentForm)

    def show_review(self, context: RequestContext) -> Page | str:
        """Show the draft's changes, clauses and sample outcomes."""
        session = self._get_session(context)
        draft = session.draft
        return _intercept_outdated_draft(context, session, "review") or _build_review_page(
            context, draft
        )

    def grant_draft(self, context: RequestContext) -> Page | str:
        """Sign and save the draft, unless the mandate file changed after editing began."""
        session, current_data = self._get_session(context), context.mandate_status.data
        draft = session.draft  # Read before the id check, so no concurrent edit is signed.
        if session.is_granted and current_data == draft.data:
            return "./?done=granted"
        if response := _intercept_outdated_draft(context, session, "review", is_post=True):
            return response
        if current_data not in (draft.base, draft.data):
            return _build_review_page(context, draft)
        try:
            # With `current_data` as the base, a duplicate POST rewrites the same bytes.
            context.backend.grant_mandate(draft.data, current_data)
        except DocumentError as error:
            return _build_review_page(context, draft, str(error))
        session.draft, session.is_granted = draft, True
        return "./?done=granted"

    def _get_session(self, context: RequestContext) -> DraftSession:
        return self._drafts.get_session(context.parameters.get("draft", ""))

    def _submit_form(
        self,
        context: RequestContext,
        step: str,
        build_form: Callable[[Draft], BoundsForm | IntentForm],
    ) -> Page | str:
        """Apply the posted form and return the next URL, or else the form with its errors."""
        session = self._get_session(context)
        with self._edit_lock:
            if context.parameters == session.last_form:
                return session.last_redirect
            if response := _intercept_outdated_draft(context, session, step, is_post=True):
                return response
            form = build_form(session.draft)
            form.apply_form_data(context.parameters)
            if any(field.error for field in form.fields):
                return _build_form_page(step, form, [], 422)
            try:
                if context.parameters.get("then") == "reorder":
                    _move_shadowed_clauses(form.document)
                draft = session.draft.replace_document(form.document)
                problems = _find_new_unmatchable_values(session.draft.mandate, draft.mandate)
            except MandateError as error:
                problems = list(error.problems)
            except DocumentError as error:
                return _build_form_page(step, form, [f"The mandate can't be saved: {error}."], 422)
            if problems:
                messages = [
                    _format_problem(problem, form.document) for problem in problems[:PAGE_SIZE]
                ]
                page = _build_form_page(step, form, messages, 422)
                page.variables["can_reorder"] = isinstance(problems[0], ShadowingProblem)
                return page
            session.draft, session.last_form = draft, context.parameters
            session.last_redirect = _get_next_url(context, form, session.draft_id)
            return session.last_redirect


def _intercept_outdated_draft(
    context: RequestContext, session: DraftSession, step: str, *, is_post: bool = False
) -> Page | str | None:
    """Return a response if the requested draft is granted or superseded, otherwise None."""
    if session.is_granted:
        variables = {
            "is_present": context.mandate_status.data == session.draft.data,
            "is_post": is_post,
        }
        return Page("granted.html", variables, 409 if is_post else 200)
    if context.parameters["draft"] == session.draft_id:
        return None
    url = f"{step}?draft={session.draft_id}&page={context.get_integer('page')}"
    return f"{url}&outdated=1" if is_post else url


def _get_next_url(context: RequestContext, form: BoundsForm | IntentForm, draft_id: str) -> str:
    button = context.parameters.get("then")
    if isinstance(form, IntentForm):
        return f"{'bounds' if button == 'back' else 'review'}?draft={draft_id}"
    if button == "turn":
        return f"bounds?draft={draft_id}&page={context.get_integer('turn')}"
    if form.add_tool_field.value or button in ("stay", "reorder"):
        return f"bounds?draft={draft_id}&page={form.page_index}"
    return f"intent?draft={draft_id}"


def _build_bounds_form(context: RequestContext, draft: Draft) -> BoundsForm:
    return BoundsForm(draft, context.get_integer("page"), context.backend.signers_path)


def _build_review_page(context: RequestContext, draft: Draft, error: str = "") -> Page:
    backend, current_mandate = context.backend, context.mandate_status.mandate
    is_stale = (
        draft.base != context.mandate_status.data or context.mandate_status.state == "unreadable"
    )
    document = draft.parse_document()
    warnings = [
        _format_problem(warning, document) for warning in Validation(document).warnings[:PAGE_SIZE]
    ]
    if approver_error := find_approver_error(draft.mandate.approvers, backend.signers_path):
        warnings.append(f"{approver_error}.")
    is_changed = current_mandate and current_mandate.digest != draft.mandate.digest
    statuses = backend.list_open_statuses(context.mandate_status) if is_changed else []
    variables = {
        "mandate": draft.mandate,
        "changes": compare_mandates(current_mandate, draft.mandate)
        if current_mandate and not is_stale
        else None,
        "samples": generate_samples(draft.mandate),
        "warnings": warnings,
        "voided_request_count": statuses.count("pending"),
        "voided_answer_count": len(statuses) - statuses.count("pending"),
        "key_error": backend.find_missing_key_error(draft.data, draft.base),
        "is_stale": is_stale,
        "error": MANDATE_CHANGED_MESSAGE if is_stale else error,
    }
    return Page("review.html", variables, 409 if variables["error"] else 200)


def _find_new_unmatchable_values(old_mandate: Mandate, new_mandate: Mandate) -> list[Problem]:
    """Return the unmatchable values that the edit introduced. Existing ones remain warnings."""

    def find_problems(mandate: Mandate) -> list[Problem]:
        unmatchable_values = UnmatchableValues(mandate)
        return [
            problem
            for clause in mandate.clauses
            for problem in unmatchable_values.find_problems(clause)
        ]

    existing_messages = {problem.message for problem in find_problems(old_mandate)}
    return [
        problem
        for problem in find_problems(new_mandate)
        if problem.message not in existing_messages
    ]


def _create_draft_from_current(context: RequestContext) -> Draft:
    mandate, data = context.mandate_status.mandate, context.mandate_status.data
    if not (mandate and data):
        raise DocumentError("There is no mandate to start from. Choose a template under Grant")
    return Draft(data, mandate, data)


def _build_form_page(step: str, form: object, problems: list[str], status_code: int = 200) -> Page:
    variables = {"form": form, "problems": problems, "page_size": PAGE_SIZE, "can_reorder": False}
    return Page(f"{step}.html", variables, status_code)


def _move_shadowed_clauses(document: Json) -> None:
    """Move each restriction above the earlier clause that takes precedence over it."""
    clauses = document["clauses"]
    for _ in range(_MAX_CLAUSE_MOVES):
        try:
            Mandate.from_dict(document | {"schema_version": MANDATE_VERSION})
        except MandateError as error:
            if isinstance(problem := error.problems[0], ShadowingProblem):
                clause = clauses.pop(problem.shadowed_clause.index)
                clauses.insert(problem.earlier_clause.index, clause)
                continue
        return


def _format_problem(problem: Problem, document: Json) -> str:
    """Format `problem`, with its JSON path replaced by the name that the form uses."""
    if isinstance(problem, ShadowingProblem):
        earlier, shadowed = problem.earlier_clause, problem.shadowed_clause
        return (
            f"“{earlier.id}” comes first, so it would decide some actions that “{shadowed.id}” "
            f"says are “{formatting.OUTCOME_LABELS[shadowed.effect]}”. The first rule that fits "
            f"wins: move “{shadowed.id}” above it, or narrow one of the two."
        )
    match problem.json_path:
        case ("clauses", int(index), *_):
            name = quote_text(document["clauses"][index]["id"])
            subject = "The rule" if name in problem.message else f"The rule {name}"
        case ("clauses",):
            subject = "The list of rules"
        case ("not_valid_after",):
            subject = "The last day"
        case (*_, key):
            subject = f"“{key}”"
        case _:
            subject = "The mandate"
    return f"{subject} {problem.message}. {problem.hint}."
