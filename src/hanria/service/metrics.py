"""The service's only telemetry: counters per UTC day. Labels are constants, never request data."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import Any, TextIO

_DAY_SECONDS = 86_400
# Matched in order, since "claude-code" also contains "claude".
_CLIENT_LABELS = {
    "claude-code": "claude-code",
    "claude": "claude-desktop",
    "cursor": "cursor",
    "visual studio code": "vscode",
    "vscode": "vscode",
    "inspector": "mcp-inspector",
}


def classify_client(name: str) -> str:
    """Map an MCP client's `name` to a fixed label."""
    name = name.lower()
    return next(
        (label for substring, label in _CLIENT_LABELS.items() if substring in name), "other"
    )


class DailyMetrics:
    """Counters that are written to `output` as one JSON line per UTC day."""

    def __init__(self, output: TextIO, clock: Callable[[], float] = time.time) -> None:
        self._output = output
        self._clock = clock
        self._begin_day()

    def _begin_day(self) -> None:
        self._day_end = (self._clock() // _DAY_SECONDS + 1) * _DAY_SECONDS
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._admitted_count = 0

    def rotate_counters(self) -> float:
        """Print and reset the counters if the UTC day has ended. Return the seconds to midnight."""
        if (now := self._clock()) >= self._day_end:
            self._print_counts()
            self._begin_day()
        return self._day_end - now

    def increment(self, *labels: str) -> None:
        """Increment the counter at the path `labels`."""
        self.rotate_counters()
        self._counts[labels] += 1

    def try_consume_quota(self, daily_limit: int) -> bool:
        """Count one request, and return whether today's total is within `daily_limit`."""
        self.rotate_counters()
        self._admitted_count += 1
        return self._admitted_count <= daily_limit

    @asynccontextmanager
    async def report_daily(self) -> AsyncIterator[None]:
        """Print the counters at each UTC midnight, even when idle, and on exit."""

        async def poll_clock() -> None:
            while True:
                # The system clock can be adjusted, so sleep for 60 seconds at most.
                await asyncio.sleep(min(self.rotate_counters(), 60))

        poll_task = asyncio.create_task(poll_clock())
        try:
            yield
        finally:
            poll_task.cancel()
            self.flush_counts()

    def flush_counts(self) -> None:
        """Print the current day's counters."""
        self.rotate_counters()
        self._print_counts()

    def _print_counts(self) -> None:
        day = datetime.fromtimestamp(self._day_end - _DAY_SECONDS, UTC).date()
        report: dict[str, Any] = {"day": day.isoformat()}
        for (*groups, leaf), count in sorted(self._counts.items()):
            node = report
            for group in groups:
                node = node.setdefault(group, {})
            node[leaf] = count
        with suppress(OSError):  # A closed output must not fail a check.
            self._output.write(json.dumps(report) + "\n")
            self._output.flush()
