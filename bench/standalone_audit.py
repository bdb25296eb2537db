"""Scores `audit` on labelled drafts: JSON Lines with `lang`, `label`, `text` and any `heading`.

Each is audited alone, as a loose Markdown file. A finding on the heading itself doesn't count.
"""

import argparse
import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from factsite.audit.standalone_files import StandaloneAuditor
from factsite.build.project import Project


def find_triggered_rules(auditor: StandaloneAuditor, case: dict[str, str]) -> set[str]:
    """Return the ids of the rules that report `case["text"]`, audited as a Markdown file."""
    heading = f"## {case['heading'].lstrip('# ')}\n\n" if case.get("heading") else ""
    findings = auditor.audit_file(
        "draft.md", (heading + case["text"]).encode(), datetime.now(UTC).date()
    )
    return {finding.rule for finding in findings if finding.line > heading.count("\n")}


def main() -> None:
    """Audit each labelled case in the input file, and print the rates."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--misses", action="store_true", help="print the wrong answers too")
    args = parser.parse_args()
    auditor = StandaloneAuditor(Project(Path(__file__).resolve().parents[1]).auditor)
    case_counts, reported_counts, contradiction_counts = (
        Counter[tuple[str, str]]() for _ in range(3)
    )
    for case in map(json.loads, args.file.read_text(encoding="utf-8").splitlines()):
        rules = find_triggered_rules(auditor, case)
        for group in ((case["label"], case["lang"]), (case["label"], "all")):
            case_counts[group] += 1
            reported_counts[group] += bool(rules)
            contradiction_counts[group] += bool(rules - {"unreviewed"})
        if args.misses and case["label"] == ("neutral" if rules else "contradicts"):
            print(case["label"], *rules, case.get("heading", ""), "|", case["text"])
    for group, count in sorted(case_counts.items()):
        print(
            *group,
            f"of {count}: {reported_counts[group]} stopped, "
            f"{contradiction_counts[group]} called wrong",
        )


if __name__ == "__main__":
    main()
