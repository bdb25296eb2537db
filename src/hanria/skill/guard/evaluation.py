"""The evaluation of one call: first against the mandate, then against budgets and approvals."""

from __future__ import annotations

from ..constants import Outcome
from ..credentials import scanner as credentials
from ..errors import quote_text
from ..log.masking import mask_outcome
from ..strict_json import compute_action_digest, encode_canonical_json
from . import budgets
from .call import Call, Ruling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from typing import Any

    from ..log.records import AnswerRecord, ChargeRecord, EntryBody, GuardRecord, RequestRecord
    from ..policy.clauses import Clause
    from ..policy.mandate import Mandate
    from .store import Store

_SEVERITY_BY_OUTCOME = {Outcome.PERMIT: 0, Outcome.ESCALATE: 1, Outcome.DENY: 2, Outcome.ERROR: 3}


class Evaluation:
    """A call under a mandate. `ruling` is the result before budgets and approvals apply.

    `counted` is false if there is no log to track budgets. A clause with limits then escalates.
    """

    def __init__(self, mandate: Mandate, call: Call, now: datetime, counted: bool) -> None:
        self.mandate, self.call, self.now = mandate, call, now
        self._action_rulings = [
            Ruling(mandate.check(action, now, counted=counted), action) for action in call.actions
        ]
        aliases = [Ruling(mandate.check(alias, now, counted=True), alias) for alias in call.aliases]
        restrictions = [alias for alias in aliases if alias.clause and not alias]
        ruling = max(
            self._action_rulings + restrictions, key=lambda item: _SEVERITY_BY_OUTCOME[item.outcome]
        )
        if call.denial is not None and ruling.outcome != Outcome.ERROR:
            if not mandate.is_expired(now):
                ruling = _override_decision(
                    ruling, Outcome.DENY, call.denial, clause=None, clause_note=None
                )
        elif call.doubts and ruling.outcome in (Outcome.PERMIT, Outcome.ESCALATE):
            reason = ruling.reason
            if ruling:
                reason = f"Clause {quote_text(ruling.clause or '')} would permit this call."
            reason += f" It isn't certain what the call does: {call.doubts[0]}."
            ruling = _override_decision(ruling, Outcome.ESCALATE, reason)
        self.ruling = ruling

    def apply_log_state(self, store: Store, signers_path: str | None) -> tuple[Ruling, GuardRecord]:
        """Apply budgets and answers. Return the final ruling, and the fields to log with it."""
        if self.ruling.outcome == Outcome.DENY:
            return self.ruling, {}
        ruling, charges = self._apply_budgets(store)
        record: GuardRecord = {}
        if ruling:
            record["charges"] = [charge.to_record() for charge in charges]
        needs_request = not ruling and not self.call.host_asks
        if not (needs_request or store.checkpoint.answers):
            return ruling, record

        from . import approvals

        call_hmac = approvals.compute_call_hmac(store, self.mandate, self.call)
        answer = approvals.find_unused_response(store, call_hmac, self.now.timestamp())
        if answer and (signers_path is None or approvals.is_signed(answer, signers_path)):
            return self._apply_answer(ruling, answer)
        if not needs_request:
            return ruling, record
        payload = self.call.whole
        if problems := credentials.find_credential_problems(
            payload, encode_canonical_json(payload)
        ):
            reason = f"A call that waits for approval is stored, so this is refused: {problems[0]}"
            return _override_decision(
                ruling, Outcome.DENY, reason, clause=None, clause_note=None
            ), {}
        request: RequestRecord
        if pending_request := store.pending_requests.find_request(call_hmac):
            request = {"id": pending_request["id"], "call": call_hmac, "step": "repeated"}
        else:  # An answer without a valid signature reopens its request under the same id.
            request_id = answer["id"] if answer else store.pending_requests.generate_id()
            request = {"id": request_id, "call": call_hmac, "step": "opened"}
        approvals.add_server_fields(request, store, self.call)
        ruling = _override_decision(ruling, Outcome.ESCALATE, ruling.reason, approval=request["id"])
        if request["step"] == "opened":
            ruling = ruling._replace(new_request_reason=self._summarize_escalation(ruling))
        return ruling, {"request": request}

    def _summarize_escalation(self, ruling: Ruling) -> str:
        """Return the cause of `ruling`. Unlike `ruling.reason`, it quotes no argument."""
        clause = quote_text(ruling.clause or "")
        if self.call.definition_change:
            return "The server has changed this tool's definition."
        if self.ruling:
            return f"The call would exceed a budget of clause {clause}."
        if all(self._action_rulings) and self.call.doubts:
            return "It isn't certain what the call does."
        return f"Clause {clause} requires approval." if ruling.clause else "No clause matches."

    def _apply_budgets(self, store: Store) -> tuple[Ruling, list[budgets.Charge]]:
        permits = [ruling for ruling in self._action_rulings if ruling]
        charges = budgets.group_charges(
            (self._get_clause(permit), permit.action) for permit in permits
        )
        timestamp = self.now.timestamp()
        for charge in charges:
            reason = budgets.find_exceeded_limit(self.mandate, charge, store.charges, timestamp)
            if reason and not self.ruling:
                reason = f"{self.ruling.reason} {reason}"
                return _override_decision(self.ruling, Outcome.ESCALATE, reason), charges
            if reason:
                permit = next(permit for permit in permits if permit.clause == charge.clause.id)
                return _override_decision(permit, Outcome.ESCALATE, reason), charges
        return self.ruling, charges

    def _get_clause(self, permit: Ruling) -> Clause:
        action = permit.decision.action
        if not (clause := action and self.mandate.find_matching_clause(action.operation)):
            raise ValueError("`permit` has no matching clause")
        return clause

    def _list_charged_clauses(self, ruling: Ruling) -> list[Clause]:
        """Return the clauses that the action of `ruling` is charged to if it is approved."""
        clauses = set(self.mandate.find_budgeted_clauses(ruling.action))
        if ruling:
            clauses.add(self._get_clause(ruling))
        return sorted(clauses, key=lambda clause: clause.index)

    def _apply_answer(self, ruling: Ruling, answer: AnswerRecord) -> tuple[Ruling, GuardRecord]:
        request: RequestRecord = {"id": answer["id"], "call": answer["call"], "step": "used"}
        approver = quote_text(answer["by"])
        note = f" Their note: {answer['note']}" if answer["note"] else ""
        if answer["verdict"] == "deny":
            request["step"] = "refused"
            reason = f"{approver} refused this.{note}"
            ruling = _override_decision(ruling, Outcome.DENY, reason, approval=answer["id"])
            return ruling, {"request": request}
        reason = f"{approver} approved this, once.{note}"
        ruling = _override_decision(ruling, Outcome.PERMIT, reason, approval=answer["id"])
        return ruling, {"request": request, "charges": self.build_approval_charges()}

    def build_approval_charges(self) -> list[ChargeRecord]:
        """Return the charges to log for the call once a person approves it."""
        charges = budgets.group_charges(
            (clause, ruling.action)
            for ruling in self._action_rulings
            for clause in self._list_charged_clauses(ruling)
        )
        return [charge.to_record() for charge in charges]

    def build_log_fields(self, ruling: Ruling) -> tuple[EntryBody, list[Any] | None]:
        """Return the redacted `action` and `outcome`, and all actions if there are others."""
        actions, redact = self.call.actions, self.call.shown
        is_single = len(actions) == 1 and actions[0] is ruling.action
        original_actions = [ruling.action] if is_single else [ruling.action, *actions]
        redacted: Any = list(map(redact, original_actions)) if redact else original_actions
        if redact or self.call.aliases or self.ruling.outcome == Outcome.DENY:
            # Scan the originals too: the keyword that identifies a secret may have been redacted.
            has_credential = any(item.decision.found_credential for item in self._action_rulings)
            masked: Any = credentials.mask_credentials(
                [redacted, list(actions) if has_credential else []]
            )
            redacted = masked[0]
        is_complete = (
            redacted is original_actions
            or compute_action_digest(redacted[0]) == ruling.decision.action_digest
        )
        outcome = ruling.to_dict()
        if not (ruling and is_complete):  # A permit contains only text that was already scanned.
            outcome = mask_outcome(outcome, is_complete)
        return {"action": redacted[0], "outcome": outcome}, None if is_single else redacted[1:]


def _override_decision(ruling: Ruling, outcome: Outcome, reason: str, **fields: Any) -> Ruling:
    """Return a copy of `ruling` with another outcome, reason and other `Decision` fields."""
    decision = ruling.decision._replace(outcome=outcome, reason=reason, **fields)
    return Ruling(decision, ruling.action)
