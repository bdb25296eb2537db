"""Build the site for hypothetical fact values, without touching the published output."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from factsite.build.cache import Cache
from factsite.build.pipeline import build_site
from factsite.build.project import Project
from factsite.compare.output_diff import OutputDiff, compare_outputs
from factsite.core.diagnostics import Finding
from factsite.facts.loader import apply_changes


class ScenarioResult(NamedTuple):
    """The result of building the site with `changes` applied to its facts."""

    changes: dict[str, str]
    output_diff: OutputDiff  # Relative to the site with unchanged facts.
    findings: list[Finding]
    output_directory: Path | None  # None if the output was discarded.


def build_scenarios(
    project: Project, scenarios: list[dict[str, str]], today: date, output_root: Path | None
) -> Iterator[ScenarioResult]:
    """Build and audit each of `scenarios`, which map fact paths to values.

    With `output_root`, one scenario's output is kept there, and several get a subdirectory each.
    """
    scenario_facts = [apply_changes(project.facts, changes, today) for changes in scenarios]
    cache = Cache()  # In memory, so that the project's cache file stays valid.
    with TemporaryDirectory(prefix="what-if-") as temporary_directory:
        baseline_directory = Path(temporary_directory, "baseline")
        baseline = Project(project.root, facts=project.facts, cache=cache)
        build_site(baseline, baseline_directory, today, audit=False, preview=True)
        for changes, facts in zip(scenarios, scenario_facts, strict=True):
            output_directory = output_root
            if output_root and len(scenarios) > 1:
                output_directory = output_root / _format_directory_name(changes)
            build_directory = output_directory or Path(temporary_directory, "scenario")
            scenario_project = Project(project.root, facts=facts, cache=cache)
            report = build_site(scenario_project, build_directory, today, preview=True)
            output_diff = compare_outputs(baseline_directory, build_directory)
            yield ScenarioResult(changes, output_diff, report.findings, output_directory)


def _format_directory_name(changes: dict[str, str]) -> str:
    return "+".join(re.sub(r"[^\w.=-]", "_", f"{path}={value}") for path, value in changes.items())
