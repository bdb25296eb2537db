"""Find the stale values of tracked facts in a document. `check` and the build both use this."""

import string
from collections.abc import Iterable

from factsite.tracking.document import Document
from factsite.tracking.minimum_rule import MinimumRule
from factsite.tracking.model import Kind, StaleValue, TrackedFact
from factsite.tracking.names import Name, get_stem
from factsite.tracking.rules import NameRule, Rule, StageRule, ValueRule
from factsite.tracking.version_rules import VersionRule, parse_version

MAX_EXCERPT_RADIUS = 200  # Characters of the source line kept on each side of a value.
# Lowercases ASCII letters, and replaces every other byte with a space.
_WORD_TRANSLATION_TABLE = bytes(
    ord(chr(byte).lower() if chr(byte) in string.ascii_letters else " ") for byte in range(256)
)


def _create_rule(fact: TrackedFact, all_facts: list[TrackedFact]) -> Rule:
    match fact.kind:
        case Kind.VERSION if all(map(parse_version, fact.previous)):
            return VersionRule(fact)
        case Kind.MINIMUM:
            return MinimumRule(fact, all_facts)
        case Kind.STAGE:
            return StageRule(fact)
        case Kind.NAME:
            return NameRule(fact)
    return ValueRule(fact)  # Also for a version that is a code name, such as "bookworm".


class Matcher:
    """Finds stale values of `facts`. An index of name stems selects each document's rules."""

    def __init__(self, facts: Iterable[TrackedFact]) -> None:
        facts = list(facts)
        self._rules = [
            _create_rule(fact, facts)
            for fact in facts
            if fact.previous or fact.kind == Kind.MINIMUM
        ]
        self._index: dict[str, list[tuple[frozenset[str], int]]] = {}
        self._unindexed_names: list[tuple[Name, int]] = []
        for rule_index, rule in enumerate(self._rules):
            for name in rule.names.names:
                if not name.stem_sets or not name.text.isascii():
                    self._unindexed_names.append((name, rule_index))
                    continue
                for stems in name.stem_sets:
                    self._index.setdefault(max(stems, key=len), []).append((stems, rule_index))
        self._distinctive_values = [
            (value, rule_index)
            for rule_index, rule in enumerate(self._rules)
            for value in rule.distinctive_values
        ]
        self._indexed_stems = {
            stem for entries in self._index.values() for stems, _ in entries for stem in stems
        }
        self._seen_words: set[bytes] = set()
        self._stems_by_word: dict[bytes, str] = {}  # The seen words whose stem is in a name.

    def find_stale_values(self, document: Document) -> list[StaleValue]:
        """Return the stale values in `document` by offset, skipping historical and exempt text."""
        if not self._rules or document.is_history_file:
            return []
        stale_values: dict[int, StaleValue] = {}
        for rule in self._select_rules(document.text):
            for start, end, name, replacement in rule.find_matches(document):
                if document.is_history(start, end) or document.is_exempt(start):
                    continue
                if conflicting_value := stale_values.get(start):  # Two facts had this value.
                    if conflicting_value.replacement != replacement:
                        stale_values[start] = conflicting_value._replace(replacement=None)
                    continue
                line, line_start, line_end = document.locate_line(start)
                line_start += document.text.startswith("\ufeff", line_start)
                excerpt_start = max(line_start, start - MAX_EXCERPT_RADIUS)
                excerpt = document.text[excerpt_start : min(line_end, end + MAX_EXCERPT_RADIUS)]
                stale_values[start] = StaleValue(
                    file=document.file,
                    line=line,
                    column=start - line_start + 1,
                    offset=start,
                    text=document.text[start:end],
                    source_line=excerpt.rstrip(),
                    source_line_index=start - excerpt_start,
                    fact=rule.fact,
                    matched_name=name,
                    replacement=replacement,
                )
        return [stale_values[offset] for offset in sorted(stale_values)]

    def _select_rules(self, text: str) -> list[Rule]:
        """Return the rules that have a name whose words all occur in `text`."""
        words = set(text.encode(errors="replace").translate(_WORD_TRANSLATION_TABLE).split())
        for word in words - self._seen_words:
            self._seen_words.add(word)
            if (stem := get_stem(word.decode())) in self._indexed_stems:
                self._stems_by_word[word] = stem
        stems = {self._stems_by_word[word] for word in words & self._stems_by_word.keys()}
        rule_indexes = {
            rule_index
            for stem in stems
            for required_stems, rule_index in self._index.get(stem, ())
            if required_stems <= stems
        }
        rule_indexes.update(index for name, index in self._unindexed_names if name.occurs_in(text))
        rule_indexes.update(index for value, index in self._distinctive_values if value in text)
        return [self._rules[index] for index in sorted(rule_indexes)]
