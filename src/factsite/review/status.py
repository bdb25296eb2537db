"""Find the passages with no review record for a scenario, and rank them by likelihood of error."""

import base64
import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from factsite.core.diagnostics import Finding, format_command
from factsite.facts.conditions import Condition
from factsite.facts.passage import Passage
from factsite.review.ledger import Ledger, PassageKey, Scenario, get_passage_key
from factsite.review.migrations import migrate_legacy_records
from factsite.review.previous_values import PreviousValueMatch
from factsite.review.vocabulary import PRODUCT_NAME_PATH, Vocabulary

# The facts in which a scenario differs from the current ones.
type FactChanges = Mapping[str, str]


_SUSPECT_LIKELIHOOD = 5  # Above every result of `Review._estimate_likelihood`.


class PendingReview(NamedTuple):
    """A passage that is visible in a scenario for which it has no review record."""

    key: PassageKey
    passage: Passage
    reviewed_values: dict[str, str]  # Each fact that reopened it -> the value at its last review.
    contradicted_facts: tuple[str, ...]  # The facts that it appears to contradict.
    likelihood: int  # A rank: higher is more likely to be false.
    previous_value: PreviousValueMatch | None  # A word in it for a fact's previous value.


class _ScenarioDifference(NamedTuple):
    """How a set of fact values differs from a scenario in the ledger."""

    changed: frozenset[str]  # These reopen every passage that may depend on them.
    added: frozenset[str]  # Added since the review; these reopen only passages that mention them.
    previous_name: str


# By fact changes, and then by scenario id.
type DifferenceCache = dict[FactChanges, dict[str, _ScenarioDifference]]


