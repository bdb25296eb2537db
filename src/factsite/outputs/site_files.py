"""The manifest, robots.txt, `_headers` and the sitemap, and the list of all built-in outputs."""

import json

from factsite.content.blocks import Scope
from factsite.core.cloudflare_rules import HEADERS_FILE
from factsite.core.urls import SITEMAP_FILE
from factsite.outputs.feed import build_feed
from factsite.outputs.headers import resolve_headers
from factsite.outputs.redirects import build_redirects
from factsite.outputs.search import build_search_index, build_search_script, build_search_slices
from factsite.outputs.social_card.output import build_social_card
from factsite.outputs.theme_files import build_theme_files
from factsite.render.context import Context, Output
from factsite.render.layouts import render_template
from factsite.render.navigation_checks import check_navigation, check_next_cycles
from factsite.render.templates import LAYOUTS_DIRECTORY


def encode_json(document: object) -> bytes:
    """Serialize `document` in the indented format of published JSON files."""
    return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode()


def build_manifest(context: Context) -> dict[str, bytes]:
    """Return the facts manifest and its schema."""
    documents = context.site.build_manifest_files(context.urls.base)
    return {path: encode_json(document) for path, document in documents.items()}


def build_host_files(context: Context) -> dict[str, bytes]:
    """Return robots.txt, and `_headers` if the site has a template for it."""
    files = {"robots.txt": render_template("robots.txt", context).encode()}
    if HEADERS_FILE in context.site.get_templates():
        source_text, scope = (
            render_template(HEADERS_FILE, context),
            Scope(f"{LAYOUTS_DIRECTORY}/{HEADERS_FILE}"),
        )
        files[HEADERS_FILE] = resolve_headers(source_text, context.copy_with_scope(scope)).encode()
    return files


def build_sitemap(context: Context) -> dict[str, bytes]:
    """Return the sitemap, which lists every published page in every language."""
    context.render_result.allows_past_versions = True  # A post's URL path may contain a version.
    url_paths = [summary.url_path for summary in context.site.get_page_summaries()]
    return {SITEMAP_FILE: render_template(SITEMAP_FILE, context, addresses=url_paths).encode()}


# These read only sources, so they are built together with the pages.
INDEPENDENT_OUTPUTS: tuple[Output, ...] = (
    build_social_card,
    build_manifest,
    build_host_files,
    build_search_script,
    build_feed,
    build_theme_files,
    check_navigation,
    check_next_cycles,
)
# These read the page summaries, search entries or output paths, so they are built last.
AGGREGATE_OUTPUTS: tuple[Output, ...] = (
    build_redirects,
    build_search_index,
    build_search_slices,
    build_sitemap,
)
