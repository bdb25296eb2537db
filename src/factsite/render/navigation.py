"""The `navigation` layout variable: one page's view of the navigation tree."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, unquote

from markupsafe import Markup

from factsite.content.blocks import Scope
from factsite.content.page import Page
from factsite.render.context import Context, RenderResult
from factsite.render.inline_text import InlineText
from factsite.render.layouts import render_template
from factsite.render.page_references import PageReference, create_page_reference, find_linked_page
from factsite.render.placeholders import resolve_label, resolve_message
from factsite.render.template_filters import mark_current_links
from factsite.render.translate import get_fallback_attributes
from factsite.theme.navigation_tree import NavigationTree, Node, Position


class Link(NamedTuple):
    """An entry of the header, the sidebar or the breadcrumbs. The fields are in the layout API."""

    label: InlineText
    href: str
    hreflang: str = ""  # The source language, if the target page is untranslated.
    is_current: bool = False  # In the sidebar, True means that the section is expanded.
    is_section: bool = False
    children: tuple[Link, ...] = ()  # Empty for a collapsed section of a large site.


class PageNavigation:
    """One page's navigation. The tree becomes a dependency only when a property is read."""

    def __init__(self, page: Page, context: Context) -> None:
        self._page, self._context = page, context

    @cached_property
    def _tree(self) -> NavigationTree:
        return self._context.site.get_navigation_tree(self._page.url_path)

    @cached_property
    def _position(self) -> Position:
        return self._tree.get_position(self._page.url_path)

    @cached_property
    def _parent_page(self) -> Page | None:
        parent = find_linked_page(self._page, "up", self._context)
        return parent or (self._context.site.find_posts_index() if self._page.date else None)

    @cached_property
    def _parent_position(self) -> Position:
        if not self._parent_page:
            return Position()
        url_path = self._parent_page.url_path
        return self._context.site.get_navigation_tree(url_path).get_position(url_path)

    @property
    def is_listed(self) -> bool:
        """Whether the sidebar lists this page or its `up` page."""
        return bool(self._position.trail or self._parent_position.trail)

    @cached_property
    def header(self) -> list[Link]:
        """The header's links, with `is_current` set if the target is or contains this page."""
        url_path, trail = self._page.url_path, self._position.trail
        return [
            _create_link(node, self._context)._replace(
                is_current=node in trail or _contains_url_path(node, url_path)
            )
            for node in self._tree.header.children
        ]

    @cached_property
    def extra_links(self) -> list[Link]:
        """The header's links that the top level of the sidebar lacks, for a narrow screen."""
        hrefs = {build_node_href(node, self._context) for node in self._tree.root.children}
        return [link for link in self.header if link.href not in hrefs]

    @cached_property
    def breadcrumbs(self) -> list[Link]:
        """The sections above this page, or the path to its `up` page."""
        trail = self._position.trail[:-1]
        if self._parent_page and self._parent_page is not self._page:
            trail = self._parent_position.trail or (Node(page=self._parent_page),)
        return [_create_link(node, self._context) for node in trail if not node.is_range]

    @cached_property
    def series_position(self) -> tuple[int, int] | None:
        """This page's 1-based index among its section's pages with the same `up`, and the count."""
        trail = self._position.trail
        if not self._page["up"] or len(trail) < 2 or trail[-2].is_range:
            return None
        pages = (
            self._context.page(node.page.url_path)  # Records the dependency.
            for node in trail[-2].children
            if node.page and not node.target
        )
        url_paths = [page.url_path for page in pages if page and page["up"] == self._page["up"]]
        return url_paths.index(self._page.url_path) + 1, len(url_paths)

    @cached_property
    def previous(self) -> PageReference | None:
        """The page before this one in the sidebar."""
        return self._create_reference(self._position.previous)

    @cached_property
    def next(self) -> PageReference | None:
        """The `next` page of the front matter, or else the one after this one in the sidebar."""
        page = find_linked_page(self._page, "next", self._context)
        return self._create_reference(page or self._position.next)

    @cached_property
    def sidebar(self) -> Markup:
        """The HTML of tree.html, which is rendered once for all the pages of a section."""
        context, tree = self._context, self._tree
        sections = (self._position if self._position.trail else self._parent_position).sections
        html, post_metadata = context.site.get_shared_fragment(
            (context.language, context.urls.base, sections),
            lambda site: _render_sidebar(tree, sections, context._replace(site=site)),
        )
        context.render_result.post_metadata |= post_metadata
        url_path = self._page.translations.get(context.language, self._page.url_path)
        return mark_current_links(Markup(html), context.urls.build_href(url_path))

    @property
    def edit_url(self) -> str:
        """The URL at which to edit this page's source. Empty for a generated page."""
        theme = self._context.site.get_templates().theme
        if not (theme and theme.edit_url and self._context.site.has_file(self._page.file)):
            return ""
        return theme.edit_url.replace("{path}", quote(self._page.file.partition("/")[2]))

    def _create_reference(self, page: Page | None) -> PageReference | None:
        page = page and self._context.page(page.url_path)  # Records the dependency.
        return create_page_reference(page, self._context) if page else None


