"""Run all mandate and log I/O on one worker thread, so that the event loop never blocks."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, NamedTuple


class _Job(NamedTuple):
    key: object
    function: Callable[[], Any]
    on_success: Callable[[Any], None]
    on_error: Callable[[Exception], None]


class SerialExecutor:
    """Run one job at a time, in order. Callbacks run on the event loop, between jobs."""

    def __init__(self) -> None:
        self._queued_jobs: dict[object, _Job] = {}
        self._running_job: _Job | None = None  # None while a cancelled job is still running.
        self._is_busy = False
        self._worker_queue = SimpleQueue[tuple[asyncio.AbstractEventLoop, Callable[[], Any]]]()
        # A `ThreadPoolExecutor` is joined at exit, which would block while the log is locked.
        Thread(target=self._run_worker, daemon=True).start()

    def submit_job[T](
        self,
        key: object,
        function: Callable[[], T],
        on_success: Callable[[T], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        """Queue `function`, replacing any queued job with the same `key`."""
        self._queued_jobs[key] = _Job(key, function, on_success, on_error)
        self._start_next_job()

    def cancel_job(self, key: object) -> None:
        """Cancel the job with `key`. A running job completes, but its callbacks are skipped."""
        self._queued_jobs.pop(key, None)
        if self._running_job and self._running_job.key is key:
            self._running_job = None

    def _start_next_job(self) -> None:
        if self._queued_jobs and not self._is_busy:
            job = self._queued_jobs.pop(next(iter(self._queued_jobs)))
            self._running_job, self._is_busy = job, True
            self._worker_queue.put((asyncio.get_running_loop(), job.function))

    def _run_worker(self) -> None:
        while True:
            self._run_job(*self._worker_queue.get())

    def _run_job(self, loop: asyncio.AbstractEventLoop, function: Callable[[], Any]) -> None:
        try:
            completion: tuple[object, Exception | None] = function(), None
        except Exception as error:
            completion = None, error
        with suppress(RuntimeError):  # The event loop is closed.
            loop.call_soon_threadsafe(self._complete_job, *completion)

    def _complete_job(self, result: object, error: Exception | None) -> None:
        job, self._running_job = self._running_job, None
        try:
            if job and error:
                job.on_error(error)
            elif job:
                job.on_success(result)
        finally:
            self._is_busy = False
            self._start_next_job()
