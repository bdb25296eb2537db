"""The `target_name` condition: glob patterns, where a leading `!` marks an exclusion.

Patterns that allow (a permit's patterns and a restriction's exclusions) match strictly.
Patterns that restrict match leniently, ignoring case, escapes and Unicode form.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from functools import cached_property

from ..normalization import (
    list_basename_forms,
    list_segment_forms,
    normalize_unicode,
    normalize_value_lenient,
)

_WILDCARDS = frozenset("*?[")


class GlobSet:
    """A set of glob patterns, compiled on first use."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = tuple(map(normalize_unicode, patterns))

    @cached_property
    def _strict_matcher(self) -> Callable[[str], bool]:
        return _compile_matcher(self.patterns)

    @cached_property
    def _lenient_matcher(self) -> Callable[[str], bool]:
        return _compile_matcher(map(normalize_value_lenient, self.patterns))

    def matches_strictly(self, name: str) -> bool:
        """Return whether `name` matches any pattern, case-sensitively."""
        return self._strict_matcher(name)

    def matches_leniently(self, name: str) -> bool:
        """Return whether `name` matches any pattern, either raw or in lenient normal form."""
        # Case folding can remove a match, as for `[!a-z]` and "A", so try both forms.
        return self._lenient_matcher(normalize_value_lenient(name)) or self.matches_strictly(name)


class TargetNames:
    """One clause's `target_name` condition."""

    def __init__(self, patterns: tuple[str, ...], is_restriction: bool) -> None:
        self._is_restriction = is_restriction
        self.excluded = GlobSet(pattern[1:] for pattern in patterns if pattern.startswith("!"))
        self.included = GlobSet(
            [pattern for pattern in patterns if not pattern.startswith("!")] or ["*"]
        )
        # `*` matches no directory segment, or `["!*.md"]` would match every nested path.
        self._segment_globs = GlobSet(
            pattern for pattern in self.included.patterns if pattern != "*"
        )

    def matches_target(self, target: str) -> bool:
        """Match the basename of `target` for a permit, and any segment for a restriction."""
        if not self._is_restriction:
            raw_basename, *decoded_names = names = list_basename_forms(target)
            return (
                self.included.matches_strictly(raw_basename)
                and all(map(self.included.matches_leniently, decoded_names))
                and not any(map(self.excluded.matches_leniently, names))
            )
        if "*" in self.included.patterns and not all(
            map(self.excluded.matches_strictly, list_basename_forms(target))
        ):
            return True
        matching_segments = filter(
            self._segment_globs.matches_leniently, list_segment_forms(target)
        )
        return not all(map(self.excluded.matches_strictly, matching_segments))

    def describe_patterns(self, join_alternatives: Callable[[tuple[str, ...]], str]) -> str:
        """Describe the patterns, formatting each list with `join_alternatives`."""
        exclusions = (
            f" but not {join_alternatives(self.excluded.patterns)}"
            if self.excluded.patterns
            else ""
        )
        return join_alternatives(self.included.patterns) + exclusions

    def generate_samples(self) -> list[str]:
        """Return a name that probably matches each pattern, with the exclusions last."""
        return list(map(_generate_sample, self.included.patterns + self.excluded.patterns))


def _compile_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return a predicate for `patterns`. `name`, `name*` and `*name` avoid regex compilation."""
    literals, prefix_list, suffix_list, regexes = set(), [], [], []
    for pattern in patterns:
        if _WILDCARDS.isdisjoint(pattern):
            literals.add(pattern)
        elif _WILDCARDS.isdisjoint(prefix := pattern.removesuffix("*")):
            prefix_list.append(prefix)
        elif _WILDCARDS.isdisjoint(suffix := pattern.removeprefix("*")):
            suffix_list.append(suffix)
        else:
            regexes.append(translate(pattern))
    prefixes, suffixes = tuple(prefix_list), tuple(suffix_list)
    match_regex = re.compile("|".join(regexes)).match if regexes else None
    return lambda name: (
        name in literals
        or name.startswith(prefixes)
        or name.endswith(suffixes)
        or bool(match_regex and match_regex(name))
    )


def _generate_sample(pattern: str) -> str:
    def choose_character(character_class: re.Match[str]) -> str:
        candidates = filter(
            GlobSet([character_class[0]]).matches_strictly, f"{character_class[0][1:-1]}x0_"
        )
        return next(candidates, "x")

    sample = pattern.replace("*", "sample").replace("?", "x")
    return re.sub(r"\[!?.[^]]{0,99}\]", choose_character, sample)
