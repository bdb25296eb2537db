"""The `audit` command: check an output directory, a deployed site or standalone files."""

import sys
from argparse import Namespace
from functools import cache, partial
from pathlib import Path

from factsite.build.pipeline import has_failures
from factsite.build.project import Project
from factsite.build.publish import reject_symlinked_output
from factsite.cli.claims_table import format_claims_table
from factsite.cli.commands import print_summary, write_job_summary
from factsite.cli.diagnostics_output import format_totals, print_findings
from factsite.core.diagnostics import Finding
from factsite.verify.deployment import audit_deployment, locate_deployment
from factsite.verify.http_client import FetchError
from factsite.verify.output_directory import (
    audit_output_directory,
    audit_standalone_files,
    get_built_base_url,
)


def run_audit_command(args: Namespace) -> int:
    """Audit each of `args.paths`. Return 0 on success, 1 on findings and 2 for a missing path."""
    findings: list[Finding] = []
    get_project, standalone_paths = (
        cache(partial(Project, args.root, today=args.explicit_today)),
        [],
    )
    if not args.paths:
        reject_symlinked_output(args.root.resolve(), args.root / "dist")
    for argument in args.paths or [str(args.root / "dist")]:
        # Use an absolute path: a relative path in a GitHub annotation is resolved from the site
        # root.
        path = Path(argument).resolve() if args.format == "github" else Path(argument)
        if argument.lower().startswith(("http://", "https://")):
            try:
                client, base_url = locate_deployment(argument, get_project(None), args.timeout)
            except FetchError as error:
                message = f"{error} Check the URL, and that the site is up."
                findings.append(Finding(argument, 1, "unreachable", "", message))
                continue
            project = get_project(base_url)
            report = audit_deployment(project, client, args.today)
        elif not path.exists():
            print(f"There is no {path}. Check the path, or build first.", file=sys.stderr)
            return 2
        elif built_url := get_built_base_url(path, get_project(None)):
            project = get_project(built_url)
            report = audit_output_directory(project, path, args.today)
            if args.format == "text":
                table = format_claims_table(
                    project.auditor, report.scans, markdown=False, absent=report.hidden_paths
                )
                print(table, end="\n\n")
        else:
            standalone_paths.append(path)
            continue
        findings += report.findings
        write_job_summary(args, project, report)
    findings += (
        audit_standalone_files(get_project(None), standalone_paths, args.today)
        if standalone_paths
        else ()
    )
    print_findings(findings, args.format, args.root)
    print_summary(args, f"Audited: {format_totals(findings)}.")
    return int(has_failures(findings, strict=args.strict))
