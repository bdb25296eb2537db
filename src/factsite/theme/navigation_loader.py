"""Build the navigation tree from data/navigation.yaml, or from the pages' directories."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from factsite.content.page import Page
from factsite.content.page_index import PageIndex
from factsite.content.source_files import SourceFiles
from factsite.core.diagnostics import Finding, SourceError, format_suggestion
from factsite.core.schema_validation import Schema
from factsite.core.urls import SEARCH_URL_PATH
from factsite.core.yaml_loader import KeyPath, YamlFile
from factsite.facts.model import Message
from factsite.theme.navigation_tree import NavigationTree, Node
from factsite.theme.settings import load_optional_yaml

NAVIGATION_FILE = "data/navigation.yaml"
_FINDING_RULE, _MESSAGE_CONTEXT = "bad-navigation", "navigation"
_MAX_DEFAULT_HEADER_LINKS = 5
_MAX_SUGGESTIONS = 30  # Each suggestion compares the path with that of every page.
_EXTERNAL_URL = re.compile(r"(?:https?://|mailto:)\S+")
_SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "properties": {"header": {"type": "array"}, "sidebar": {"type": "array"}},
}


def load_navigation_tree(sources: SourceFiles, page_index: PageIndex) -> NavigationTree:
    """Return the tree. Invalid entries are omitted, and listed in its `errors`."""
    empty_source = YamlFile(NAVIGATION_FILE, {}, {(): 1})
    try:
        source = load_optional_yaml(sources, NAVIGATION_FILE) or empty_source
        Schema(_SCHEMA).validate_file(source, _FINDING_RULE)
    except SourceError as error:
        return _TreeBuilder(empty_source, page_index, list(error.findings)).build_tree()
    return _TreeBuilder(source, page_index, []).build_tree()


class _TreeBuilder:
    def __init__(self, source: YamlFile, page_index: PageIndex, errors: list[Finding]) -> None:
        self._source, self._page_index, self._errors = source, page_index, errors
        self._labels: list[Message] = []
        # A wildcard skips these pages and directories, so no page is listed twice.
        self._listed_paths = set(_iterate_strings(source.data.get("sidebar", [])))

    def build_tree(self) -> NavigationTree:
        data = self._source.data
        if "sidebar" in data:
            sidebar = self._parse_items(data["sidebar"], ("sidebar",))
        else:
            sidebar = self._expand_directory("/")
        if "header" in data:
            header = self._parse_items(data["header"], ("header",))
        else:
            sections = [node for node in sidebar if node.children]
            header = sections if len(sections) <= _MAX_DEFAULT_HEADER_LINKS else []
        return NavigationTree(header, sidebar, self._labels, self._errors)

    def _parse_items(self, items: list[Any], key_path: KeyPath) -> list[Node]:
        return [*self._parse_item(item, (*key_path, index)) for index, item in enumerate(items)]

    def _parse_item(self, item: Any, key_path: KeyPath) -> Iterator[Node]:
        label, value, is_in_sidebar = None, item, key_path[0] == "sidebar"
        if isinstance(item, dict) and len(item) == 1 and next(iter(item)).strip():
            ((text, value),) = item.items()
            label = self._create_label(text, NAVIGATION_FILE, self._source.get_line(*key_path))
            key_path = (*key_path, text)
        if label and isinstance(value, str) and value.endswith("/*"):
            value = [value]
        if label and value and isinstance(value, list) and is_in_sidebar:
            yield from _create_section(label, self._parse_items(value, key_path))
        elif not isinstance(value, str) or not value or (value[-2:] == "/*" and not is_in_sidebar):
            valid_syntax = "`- /path/` or `- Label: /path/`"
            valid_syntax += ", or `- Label:` above an indented list" if is_in_sidebar else ""
            self._report_error(
                key_path, f"This is not a {key_path[0]} entry. Write {valid_syntax}."
            )
        elif value.endswith("/*"):
            if value[:-1] not in self._subdirectories:
                self._report_error(key_path, f"No page is below {value[:-1]}. Correct the path.")
            yield from self._expand_directory(value[:-1])
        else:
            yield from self._parse_link(label, value, key_path)

    def _parse_link(self, label: Message | None, target: str, key_path: KeyPath) -> Iterator[Node]:
        path, separator, fragment = target.partition("#")
        path = unquote(path)
        is_file = path.startswith("/") and path[1:2] != "/" and "." in path.rpartition("/")[2]
        if page := self._page_index.find_page(path):
            if page.exists:
                yield Node(label, page, separator + fragment)
        elif _EXTERNAL_URL.fullmatch(target) or is_file:  # The audit checks that a file exists.
            if label:
                yield Node(label, None, target)
            else:
                self._report_error(key_path, f"This link has no title. Write `- Label: {target}`.")
        elif not self._page_index.has_load_error(path):
            pages = self._page_index.pages.values() if len(self._errors) < _MAX_SUGGESTIONS else ()
            hint = format_suggestion(path, [page.url_path for page in pages])
            hint = hint or " Write a URL path such as /guides/install/."
            if ":\xa0" in path:
                hint = " The colon is followed by a no-break space. Use an ASCII space."
            self._report_error(key_path, f"There is no page at {path}.{hint}")

    def _expand_directory(self, directory: str) -> list[Node]:
        """Return the unlisted entries at and below `directory`: pages first, then sections."""
        nodes = []
        for child in sorted(self._subdirectories.get(directory, ()), key=_get_natural_sort_key):
            if f"{child}*" in self._listed_paths or not (entries := self._expand_directory(child)):
                continue
            if entries[0].page and entries[0].page.url_path == child and not entries[0].children:
                nodes.append(Node(page=entries[0].page, children=entries[1:]))
            else:
                name = re.sub(r"^\d+[-_.](?=\D)", "", child.split("/")[-2])
                text = re.sub(r"[-_]", " ", name[:1].upper() + name[1:])
                file = next(node.page.file for node in _iterate_descendants(entries) if node.page)
                nodes.append(Node(self._create_label(text, file, 1), children=entries))
        page = self._page_index.find_page(directory)
        is_listed = directory in self._listed_paths
        index_nodes = [Node(page=page)] if page and _is_listable(page) and not is_listed else []
        return index_nodes + sorted(nodes, key=lambda node: bool(node.children))

    @cached_property
    def _subdirectories(self) -> dict[str, set[str]]:
        """The URL paths one level below each URL path that has pages below it."""
        subdirectories = defaultdict(set)
        for page in self._page_index.pages.values():
            url_path = page.url_path
            while url_path.endswith("/") and url_path != "/":
                parent = url_path[:-1].rpartition("/")[0] + "/"
                subdirectories[parent].add(url_path)
                url_path = parent
        return dict(subdirectories)

    def _create_label(self, text: str, file: str, line: int) -> Message:
        self._labels.append(label := Message(_MESSAGE_CONTEXT, text, file, line))
        return label

    def _report_error(self, key_path: KeyPath, message: str) -> None:
        line = self._source.get_line(*key_path)
        self._errors.append(Finding(NAVIGATION_FILE, line, _FINDING_RULE, "", message))


def _iterate_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    else:
        for child in value.values() if isinstance(value, dict) else value:
            yield from _iterate_strings(child)


def _iterate_descendants(nodes: list[Node]) -> Iterator[Node]:
    return Node(children=nodes).iterate_descendants()


def _is_listable(page: Page) -> bool:
    """Return whether `page` belongs in the sidebar: published, and not a post or search page."""
    return page.exists and not page.date and page.url_path != SEARCH_URL_PATH


def _create_section(label: Message, nodes: list[Node]) -> Iterator[Node]:
    """Yield a non-empty section. The first page is its overview if it is another's ancestor."""
    if not nodes:
        return
    first_node, *other_nodes = nodes
    if first_node.page and not (first_node.label or first_node.target or first_node.children):
        pages = (node.page for node in _iterate_descendants(other_nodes) if node.page)
        prefix = first_node.page.url_path
        if prefix != "/" and any(page.url_path.startswith(prefix) for page in pages):
            yield Node(label, first_node.page, children=other_nodes)
            return
    yield Node(label, children=nodes)


def _get_natural_sort_key(url_path: str) -> list[str | int]:
    """Sort /step-2/ before /step-10/."""
    parts = re.split(r"(\d+)", url_path[:-1].casefold())
    return [*(int(part) if index % 2 else part for index, part in enumerate(parts))]
