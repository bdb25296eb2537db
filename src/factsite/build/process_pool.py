"""Map a function over source names, in forked worker processes when that is faster."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any
lazy import multiprocessing
lazy from concurrent.futures import ProcessPoolExecutor

from factsite.core.progress import show_progress

_MIN_PARALLEL_COUNT = 24  # For fewer names, starting workers costs more than it saves.
_MAX_WORKER_COUNT = 8
_MAX_CHUNK_SIZE = 25
_worker_function: Callable[[str], Any]  # Inherited through fork, so it needn't be picklable.


def map_in_processes[Result](
    function: Callable[[str], Result], names: list[str]
) -> dict[str, Result]:
    """Return `function(name)` for each of `names`, showing progress at a terminal."""
    results = show_progress(_iterate_results(function, names), len(names), "Made", "sources")
    return dict(zip(names, results, strict=True))


def _iterate_results[Result](
    function: Callable[[str], Result], names: list[str]
) -> Iterator[Result]:
    worker_count = min(os.process_cpu_count() or 1, _MAX_WORKER_COUNT)
    # Forking is unsafe while other threads run, such as the preview server's.
    if len(names) < _MIN_PARALLEL_COUNT or worker_count == 1 or _count_threads() > 1:
        yield from map(function, names)
        return
    fork_context = multiprocessing.get_context("fork")
    chunk_size = min(_MAX_CHUNK_SIZE, len(names) // _MIN_PARALLEL_COUNT)
    with ProcessPoolExecutor(worker_count, fork_context, _initialize_worker, (function,)) as pool:
        yield from pool.map(_call_worker_function, names, chunksize=chunk_size)


def _count_threads() -> int:
    """Count this process's threads, including those that `threading` did not start."""
    try:
        return len(os.listdir("/proc/self/task"))
    except OSError:  # No procfs, as on macOS.
        return len(sys._current_frames())


def _initialize_worker(function: Callable[[str], Any]) -> None:
    def exit_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)  # Otherwise the workers of a killed build would keep its output lock.

    global _worker_function
    _worker_function = function
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _call_worker_function(name: str) -> Any:
    return _worker_function(name)
