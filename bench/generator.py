"""Time the build beside Zensical, MkDocs and Hugo, and print each row as a ratio of medians.

The contenders take turns on the same pages. The generator also writes a Markdown alternate of each
page and the search index, and audits its output. peers.py has the peers' configuration.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.request import urlopen

import sites
from corpus import write_corpus
from peers import create_peer_site, install_peers
from sites import BUILD_COMMAND, clear_build_state, create_generator_site

type Preparation = Callable[[Path], None]

PAGE_COUNT = 1000


class Cost(NamedTuple):
    """The resources that one process used."""

    seconds: float
    cpu_seconds: float  # Including worker processes.
    megabytes: float  # Peak RSS of the largest process.


class Contender(NamedTuple):
    """A site, the untimed step before each of its builds, and its build command."""

    root: Path
    prepare: Preparation = clear_build_state
    command: list[str] = BUILD_COMMAND


@dataclass
class Workspace:
    """The options of a run, and its sites, each created in `directory` on first use."""

    directory: Path
    run_count: int
    documentation_directories: list[Path]

    @cached_property
    def corpus(self) -> Path:
        """The directory of generated pages."""
        write_corpus(self.directory / "corpus", PAGE_COUNT)
        return self.directory / "corpus"

    @cached_property
    def blank_site(self) -> Path:
        """The blank site, with the generated pages."""
        return create_generator_site(self.directory / "blank", self.corpus, "--blank")

    @cached_property
    def hanria_site(self) -> Path:
        """HANRIA's site, with the generated pages."""
        return create_generator_site(self.directory / "hanria", self.corpus)

    def create_peer(self, peer: str, prepare: Preparation = clear_build_state) -> Contender:
        """Return a contender for a new project of `peer` with the generated pages."""
        root = create_peer_site(Path(tempfile.mkdtemp(dir=self.directory)), peer, self.corpus)
        return Contender(root, prepare, install_peers()[peer])