def resolve_node_label(node: Node, context: Context) -> InlineText:
    """Return the text of `node` in the context's language, or else in the source language."""
    if node.is_range:
        first, last = (resolve_node_label(node.get_range_end(index), context) for index in (0, -1))
        return InlineText(f"{first} – {last}", first.attributes)
    # Findings and passages are discarded: the page or `check_navigation` has reported them.
    result = RenderResult(post_metadata=context.render_result.post_metadata)
    context = context._replace(render_result=result)
    if node.label:
        return resolve_message(node.label, context.copy_with_scope(Scope(node.label.file)))
    assert node.page
    return create_page_reference(node.page, context).title


def build_node_href(node: Node, context: Context) -> str:
    """Return the destination of `node`, in the context's language if the page has it."""
    node = node.get_first_link()
    if node.page:
        url_path = node.page.translations.get(context.language, node.page.url_path)
        return context.urls.build_href(url_path) + node.target
    path, separator, fragment = node.target.partition("#")
    if path.startswith("/"):
        return context.urls.build_href(unquote(path)) + separator + fragment
    return node.target


def _create_link(node: Node, context: Context) -> Link:
    label, href = resolve_node_label(node, context), build_node_href(node, context)
    is_untranslated = (
        context.is_translating and node.page and context.language not in node.page.translations
    )
    hreflang = get_fallback_attributes(context)["lang"] if is_untranslated else ""
    return Link(label, href, hreflang, is_section=bool(node.children))


def _contains_url_path(node: Node, url_path: str) -> bool:
    prefix = node.page.url_path if node.page and not node.target else None
    return prefix == url_path or (prefix not in (None, "/") and url_path.startswith(str(prefix)))


def _render_sidebar(
    tree: NavigationTree, sections: tuple[Node, ...], page_context: Context
) -> tuple[str, set[str]]:
    """Return the HTML with `sections` expanded, and the metadata of the posts that it names."""
    context = page_context._replace(render_result=RenderResult())

    def iterate_links(section: Node) -> Iterator[Link]:
        if section.page:
            link = _create_link(Node(page=section.page), context)
            if link.label.text == resolve_node_label(section, context).text:
                link = link._replace(label=resolve_label("Overview", context))
            yield link
        for node in section.children:
            link = _create_link(node, context)
            if node.children and (tree.is_complete or node in sections):
                is_open = node in sections or section is tree.root
                link = link._replace(is_current=is_open, children=tuple(iterate_links(node)))
            yield link

    links = tuple(iterate_links(tree.root))
    html = render_template("tree.html", context, links=links).strip() if links else ""
    return html, context.render_result.post_metadata
