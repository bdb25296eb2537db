"""Convert the `nav` and the redirects of mkdocs.yml."""

import posixpath
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import Any

from factsite.core.urls import is_markdown
from factsite.core.yaml_loader import KeyPath, YamlFile
from factsite.importer.foreign_yaml import get_list, get_text
from factsite.importer.links import LinkConverter
from factsite.importer.pages import ImportedPage, get_old_url_path
from factsite.importer.source_site import CHANGE_RULE, NOT_IMPORTED_RULE, Location, SourceSite

_WEB_URL = re.compile(r"https?://")


def convert_navigation(
    site: SourceSite, pages: Collection[ImportedPage], links: LinkConverter
) -> list[Any]:
    """Return the sidebar items for data/navigation.yaml. A label titles an untitled page."""

    def convert_items(config: YamlFile, items: Any, key_path: KeyPath) -> Iterator[Any]:
        for index, item in enumerate(get_list(items)):
            location = Location(config.file, config.get_line(*key_path, index))
            for label, value in item.items() if isinstance(item, dict) else [("", item)]:
                if isinstance(value, list | dict):
                    children = list(convert_items(config, value, (*key_path, index, label)))
                    yield from [{label: children}] if label and children else children
                elif matches := find_matching_pages(get_text(value)):
                    yield from [{label: matches}] if label else matches
                elif target := convert_target(get_text(value), label, location):
                    label = label or (get_text(value) if _WEB_URL.match(target) else "")
                    yield {label: target} if label else target

    def find_matching_pages(pattern: str) -> list[str]:
        """Expand a wildcard of the `literate-nav` plugin."""
        candidates = pages if "*" in pattern else ()
        return sorted(
            page.url_path for page in candidates if fnmatchcase(page.source_path, pattern)
        )

    def convert_target(target: str, label: str, location: Location) -> str:
        if _WEB_URL.match(target) and not target.startswith(site.url):
            return target
        path, _, anchor = target.removeprefix(site.url).partition("#")
        url_path = posixpath.normpath(f"/{path.lstrip('/')}")
        if page := links.find_page(url_path):
            if label and not page.headings.title_id:
                page.front_matter.setdefault("title", label)
            return page.url_path + f"#{anchor}" * (anchor in page.headings.ids)
        if not re.fullmatch(r"[^\s*|]+", target) or target == "...":
            site.report(location, NOT_IMPORTED_RULE, target, "This navigation entry names no page.")
            return ""
        message = "This page is not in the source, so its navigation entry points to the old site."
        site.report(location, CHANGE_RULE, target, message)
        return links.create_old_site_url(url_path)

    config = site.config
    return list(convert_items(config, config.data.get("nav"), ("nav",))) if config else []


def convert_redirects(site: SourceSite, pages: Collection[ImportedPage]) -> list[str]:
    """Add each old URL to its page's aliases. Returns `_redirects` rules for the other targets."""
    pages_by_url_path = {get_old_url_path(page.source_path): page for page in pages}
    used_paths = {page.url_path.casefold() for page in pages}
    rules = []

    def list_old_paths(source_path: str) -> list[str]:
        url_path = get_old_url_path(source_path)
        is_index = posixpath.basename(source_path).startswith(("index.", "README."))
        return (
            [url_path, f"{url_path[:-1]}.html"]
            if site.has_html_urls and not is_index
            else [url_path]
        )

    for page in pages:
        for old_path in list_old_paths(page.source_path):
            if old_path.casefold() not in used_paths and page.url_path != "/404.html":
                page.add_alias(old_path)
    for old_file, target in site.redirects.items():
        new_file, _, anchor = target.partition("#")
        old_paths = list_old_paths(old_file.lstrip("/") + ".md" * (not is_markdown(old_file)))
        is_local = is_markdown(new_file) and not _WEB_URL.match(new_file)
        target_page = pages_by_url_path.get(get_old_url_path(new_file)) if is_local else None
        location = _locate_redirect(site, old_file)
        if old_paths[0].casefold() in used_paths:
            site.report(
                location, NOT_IMPORTED_RULE, old_file, "A page or redirect has this URL already."
            )
        elif target_page:
            for old_path in old_paths:
                target_page.add_alias(
                    old_path + f"#{anchor}" * (anchor in target_page.headings.ids)
                )
        elif target.startswith("https://") and not target.startswith(site.url):
            rules += [f"{old_path} {target} 301" for old_path in old_paths]
        else:
            message = f"The redirect target {target} is not in the source."
            site.report(location, NOT_IMPORTED_RULE, old_file, message)
        used_paths.add(old_paths[0].casefold())
    return rules


def _locate_redirect(site: SourceSite, old_file: str) -> Location:
    lines = site.config.lines if site.config else {}
    keys = ("redirect_maps", old_file)
    candidates = [("plugins", "redirects", *keys)]
    candidates += [("plugins", index, "redirects", *keys) for index in range(len(site.features))]  # type: ignore[misc]
    return Location(site.config_file, next(filter(None, map(lines.get, candidates)), 1))
