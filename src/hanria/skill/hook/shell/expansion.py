"""Static evaluation of shell word expansion: braces, tilde, field splitting and globs."""

from __future__ import annotations

import os
import re
from itertools import islice

from ...errors import DocumentError
from ...records import Record

UNKNOWN = "\0"  # Placeholder for a substring that is unknown until run time.
MAX_WORDS = 10_000

# During expansion, quoted metacharacters are masked as Unicode noncharacters.
_METACHARACTERS = "{},~*?[] \t\n"
_MASKS = "".join(chr(0xFDD0 + index) for index in range(len(_METACHARACTERS)))
MASK_ALL = str.maketrans(_METACHARACTERS, _MASKS)
MASK_BRACES = str.maketrans(_METACHARACTERS[:4], _MASKS[:4])
UNMASK_TABLE = str.maketrans(_MASKS, _METACHARACTERS)


class SearchScope(Record):
    """The set of files at and under `path` that a recursive command visits."""

    path: str
    # "hidden", "ignored" and "untracked" skip those files. "links" follows symlinks.
    traversal_flags: str = ""
    include_patterns: tuple[str, ...] = ()  # File name patterns. Empty matches every file.
    exclude_patterns: tuple[str, ...] = ()  # `file`, `directory/`, or a path from `./` or `*`.
    max_depth: int = -1  # -1 means unlimited.


class Value(Record):
    """The abstract value of an argument, a variable or a command's output."""

    text: str = UNKNOWN
    may_split: bool = False  # An unquoted unknown part may split into several arguments.
    glob: str = ""  # The glob pattern that matched this path.
    # Set if the value consists of file names in these scopes.
    name_scopes: tuple[SearchScope, ...] = ()
    is_downloaded: bool = False

    @property
    def is_known(self) -> bool:
        """Whether the whole text is known statically."""
        return UNKNOWN not in self.text


def expand_word(text: str, directory: str) -> list[Value]:
    """Return the arguments that the masked `text` expands to in `directory`."""
    arguments = []
    for alternative in _expand_masked_braces(text) if "{" in text else [text]:
        for field in (
            re.split("[ \t\n]+", alternative)
            if _contains_any(alternative, " \t\n")
            else [alternative]
        ):
            field = expand_tilde(field)
            unmasked_field = field.translate(UNMASK_TABLE)
            is_glob = _contains_any(field, "*?") or ("[" in field and "]" in field)
            if is_glob and UNKNOWN not in field:
                arguments += [
                    Value(path, glob=unmasked_field)
                    for path in _expand_glob(field, directory) or [unmasked_field]
                ]
            elif field:
                arguments.append(Value(unmasked_field))
    return arguments


def is_resolved_value(value: Value) -> bool:
    """Return whether `value` is known and is not an unmatched glob pattern."""
    return value.is_known and value.text != value.glob


def apply_trim_pattern(text: str, modifier: str) -> str:
    """Apply a `%`, `%%`, `#` or `##` `modifier` to `text`, as in `${NAME%.*}`.

    Return UNKNOWN unless the pattern is a literal with an optional `*` at its outer end.
    """
    match = re.fullmatch(r"(%%?|##?)(\*?)([\w./-]+)(\*?)", modifier)
    if not match:
        return UNKNOWN
    operator, leading_star, literal, trailing_star = match.groups()
    is_suffix = operator[0] == "%"
    inner_star, outer_star = (
        (leading_star, trailing_star) if is_suffix else (trailing_star, leading_star)
    )
    if inner_star:
        return UNKNOWN
    if not outer_star:
        return text.removesuffix(literal) if is_suffix else text.removeprefix(literal)
    split = text.rpartition if operator in ("%", "##") else text.partition
    head, separator, tail = split(literal)
    return text if not separator else head if is_suffix else tail


def expand_tilde(text: str) -> str:
    """Replace a leading `~` or `~user` with the masked home directory, or with UNKNOWN."""
    if not text.startswith("~"):
        return text
    user, slash, remainder = text.partition("/")
    home = os.path.expanduser(user) if UNKNOWN not in user else user
    return (UNKNOWN if home == user else home.translate(MASK_ALL)) + slash + remainder


def expand_braces(pattern: str) -> list[str]:
    """Return the alternatives of `pattern`: two for `*.{ts,tsx}`."""
    return [alternative.translate(UNMASK_TABLE) for alternative in _expand_masked_braces(pattern)]


def _contains_any(text: str, characters: str) -> bool:
    return any(map(text.__contains__, characters))


def _expand_masked_braces(text: str) -> list[str]:
    results, stack, cost = [], [text], 0
    while stack:
        text = stack.pop()
        if (cost := cost + len(text) + 20) > 200 * MAX_WORDS:
            raise DocumentError("Brace expansion in the command exceeds the size limit")
        if not (group := re.search(r"\{([^{}]*)\}", text)):
            results.append(text)
            continue
        alternatives = group[1].split(",") if "," in group[1] else _expand_range(group[1])
        stack += [
            text[: group.start()] + item + text[group.end() :] for item in reversed(alternatives)
        ]
    return results


def _expand_range(expression: str) -> list[str]:
    """Expand a brace expression without a comma. A non-range keeps its braces, masked."""
    if numbers := re.fullmatch(r"(0|[1-9][0-9]{0,2})\.\.([1-9][0-9]{0,2})", expression):
        first, last = int(numbers[1]), int(numbers[2])
        step = 1 if first <= last else -1
        return list(map(str, range(first, last + step, step)))
    is_range = re.fullmatch(r"-?\w+\.\.-?\w+(\.\.-?\d+)?", expression)
    return [UNKNOWN if is_range else f"{_MASKS[0]}{expression}{_MASKS[1]}"]


def _expand_glob(field: str, directory: str) -> list[str]:
    import glob

    if "[:" in field:  # Python's glob has no POSIX classes such as [:alpha:].
        return [UNKNOWN]
    escapes = {
        ord(mask): glob.escape(character)
        for mask, character in zip(_MASKS, _METACHARACTERS, strict=True)
    }
    pattern = field.replace("[^", "[!").translate(escapes)
    paths = sorted(islice(glob.iglob(pattern, root_dir=directory, recursive=True), MAX_WORDS + 1))
    return [*paths, UNKNOWN] if len(paths) > MAX_WORDS else paths
