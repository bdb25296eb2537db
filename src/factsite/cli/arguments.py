"""The arguments of `hanria-site`. This module doesn't import the generator, so `--help` is fast."""

import argparse
import re
from datetime import UTC, date, datetime
from pathlib import Path

from factsite.cli.diagnostics_output import OUTPUT_FORMATS
from factsite.facts.conditions import ConditionError, parse_change

_COMMAND_DESCRIPTIONS = {
    "build": "render, audit, and only then publish (the default)",
    "audit": "audit an output directory, a deployed site, or standalone HTML, Markdown and text",
    "review": "show the passages that need review, and accept them",
    "what-if": "build and audit the site as if some facts had changed, and publish nothing",
    "diff": "compare the facts and claims with those of an earlier site",
    "translate": "update the catalogs and list untranslated messages",
    "init": "write facts.yaml from a repository's package manifest, and check its documents",
    "check": "find previous values of the tracked facts in a repository's documents",
    "serve": "preview on this machine, with live reload",
    "new": "create a site in a directory",
    "import": "create a site from a mkdocs.yml or a directory of Markdown",
    "upgrade": "migrate a site that an earlier release created",
}


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    """Parse `argv`, or exit with code 2."""
    args = _build_parser().parse_args(_move_command_first(argv))
    args.explicit_today, args.today = args.today, args.today or datetime.now(UTC).date()
    return args


def _move_command_first(argv: list[str]) -> list[str]:
    """Reorder `argv` for argparse: global options may precede the command, `build` by default."""
    index = 0
    while argv[index : index + 1] in (["--root"], ["--today"]):
        index += 2
    if index < len(argv) and (argv[index] in ("-h", "--help") or not argv[index].startswith("-")):
        return [argv[index], *argv[:index], *argv[index + 1 :]]
    return ["build", *argv]


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date such as 2027-01-31") from None


def _parse_fact_change(text: str) -> tuple[str, str]:
    try:
        return parse_change(text)
    except ConditionError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parse_port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port, from 0 to 65535")
    return int(text)


def _parse_base_url(text: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?(/[\w.~%-]+)*/?", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a URL such as https://example.com/docs")
    return text


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Build the site from its facts, and audit it.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    subparsers = {
        name: commands.add_parser(name, help=description, description=description)
        for name, description in _COMMAND_DESCRIPTIONS.items()
    }
    for subparser in subparsers.values():
        subparser.add_argument(
            "--root", type=Path, default=Path(), metavar="DIR", help="the sources"
        )
        subparser.add_argument(
            "--today",
            type=_parse_date,
            metavar="YYYY-MM-DD",
            help="the date for expiry checks, and of a change that facts.lock doesn't have yet",
        )
    for name in ("build", "audit"):
        subparsers[name].add_argument(
            "--format", choices=OUTPUT_FORMATS, default="text", help="of the findings"
        )
        subparsers[name].add_argument("--strict", action="store_true", help="fail on warnings too")
    for name, description in (
        ("build", "where the site will be served"),
        ("serve", "its path is used"),
    ):
        subparsers[name].add_argument(
            "--base-url", type=_parse_base_url, metavar="URL", help=description
        )
    subparsers["build"].add_argument(
        "--out", type=Path, metavar="DIR", help="default: dist, in the root"
    )
    subparsers["build"].add_argument("--no-audit", action="store_true", help="publish unaudited")
    subparsers["audit"].add_argument(
        "paths", nargs="*", metavar="PATH", help="or a URL; default: dist"
    )
    subparsers["audit"].add_argument(
        "--timeout", type=float, default=20, metavar="SECONDS", help="for each file of a URL"
    )
    _add_review_options(subparsers["review"])
    _add_check_options(subparsers["check"])
    subparsers["init"].set_defaults(
        paths=[], format="text", strict=False, fix=False, update_baseline=False
    )
    subparsers["serve"].add_argument(
        "--port", type=_parse_port, default=8000, help="0 picks a free one"
    )
    subparsers["serve"].add_argument(
        "--no-reload", action="store_true", help="build once, add no script"
    )
    subparsers["serve"].add_argument(
        "--if",
        dest="changes",
        type=_parse_fact_change,
        action="append",
        default=[],
        metavar="FACT=VALUE",
        help="show the site with this fact changed; can be repeated",
    )
    subparsers["what-if"].add_argument(
        "changes",
        nargs="*",
        type=_parse_fact_change,
        metavar="FACT=VALUE",
        help="default: all of `rehearse`",
    )
    subparsers["what-if"].add_argument(
        "--out", type=Path, metavar="DIR", help="keep the result there"
    )
    subparsers["what-if"].add_argument("--format", choices=OUTPUT_FORMATS, default="text")
    subparsers["diff"].add_argument(
        "old", metavar="OLD", help="a URL, an output directory or a git revision"
    )
    subparsers["new"].add_argument(
        "directory", type=Path, metavar="DIR", help="a new or empty directory"
    )
    subparsers["new"].add_argument(
        "--blank", action="store_true", help="a small site for any product, not a copy of this one"
    )
    _add_import_options(subparsers["import"], subparsers["translate"])
    return parser


def _add_check_options(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="default: every document in the root"
    )
    add_argument(
        "--format", choices=(*OUTPUT_FORMATS, "sarif"), default="text", help="of the findings"
    )
    add_argument("--strict", action="store_true", help="fail on warnings too")
    add_argument(
        "--fix", action="store_true", help="rewrite versions and names that are unambiguous"
    )
    add_argument("--update-baseline", action="store_true", help="accept the current findings")


def _add_import_options(
    import_parser: argparse.ArgumentParser, translate_parser: argparse.ArgumentParser
) -> None:
    add_argument = import_parser.add_argument
    add_argument(
        "source", type=Path, metavar="SOURCE", help="a mkdocs.yml, or a directory of Markdown"
    )
    add_argument("directory", type=Path, metavar="DIR", help="a new or empty directory")
    add_argument(
        "--url", type=_parse_base_url, help="the site's URL; default: `site_url` of mkdocs.yml"
    )
    add_argument("--format", choices=("text", "json"), default="text", help="of the report")
    translate_parser.add_argument(
        "--import",
        dest="import_source",
        nargs=2,
        metavar=("LANGUAGE", "DIR"),
        help="fill that language's catalog from a directory of translated Markdown",
    )


def _add_review_options(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "--accept",
        nargs="+",
        action="extend",
        default=[],
        metavar="ID",
        help="record these as true today",
    )
    add_argument(
        "--accept-all", action="store_true", help="record new and edited passages as true today"
    )
    add_argument(
        "--if",
        dest="changes",
        action="append",
        default=[],
        metavar="FACT=VALUE",
        help="list or accept for the scenario with this change; repeat it for more changes",
    )
    add_argument(
        "--any",
        nargs="*",
        metavar="FACT",
        help="they are true for any value of these facts, or of all",
    )
    add_argument(
        "--rehearsed",
        nargs="*",
        type=int,
        metavar="N",
        help="list or accept for today (0) and each `rehearse` scenario, or for those numbered",
    )
    add_argument(
        "--as-before", action="store_true", help="reuse their records from before an edit or move"
    )
    add_argument(
        "--withdraw", nargs="+", default=[], metavar="ID", help="delete their review records"
    )
    add_argument(
        "--prune", action="store_true", help="delete the records of passages that are gone"
    )
    add_argument(
        "--in", dest="paths", nargs="+", default=[], metavar="PATH", help="only these sources"
    )
    add_argument("--by", metavar="NAME", help="the reviewer; default: your login")
    add_argument("--format", choices=("text", "json"), default="text", help="of the list")
