"""The `::navigation` directive: the sidebar's pages as an index, as llms.txt lists them."""

from collections.abc import Iterator
from urllib.parse import quote

from factsite.core.urls import get_markdown_alternate
from factsite.render.context import Context
from factsite.render.inline_text import InlineText
from factsite.render.navigation import Link, resolve_node_label
from factsite.render.page_references import create_page_reference
from factsite.render.placeholders import resolve_label
from factsite.render.resolve.call import Call
from factsite.theme.navigation_tree import Node


def render_navigation_index(call: Call, _: list[str]) -> str:
    """Return a list of the top-level pages, then a list for each top-level section."""
    context = call.context
    for_agents = not call.page.url_path.endswith(("/", ".html"))
    nodes = list(_expand_ranges(context.site.get_navigation_tree().root))
    groups = [
        (resolve_label("Pages", context), [node for node in nodes if not node.children]),
        *(
            (resolve_node_label(node, context), [node, *node.iterate_descendants()])
            for node in nodes
            if node.children
        ),
    ]
    sections = [
        (heading, entries)
        for heading, members in groups
        if (entries := [_create_entry(node, context, for_agents) for node in members if node.page])
    ]
    return call.block("navigation", sections=sections) if sections else ""


def _expand_ranges(section: Node) -> Iterator[Node]:
    for node in section.children:
        yield from _expand_ranges(node) if node.is_range else (node,)


def _create_entry(node: Node, context: Context, for_agents: bool) -> tuple[Link, InlineText]:
    """Return the link to the page of `node`, and the page's description."""
    page = node.page and context.page(node.page.url_path)  # Records the dependency.
    assert page
    reference = create_page_reference(page, context)
    url_path = (for_agents and get_markdown_alternate(reference.address)) or reference.address
    return Link(reference.title, quote(url_path) + node.target), reference.description
