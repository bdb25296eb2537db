"""The queue of passages that need review, and the recording of a reviewer's decisions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from factsite.core.filesystem import lock_for_update
from factsite.review.ledger import LEDGER_FILE, Ledger, PassageKey, Scenario
from factsite.review.status import FactChanges, PendingReview, Review, get_likelihood_sort_key

_DIFF_TOKEN_PATTERN = re.compile(r"\{\{[^{}]*\}\} ?|[A-Za-z\d'\uac00-\ud7af]+ ?|. ?")
_MAX_DIFF_TOKENS = 2000  # SequenceMatcher takes quadratic time.
_CONTEXT_TOKEN_COUNT = 5


class QueueItem(NamedTuple):
    """A passage that needs review, with its status in each scenario."""

    id: str
    pending_review: PendingReview  # For the scenario most likely to falsify the passage.
    # Keyed by the number of each unreviewed scenario.
    pending_by_scenario: dict[int, PendingReview]
    replaced_key: PassageKey | None  # The key of the record that this passage appears to replace.

    @property
    def is_routine(self) -> bool:
        """True if the passage is only new or edited: not suspect, and not reopened by a fact."""
        return not (self.pending_review.contradicted_facts or self.pending_review.reviewed_values)


class ReviewQueue:
    """List the passages that need review, and buffer decisions until `save_decisions`."""

    def __init__(
        self,
        review: Review,
        scenarios: Sequence[FactChanges],
        scenario_numbers: list[int],
        *,
        include_hidden: bool = False,
    ) -> None:
        """Queue the passages with no review record for one of `scenario_numbers`.

        `scenarios[0]` is the current facts. With `include_hidden`, also queue never-reviewed
        passages that none of those scenarios shows.
        """
        self.review, self.scenarios, self.scenario_numbers = review, scenarios, scenario_numbers
        ledger = review.ledger
        self.changeable_facts = review.vocabulary.claimed_facts | review.facts.choices.keys()
        new_keys = [key for key in review.passages if key not in ledger.records]
        self._absent_keys = [key for key in ledger.records if key not in review.passages]
        self._replaced_keys = dict(_match_replaced_keys(new_keys, self._absent_keys))
        requested_keys = {
            key
            for number in scenario_numbers
            for key in review.find_unreviewed_keys(scenarios[number])
        }
        missing_scenarios: dict[PassageKey, list[int]] = {
            key: [] for key in requested_keys.union(new_keys if include_hidden else ())
        }
        for number, changes in enumerate(scenarios):
            for key in review.find_unreviewed_keys(changes, missing_scenarios):
                missing_scenarios[key].append(number)
        items = [
            self._build_item(key, missing_scenarios[key])
            for key in review.passages
            if key in missing_scenarios
        ]
        # With several scenarios, sort by file and line only, so that pages are read in order.
        key_start = 1 if len(scenario_numbers) > 1 else 0
        self.items = sorted(
            items, key=lambda item: get_likelihood_sort_key(item.pending_review)[key_start:]
        )
        self._decisions: list[tuple[PassageKey, list[Scenario] | None]] = []
        self._pruned_keys: set[PassageKey] = set()

    def _build_item(self, key: PassageKey, missing_numbers: list[int]) -> QueueItem:
        previous_key = self._replaced_keys.get(key)
        moved_key = previous_key if previous_key and previous_key.text == key.text else None
        pending_by_scenario = {
            number: self.review.build_pending_review(key, self.scenarios[number], moved_key)
            for number in missing_numbers
        }
        candidates = [
            pending_by_scenario[number]
            for number in pending_by_scenario
            if number in self.scenario_numbers
        ] or [self.review.build_pending_review(key, {})]
        return QueueItem(
            self.review.ids[key],
            min(candidates, key=get_likelihood_sort_key),
            pending_by_scenario,
            previous_key,
        )

    def accept_passage(
        self,
        key: PassageKey,
        scenario_numbers: list[int],
        any_value_paths: Iterable[str] = (),
        *,
        as_before: bool = False,
    ) -> None:
        """Accept `key` for those of `scenario_numbers` that show it.

        If none shows it, accept it for the values that its branch requires. The record covers every
        value of the facts in `any_value_paths` and, with `as_before`, the replaced record's
        scenarios.
        """
        review, ledger = self.review, self.review.ledger
        settings, scenarios = review.facts.settings, list[Scenario]()
        selected_changes = [self.scenarios[number] for number in scenario_numbers]
        visible_changes = [
            changes
            for changes in selected_changes
            if review.is_visible(key, {**settings, **changes})
        ]
        any_values = {path: review.facts.choices.get(path) for path in any_value_paths}
        for changes in visible_changes or selected_changes:
            branch_changes = review.get_branch_changes(key, {**settings, **changes})
            scenario: Scenario = {
                **review.current_values,
                **branch_changes,
                **any_values,
                **changes,
            }
            scenarios.append({path: scenario[path] for path in review.current_values})
        if as_before and key in self._replaced_keys:
            scenarios += (
                ledger.scenarios[scenario_id]
                for scenario_id in ledger.get_scenario_ids(self._replaced_keys[key])
            )
        self._decisions.append((key, [] if key.source else scenarios))

    def withdraw_passage(self, key: PassageKey) -> None:
        """Mark all review records of `key` for deletion."""
        self._decisions.append((key, None))

    def prune_records(self, prefixes: tuple[str, ...]) -> None:
        """Mark for deletion the records of absent passages whose file starts with a prefix."""
        ledger = self.review.ledger
        self._pruned_keys = {
            key
            for key in self._absent_keys
            if any(file.startswith(prefixes) for file in ledger.get_files(key))
        }

    def save_decisions(self, root: Path, reviewer: str) -> tuple[int, int]:
        """Write the buffered decisions and deletions. Return the decided and pruned counts."""
        if not (self._decisions or self._pruned_keys):
            return 0, 0
        review = self.review
        with lock_for_update(root, LEDGER_FILE):
            # Reload under the lock: another process may have written since the listing.
            ledger = Review(
                Ledger.load_file(root), review.vocabulary, review.passages.values()
            ).ledger
            self._apply_decisions(ledger, reviewer)
            pruned_count = self._delete_records(ledger)
            ledger.save_file(root)
        review.ledger = ledger
        return len(dict(self._decisions)), pruned_count

    def _apply_decisions(self, ledger: Ledger, reviewer: str) -> None:
        id_cache: dict[tuple[object, ...], str] = {}
        for key, scenarios in self._decisions:
            if scenarios is None:
                ledger.records.pop(key, None)
                continue
            scenario_ids = [_get_scenario_id(ledger, scenario, id_cache) for scenario in scenarios]
            ledger.accept_passage(key, self.review.passages[key].file, scenario_ids, reviewer)

    def _delete_records(self, ledger: Ledger) -> int:
        """Delete superseded and pruned records, and return the number pruned."""
        # Keep an edited passage's previous record, for the diff, until the new text is accepted.
        retained_keys = {
            previous_key
            for key, previous_key in self._replaced_keys.items()
            if key not in ledger.records
        }
        # A similar record of another file may belong to a page that is only temporarily absent.
        superseded_keys = {
            previous_key
            for key, previous_key in self._replaced_keys.items()
            if self.review.passages[key].file in ledger.get_files(previous_key)
        }
        for key in (superseded_keys | self._pruned_keys) - retained_keys:
            ledger.records.pop(key, None)
        return len(self._pruned_keys - retained_keys)


def _get_scenario_id(
    ledger: Ledger, scenario: Scenario, id_cache: dict[tuple[object, ...], str]
) -> str:
    """Register `scenario` and return its id, memoized in `id_cache` to avoid repeated hashing."""
    if (cache_key := tuple(map(str, scenario.items()))) not in id_cache:
        id_cache[cache_key] = ledger.register_scenario(scenario)
    return id_cache[cache_key]


def _match_replaced_keys(
    new_keys: list[PassageKey], absent_keys: list[PassageKey]
) -> Iterator[tuple[PassageKey, PassageKey]]:
    """Pair each new key with the most similar absent key, if their Dice similarity is >= 0.5."""
    absent_tokens = [set(_DIFF_TOKEN_PATTERN.findall(key.text)) for key in absent_keys]
    inverted_index: dict[tuple[str, str], list[int]] = {}
    for index, key in enumerate(absent_keys):
        for token in (*absent_tokens[index], key.text):
            inverted_index.setdefault((key.language, token), []).append(index)
    for key in new_keys if absent_keys else ():
        tokens = set(_DIFF_TOKEN_PATTERN.findall(key.text))
        # Cap each posting list: common words carry little signal, and counting all is quadratic.
        posting_lists = [
            inverted_index.get((key.language, token), [])[:50]
            for token in (key.text, *sorted(tokens))
        ]
        top_candidates = Counter(
            index for postings in posting_lists for index in postings
        ).most_common(5)
        scores = [
            (
                2 * len(tokens & absent_tokens[index]) / (len(tokens) + len(absent_tokens[index])),
                _count_shared_context(key, absent_keys[index]),
                index,
            )
            for index in {*posting_lists[0], *dict(top_candidates)}
        ]
        if scores and max(scores)[0] >= 0.5:
            yield key, absent_keys[max(scores)[2]]


def _count_shared_context(first: PassageKey, second: PassageKey) -> int:
    return len(
        {*first.heading_path, first.when, first.about}
        & {*second.heading_path, second.when, second.about}
    )


def format_word_diff(old: str, new: str) -> str:
    """Format a diff like `git diff --word-diff`, eliding long unchanged runs.

    Return "" if the texts are equal or one exceeds `_MAX_DIFF_TOKENS`.
    """
    old_tokens, new_tokens = _DIFF_TOKEN_PATTERN.findall(old), _DIFF_TOKEN_PATTERN.findall(new)
    if old == new or max(len(old_tokens), len(new_tokens)) > _MAX_DIFF_TOKENS:
        return ""
    parts = []
    for opcode, start, end, new_start, new_end in SequenceMatcher(
        None, old_tokens, new_tokens
    ).get_opcodes():
        removed, added = old_tokens[start:end], new_tokens[new_start:new_end]
        if opcode != "equal":
            parts += [
                f"[-{''.join(removed)}-]" * bool(removed),
                f"{{+{''.join(added)}+}}" * bool(added),
            ]
        elif len(removed) > 3 * _CONTEXT_TOKEN_COUNT:
            parts += [*removed[:_CONTEXT_TOKEN_COUNT], "… ", *removed[-_CONTEXT_TOKEN_COUNT:]]
        else:
            parts += removed
    return "".join(parts)
