"""The navigation tree, and each page's position in it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched

from factsite.content.page import Page
from factsite.content.source_files import compute_digest
from factsite.core.diagnostics import Finding
from factsite.facts.model import Message

# These two limits bound each page's sidebar, so that a site's size is linear in its page count.
MAX_COMPLETE_ENTRIES = 150  # Above this, a sidebar expands only the page's own sections.
MAX_SIBLINGS = 50  # Above MAX_COMPLETE_ENTRIES, longer lists are split into ranges.


@dataclass(eq=False)
class Node:
    """A link, or a section if it has `children`. A section's `page` is its overview."""

    label: Message | None = None  # None selects the title of `page`.
    page: Page | None = None
    target: str = ""  # With `page`: a `#fragment` or empty. Without: a URL or URL path.
    children: list[Node] = field(default_factory=list)
    is_range: bool = False  # A slice of a long list, labelled with its first and last entries.

    def iterate_descendants(self) -> Iterator[Node]:
        """Yield the nodes below this one, in reading order."""
        for child in self.children:
            yield child
            yield from child.iterate_descendants()

    def get_first_link(self) -> Node:
        """Return this node if it has a destination, or else its first descendant that has one."""
        return self.children[0].get_first_link() if self.children and not self.page else self

    def get_range_end(self, index: int) -> Node:
        """Return the first (`index` 0) or last (-1) entry that this range covers."""
        return self.children[index].get_range_end(index) if self.is_range else self

    @cached_property
    def entry_digest(self) -> bytes:
        """A digest of the inputs of this node's label and link."""
        inputs = [
            (
                node.label and node.label.text,
                node.target,
                bool(node.children),
                node.page and (node.page.url_path, node.page["title"], node.page.translations),
            )
            for node in (self.get_range_end(0), self.get_range_end(-1), self.get_first_link())
        ]
        return compute_digest(repr(inputs).encode())

    @cached_property
    def list_digest(self) -> bytes:
        """A digest of this node's entry and its children's entries."""
        return compute_digest(b"".join(node.entry_digest for node in (self, *self.children)))


@dataclass(frozen=True)
class Position:
    """A page's position in the sidebar."""

    trail: tuple[Node, ...] = ()  # The nodes from the top level to the page. Empty if unlisted.
    previous: Page | None = None
    next: Page | None = None

    @property
    def sections(self) -> tuple[Node, ...]:
        """The sections of `trail`, which the sidebar expands."""
        return tuple(node for node in self.trail if node.children)


class NavigationTree:
    """The header's links and the sidebar's tree, for the current facts."""

    def __init__(
        self, header: list[Node], sidebar: list[Node], labels: list[Message], errors: list[Finding]
    ) -> None:
        self.header, self.root = Node(children=header), Node(children=sidebar)
        self.labels = labels  # Including those of hidden entries, for review and translation.
        self.errors = errors
        nodes = list(self.root.iterate_descendants())
        self.is_complete = len(nodes) <= MAX_COMPLETE_ENTRIES  # Every sidebar has all entries.
        for node in () if self.is_complete else (self.root, *nodes):
            node.children = _split_into_ranges(node.children)
        shared_nodes = (self.header, self.root, *(nodes if self.is_complete else ()))
        self._shared_digest = compute_digest(b"".join(node.list_digest for node in shared_nodes))
        trails: dict[str, tuple[Node, ...]] = {}
        for url_path, trail in _iterate_trails(self.root, ()):
            trails.setdefault(url_path, trail)
        pages = [None, *(trail[-1].page for trail in trails.values()), None]
        self._positions = {
            url_path: Position(trail, pages[index], pages[index + 2])
            for index, (url_path, trail) in enumerate(trails.items())
        }

    @cached_property
    def digest(self) -> bytes:
        """A digest of every entry of the sidebar."""
        nodes = (self.root, *self.root.iterate_descendants())
        return compute_digest(b"".join(node.list_digest for node in nodes))

    def get_position(self, url_path: str) -> Position:
        """Return the first position of the page at `url_path`."""
        return self._positions.get(url_path) or Position()

    def compute_page_fingerprint(self, url_path: str) -> bytes:
        """Return a digest of the part of the tree that the page at `url_path` shows."""
        position = self.get_position(url_path)
        neighbors = [page and page.url_path for page in (position.previous, position.next)]
        digests = [node.list_digest for node in position.trail]
        return compute_digest(
            repr((self.is_complete, self._shared_digest, digests, neighbors)).encode()
        )


def _iterate_trails(
    section: Node, ancestors: tuple[Node, ...]
) -> Iterator[tuple[str, tuple[Node, ...]]]:
    for node in section.children:
        if node.page and not node.target and node.page.url_path.endswith("/"):
            yield node.page.url_path, (*ancestors, node)
        yield from _iterate_trails(node, (*ancestors, node))


def _split_into_ranges(nodes: list[Node]) -> list[Node]:
    """Group `nodes` into a balanced tree whose lists have at most MAX_SIBLINGS entries."""
    if len(nodes) <= MAX_SIBLINGS:
        return nodes
    depth = math.ceil(math.log(len(nodes), MAX_SIBLINGS))
    range_size = min(math.ceil(len(nodes) ** (1 / depth)), MAX_SIBLINGS)
    return _split_into_ranges(
        [
            Node(children=list(batch), is_range=True) if batch[1:] else batch[0]
            for batch in batched(nodes, range_size, strict=False)
        ]
    )
