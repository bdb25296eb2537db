"""The Atom feed, for a site that has posts or recorded changes."""

from datetime import UTC, datetime, time
from itertools import islice
from typing import NamedTuple
lazy from uuid import NAMESPACE_URL, uuid5

from factsite.content.page import Page
from factsite.core.diagnostics import SourceError
from factsite.core.urls import FEED_FILE, STATIC_DIRECTORY, UrlBuilder
from factsite.facts.history import list_history_entries
from factsite.render.context import Context
from factsite.render.layouts import render_template
from factsite.render.page_references import create_page_reference, get_posts_index

MAX_CHANGE_COUNT = 100


class FeedChange(NamedTuple):
    """A recorded change of a fact, as passed to the feed template."""

    id: str
    title: str
    timestamp: datetime
    url_path: str  # The page of the changed component, or `/` if it has none.


def build_feed(context: Context) -> dict[str, bytes]:
    """Return the feed, or no file if there are no posts and no recorded changes."""
    context.render_result.allows_past_versions = True
    pages, changes = context.site.list_posts(), _list_changes(context)
    # Without posts, a site may publish a feed of its own at the same path.
    if not pages and (not changes or context.site.has_file(f"{STATIC_DIRECTORY}/{FEED_FILE}")):
        return {}
    # Atom ids are permanent (RFC 4287, section 4.2.6), so they ignore `--base-url`.
    canonical_urls = UrlBuilder(context.facts["product.url"])
    pages_by_id: dict[str, Page] = {}
    for page in sorted(pages, key=lambda page: bool(page["feed_id"])):
        entry_id = page["feed_id"] or canonical_urls.build_absolute_url(page.url_path)
        first_page = pages_by_id.setdefault(entry_id, page)
        if first_page is not page:
            message = f"Duplicate feed id {entry_id}: {first_page.file} has it too. Change one."
            raise SourceError(
                page.front_matter.create_finding(("feed_id",), "bad-front-matter", message)
            )
    xml = render_template(
        FEED_FILE,
        context,
        posts=[(create_page_reference(page, context), page.date) for page in pages],
        index=get_posts_index(context),
        feed_id=canonical_urls.build_absolute_url(f"/{FEED_FILE}"),
        ids={page.url_path: entry_id for entry_id, page in pages_by_id.items()},
        changes=changes,
        updated={page.url_path: page.updated for page in pages}
        | {change.id: change.timestamp for change in changes},
    )
    return {FEED_FILE: xml.encode()}


def _list_changes(context: Context) -> list[FeedChange]:
    """Return the newest `MAX_CHANGE_COUNT` recorded changes, newest first."""
    facts, changes = context.facts, dict[str, FeedChange]()
    feed_url = UrlBuilder(facts["product.url"]).build_absolute_url(f"/{FEED_FILE}")
    entries = (entry for entry in list_history_entries(facts) if not entry.is_first)
    for entry in islice(entries, MAX_CHANGE_COUNT):
        entry_key = f"{feed_url} {entry.fact} {entry.value} {entry.date}"
        entry_id = uuid5(NAMESPACE_URL, entry_key).urn
        page = context.page(facts.values.get(f"{entry.fact.rpartition('.')[0]}.page", "/"))
        change = FeedChange(
            entry_id,
            context.site.render_history_entry(entry, context.language),
            datetime.combine(entry.date, time.min, UTC),
            page.url_path if page and page.exists else "/",
        )
        changes.setdefault(entry_id, change)  # One entry, however many claims state the fact.
    return list(changes.values())
