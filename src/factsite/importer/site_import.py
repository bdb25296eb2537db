"""Convert a whole site to the files of a new one, in memory."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from babel import Locale, UnknownLocaleError

from factsite.content.secret_scan import reject_secret_file
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import read_bytes
from factsite.core.progress import show_progress
from factsite.core.urls import CONTENT_DIRECTORY, STATIC_DIRECTORY, is_markdown
from factsite.facts.model import FACTS_FILE
from factsite.importer.baseline import create_initial_ledger, find_other_spellings
from factsite.importer.front_matter import format_yaml
from factsite.importer.links import LinkConverter
from factsite.importer.navigation import convert_navigation, convert_redirects
from factsite.importer.pages import ImportedPage, convert_page
from factsite.importer.source_site import (
    CHANGE_RULE,
    NOT_IMPORTED_RULE,
    Location,
    SourceSite,
    create_source_error,
)
from factsite.review.ledger import LEDGER_FILE

_SITE_URL = re.compile(r"https?://[\w.-]+(:\d+)?(/[\w.~%-]+)*/?", re.ASCII)
_PLACEHOLDER_URL = "https://docs.example"
# The generator writes these itself.
_GENERATED_FILES = ("robots.txt", "sitemap.xml", "llms.txt", "_headers", "404.html")


@dataclass
class ImportResult:
    """The new site's files by path, and the report of what was not carried over unchanged."""

    files: dict[str, bytes]
    page_count: int
    findings: list[Finding]


def convert_site(site: SourceSite, today: date) -> ImportResult:
    """Convert `site`. Raises SourceError if it has no page, or a page can't be read."""
    if not _SITE_URL.fullmatch(site.url):
        message = f"The site's URL is unknown, so it is {_PLACEHOLDER_URL}. Import with `--url`."
        site.report(Location(site.config_file), NOT_IMPORTED_RULE, site.url, message)
        site.url = _PLACEHOLDER_URL
    site.url = site.url.rstrip("/")
    source_files = site.list_files()
    pages = convert_pages(site, source_files)
    home_page = next((page for page in pages if page.url_path == "/"), None)
    home_title = home_page and (home_page.headings.title or home_page.front_matter.get("title"))
    site.name = site.name or home_title or site.root.name
    assets = _read_assets(site, source_files, pages)
    _remove_stale_cname(site, assets)
    redirect_rules = convert_redirects(site, pages)
    links = LinkConverter(site, pages, assets)
    sidebar = convert_navigation(site, pages, links)
    for page in show_progress(pages, len(pages), "Converted the links of", "pages"):
        links.convert_links(page)
    texts = {page.file: page.format_source() for page in pages}
    texts[f"{CONTENT_DIRECTORY}/_defaults.yaml"] = "about: []\n"
    if not home_page:
        texts[f"{CONTENT_DIRECTORY}/index.md"] = _create_home_page(site, pages[0])
    texts[FACTS_FILE] = format_yaml(_create_facts(site, links, today))
    if spellings := find_other_spellings(site, texts[FACTS_FILE], pages):
        texts[FACTS_FILE] += format_yaml({"allowed_spellings": spellings})
    if sidebar:
        texts["data/navigation.yaml"] = format_yaml({"sidebar": sidebar})
    if theme := _create_theme(site, links, assets):
        texts["data/theme.yaml"] = format_yaml(theme)
    if redirect_rules:
        custom_rules = assets.pop("_redirects", b"").decode(errors="replace")
        texts[f"{STATIC_DIRECTORY}/_redirects"] = "\n".join([*redirect_rules, custom_rules])
    files = {
        # Under content/, a directory that starts with `_` is not published.
        f"{STATIC_DIRECTORY if '/_' in f'/{path}' else CONTENT_DIRECTORY}/{path}": data
        for path, data in assets.items()
    }
    files[FACTS_FILE] = texts[FACTS_FILE].encode()
    files[LEDGER_FILE] = create_initial_ledger(site, files)
    files |= {file: text.encode() for file, text in texts.items()}
    return ImportResult(files, len(pages), list(dict.fromkeys(site.findings)))


