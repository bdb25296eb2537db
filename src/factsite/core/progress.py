"""A progress line on stderr for long operations, shown only on a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator

_UPDATE_INTERVAL_SECONDS = 0.25  # Also the delay before the first update.


def show_progress[Item](items: Iterable[Item], total: int, verb: str, noun: str) -> Iterator[Item]:
    """Yield `items`, printing a line such as "Made 5 of 9 sources" that is erased at the end."""
    if not sys.stderr.isatty():
        yield from items
        return
    start_time = last_update = time.monotonic()
    try:
        for count, item in enumerate(items, start=1):
            if (now := time.monotonic()) > last_update + _UPDATE_INTERVAL_SECONDS:
                last_update = now
                _replace_line(f"{verb} {count:,} of {total:,} {noun}")
            yield item
    finally:
        if last_update != start_time:
            _replace_line("")


def _replace_line(line: str) -> None:
    print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
