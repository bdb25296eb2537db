"""The search index and its scripts, for a site that has a page at /search/."""

import json
from pathlib import Path

from factsite.content.source_files import compute_digest
from factsite.core.urls import SEARCH_INDEX_DIRECTORY, SEARCH_URL_PATH
from factsite.outputs.search_config import SearchConfig, load_search_config
from factsite.render.context import Context
from factsite.render.site import PageSummary, SearchEntry, SearchMode


def build_search_script(context: Context) -> dict[str, bytes]:
    """Return the JavaScript modules, unless search is disabled."""
    if context.site.get_search_mode() is SearchMode.DISABLED:
        return {}
    scripts = sorted(Path(__file__).with_name("search_scripts").glob("*.js"))
    return {SEARCH_URL_PATH[1:] + script.name: script.read_bytes() for script in scripts}


def build_search_index(context: Context) -> dict[str, bytes]:
    """Return one JSON page list per language. In full-text mode it includes the pages' text."""
    # The index repeats the text of posts. Other pages are audited in their own files.
    context.render_result.allows_past_versions = True
    mode, files = context.site.get_search_mode(), {}
    if mode is SearchMode.DISABLED:
        return {}
    config = load_search_config(context)
    for language in context.facts.languages:
        pages = [page for page in context.site.get_indexed_pages() if page.language == language]
        settings = _build_settings(language, pages, config, context)
        files[f"{SEARCH_INDEX_DIRECTORY}{language}.json"] = (
            _encode_full_text_index(settings, _select_entries(language, context))
            if mode is SearchMode.FULL_TEXT
            else _encode_page_list(settings, pages)
        )
    return files


def build_search_slices(context: Context) -> dict[str, bytes]:
    """In sliced mode, return the slice files. Slice N has line N of every page's word list."""
    if context.site.get_search_mode() is not SearchMode.SLICED:
        return {}
    files = {}
    for language in context.facts.languages:
        word_lists = (entry.data.split(b"\n") for entry in _select_entries(language, context))
        for index, lines in enumerate(zip(*word_lists, strict=True)):
            files[f"{SEARCH_INDEX_DIRECTORY}{language}-{index}.txt"] = b"\n".join([*lines, b""])
    return files


def _build_settings(
    language: str, pages: list[PageSummary], config: SearchConfig, context: Context
) -> dict[str, object]:
    """Return the index's settings. Omitted links default to the source language's."""
    settings: dict[str, object] = {
        "name": context.facts["product.name"],
        "synonyms": config.synonyms.get(language, []),
    }
    if language == context.facts.source_language:
        settings["search"] = SEARCH_URL_PATH
    elif (search_page := context.page(SEARCH_URL_PATH)) and language in search_page.translations:
        settings["search"] = search_page.translations[language]
    for page in pages:
        if (page.source_url_path or page.url_path) == config.help_url_path:
            settings["help"] = {"urlPath": page.url_path, "title": page.title, "language": language}
    return settings


def _select_entries(language: str, context: Context) -> list[SearchEntry]:
    return [entry for entry in context.site.get_search_entries() if entry.page.language == language]


def _encode_full_text_index(settings: dict[str, object], entries: list[SearchEntry]) -> bytes:
    """Encode `entries` as one file, so that requests reveal nothing about the query."""
    rows = (_encode_json(_get_url_paths(page))[:-1] + b"," + data + b"]" for page, data in entries)
    return _encode_json(settings)[:-1] + b',"pages":[\n' + b",\n".join(rows) + b"\n]}\n"


def _encode_page_list(settings: dict[str, object], pages: list[PageSummary]) -> bytes:
    rows = list(map(_get_url_paths, pages))
    # The browser adds the hash to the slice URLs, so it never pairs this list with a stale slice.
    version_hash = compute_digest(_encode_json(rows)).hex()[:8]
    return _encode_json({**settings, "edition": version_hash, "pages": rows}) + b"\n"


def _get_url_paths(page: PageSummary) -> list[str]:
    return [page.url_path, page.source_url_path]


def _encode_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
