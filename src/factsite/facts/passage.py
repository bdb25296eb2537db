"""The passage: the unit of text that a review record covers."""

from typing import NamedTuple

from factsite.facts.conditions import ALWAYS, Condition


class Passage(NamedTuple):
    """Text to review. No field depends on fact values, so one list serves every scenario."""

    file: str
    line: int
    language: str
    text: str  # Markdown or plain text, with placeholders unresolved.
    about: tuple[str, ...] | None = None  # The page's subjects. None if it declares none.
    heading_path: tuple[str, ...] = ()  # The page title, enclosing headings and table headers.
    when: Condition = ALWAYS  # The visibility condition.
    source: str = ""  # The source-language text, if this is a translation.
    claim: str = ""  # The claim id, if this is a claim's sentence or its translation.
    mentioned_facts: tuple[str, ...] | None = None  # None until they are computed.
