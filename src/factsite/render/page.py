"""The page pipeline: parse once, then translate, resolve and write in each language."""

from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from factsite.content.blocks import DirectiveError
from factsite.content.document import Document, parse_document
from factsite.content.includes import LANGUAGE_BY_EXTENSION, IncludeReader
from factsite.content.page import FRONT_MATTER_KEYS, Page, extract_body
from factsite.content.passages import create_body_scope, extract_page_passages
from factsite.content.title import remove_title_heading
from factsite.core.diagnostics import SourceError, format_suggestion
from factsite.core.urls import (
    CONTENT_DIRECTORY,
    SEARCH_URL_PATH,
    UrlBuilder,
    convert_source_to_url_path,
    get_markdown_alternate,
    get_output_path,
    resolve_link_target,
)
from factsite.facts.traversal import iterate_leaves
from factsite.markdown.fence_info import parse_fence_info
from factsite.render.context import Context, EmbeddedFile
from factsite.render.layouts import render_template
from factsite.render.navigation import PageNavigation
from factsite.render.page_references import (
    PageReference,
    create_page_reference,
    find_linked_page,
    get_language_versions,
    get_posts_index,
    resolve_page,
)
from factsite.render.resolve.body import Body, resolve_body
from factsite.render.resolve.directives import collect_directives
from factsite.render.resolve.headings import select_outline
from factsite.render.site import PageSummary, SearchEntry, SearchMode
from factsite.render.templates import LAYOUTS_DIRECTORY
from factsite.render.translate import translate_blocks
from factsite.render.writers.html import render_html
from factsite.render.writers.markdown import MarkdownWriter
from factsite.render.writers.search import compute_page_signature, encode_page_sections

_THEME_LAYOUTS = {SEARCH_URL_PATH: "search.html", "/404.html": "not-found.html"}  # By URL path.
_EXTENSION_BY_LANGUAGE = {
    language: extension for extension, language in reversed(LANGUAGE_BY_EXTENSION.items())
}


def render_page(page: Page, context: Context) -> dict[str, bytes]:
    """Return the files of `page` by output path. A hidden page is checked, and has no files."""
    facts, result = context.facts, context.render_result
    files: dict[str, str] = {}
    context = context.copy_with_scope(create_body_scope(page, facts))
    if any(page.url_path in extension.portable_pages for extension in facts.extensions):
        context = context._replace(urls=UrlBuilder(facts["product.url"]))
    text = extract_body(context.text(page.file))
    _check_front_matter(page, context)
    result.allows_past_versions = page.date is not None
    includes = IncludeReader(page.file, context.text)
    document = parse_document(text, context.scope, facts, includes, collect_directives(facts))
    titles = [message.text for message, _ in page.text_variants["title"]]
    document.blocks = remove_title_heading(document.blocks, titles, document.findings)
    context.report_findings(document.findings)
    result.passages.extend(extract_page_passages(page, document, facts))
    result.embedded_files.extend(_extract_code_blocks(document))
    for language in (facts.source_language, *page.translations):
        language_context = context.copy_with_language(language)
        blocks = translate_blocks(document.blocks, language_context)
        body = resolve_body(blocks, page, language_context)
        reference = create_page_reference(page, language_context)
        if page.exists:
            files.update(_write_page_files(page, reference, body, language_context))
    _record_file_references(page, context)
    if page.is_draft:  # No fact can publish a draft, so it needs no review.
        result.passages.clear()
        result.embedded_files.clear()
    return {get_output_path(url_path): text.encode() for url_path, text in files.items()}


def _record_file_references(page: Page, context: Context) -> None:
    """Record the files that `page` references other than by a link: includes and front matter."""
    result, build_url = context.render_result, context.urls.build_absolute_url
    for name, _, scope, _ in result.embedded_files:
        if name == scope.file and scope.is_visible:
            result.included_files.add(name)
        elif name == scope.file and name.startswith(f"{CONTENT_DIRECTORY}/") and "/_" not in name:
            result.hidden_links.append(build_url(convert_source_to_url_path(name)))
    if page.exists:
        return
    for key in sorted(page.front_matter.data.keys() - FRONT_MATTER_KEYS.keys()):
        targets = (resolve_link_target(text, page.file) for _, text in iterate_leaves(page[key]))
        result.hidden_links += (build_url(target[0]) for target in targets if target)


