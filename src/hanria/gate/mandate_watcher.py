"""Detect when the mandate changes, expires or becomes unusable."""

from hanria.gate.upstream_connection import print_warning
from hanria.skill.errors import DocumentError
from hanria.skill.guard.guard import Guard
from hanria.skill.policy.mandate import Mandate


class MandateWatcher:
    """Track the active mandate. Not thread-safe: call only on the executor thread."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._last_mandate: Mandate | None = None
        self._last_error_message: str | None = None
        self._has_changed = False

    def get_active_mandate(self) -> Mandate | None:
        """Return the mandate, or None if it is unusable. Warn once about each new error.

        Any difference from the previous call counts as a change, even if it is reverted before
        the next `poll_change`.
        """
        try:
            mandate: Mandate | None = self._guard.load_mandate()
            error_message = (
                "it has expired" if mandate and self._guard.is_expired(mandate) else None
            )
        except (DocumentError, OSError) as error:
            error_message = str(error)
        if error_message and error_message != self._last_error_message:
            print_warning(f"No call is forwarded until there is a usable mandate: {error_message}.")
        mandate = None if error_message else mandate
        self._has_changed |= mandate is not self._last_mandate
        self._last_mandate, self._last_error_message = mandate, error_message
        return mandate

    def poll_change(self) -> bool:
        """Return whether the active mandate has changed since the previous poll."""
        self.get_active_mandate()
        has_changed, self._has_changed = self._has_changed, False
        return has_changed
