"""Text that a browser, a style sheet or a script renders from an element's attributes."""

import re
from collections.abc import Iterator
from itertools import filterfalse

from selectolax.lexbor import LexborHTMLParser

_ATTRIBUTE_NAME = re.compile(
    r"data-(?!(?:claim|value|when|status)$)[\w-]+|label|abbr|summary"
    r"|aria-(?:description|roledescription|valuetext|placeholder|braillelabel)"
)
_TEXT_NAME = re.compile(r"^(?!data-)|tip|title|label|text|caption|content|message|badge")
# Other `data-*` values are mostly identifiers and settings, which are one lowercase ASCII word.
_TEXT_VALUE = re.compile(r"^[A-Z]|[^\W\d]\W{0,3}\s\W{0,3}\w|[^\x00-\x7f]")


def find_attribute_texts(tree: LexborHTMLParser) -> Iterator[str]:
    """Yield the text of the `label`, `aria-*` and `data-*` attributes in `tree`."""
    element_attributes = [attributes for node in tree.css("*") if (attributes := node.attributes)]
    names = set(filter(_ATTRIBUTE_NAME.fullmatch, set().union(*element_attributes)))
    for attributes in filterfalse(names.isdisjoint, element_attributes):
        for name, value in attributes.items():
            if value and name in names and (_TEXT_NAME.search(name) or _TEXT_VALUE.search(value)):
                yield value