def _check_front_matter(page: Page, context: Context) -> None:
    """Check that the pages named by `up` and `next`, and the template named by `layout`, exist."""
    for key in ("up", "next"):
        try:
            if page[key]:
                resolve_page(page[key], context)
        except DirectiveError as error:
            line = page.front_matter.get_line(key)
            context.report_finding(line, "broken-link", page[key], str(error))
    templates = context.site.get_templates()
    if page["layout"] and page["layout"] not in templates:
        hint = format_suggestion(page["layout"], templates.custom_names) or " Remove this line."
        message = f"There is no such layout in {LAYOUTS_DIRECTORY}: `{page['layout']}`.{hint}"
        finding = page.front_matter.create_finding(("layout",), "bad-front-matter", message)
        raise SourceError(finding)


def _extract_code_blocks(document: Document) -> Iterator[EmbeddedFile]:
    for token, line, scope, _ in document.blocks:
        if source := token.meta.get("source"):
            yield EmbeddedFile(
                source, token.meta["file_text"].encode(), scope._replace(file=source)
            )
        elif token.type in ("fence", "code_block"):
            language = parse_fence_info(token.info).language or "text"
            name = f"fence.{_EXTENSION_BY_LANGUAGE.get(language, language)}"
            yield EmbeddedFile(name, token.content.encode(), scope, line - (token.type != "fence"))


def _write_page_files(
    page: Page, reference: PageReference, body: Body, context: Context
) -> Iterator[tuple[str, str]]:
    """Yield the URL path and text of one language version, and of its Markdown alternate."""
    urls, url_path = context.urls, reference.address
    alternate_path = get_markdown_alternate(url_path)
    variables: dict[str, Any] = {
        "page": reference,
        "twin": alternate_path,
        "posts": get_posts_index(context),
        "navigation": PageNavigation(page, context),
    }
    for key in ("up", "next"):
        linked_page = find_linked_page(page, key, context)
        variables[key] = linked_page and create_page_reference(linked_page, context)
    if page.date and not variables["up"]:
        variables["up"] = variables["posts"]

    def apply_layout(layout: str, text: str, **extra_variables: Any) -> str:
        return render_template(layout, context, body=Markup(text), **variables, **extra_variables)

    if not alternate_path and not url_path.endswith(".html"):
        markdown = MarkdownWriter(urls.origin, "").render_tokens(body.tokens)
        yield url_path, apply_layout(page["layout"] or "twin.md", markdown)
        return
    body_html = render_html(body.tokens)
    page_html = apply_layout(
        page["layout"] or _get_default_layout(page, context),
        body_html,
        headings=body.headings,
        outline=select_outline(body.headings, page["outline"]),
        versions=get_language_versions(page, context),
        versions_of=lambda other_path: get_language_versions(context.page(other_path), context),
    )
    yield url_path, page_html
    yield from (token.meta["stylesheet"] for token in body.tokens if token.type == "diagram")
    if alternate_path:
        writer = MarkdownWriter(urls.origin, urls.build_absolute_url(url_path))
        yield alternate_path, apply_layout("twin.md", writer.render_tokens(body.tokens))
        _record_summary(page, reference, body_html, context)


def _get_default_layout(page: Page, context: Context) -> str:
    is_themed = context.site.get_templates().theme is not None
    return _THEME_LAYOUTS.get(page.url_path, "page.html") if is_themed else "page.html"


def _record_summary(page: Page, reference: PageReference, body_html: str, context: Context) -> None:
    """Record the page for the sitemap and the search index."""
    title, description = reference.title.text, reference.description.text
    source_url_path = page.url_path if context.is_translating else ""
    summary = PageSummary(reference.address, context.language, title, description, source_url_path)
    context.render_result.page_summaries.append(summary)
    mode = context.site.get_search_mode()
    if mode is not SearchMode.DISABLED and page.url_path != SEARCH_URL_PATH:
        encode = encode_page_sections if mode is SearchMode.FULL_TEXT else compute_page_signature
        entry = SearchEntry(summary, encode(title, description, body_html))
        context.render_result.search_entries.append(entry)
