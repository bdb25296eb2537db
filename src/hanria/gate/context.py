"""The configuration and state that all connections of a gate process share."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Protocol

from hanria.gate.executor import SerialExecutor
from hanria.gate.mandate_watcher import MandateWatcher
from hanria.gate.upstream_connection import Connector, print_warning
from hanria.skill.guard.call import Ruling, ServerIdentity
from hanria.skill.guard.guard import Guard
from hanria.skill.guard.notification import send_notification
from hanria.skill.policy.decision import Decision

_POLL_INTERVAL_SECONDS = 0.5
_MAX_NOTIFY_PROCESSES = 4


class WatchedProxy(Protocol):
    """The callbacks that `GateContext.run_watcher` invokes on each open proxy."""

    def fail_timed_out_requests(self) -> None:
        """Fail each request that has exceeded the gate's timeout."""

    def poll_held_calls(self) -> None:
        """Resume each held call that was decided, and end each that is past its deadline."""

    def notify_mandate_change(self) -> None:
        """Notify the clients that their lists have changed."""


@dataclass
class GateContext:
    """The gate's options, its executor and its open proxies."""

    guard: Guard
    connect: Connector
    server: ServerIdentity
    timeout: float
    allows_elicitation: bool = False
    agent: str | None = None  # None selects the name that each client reports.
    notify_command: str | None = None
    wait_seconds: float = 0  # How long an escalated call is held.
    proxies: set[WatchedProxy] = field(default_factory=set)
    executor: SerialExecutor = field(default_factory=SerialExecutor)

    def __post_init__(self) -> None:
        self.mandate_watcher = MandateWatcher(self.guard)
        self._notify_pool = ThreadPoolExecutor(_MAX_NOTIFY_PROCESSES)

    def notify_operator(self, ruling: Ruling, tool: str) -> None:
        """Run `notify_command` in the background for the request that `ruling` opened."""

        def run_command(command: str) -> None:
            server = self.server.name or self.server.summary
            if error_message := send_notification(command, ruling, server, tool):
                print_warning(error_message)

        if self.notify_command:
            self._notify_pool.submit(run_command, self.notify_command)

    async def run_watcher(self) -> None:
        """Poll for mandate changes, request timeouts and approval decisions until cancelled."""
        poll_change = self.mandate_watcher.poll_change
        self.executor.submit_job("initial poll", poll_change, lambda _: None, _report_error)
        while True:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            # A job replaces a queued job with its key, so polls don't queue up on a locked log.
            self.executor.submit_job("poll", poll_change, self._notify_proxies, _report_error)
            for proxy in list(self.proxies):
                proxy.fail_timed_out_requests()
                proxy.poll_held_calls()

    def _notify_proxies(self, has_changed: bool) -> None:
        for proxy in self.proxies if has_changed else ():
            proxy.notify_mandate_change()


def _report_error(error: Exception) -> None:
    print_warning(Decision.from_exception(error).reason)