class Review:
    """The review status of `passages`, according to `ledger`.

    Reviews with the same `vocabulary` and scenarios can share a `difference_cache`.
    """

    def __init__(
        self,
        ledger: Ledger,
        vocabulary: Vocabulary,
        passages: Iterable[Passage],
        difference_cache: DifferenceCache | None = None,
    ) -> None:
        self._difference_cache = {} if difference_cache is None else difference_cache
        self.ledger, self.vocabulary = ledger, vocabulary
        self.facts = facts = vocabulary.facts
        self.passages: dict[PassageKey, Passage] = {}  # The first occurrence of each key.
        # Conditions of a translation's other occurrences.
        self._extra_conditions: dict[PassageKey, set[Condition]] = {}
        for passage in passages:
            key = get_passage_key(passage)
            if self.passages.setdefault(key, passage) is not passage and key.source:
                self._extra_conditions.setdefault(key, set()).add(passage.when)
        watched_facts = vocabulary.watched_facts | {PRODUCT_NAME_PATH}
        self.current_values = {
            path: value for path, value in facts.settings.items() if path in watched_facts
        }
        self._get_subject_facts = cache(vocabulary.get_subject_facts)
        changeable_facts = {path for path, values in facts.choices.items() if len(values) > 1}
        migrate_legacy_records(
            ledger,
            self.passages,
            self.current_values,
            lambda passage: changeable_facts & {*vocabulary.find_passage_facts(passage)},
        )

    def is_visible(self, key: PassageKey, values: Mapping[str, str]) -> bool:
        """Return whether any occurrence of `key` is rendered when the facts have `values`."""
        when = self.passages[key].when
        return (
            not when
            or when.matches_values(values)
            or any(
                condition.matches_values(values)
                for condition in self._extra_conditions.get(key, ())
            )
        )

    def find_unreviewed_keys(
        self, changes: FactChanges, keys: Iterable[PassageKey] | None = None
    ) -> Iterator[PassageKey]:
        """Yield those of `keys` (default: all) that need review when `changes` are applied."""
        values, ledger = {**self.facts.settings, **changes}, self.ledger
        differences = self._difference_cache.setdefault(frozendict(changes), {})
        for scenario_id in ledger.scenarios.keys() - differences:
            differences[scenario_id] = self._compare_scenario(ledger.scenarios[scenario_id], values)
        matching_ids = {
            scenario_id for scenario_id, difference in differences.items() if not any(difference)
        }
        for key in self.passages if keys is None else keys:
            records = ledger.records.get(key)
            # A translation is reviewed once; its source's records cover the scenarios.
            if records and (key.source or not matching_ids.isdisjoint(records[0]["holds"])):
                continue
            passage = self.passages[key]
            for scenario_id in ledger.get_scenario_ids(key):
                if not self._find_reopening_facts(passage, differences[scenario_id]):
                    break
            else:
                # Require a first review of a claim sentence even while it is hidden, so that it
                # cannot block a later fact change.
                if (passage.claim and not records) or self.is_visible(key, values):
                    yield key

    def _compare_scenario(
        self, scenario: Scenario, values: Mapping[str, str]
    ) -> _ScenarioDifference:
        changed, added = set(), set()
        for path in self.current_values.keys() - {PRODUCT_NAME_PATH}:
            reviewed_value = scenario.get(path, [])
            if isinstance(reviewed_value, str) and reviewed_value != values[path]:
                if not self._is_matcher_sufficient(path, reviewed_value, values[path]):
                    changed.add(path)
            elif isinstance(reviewed_value, list) and values[path] not in reviewed_value:
                added.add(path)
        previous_name = (
            ""
            if scenario.get(PRODUCT_NAME_PATH) == values[PRODUCT_NAME_PATH]
            else str(scenario.get(PRODUCT_NAME_PATH) or "")
        )
        return _ScenarioDifference(frozenset(changed), frozenset(added), previous_name)

    def _is_matcher_sufficient(self, path: str, reviewed_value: str, value: str) -> bool:
        """Return whether `stale-value` covers this change, so that it reopens no passage.

        That needs claimed free text, one sentence for both values, and `reviewed_value` in the
        lock, since the matcher searches only for recorded values.
        """
        facts = self.facts
        return (
            path not in facts.choices
            and any(record.value == reviewed_value for record in facts.history.get(path, ()))
            and not any(facts.has_explicit_sentence(path, text) for text in (reviewed_value, value))
        )

    def _find_reopening_facts(
        self, passage: Passage, difference: _ScenarioDifference
    ) -> frozenset[str]:
        """Return the facts in `difference` on which `passage` depends."""
        changed, added, previous_name = difference
        if previous_name and previous_name in passage.text:
            return frozenset([PRODUCT_NAME_PATH])
        if not (changed or added):
            return changed
        covered = changed & self._get_subject_facts(passage.about)
        if covered:
            return covered
        # The first result is cached, and is a superset of the second.
        paths = (changed | added).intersection(self.vocabulary.find_passage_facts(passage))
        return paths and paths.intersection(self.vocabulary.find_reopening_facts(passage))

    def build_pending_review(
        self, key: PassageKey, changes: FactChanges, moved_key: PassageKey | None = None
    ) -> PendingReview:
        """Describe why `key` needs review under `changes`.

        `moved_key` is the key that the same text had at a previous location.
        """
        passage, values = self.passages[key], {**self.facts.settings, **changes}
        scenarios = [
            self.ledger.scenarios[scenario_id]
            for scenario_id in self.ledger.get_scenario_ids(moved_key or key)
        ]
        reasons = [
            {path: scenario.get(path) for path in self._find_reopening_facts(passage, difference)}
            for scenario in scenarios
            for difference in [self._compare_scenario(scenario, values)]
        ]
        # On a tie, prefer a newly added fact to one that differs only in a simulated scenario.
        closest_reason = min(
            reasons, key=lambda reason: (len(reason), any(reason.values())), default={}
        )
        reviewed_values = {
            path: value if isinstance(value, str) else ""
            for path, value in sorted(closest_reason.items())
        }
        contradicted_facts = self.vocabulary.find_contradicted_facts(
            passage, values | self.get_branch_changes(key, values)
        )
        if reviewed_values and not moved_key:  # It was already reviewed against the other facts.
            contradicted_facts = tuple(
                path for path in contradicted_facts if path in reviewed_values
            )
        if match := self._find_previous_value(passage, reviewed_values, values):
            contradicted_facts = tuple(sorted({*contradicted_facts, match.path}))
            likelihood = _SUSPECT_LIKELIHOOD + 1 + match.is_name_in_text
        elif contradicted_facts:
            likelihood = _SUSPECT_LIKELIHOOD
        else:
            likelihood = self._estimate_likelihood(passage, reviewed_values)
        return PendingReview(key, passage, reviewed_values, contradicted_facts, likelihood, match)

    def _find_previous_value(
        self, passage: Passage, reviewed_values: Mapping[str, str], values: Mapping[str, str]
    ) -> PreviousValueMatch | None:
        """Search `passage` for the values at its last review, or else for those in the lock."""
        # A claim's sentence or a branch is written for the value that selects it.
        changes = [
            (path, value)
            for path, value in reviewed_values.items() or self._previous_values
            if value and value != values[path] and path not in passage.when.facts
        ]
        matches = (
            self.vocabulary.find_previous_value(passage, path, value, values[path])
            for path, value in (() if passage.source else changes)
        )
        return next(filter(None, matches), None)

    @cached_property
    def _previous_values(self) -> list[tuple[str, str]]:
        """The path and previous value of each enumerated fact whose change the lock records."""
        return [
            (path, records[-2].value)
            for path, records in self.facts.history.items()
            if len(records) > 1 and path in self.facts.choices
        ]

    def _estimate_likelihood(self, passage: Passage, changed_facts: Collection[str]) -> int:
        """Rank from 0 (only its page depends on `changed_facts`) to 4 (it states a value)."""
        vocabulary = self.vocabulary
        if not changed_facts or set(changed_facts).isdisjoint(
            vocabulary.find_passage_facts(passage)
        ):
            return 0
        mentions_fact = not set(changed_facts).isdisjoint(
            vocabulary.find_mentioned_facts(passage.text)
        )
        return 1 + mentions_fact + 2 * vocabulary.has_value_terms(passage.text, changed_facts)

    def get_branch_changes(self, key: PassageKey, values: Mapping[str, str]) -> dict[str, str]:
        """Return the changes to `values` that make `key` visible, or {} if it already is."""
        if self.is_visible(key, values):
            return {}
        when, changes = self.passages[key].when, dict[str, str]()
        for path, operands, negated in when.comparisons:
            if (changes.get(path, values.get(path)) in operands) == negated:
                other_values = [
                    value for value in self.facts.choices.get(path, ()) if value not in operands
                ]
                changes[path] = next(iter(other_values if negated else operands), "")
        return changes

    def collect_findings(self) -> list[Finding]:
        """Return a finding for each passage that needs review now, most likely false first."""
        pending_reviews = sorted(
            (self.build_pending_review(key, {}) for key in self.find_unreviewed_keys({})),
            key=get_likelihood_sort_key,
        )
        review_command = format_command("review")
        return [
            self.build_finding(
                pending_review,
                f"accept it with `{review_command}` (id {self.ids[pending_review.key]})",
            )
            for pending_review in pending_reviews
        ]

    def build_finding(self, pending_review: PendingReview, accept_hint: str) -> Finding:
        """Build the finding for `pending_review`. `accept_hint` says what to do if it is true."""
        passage, values = pending_review.passage, self.facts.settings
        values = values | self.get_branch_changes(pending_review.key, values)

        def format_facts(paths: Iterable[str]) -> str:
            return ", ".join(f"{path} = {values.get(path)}" for path in paths)

        rule, description = "unreviewed", "This passage has no review record."
        if pending_review.contradicted_facts:
            rule, description = (
                "suspect",
                f"This appears to contradict {format_facts(pending_review.contradicted_facts)}.",
            )
            if match := pending_review.previous_value:
                description += f" It has {match.format_description()}."
        elif passage.source:
            description = "This translation has not been reviewed against its source."
        elif related_facts := pending_review.reviewed_values or self.vocabulary.find_passage_facts(
            passage
        ):
            description = f"This has not been reviewed against {format_facts(related_facts)}."
        if change_descriptions := [
            f"{path} was {old_value}"
            for path, old_value in pending_review.reviewed_values.items()
            if old_value
        ]:
            description += f" At its last review, {' and '.join(change_descriptions)}."
        message = f"{description} Correct it, or if it is true, {accept_hint}."
        return Finding(passage.file, passage.line, rule, passage.text, message)

    def count_scenario_backlog(self) -> int:
        """Count the passages that need review in at least one of the facts' scenarios."""
        reviewed_passages = self.passages.copy()
        for changes in self.facts.scenarios:
            for key in list(self.find_unreviewed_keys(changes, reviewed_passages)):
                del reviewed_passages[key]
        return len(self.passages) - len(reviewed_passages)

    @cached_property
    def ids(self) -> dict[PassageKey, str]:
        """Each passage's id: a 6-character digest of its key, or 16 characters on a collision."""
        digests = {key: hashlib.sha256(json.dumps(key).encode()).digest() for key in self.passages}
        full_ids = {
            key: base64.b32encode(digest[:10]).decode().lower() for key, digest in digests.items()
        }
        prefix_counts: dict[str, int] = {}
        for full_id in full_ids.values():
            prefix_counts[full_id[:6]] = prefix_counts.get(full_id[:6], 0) + 1
        return {
            key: full_id[:6] if prefix_counts[full_id[:6]] == 1 else full_id
            for key, full_id in full_ids.items()
        }


def get_likelihood_sort_key(pending_review: PendingReview) -> tuple[int, str, int]:
    """Sort by descending likelihood of being false, then by file and line."""
    return -pending_review.likelihood, pending_review.passage.file, pending_review.passage.line
