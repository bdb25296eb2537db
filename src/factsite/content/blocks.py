"""A page body between parsing and rendering: a flat list of tokens, each with its scope."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from markdown_it.token import Token

from factsite.facts.conditions import ALWAYS, Condition
from factsite.facts.model import Facts
from factsite.facts.passage import Passage


class DirectiveError(Exception):
    """An invalid directive or fence. The step that catches it adds the file and line."""

    rule = "bad-directive"


class Scope(NamedTuple):
    """The context of a block: its file, enclosing headings and visibility condition."""

    file: str
    about: tuple[str, ...] | None = None  # The page's subjects.
    heading_path: tuple[str, ...] = ()  # The title, enclosing headings, and a cell's headers.
    when: Condition = ALWAYS
    is_visible: bool = True  # Whether `when` matches the current facts.
    language: str = ""  # Set inside `::: each-language`. Empty means the page's language.
    is_generated: bool = False  # Template output, which is already translated.
    is_untranslated: bool = False  # Source-language fallback on a translated page.
    labels: Mapping[str, Any] = {}  # The parser's `env`, with link and footnote labels.

    def add_condition(self, condition: Condition, facts: Facts) -> Scope:
        """Return a scope that also requires `condition`, with visibility evaluated on `facts`."""
        if not condition:
            return self
        is_visible = self.is_visible and facts.matches_condition(condition)
        return self._replace(when=self.when & condition, is_visible=is_visible)

    def create_passage(self, text: str, line: int, language: str) -> Passage:
        """Create the review passage for `text` in this scope."""
        return Passage(self.file, line, language, text, self.about, self.heading_path, self.when)


class BlockTranslation(NamedTuple):
    """A block's translated token and its source location."""

    token: Token
    file: str  # The file that contains the translated text.
    line: int


class Block(NamedTuple):
    """A block-level token with its source line, scope and optional translation."""

    token: Token  # Shared by all languages of the page: do not mutate.
    line: int
    scope: Scope
    translation: BlockTranslation | None = None


def create_text_token(text: str) -> Token:
    """Create a literal text token."""
    return Token("text", "", 0, content=text)


def wrap_tokens(
    token_type: str, tag: str, attributes: dict[str, Any], children: list[Token]
) -> list[Token]:
    """Return `children` between an opening and a closing token for the HTML element `tag`."""
    is_block = tag in ("div", "p")
    opening = Token(f"{token_type}_open", tag, 1, attrs=attributes, block=is_block)
    return [opening, *children, Token(f"{token_type}_close", tag, -1, block=is_block)]


def extract_plain_text(tokens: list[Token], line_break: str = " ") -> str:
    """Concatenate the text of inline `tokens`, omitting HTML and replacing line breaks."""
    return "".join(
        line_break if token.type.endswith("break") else token.content
        for token in tokens
        if token.type != "html_inline"
    )
