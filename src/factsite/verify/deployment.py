"""Audit a deployed site: fetch each file that the sources build, and compare the contents."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from difflib import unified_diff
from urllib.parse import quote, urljoin, urlsplit

from factsite.audit.extract.parsed_file import BLOCK_SEPARATOR, parse_file
from factsite.audit.rules.links import ANCHOR_SEPARATOR, convert_output_to_url_path
from factsite.build.pipeline import BuildReport
from factsite.build.project import Project
from factsite.core.cloudflare_rules import REDIRECTS_FILE, parse_redirects
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.progress import show_progress
from factsite.core.urls import HTML_INDEX_FILE
from factsite.manifest import get_manifest_url_path
from factsite.verify.http_client import FetchError, HttpResponse, SiteClient
from factsite.verify.output_directory import ReferenceBuild

_BASE_URL = re.compile(r"https?://[\w.:\[\]-]+(/[\w.~%-]+)*", re.ASCII)
_MAX_CONCURRENT_REQUESTS = 8
_MAX_EXTRA_FILES = 200  # Files that are deployed but that the sources don't build.
# Read by the host, and never served.
_HOST_CONFIGURATION_FILES = (
    "_headers",
    "_redirects",
    "CNAME",
)
_ERROR_PAGE = "404.html"
_EXPECTED_CONTENT_TYPES = {
    ".html": "text/html",
    ".json": "json",
    ".css": "text/css",
    ".js": "javascript",
    ".svg": "image/svg",
    ".md": "text/",
    ".txt": "text/plain",
}
_REDEPLOY_HINT = "Deploy the site again."
_STALE_DEPLOYMENT_HINT = "If the sources already build cleanly, you need only deploy again."


def locate_deployment(url: str, project: Project, timeout: float) -> tuple[SiteClient, str]:
    """Return a client for the site at `url` and the base URL in its manifest.

    Raise FetchError if the home page cannot be fetched.
    """
    client = SiteClient(url.removesuffix(f"/{HTML_INDEX_FILE}"), timeout)
    home_url = client.fetch_path("/").url
    # The host may redirect the home page to a subdirectory.
    for candidate in (client, SiteClient(urljoin(home_url, "."), timeout)):
        with suppress(FetchError, ValueError, KeyError, TypeError):
            manifest = json.loads(candidate.fetch_path(get_manifest_url_path(project.facts)).data)
            if _BASE_URL.fullmatch(manifest["base_url"]):
                return candidate, manifest["base_url"]
    return client, client.base_url


def audit_deployment(project: Project, client: SiteClient, today: date) -> BuildReport:
    """Audit the site that `client` fetches. `project` must be loaded with the site's base URL."""
    reference = ReferenceBuild(project)
    results = _fetch_files(
        client, [path for path in reference.paths if path not in _HOST_CONFIGURATION_FILES]
    )
    responses = {
        path: result for path, result in results.items() if isinstance(result, HttpResponse)
    }
    redirected_paths = _find_redirected_paths(responses, reference)
    responses = {
        path: response for path, response in responses.items() if path not in redirected_paths
    }
    changed_files = {
        path: response.data
        for path, response in responses.items()
        if not reference.has_identical_file(path, response.data)
    }
    extra_results = _fetch_files(client, _find_extra_paths(reference, changed_files))
    changed_files |= {
        path: result.data
        for path, result in extra_results.items()
        if isinstance(result, HttpResponse)
    }
    # Substitute the built version of a file that failed to download, so that links to it are not
    # also reported.
    report = reference.audit_copy(dict.fromkeys(reference.paths) | changed_files, today)
    findings = [
        Finding(path, 1, "not-deployed", "", f"{error} {_REDEPLOY_HINT}")
        for path, error in results.items()
        # A host may serve its error page only in response to unknown URLs.
        if isinstance(error, FetchError) and path != _ERROR_PAGE
    ]
    findings += (
        _build_difference_finding(path, reference.read_output(path), data)
        for path, data in changed_files.items()
    )
    findings += _check_response_headers(responses, reference.read_output("_headers").decode())
    findings += (
        finding._replace(message=f"{finding.message} {_STALE_DEPLOYMENT_HINT}")
        if finding.file in changed_files
        else finding
        for finding in report.findings
    )
    report.findings = [
        finding._replace(file=client.build_url(convert_output_to_url_path(finding.file)))
        for finding in findings
    ]
    report.findings += reference.get_source_findings(today)
    return report


