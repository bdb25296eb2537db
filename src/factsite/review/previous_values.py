"""Find a word for a fact's previous value, such as "preview", near the name of its subject."""

import re
from functools import cache
from typing import NamedTuple

lazy from factsite.tracking.names import build_token_pattern
lazy from factsite.tracking.stages import compile_stage_pattern, get_stage_words


class PreviousValueMatch(NamedTuple):
    """Why a passage appears to state a previous value of the fact at `path`."""

    path: str
    word: str
    name: str
    is_name_in_text: bool  # Otherwise the name is in a heading or in `about`.

    def format_description(self) -> str:
        """Return the matched word and name, for a reviewer."""
        return f"“{self.word}” near “{self.name}”"


@cache
def compile_value_pattern(
    previous: tuple[str, ...], current: tuple[str, ...]
) -> re.Pattern[str] | None:
    """Return a pattern for the words of `previous`, or None if `current` has all of them.

    Each argument is a value and its label, if it has one.
    """
    current_words = {word for text in current for word in get_stage_words(text)}
    literal_words = (text.lower().replace("_", " ") for text in previous)
    patterns = [build_token_pattern(word) for word in literal_words if word not in current_words]
    if stage_pattern := compile_stage_pattern(previous, current[0]):
        patterns.append(stage_pattern.pattern)
    if not patterns:
        return None
    # The lookarounds skip options, paths and identifiers, such as `--preview-features`.
    return re.compile(
        rf"(?<![-/#])(?<![A-Za-z0-9]_)(?:{'|'.join(patterns)})(?![-_./=][A-Za-z0-9])", re.IGNORECASE
    )
