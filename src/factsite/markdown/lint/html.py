"""Check raw HTML for unknown elements, which browsers hide, and for unbalanced tags."""

from collections import Counter
from typing import NamedTuple

from factsite.markdown.html_tokens import Tag, iterate_tags

type LintError = tuple[int, str]  # Line and message.
_VOID_ELEMENTS = frozenset("area base br col embed hr img input link meta source track wbr".split())
_OPTIONAL_END_TAG_ELEMENTS = frozenset(
    "caption colgroup dd dt li optgroup option p rp rt tbody td tfoot th thead tr".split()
)
_FOREIGN_ROOTS = ("svg", "math")
_KNOWN_ELEMENTS = {*_VOID_ELEMENTS, *_OPTIONAL_END_TAG_ELEMENTS, *_FOREIGN_ROOTS} | set(
    """a abbr address article aside audio b bdi bdo big blockquote button canvas center cite code
    data datalist del details dfn dialog div dl em fieldset figcaption figure font footer form h1 h2
    h3 h4 h5 h6 header hgroup i iframe ins kbd label legend map mark menu meter nav noscript object
    ol output picture pre progress q ruby s samp script search section select small span strike
    strong style sub summary sup table template textarea time tt u ul var video""".split()
)
# Without attributes, these are probably metavariables, as in "cp <source> <base>".
_ELEMENTS_REQUIRING_ATTRIBUTES = _VOID_ELEMENTS - {"br", "hr", "wbr", "col"}
LITERAL_TEXT_HINT = "To show it literally, put it in backticks."
DUPLICATE_TITLE_MESSAGE = (
    "The page's title is its only level-1 heading. Use `##`, or make this the `title`."
)


class _OpenElement(NamedTuple):
    name: str
    line: int
    is_foreign: bool  # Inside SVG or MathML, where any element name is allowed.


class TagBalanceChecker:
    """Check a file's tags in order. Each list item, quote and region must close what it opens."""

    def __init__(self) -> None:
        self.errors: list[LintError] = []
        self._stack: list[_OpenElement] = []
        # Per container: the stack depth at its start, and its open elements by name.
        self._containers = [(0, Counter[str]())]
        self._open_counts = Counter[str]()
        # Follow-on errors to skip. Key `name`: a stray end tag. Key `/name`: an unclosed element.
        self._suppressed_counts = Counter[str]()

    def enter_container(self) -> None:
        """Start a list item, quote or region."""
        self._containers.append((len(self._stack), Counter()))

    def exit_container(self) -> None:
        """End the current container, or the file, and report the elements left open in it."""
        while len(self._stack) > self._containers[-1][0]:
            self._report_unclosed(self._pop_element())
        if len(self._containers) > 1:
            self._containers.pop()

    def check_markup(self, markup: str, line: int) -> None:
        """Check the tags in `markup`, which starts on `line`, and append to `errors`."""
        for tag in iterate_tags(markup, line):
            if not tag.name:
                message = (
                    "is never closed, or is not HTML, and would hide what follows. Correct it."
                )
                self.errors.append((tag.line, f"`{tag.source_text}` {message} {LITERAL_TEXT_HINT}"))
            elif tag.is_end_tag:
                self._check_end_tag(tag)
            else:
                self._check_start_tag(tag)

    def _check_start_tag(self, tag: Tag) -> None:
        name = tag.name
        is_foreign = name in _FOREIGN_ROOTS or bool(self._stack and self._stack[-1].is_foreign)
        if message := "" if is_foreign else _validate_start_tag(tag):
            self.errors.append((tag.line, message))
            self._suppressed_counts[name] += 1
        elif not (
            name in _VOID_ELEMENTS
            or name in _OPTIONAL_END_TAG_ELEMENTS
            or (is_foreign and tag.is_self_closing)
        ):
            self._stack.append(_OpenElement(name, tag.line, is_foreign))
            self._containers[-1][1][name] += 1
            self._open_counts[name] += 1

    def _check_end_tag(self, tag: Tag) -> None:
        name = tag.name
        if self._containers[-1][1][name]:
            while (element := self._pop_element()).name != name:
                self._report_unclosed(element)
        elif self._suppressed_counts[name]:
            self._suppressed_counts[name] -= 1
        elif self._open_counts[name]:
            message = (
                f"`</{name}>` is inside a list, quote or region, and `<{name}>` is outside it."
            )
            self.errors.append(
                (tag.line, f"{message} Add a blank line above, and match its indent.")
            )
            self._suppressed_counts[f"/{name}"] += 1
        elif name not in _VOID_ELEMENTS and name not in _OPTIONAL_END_TAG_ELEMENTS:
            self.errors.append(
                (tag.line, f"`</{name}>` closes nothing. Remove it. {LITERAL_TEXT_HINT}")
            )

    def _pop_element(self) -> _OpenElement:
        element = self._stack.pop()
        self._containers[-1][1][element.name] -= 1
        self._open_counts[element.name] -= 1
        return element

    def _report_unclosed(self, element: _OpenElement) -> None:
        name = element.name
        if self._suppressed_counts[f"/{name}"]:
            self._suppressed_counts[f"/{name}"] -= 1
            return
        message = f"`<{name}>` is never closed. Add `</{name}>` at the same nesting and indent."
        self.errors.append((element.line, f"{message} {LITERAL_TEXT_HINT}"))
        self._suppressed_counts[name] += 1


def is_body_element(tag: Tag) -> bool:
    """Return whether `tag` is HTML that a browser displays, rather than a metavariable."""
    is_known = tag.name in _KNOWN_ELEMENTS or "-" in tag.name  # A hyphen marks a custom element.
    return is_known and bool(tag.attributes or tag.name not in _ELEMENTS_REQUIRING_ATTRIBUTES)


def _validate_start_tag(tag: Tag) -> str:
    """Return an error message if `tag` is not allowed in a page body, else an empty string."""
    name = tag.name
    if name == "h1":
        return DUPLICATE_TITLE_MESSAGE
    if not is_body_element(tag):
        return (
            f"`{tag.source_text}` is not an HTML body element, and would not be displayed. "
            f"{LITERAL_TEXT_HINT} If it is another generator's component, write its output."
        )
    if unsupported := sorted(tag.attributes.keys() & {"markdown", "classname"}):
        return (
            f"`{unsupported[0]}` in `<{name}>` is another generator's attribute. Remove it. "
            "Markdown works inside HTML after a blank line."
        )
    return ""
