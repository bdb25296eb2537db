"""The grammar of placeholders, such as `{{ facts.product.name }}`."""

import re
from collections import Counter

_NAMESPACES = ("facts", "claims", "status", "site")
# Any dotted name in double braces. `is_reserved_placeholder` selects those that the build resolves.
PLACEHOLDER = re.compile(r"\{\{\s*(\w+\.[^{}\n]{0,200}?)\s*\}\}")
ESCAPABLE_PLACEHOLDER = re.compile(rf"\\?{PLACEHOLDER.pattern}")
FACT_PLACEHOLDER = re.compile(r"\{\{\s*facts\.([^\s{}]*)\s*\}\}")
_DOUBLE_BRACES_PATTERN = re.compile(r"\{\{.*?\}\}")
# A prefix is a misspelled namespace if, with every `s` removed, its sorted letters are listed here.
_NAMESPACE_ANAGRAMS = [sorted(name) for name in ("fact", "claim", "product", "component")]


def is_reserved_placeholder(name: str) -> bool:
    """Return whether `name` starts with a placeholder namespace or a likely typo of one.

    `{{ user.name }}` is ordinary text, but `{{ fact.updated }}` is reported as an error.
    """
    namespace = name.partition(".")[0]
    return (
        namespace in _NAMESPACES
        or sorted(namespace.lower().replace("s", "")) in _NAMESPACE_ANAGRAMS
    )


def count_placeholders(text: str) -> Counter[str]:
    """Count each `{{ … }}` in `text`, ignoring whitespace, to compare it with a translation."""
    return Counter(
        "".join(placeholder.split()) for placeholder in _DOUBLE_BRACES_PATTERN.findall(text)
    )
