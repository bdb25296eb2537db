"""The syntax tree of a shell command line."""

from __future__ import annotations


class ShellError(ValueError):
    """The syntax is invalid or unsupported. The message never includes the command's text."""


class WordPart:
    """A segment of a word. `kind` is one of:

    text        literal characters, which may form a glob pattern if unquoted
    variable    `$NAME` or `${NAME}`, with the name as its text
    derived     a parameter expansion such as `${NAME%.py}`, whose `modifier` is `%.py`
    arithmetic  `$((…))`, with the expression as its text
    output      `$(…)` or backticks
    pipe        `<(…)` or `>(…)`
    unsafe      an expansion that may set a variable or run a value as code

    `substitutions` contains the commands that run when the part is expanded.
    """

    __slots__ = ("is_quoted", "kind", "modifier", "substitutions", "text")

    def __init__(
        self, kind: str, text: str, is_quoted: bool, substitutions: list[Node] | None = None
    ) -> None:
        self.kind, self.text, self.is_quoted, self.substitutions = (
            kind,
            text,
            is_quoted,
            substitutions or [],
        )
        self.modifier = ""


Word = list[WordPart]


class Redirect:
    """A redirection. `word` is its target or, for a here-document, its body."""

    def __init__(self, operator: str, word: Word) -> None:
        self.operator, self.word = operator, word


class Node:
    """A simple or compound command. `kind` is one of:

    command        `assignments`, then `words`
    sequence       `children`, one after another
    and, or        two or more `children`, joined by `&&` or by `||`
    pipeline, not  `children` joined by `|`, and one child after `!`
    subshell       one child, whose `cd` and variables don't affect the parent shell
    if             a condition and its body for each branch, and then any `else`
    while          a condition and a body; `until` has a `not` for its condition
    for            one child, run with `name` set to each of `words`
    case           `words` are the subject and the patterns, and `children` the bodies
    function       one child, defined as `name`
    """

    def __init__(self, kind: str, children: list[Node] | None = None, name: str = "") -> None:
        self.kind, self.children, self.name = kind, children or [], name
        self.assignments: list[tuple[str, Word]] = []
        self.words: list[Word] = []
        self.redirects: list[Redirect] = []


def get_literal_text(word: Word) -> str | None:
    """Return the text of `word`, or None if it contains an expansion."""
    return (
        "".join(part.text for part in word) if all(part.kind == "text" for part in word) else None
    )
