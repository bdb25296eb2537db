"""References from one page to another: localized URL paths, titles and navigation links."""

from dataclasses import dataclass
from typing import Any

from factsite.content.blocks import DirectiveError
from factsite.content.page import Page
from factsite.content.passages import create_front_matter_scope
from factsite.facts.model import Language
from factsite.render.context import Context
from factsite.render.inline_text import InlineText
from factsite.render.placeholders import resolve_message
from factsite.render.translate import get_fallback_attributes


@dataclass(frozen=True)
class PageReference:
    """A page in one language, as layouts see it. The field names are part of the layout API."""

    address: str  # The URL path.
    title: InlineText
    description: InlineText
    front_matter: dict[str, Any]
    date: str  # A post's ISO date, such as 2027-01-31; otherwise empty.

    def __getitem__(self, key: str) -> Any:
        """Return a custom front matter value, so that a layout can write `page.author`."""
        return self.front_matter[key]


def create_page_reference(page: Page, context: Context) -> PageReference:
    """Describe `page` in the context's language, or in the source language if untranslated."""
    facts, translated_path = context.facts, page.translations.get(context.language)
    page_context = context if translated_path else context.copy_with_language(facts.source_language)
    values = dict(page.front_matter.data)
    for key, variants in page.text_variants.items():
        for message, condition in variants:
            scope = create_front_matter_scope(page, key, condition, facts)
            text = resolve_message(message, page_context.copy_with_scope(scope))
            if facts.matches_condition(condition):
                if not translated_path:
                    text = InlineText(text.text, get_fallback_attributes(context))
                values[key] = text
    url_path, title, description = (
        translated_path or page.url_path,
        values["title"],
        values.get("description") or InlineText("", {}),
    )
    if page.date:
        context.render_result.post_metadata |= {url_path, title.text, description.text}
    iso_date = page.date.date().isoformat() if page.date else ""
    return PageReference(url_path, title, description, values, iso_date)


def get_posts_index(context: Context) -> PageReference | None:
    """Return the published page that lists the posts, if there is one."""
    page = context.site.find_posts_index()
    return create_page_reference(page, context) if page and page.exists else None


def localize_url_path(url_path: str, context: Context) -> str:
    """Return the path of the page's version in the context's language, or else `url_path`."""
    page = context.page(url_path) if context.is_translating and url_path.endswith("/") else None
    return page.translations.get(context.language, url_path) if page else url_path


def get_language_versions(page: Page | None, context: Context) -> dict[Language, str]:
    """Return the URL path of `page` in each language in which it is published."""
    if page is None or not page.exists:
        return {}
    url_paths = {context.facts.source_language: page.url_path, **page.translations}
    return {context.facts.languages[code]: url_path for code, url_path in url_paths.items()}


def resolve_page(url_path: str, context: Context) -> Page | None:
    """Return the page at `url_path`, or None after a load error, which is reported elsewhere.

    Raise DirectiveError if there is no such page.
    """
    page = context.page(url_path)
    if page is None and not context.site.has_load_error(url_path):
        raise DirectiveError(f"There is no page at {url_path}. Check the URL path.")
    return page


def find_linked_page(page: Page, key: str, context: Context) -> Page | None:
    """Follow the front matter `key` (`up` or `next`) from `page`, skipping hidden pages."""
    visited, target = {page.url_path}, context.page(page[key]) if page[key] else None
    while target and not target.exists:
        visited.add(target.url_path)
        target = context.page(target[key]) if target[key] and target[key] not in visited else None
    return target
