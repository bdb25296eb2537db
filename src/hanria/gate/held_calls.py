"""The timers and progress notifications of escalated calls that `--wait` holds."""

import time
from dataclasses import dataclass

from hanria.gate import jsonrpc
from hanria.gate.authorization import Escalation
from hanria.gate.upstream_connection import PendingRequest

_PROGRESS_INTERVAL_SECONDS = 2


@dataclass(slots=True)
class HeldCall:
    """An escalated request whose response is deferred until it is decided, or `deadline`."""

    pending: PendingRequest
    escalation: Escalation
    deadline: float
    next_progress_at: float = 0

    def report_progress(self) -> None:
        """Send a progress notification if one is due, and the client gave a progress token."""
        meta = jsonrpc.get_nested_object(self.pending.request, "params", "_meta")
        token, now = meta.get("progressToken"), time.monotonic()
        if not jsonrpc.is_request_id(token) or now < self.next_progress_at:
            return
        self.next_progress_at = now + _PROGRESS_INTERVAL_SECONDS
        message = f"HANRIA: waiting for the operator to decide {self.escalation.approval_id}."
        params = {"progressToken": token, "progress": self.pending.progress_offset}
        self.pending.progress_offset += 1
        self.pending.stream.put_frame(
            jsonrpc.build_message("notifications/progress", params | {"message": message})
        )