def measure_command(root: Path, prepare: Preparation, command: list[str]) -> Cost:
    """Call `prepare`, then time `command` in `root`. Exit with its output if it fails."""
    prepare(root)
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=root, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            output.seek(0)
            sys.exit(f"{output.read()}\n{command} failed in {root}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure_contenders(run_count: int, *contenders: Contender) -> list[Cost]:
    """Return the median cost of each contender over `run_count` interleaved rounds."""
    rounds = [[measure_command(*contender) for contender in contenders] for _ in range(run_count)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def warm_cache(*roots: Path) -> None:
    """Build each of `roots`, so that its next build is incremental."""
    for root in roots:
        measure_command(root, sites.change_nothing, BUILD_COMMAND)


def format_ratio(label: str, measured: float, baseline: float, unit: str = "s") -> str:
    """Return a row with the ratio of `measured` to `baseline`, and both values."""
    digits = 2 if unit == "s" else 0
    values = f"{measured:.{digits}f} / {baseline:.{digits}f} {unit}"
    return f"{label:62}{measured / baseline:6.2f}×  {values:18}"


def format_row(label: str, measured: Cost, baseline: Cost) -> str:
    """Return a row with the ratios of the wall times and of the CPU times."""
    cpu_ratio = measured.cpu_seconds / baseline.cpu_seconds
    return f"{format_ratio(label, measured.seconds, baseline.seconds)}CPU {cpu_ratio:.2f}×"


def measure_reload_seconds(root: Path, run_count: int) -> float:
    """Return the median time from saving a page until a long-polling client has fetched it."""
    command, times = [*BUILD_COMMAND, "serve", "--port", "0"], []
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(
                match[1] for line in server.stdout if (match := re.match(r"Serving (\S+)", line))
            )
            page_url = (
                url + str(sites.get_first_page(root).relative_to(root / "content"))[:-3] + "/"
            )
            for _ in range(run_count):
                time.sleep(0.3)
                html_before = urlopen(page_url).read().decode()
                sites.add_paragraph(root)
                start = time.perf_counter()
                build_id = re.search(r'data-build="(\w+)"', html_before)[1]
                urlopen(f"{url}.preview/build?{build_id}").read()
                html_after = urlopen(page_url).read().decode()
                times.append(time.perf_counter() - start)
                assert len(html_after) > len(html_before), "the page doesn't show the edit"
        finally:
            server.terminate()
    return median(times)


def measure_documentation(workspace: Workspace) -> Iterator[str]:
    """Yield a row for the cold build of each documentation directory, after `import`."""
    if not workspace.documentation_directories:
        yield "Real documentation: skipped, since no DIRECTORY was given."
    for index, source in enumerate(workspace.documentation_directories):
        root = workspace.directory / f"documentation-{index}"
        site = sites.import_generator_site(root / "imported", source)
        peer_site = create_peer_site(root / "peer", "Zensical", source, "content")
        peer = Contender(peer_site, command=install_peers()["Zensical"])
        costs = measure_contenders(workspace.run_count + 2, Contender(site), peer)
        page_count = len(list(source.rglob("*.md")))
        name = "/".join(source.resolve().parts[-2:])
        yield format_row(f"Cold, {name} ({page_count:,} pages), against Zensical", *costs)


def measure_cold_builds(workspace: Workspace) -> Iterator[str]:
    """Yield rows that compare cold builds of the generated pages with the peers' builds."""
    blank, hanria, zensical, mkdocs, hugo = measure_contenders(
        workspace.run_count,
        Contender(workspace.blank_site),
        Contender(workspace.hanria_site),
        *map(workspace.create_peer, ("Zensical", "MkDocs", "Hugo")),
    )
    label = f"Cold, {PAGE_COUNT:,} pages"
    yield format_row(f"{label} on the blank site, against Zensical", blank, zensical)
    yield format_row(f"{label} on the blank site, against Hugo", blank, hugo)
    yield format_row(f"{label} plus HANRIA's site, against MkDocs", hanria, mkdocs)
    yield format_row(f"{label} plus HANRIA's site, against Hugo", hanria, hugo)


def measure_edits(workspace: Workspace) -> Iterator[str]:
    """Yield rows for incremental builds of HANRIA's site with the generated pages."""
    edits = {
        "a paragraph is added": sites.add_paragraph,
        "a heading is added": sites.add_heading,
        "a static file is edited": sites.edit_static_file,
        "a translation is edited": sites.edit_translation,
    }
    warm_cache(site := workspace.hanria_site)
    hugo, *costs = measure_contenders(
        workspace.run_count + 2,
        workspace.create_peer("Hugo", sites.add_paragraph),
        *(Contender(site, edit) for edit in edits.values()),
    )
    for name, cost in zip(edits, costs, strict=True):
        yield format_row(f"After {name}, against Hugo", cost, hugo)
    seconds = measure_reload_seconds(site, workspace.run_count + 4)
    yield format_ratio("The preview, from saving to reload, against Hugo", seconds, hugo.seconds)


def measure_ledger(workspace: Workspace) -> Iterator[str]:
    """Yield rows that compare incremental builds with every page in the ledger, and with none."""
    site = create_generator_site(workspace.directory / "reviewed", workspace.corpus, "--blank")
    sites.add_pages_to_ledger(site)
    warm_cache(site, workspace.blank_site)
    for name, reviewed_edit, edit in (
        ("no change", sites.change_nothing, sites.change_nothing),
        ("an edit", sites.add_paragraph_and_accept, sites.add_paragraph),
    ):
        costs = measure_contenders(
            workspace.run_count + 2,
            Contender(site, reviewed_edit),
            Contender(workspace.blank_site, edit),
        )
        yield format_row(f"Every page in the ledger, against `about: []`: {name}", *costs)


def measure_scenarios(workspace: Workspace) -> Iterator[str]:
    """Yield rows that compare builds of HANRIA's site with and without its scenarios."""
    roots = [create_generator_site(workspace.directory / name, None) for name in ("all", "none")]
    sites.remove_scenarios(roots[1])
    for name, prepare in (("cold", clear_build_state), ("no change", sites.change_nothing)):
        costs = measure_contenders(
            workspace.run_count, *(Contender(root, prepare) for root in roots)
        )
        yield format_row(f"HANRIA's site, with scenarios against without: {name}", *costs)


def measure_growth(workspace: Workspace) -> Iterator[str]:
    """Yield rows that compare the blank site at 10 × `PAGE_COUNT` pages and at `PAGE_COUNT`."""
    large_site = create_generator_site(workspace.directory / "large", None, "--blank")
    write_corpus(large_site / sites.PAGES, 10 * PAGE_COUNT)
    for name, prepare in (("cold", clear_build_state), ("an edit", sites.add_paragraph)):
        large, small = measure_contenders(
            1, Contender(large_site, prepare), Contender(workspace.blank_site, prepare)
        )
        label = f"{10 * PAGE_COUNT:,} pages against {PAGE_COUNT:,}: {name}"
        yield format_row(label, large, small)
        yield format_ratio(f"{label}, peak memory", large.megabytes, small.megabytes, "MB")


ROW_GROUPS = {
    "documentation": measure_documentation,
    "cold": measure_cold_builds,
    "edit": measure_edits,
    "ledger": measure_ledger,
    "scenarios": measure_scenarios,
    "growth": measure_growth,
}
DEFAULT_ROW_GROUPS = ("documentation", "cold", "edit", "ledger")


def main() -> None:
    """Print the selected rows as they are measured."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directories", nargs="*", type=Path, metavar="DIRECTORY", help="real Markdown pages"
    )
    parser.add_argument(
        "--rows",
        nargs="+",
        choices=ROW_GROUPS,
        default=DEFAULT_ROW_GROUPS,
        help=f"default: {' '.join(DEFAULT_ROW_GROUPS)}",
    )
    parser.add_argument("--runs", type=int, default=3, help="of a cold build; quick work gets more")
    args = parser.parse_args()
    for directory in args.directories:
        if not directory.is_dir():
            parser.error(f"{directory} is not a directory")
    with tempfile.TemporaryDirectory() as temporary_directory:
        workspace = Workspace(Path(temporary_directory), args.runs, args.directories)
        # Enable bytecode caching, so that start-up time matches that of an installed package.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(workspace.directory / "bytecode")
        for name in args.rows:
            for row in ROW_GROUPS[name](workspace):
                print(row.rstrip(), flush=True)


if __name__ == "__main__":
    main()