def convert_pages(site: SourceSite, source_files: dict[str, str]) -> list[ImportedPage]:
    """Convert the Markdown among `source_files`. Of two pages with one URL, the index is kept."""
    paths = sorted(filter(is_markdown, source_files), key=lambda path: "index." not in path)
    if not paths:
        message = "There is no Markdown file here. Name a mkdocs.yml or a directory of Markdown."
        raise create_source_error(Location(site.docs_directory), message)
    pages: dict[str, ImportedPage] = {}
    errors: list[Finding] = []
    for path in show_progress(paths, len(paths), "Converted", "pages"):
        try:
            page = convert_page(site, path, source_files[path])
        except SourceError as error:
            errors += error.findings
            continue
        if (owner := pages.setdefault(page.url_path.casefold(), page)) is not page:
            message = f"This page is skipped: {owner.source_path} has the same URL."
            site.report(Location(source_files[path]), NOT_IMPORTED_RULE, "", message)
    if errors:
        raise SourceError(*errors)
    return list(pages.values())


def _read_assets(
    site: SourceSite, source_files: dict[str, str], pages: list[ImportedPage]
) -> dict[str, bytes]:
    """Read the files that are copied unchanged, by path in the docs directory."""
    assets, config = {}, site.config.data if site.config else {}
    theme_files = str([config.get("extra_css"), config.get("extra_javascript")])
    reserved_paths = {*_GENERATED_FILES, *(f"{page.url_path[1:]}index.html" for page in pages)}
    for path, file in source_files.items():
        if is_markdown(path) or file == site.config_file or repr(path) in theme_files:
            continue
        if path in reserved_paths or Path(path).suffix == ".mdx":
            message = "MDX is not run." if path.endswith(".mdx") else "The build writes this path."
            site.report(Location(file), NOT_IMPORTED_RULE, "", f"{message} The file is not copied.")
            continue
        try:
            data = read_bytes(site.root, file)
            reject_secret_file(file, data.decode(errors="replace"))
            assets[path] = data
        except SourceError as error:
            site.report(Location(file), NOT_IMPORTED_RULE, "", error.findings[0].message)
    return assets


def _remove_stale_cname(site: SourceSite, assets: dict[str, bytes]) -> None:
    """Remove GitHub Pages' domain file from `assets` if it doesn't name the host of `site.url`."""
    domain = assets.get("CNAME", b"").decode("utf-8-sig", errors="replace").strip().lower()
    if domain and domain != urlsplit(site.url).hostname:
        del assets["CNAME"]
        message = f"CNAME names another host than {site.url}. The file is not copied."
        site.report(Location(site.docs_directory), NOT_IMPORTED_RULE, domain, message)


def _create_home_page(site: SourceSite, first_page: ImportedPage) -> str:
    message = "The source has no index.md, so a home page is created."
    site.report(Location(site.docs_directory), CHANGE_RULE, "", message)
    return f"---\n{format_yaml({'title': site.name})}---\n\n::pages {first_page.url_path!r}\n"


def _create_facts(site: SourceSite, links: LinkConverter, today: date) -> dict[str, Any]:
    try:
        language, locale = site.language, Locale.parse(site.language, sep="-")
    except ValueError, UnknownLocaleError:
        language, locale = "en", Locale("en")
    facts: dict[str, Any] = {
        "updated": today,
        "product": {"name": site.name, "url": site.url, "summary": site.summary or site.name},
        "statuses": {"released": "Released"},
        "components": {},
        "languages": {language: {"name": locale.display_name, "tag": language}},
        "claims": {},
    }
    if links.external_paths:
        facts["external_paths"] = sorted(links.external_paths)
    return facts


def _create_theme(
    site: SourceSite, links: LinkConverter, assets: dict[str, bytes]
) -> dict[str, Any]:
    theme: dict[str, Any] = dict(site.theme)
    location = Location(site.config_file, site.config.get_line("theme") if site.config else 1)
    for key in ("logo", "favicon"):
        if (path := theme.pop(key, "").lstrip("./")) in assets:
            theme[key] = f"/{path}"
        elif path:
            site.report(
                location, NOT_IMPORTED_RULE, path, f"The {key} is not in the docs directory."
            )
    if site.repository_url.startswith("https://"):
        theme["repository"] = site.repository_url
    if origins := sorted(links.image_origins):
        theme["image_hosts"] = origins
        message = (
            "These hosts of the pages' images are allowed in `image_hosts` of data/theme.yaml."
        )
        site.report(Location(site.config_file), CHANGE_RULE, " ".join(origins), message)
    return theme
