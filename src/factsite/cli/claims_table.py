"""Format the table that shows which claims each surface states."""

import posixpath
import re
from collections.abc import Collection, Mapping

from factsite.audit.auditor import Auditor
from factsite.audit.extract.archives import MEMBER_SEPARATOR
from factsite.audit.rules.links import convert_output_to_url_path, get_html_page_path
from factsite.audit.scan import Scan, flatten_scans

_LEGEND = "✓ stated for today's value   ✗ missing or stale   · not required"
_OTHER_CLAIMS_ROW, _OTHER_PAGES_COLUMN = "other", "other pages"
_MAX_PAGE_COLUMNS = 12


def format_claims_table(
    auditor: Auditor, scans: Mapping[str, Scan], *, markdown: bool, absent: Collection[str] = ()
) -> str:
    """Format one row for each global or multi-valued claim, and one row for all the others.

    `absent` lists output paths that exist only in other scenarios.
    """
    files, claims = flatten_scans(scans), auditor.facts.claims
    listed_claims = [
        claim.id for claim in claims.values() if claim.everywhere or len(claim.sentences) > 1
    ]
    columns = _group_files_by_column(auditor, files, absent)
    cells: dict[tuple[str, str], bool] = {}
    for column, paths in columns.items():
        for path in paths:
            required_claim_ids = auditor.required_claims.get_required_claims(path)
            invalid_claims = set(required_claim_ids)
            if path in files:
                invalid_claims = {
                    *auditor.required_claims.find_missing_claims(path, files),
                    *files[path].altered_claims,
                } - {""}
            for claim in {*required_claim_ids, *invalid_claims}:
                cell_key = (claim if claim in listed_claims else _OTHER_CLAIMS_ROW, column)
                cells[cell_key] = cells.get(cell_key, True) and claim not in invalid_claims
    labels = [(claim_id, claim_id, claims[claim_id].value) for claim_id in listed_claims]
    labels.append((_OTHER_CLAIMS_ROW, f"{len(claims) - len(listed_claims)} other claims", ""))
    symbols = {True: "✓", False: "✗", None: "·"}
    rows = [
        [label, value, *(symbols[cells.get((row, column))] for column in columns)]
        for row, label, value in labels
    ]
    return (
        _format_markdown_table(list(columns), rows)
        if markdown
        else _format_text_table(list(columns), rows)
    )


def _group_files_by_column(
    auditor: Auditor, files: Mapping[str, Scan], absent: Collection[str]
) -> dict[str, list[str]]:
    """Map column names to output paths.

    A page with more than three claims has its own column, shared with its Markdown alternate.
    """
    required_claims = auditor.required_claims
    claims_by_file, manifest = required_claims.claims_by_file, required_claims.manifest_path
    column_by_file = dict.fromkeys(required_claims.claims_by_generated_file, "cards") | {
        manifest: posixpath.basename(manifest)
    }
    for path in files:
        if MEMBER_SEPARATOR in path and (source_path := required_claims.get_member_source(path)):
            column_by_file[path] = column_by_file[source_path] = posixpath.basename(source_path)
    column_by_url = {
        convert_output_to_url_path(path): convert_output_to_url_path(path)
        for path in claims_by_file
        if len(claims_by_file[path]) > 3
    }
    if len(column_by_url) > _MAX_PAGE_COLUMNS:  # Merge each page's translations into one column.
        language_pattern = "|".join(map(re.escape, auditor.facts.translated_languages))
        column_by_url = {
            url_path: re.sub(f"/(?:{language_pattern})/", "/*/", url_path)
            for url_path in column_by_url
        }
    columns: dict[str, list[str]] = {
        column: []
        for column in (*column_by_url.values(), *column_by_file.values(), _OTHER_PAGES_COLUMN)
    }
    for path in dict.fromkeys([*claims_by_file, *required_claims.claims_by_generated_file, *files]):
        if path not in absent:
            columns[
                column_by_file.get(path)
                or column_by_url.get(
                    convert_output_to_url_path(get_html_page_path(path)), _OTHER_PAGES_COLUMN
                )
            ].append(path)
    return columns


def _format_markdown_table(columns: list[str], rows: list[list[str]]) -> str:
    header_row = ["Claim", "Value", *(f"`{column}`" for column in columns)]
    table = [header_row, ["---", "---", *[":-:"] * len(columns)], *rows]
    lines = (f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in table)
    return "\n".join(["### Claims and surfaces", "", *lines, "", _LEGEND])


def _format_text_table(columns: list[str], rows: list[list[str]]) -> str:
    """Put each column heading on its own line, so that the table fits in 80 characters."""
    label_width, value_width = (max(len(row[index]) for row in rows) + 2 for index in (0, 1))
    header_lines = [
        f"{' ' * (label_width + value_width)}{'│ ' * index}{name}"
        for index, name in enumerate(columns)
    ]
    lines = [
        row[0].ljust(label_width) + row[1].ljust(value_width) + " ".join(row[2:]) for row in rows
    ]
    return "\n".join([*header_lines, *lines, "", _LEGEND])