def _find_redirected_paths(
    responses: Mapping[str, HttpResponse], reference: ReferenceBuild
) -> set[str]:
    """Return the redirect pages for which the host sent the HTTP redirect in `_redirects`."""
    targets = {
        redirect.source: redirect.target
        for redirect in parse_redirects(reference.read_output(REDIRECTS_FILE).decode())
    }
    build_href = reference.project.urls.build_href
    return {
        path
        for path, response in responses.items()
        if (target := targets.get(build_href(convert_output_to_url_path(path))))
        and urlsplit(response.url).path == urlsplit(target).path
    }


def _fetch_files(client: SiteClient, paths: list[str]) -> dict[str, HttpResponse | FetchError]:
    def fetch_file(path: str) -> HttpResponse | FetchError:
        try:
            return client.fetch_path(quote(convert_output_to_url_path(path)))
        except FetchError as error:
            return error

    pool = ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS)
    try:
        results = show_progress(pool.map(fetch_file, paths), len(paths), "Fetched", "files")
        return dict(zip(paths, results, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def _find_extra_paths(reference: ReferenceBuild, changed_files: Mapping[str, bytes]) -> list[str]:
    """Return the link targets in `changed_files`, such as a sitemap, that are not built."""
    scan_file, built_paths = reference.project.auditor.scan_file, reference.paths
    targets = (
        target for path, data in changed_files.items() for target in scan_file(path, data).targets
    )
    paths = dict.fromkeys(target.partition(ANCHOR_SEPARATOR)[0] for target in targets)
    unknown_paths = (
        path
        for path in paths
        if path not in built_paths and f"{path}/{HTML_INDEX_FILE}" not in built_paths
    )
    return [path for path in unknown_paths if not path.startswith("../")][:_MAX_EXTRA_FILES]


def _build_difference_finding(path: str, expected: bytes, actual: bytes) -> Finding:
    if not expected:
        return Finding(
            path, 1, "differs", "", f"The sources don't build this file. {_REDEPLOY_HINT}"
        )
    expected_blocks, actual_blocks = (
        _extract_comparable_blocks(path, expected),
        _extract_comparable_blocks(path, actual),
    )
    diff_lines = [
        line
        for line in unified_diff(expected_blocks, actual_blocks, n=0, lineterm="")
        if line[0] != "@"
    ][2:]
    if not diff_lines:
        description = "The text matches the build output, but the bytes differ."
        return Finding(
            path,
            1,
            "differs",
            "",
            f"{description} Check whether the host modifies responses, or deploy again.",
        )
    excerpt = " ".join(f"[{line[0]}] {line[1:]}" for line in sorted(diff_lines[:6]))
    description = "The deployed file [+] differs from what the sources build [-]."
    return Finding(path, 1, "differs", excerpt, f"{description} {_REDEPLOY_HINT}")


def _extract_comparable_blocks(path: str, data: bytes) -> list[str]:
    """Return the file's text blocks or, for a binary file, its size and digest."""
    try:
        parsed_file = parse_file(path, data)
    except SourceError:
        parsed_file = None
    if parsed_file is None:
        return [f"{len(data):,} bytes, SHA-256 {hashlib.sha256(data).hexdigest()[:12]}"]
    return [
        text
        for block in parsed_file.words.split(BLOCK_SEPARATOR)
        if (text := " ".join(block.split()))
    ]


def _check_response_headers(
    responses: Mapping[str, HttpResponse], headers_file: str
) -> Iterator[Finding]:
    """Yield one warning per distinct header error, with the number of files that it affects."""
    wildcard_rule = re.search(r"(?m)^/\S*\*\n((?:[ \t]+.*\n?)*)", headers_file)
    required_headers = re.findall(r"(?m)^\s+([\w-]+):", wildcard_rule[1]) if wildcard_rule else []
    paths_by_error: dict[str, list[str]] = {}
    for path, response in responses.items():
        suffix, content_type = (
            "." + path.rpartition(".")[2],
            response.headers.get("Content-Type", ""),
        )
        descriptions = []
        if missing_headers := [name for name in required_headers if name not in response.headers]:
            descriptions.append(
                f"The host doesn't send {', '.join(missing_headers)}, which `_headers` specifies"
            )
        if _EXPECTED_CONTENT_TYPES.get(suffix, "") not in content_type.lower():
            descriptions.append(f"The host sends {suffix} files as `{content_type}`")
        elif (
            suffix in (".md", ".txt")
            and not response.data.isascii()
            and "utf-8" not in content_type.lower()
        ):
            descriptions.append(f"The host sends {suffix} files without `charset=utf-8`")
        for description in descriptions:
            paths_by_error.setdefault(description, []).append(path)
    for description, paths in paths_by_error.items():
        message = (
            f"{description} ({len(paths):,} of the files). Set that in the host's configuration."
        )
        yield Finding(min(paths, key=len), 1, "headers", "", message, warning=True)
