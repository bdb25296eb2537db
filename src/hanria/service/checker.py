"""Evaluation, signing, metrics and the daily limit, shared by every protocol."""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from hanria.service import receipts
from hanria.service.descriptors.openapi import Json
from hanria.service.errors import CapacityError, InvalidParamsError, RequestError
from hanria.service.keys import KeyRing
from hanria.service.metrics import DailyMetrics
from hanria.service.request_parsing import require_fields
from hanria.skill import evaluate_documents, validate_mandate
from hanria.skill.constants import Outcome

MAX_INLINE_BODY_BYTES = 32 * 2**10
_LARGE_BODY_EXECUTOR = ThreadPoolExecutor(max_workers=1)


class Caller(NamedTuple):
    """Request metadata: the metric labels, and an upper bound on the body size."""

    route: str
    traffic_class: str  # "real", "probe" or "test".
    max_body_bytes: int

    async def run_job[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call `function`, in a thread if the body is large, to keep the event loop responsive."""
        if self.max_body_bytes <= MAX_INLINE_BODY_BYTES:
            return function(*arguments)
        return await asyncio.get_running_loop().run_in_executor(
            _LARGE_BODY_EXECUTOR, function, *arguments
        )


class Checker:
    """Evaluates documents and signs outcomes for one worker."""

    def __init__(self, key_ring: KeyRing, metrics: DailyMetrics, daily_limit: int | None) -> None:
        self.key_ring = key_ring
        self.metrics = metrics
        self._daily_limit = daily_limit

    async def check_action(
        self, documents: Any, caller: Caller, *, reject_credentials: bool = False
    ) -> Json:
        """Return the outcome, with a receipt unless it is `error`.

        With `reject_credentials`, raise InvalidParamsError if a document contains a credential.
        """
        self._admit_request(documents, ("mandate", "action"))
        decision = await caller.run_job(
            evaluate_documents, documents["mandate"], documents["action"]
        )
        outcome: Json = decision.to_dict()
        if reject_credentials and decision.found_credential:
            reason = f"The request contains secret material. {outcome['reason']}"
            raise InvalidParamsError("secret_material", reason)
        if decision.outcome == Outcome.ERROR:
            self.metrics.increment("errors", "action" if decision.mandate_digest else "mandate")
        else:
            assert decision.mandate_digest
            outcome["receipt"] = receipts.issue_receipt(
                self.key_ring, outcome, decision.mandate_digest
            )
        self.metrics.increment(
            "answers", caller.route, "check_action", decision.outcome, caller.traffic_class
        )
        return outcome

    async def validate_mandate(self, documents: Any, caller: Caller) -> Json:
        """Return the validation report for `documents["mandate"]`."""
        self._admit_request(documents, ("mandate",))
        report = await caller.run_job(validate_mandate, documents["mandate"])
        status = "valid" if report["valid"] else "invalid"
        self.metrics.increment(
            "answers", caller.route, "validate_mandate", status, caller.traffic_class
        )
        return report

    def record_request_error(self, error: RequestError) -> None:
        """Count `error` under `failures`."""
        self.metrics.increment("failures", *error.metric_group, error.metric_label)

    def _admit_request(self, documents: Any, fields: tuple[str, ...]) -> None:
        """Raise unless `documents` has exactly `fields` and the daily limit is not reached."""
        require_fields(documents, fields)
        if self._daily_limit is not None and not self.metrics.try_consume_quota(self._daily_limit):
            retry_after = math.ceil(self.metrics.rotate_counters())
            raise CapacityError("daily_limit", "The daily limit on checks is reached.", retry_after)
