"""Time search on 1,000 pages: its share of a build, and a query on a throttled phone.

The phone is Chromium with Lighthouse's mobile settings: a CPU four times slower, 1.6 Mbit/s and
150 ms for each round trip. The preview server serves the site, compressed.
"""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from string import ascii_lowercase

from corpus import get_page_path, write_corpus
from playwright.sync_api import Browser, sync_playwright
from sites import BUILD_COMMAND, clear_build_state

PAGE_COUNT, RUN_COUNT = 1000, 3
NETWORK_CONDITIONS = {
    "offline": False,
    "latency": 150,
    "downloadThroughput": 200_000,
    "uploadThroughput": -1,
}
QUERIES = ("zeppelin", "amber", "sheet 637", "quarry zepp", "absentword")
MEASURE_QUERY_SCRIPT = """(query) => new Promise((resolve) => {
  const input = document.querySelector("search input");
  const status = document.querySelector("search [role=status]"), start = performance.now();
  new MutationObserver(() => status.textContent != "…" && resolve(performance.now() - start))
    .observe(status, { childList: true });
  input.value = query;
  input.dispatchEvent(new Event("input"));
})"""
LIST_TRANSFER_SIZES_SCRIPT = """performance.getEntriesByType("resource")
  .filter((entry) => entry.initiatorType == "fetch").map((entry) => entry.transferSize)"""


def create_site(root: Path) -> None:
    """Create the site. The corpus has few distinct words, so each page gets 150 of 20,000 more."""
    subprocess.run([*BUILD_COMMAND, "new", root, "--blank"], check=True, stdout=subprocess.DEVNULL)
    write_corpus(root / "content", PAGE_COUNT)
    rng = Random(0)
    words = ["".join(rng.choices(ascii_lowercase, k=4 + index % 7)) for index in range(20_000)]
    for index in range(PAGE_COUNT):
        with open(root / "content" / get_page_path(index), "a") as page:
            page.write(f"\n{' '.join(rng.sample(words, 150))}{' zeppelin' * (index == 737)}\n")


def measure_build(root: Path) -> float:
    """Return the CPU seconds of a build without the audit, including its workers."""
    command = [*BUILD_COMMAND, "build", "--no-audit", "--root", str(root)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"the build failed in {root}"
    return usage.ru_utime + usage.ru_stime


def print_build_times(source: Path) -> None:
    """Print the build times of `source` with and without search.

    Both copies use a bare layout, because the theme always has a search page.
    """
    roots = [source.with_name("indexed"), source.with_name("unindexed")]
    for root in roots:
        shutil.copytree(source, root)
        (root / "site/layouts").mkdir(parents=True, exist_ok=True)
        (root / "site/layouts/page.html").write_text("<main>{{ body }}</main>")
        for name in ("404.md", "index.md", "llms.txt.md"):
            (root / "content" / name).unlink()
    (roots[1] / "content/search.md").unlink()
    for case in ("Cold", "One page edited"):
        durations: dict[Path, list[float]] = {root: [] for root in roots}
        for run in range(RUN_COUNT):
            for root in roots:
                if case == "Cold":
                    clear_build_state(root)
                else:
                    with open(root / "content" / get_page_path(0), "a") as page:
                        page.write(f"\nA new word: word{run}.\n")  # This changes the index.
                durations[root].append(measure_build(root))
        indexed, unindexed = map(statistics.median, durations.values())
        print(f"{case}: {indexed:.2f} s of CPU time, and {unindexed:.2f} s without search")
    index_size = sum(file.stat().st_size for file in (roots[0] / "dist/search/index").iterdir())
    print(f"The whole index, uncompressed: {index_size // 1000} KB")


def measure_query(browser: Browser, url: str, query: str) -> tuple[float, str]:
    """Return the seconds that a first `query` takes, and a summary of its requests and results."""
    with browser.new_context(viewport={"width": 390, "height": 800}) as context:
        page = context.new_page()
        page.goto(f"{url}search/")
        session = context.new_cdp_session(page)
        session.send("Network.emulateNetworkConditions", NETWORK_CONDITIONS)
        session.send("Emulation.setCPUThrottlingRate", {"rate": 4})
        seconds = page.evaluate(MEASURE_QUERY_SCRIPT, query) / 1000
        sizes, status = (
            page.evaluate(LIST_TRANSFER_SIZES_SCRIPT),
            page.inner_text("search [role=status]"),
        )
        return seconds, f"{len(sizes)} requests, {sum(sizes) // 1000} KB. {status}"


@contextmanager
def serve_site(root: Path) -> Iterator[str]:
    """Run the preview server for `root`, and yield its URL."""
    command = [*BUILD_COMMAND, "serve", "--root", str(root), "--port", "0", "--no-reload"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            matches = (re.match(r"Serving (\S+)", line) for line in server.stdout or ())
            yield next(filter(None, matches))[1]
        finally:
            server.terminate()


def main() -> None:
    """Print the build times, then the median time of each query."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory, "site")
        create_site(root)
        print_build_times(root)
        with serve_site(root) as url, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for query in QUERIES:
                runs = [measure_query(browser, url, query) for _ in range(RUN_COUNT)]
                seconds, summary = statistics.median_low(runs)
                print(f"{query}: {seconds:.2f} s, {summary}")


if __name__ == "__main__":
    main()
