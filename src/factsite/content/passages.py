"""Extract a page's passages for review, including those of inactive branches."""

from collections.abc import Iterator

from factsite.content.blocks import Scope
from factsite.content.page import FRONT_MATTER_KEYS, Page
from factsite.facts.conditions import ALWAYS, Condition
from factsite.facts.model import Facts
from factsite.facts.passage import Passage
from factsite.facts.traversal import iterate_leaves
from factsite.markdown.fence_info import parse_fence_info
lazy from factsite.content.document import Document
lazy from factsite.markdown.parser import unwrap_lines

_TASK_MARKERS: dict[bool | None, str] = {True: "[x] ", False: "[ ] "}  # The state is reviewed too.


def create_body_scope(page: Page, facts: Facts) -> Scope:
    """Create the root scope of the body of `page`."""
    scope = Scope(page.file, page.about, (page.review_title,), is_visible=not page.is_draft)
    return scope.add_condition(page.when, facts)


def create_front_matter_scope(page: Page, key: str, condition: Condition, facts: Facts) -> Scope:
    """Create the scope of the variant of front matter `key` that `condition` selects."""
    scope = create_body_scope(page, facts).add_condition(condition, facts)
    return scope._replace(heading_path=()) if key == "title" else scope


def extract_page_passages(page: Page, document: Document, facts: Facts) -> Iterator[Passage]:
    """Yield the source-language passages of the front matter, link titles and body."""
    language = facts.source_language
    for key, variants in page.text_variants.items():
        for message, condition in variants:
            scope = create_front_matter_scope(page, key, condition, facts)
            yield scope.create_passage(message.text, message.line, language)
    for key in sorted(
        page.front_matter.data.keys() - FRONT_MATTER_KEYS.keys() - page.text_variants.keys()
    ):
        for _, text in iterate_leaves(page[key]):  # A layout may print any custom key.
            yield create_front_matter_scope(page, key, ALWAYS, facts).create_passage(
                text, page.front_matter.get_line(key), language
            )
    for title, line, scope in document.link_titles:
        yield scope.create_passage(title, line, language)
    for token, line, scope, _ in document.blocks:
        if token.type == "inline":
            task_marker = _TASK_MARKERS.get(token.meta.get("is_checked"), "")
            yield scope.create_passage(task_marker + unwrap_lines(token.content), line, language)
        elif token.type in ("html_block", "math_block"):
            yield scope.create_passage(token.content.strip(), line, language)
        elif token.type == "fence" and "is_tab" not in token.meta:
            info = parse_fence_info(token.info)
            if info.has_prose_title:
                yield scope.create_passage(info.title, line, language)
