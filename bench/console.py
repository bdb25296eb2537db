"""Time the console's pages, with a long log and many pending requests.

Usage: python bench/console.py [--entries 100000] [--pending 1000] [--rounds 5]

Each figure is the median CPU time of a request made in process, and the size of its response.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from itertools import count
from pathlib import Path

from log import MANDATE, build_refund_action, write_log
from starlette.testclient import TestClient

from hanria.console.app import create_app
from hanria.console.backend import ConsoleBackend


def main() -> None:
    """Write a log with pending requests, and time the console's pages."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("entries", 100_000), ("pending", 1000), ("rounds", 5)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        Path("m.json").write_text(json.dumps(MANDATE))
        write_log("log", args.entries, timedelta(days=14))
        backend, amounts = ConsoleBackend("m.json", "log", None, (), None), count(51)

        def open_request() -> str | None:
            return backend.guard.check(build_refund_action(str(next(amounts)))).approval

        requests = [open_request() for _ in range(args.pending)]
        app = create_app(backend)
        with closing(TestClient(app, "http://127.0.0.1")) as client:
            home = client.get(app.login_path).url

            def measure_page(name: str, url_path: str, prepare: Callable[[], object] = str) -> None:
                times = []
                for _ in range(args.rounds):
                    prepare()
                    start = time.process_time()
                    response = client.get(home.join(url_path))
                    times.append(time.process_time() - start)
                    assert response.is_success, response.text
                milliseconds, size = statistics.median(times) * 1000, len(response.content) / 1000
                print(f"{name:42}{milliseconds:8.1f} ms{size:8.1f} kB")

            print(f"{args.entries:,} entries, {args.pending:,} pending")
            measure_page("Mandate", "./")
            measure_page("Inbox", "inbox")
            measure_page("Inbox, after a new request", "inbox", open_request)
            measure_page("A request", f"request?id={requests[0]}")
            measure_page("Activity", "activity")
            measure_page("Activity, a search that finds nothing", "activity?words=nowhere")
            measure_page("Activity, a search that parses all rows", "activity?words=digest")
            measure_page(
                "The poll, when nothing has changed", f"pulse?seen={backend.compute_version()}"
            )


if __name__ == "__main__":
    main()
