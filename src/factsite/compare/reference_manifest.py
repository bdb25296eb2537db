"""Load the manifest to compare with: from a URL, an output directory or a git revision."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import decode_text, read_text, resolve_project_path
from factsite.core.schema_validation import parse_json
from factsite.core.yaml_loader import load_yaml
from factsite.facts.loader import load_facts
from factsite.facts.model import FACTS_FILE, Facts
from factsite.facts.schema import SCHEMA_FILE
from factsite.facts.traversal import iterate_leaves
from factsite.i18n.catalogs import get_catalog_path, load_catalogs
from factsite.manifest import build_manifest, get_manifest_url_path
from factsite.tracking.git import run_git
from factsite.tracking.lock import FactsLock
from factsite.verify.http_client import FetchError, SiteClient

_TIMEOUT_SECONDS = 30


def load_reference_manifest(reference: str, root: Path, facts: Facts) -> dict[str, Any]:
    """Return the manifest at `reference`: a URL, a directory or a git revision of `root`."""
    url_path = get_manifest_url_path(facts)
    if reference.startswith(("http://", "https://")):
        return _fetch_manifest(
            SiteClient(reference.removesuffix(url_path), _TIMEOUT_SECONDS), url_path
        )
    if Path(reference + url_path).is_file():
        return parse_json(read_text(Path(reference).resolve(), url_path[1:]), reference + url_path)
    commit = run_git(root, "rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}")
    if commit is None:
        raise _create_source_error(
            reference,
            f"This is not a URL, an output directory with {url_path[1:]}, or a revision that git "
            "knows here. In a shallow clone, fetch the revision first.",
        )
    try:
        return _build_commit_manifest(root, commit.decode().strip(), facts)
    except SourceError as error:
        findings = (
            finding._replace(file=f"{reference}:{finding.file}") for finding in error.findings
        )
        raise SourceError(*findings) from None


def _fetch_manifest(client: SiteClient, url_path: str) -> dict[str, Any]:
    url = client.build_url(url_path)
    try:
        return parse_json(decode_text(client.fetch_path(url_path).data, url), url)
    except FetchError as error:
        raise _create_source_error(url, f"{error} Check the URL.") from None


def _build_commit_manifest(root: Path, commit: str, current_facts: Facts) -> dict[str, Any]:
    """Build the manifest from the data files of `commit`, with the current extensions."""
    with TemporaryDirectory(prefix="diff-") as temporary_directory:
        directory = Path(temporary_directory).resolve()

        def copy_file(file: str) -> None:
            if (data := run_git(root, "cat-file", "blob", f"{commit}:./{file}")) is not None:
                (directory / file).parent.mkdir(parents=True, exist_ok=True)
                (directory / file).write_bytes(data)

        copy_file(FACTS_FILE)
        copy_file(SCHEMA_FILE)
        if not (directory / FACTS_FILE).exists():
            return {"claims": {}}  # The site didn't exist at `commit`.
        copy_file(FactsLock(directory, FACTS_FILE).file)
        for file in _list_source_files(directory):
            copy_file(file)
        facts = load_facts(directory, current_facts.extensions)
        for language in facts.translated_languages:
            copy_file(get_catalog_path(language))
        return build_manifest(load_catalogs(directory, facts), "")


def _list_source_files(directory: Path) -> list[str]:
    """Return the files that the `track` entries of the facts file under `directory` read."""
    source = load_yaml(read_text(directory, FACTS_FILE), FACTS_FILE)
    return [
        file
        for key_path, file in iterate_leaves(source.data)
        if key_path[:1] + key_path[2:] == ("track", "source", "file")
        and resolve_project_path(directory, file)
    ]


def _create_source_error(name: str, message: str) -> SourceError:
    return SourceError(Finding(name, 1, "bad-source", "", message))
