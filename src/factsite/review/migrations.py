"""Convert ledger records of the first format (release 0.8.0) to the current one.

A first-format record has no heading path, and stores in `facts` only the values that its passage
mentioned. Conversion needs the current passages, so it runs when a `Review` is created.
"""

from collections import Counter
from collections.abc import Callable, Mapping

from factsite.facts.passage import Passage
from factsite.review.ledger import Ledger, PassageKey

# A record's other keys are copied to the converted record.
_CONSUMED_KEYS = frozenset(
    ("text", "language", "source", "file", "given", "facts", "suspect", "by", "baseline")
)


def migrate_legacy_records(
    ledger: Ledger,
    passages: Mapping[PassageKey, Passage],
    current_values: Mapping[str, str],
    find_required_facts: Callable[[Passage], set[str]],
) -> None:
    """Convert `ledger.legacy_records` in memory, each for the fact values that it stored.

    A record applies to the same text in another file only if it has a value for every path in
    `find_required_facts(passage)`.
    """
    if not ledger.legacy_records:
        return
    baseline_values = _infer_baseline_values(ledger, current_values)
    scenario_ids: dict[str, str] = {}  # Keyed by the differences from the baseline.
    for key, passage in passages.items():
        for record in ledger.legacy_records.get(_get_legacy_key(key), ()):
            facts = {
                path: value for path, value in record["facts"].items() if path in current_values
            }
            if not (
                key.source
                or record.get("file") == passage.file
                or find_required_facts(passage) <= set(facts)
            ):
                continue
            pinned_values = ledger.scenarios.get(str(record.get("baseline")), {})
            values = {**baseline_values, **pinned_values, **facts}
            differences = str(
                [
                    (path, value)
                    for path, value in values.items()
                    if baseline_values.get(path) != value
                ]
            )
            if differences not in scenario_ids:
                scenario = {path: values[path] for path in current_values}
                scenario_ids[differences] = ledger.register_scenario(scenario)
            ledger.accept_passage(
                key,
                passage.file,
                [] if key.source else [scenario_ids[differences]],
                record.get("by", ""),
                {name: value for name, value in record.items() if name not in _CONSUMED_KEYS},
            )
    _preserve_unmatched_records(ledger, {path: baseline_values[path] for path in current_values})
    ledger.legacy_records = {}


def _get_legacy_key(key: PassageKey) -> PassageKey:
    return PassageKey(key.text, key.language, key.source)


def _infer_baseline_values(ledger: Ledger, current_values: Mapping[str, str]) -> dict[str, str]:
    """Return each fact's most frequently recorded value, for the records that omit it."""
    value_counts = Counter(
        (path, value)
        for records in ledger.legacy_records.values()
        for record in records
        for path, value in record["facts"].items()
        if path not in record.get("given", ())
    )
    return {**current_values, **dict(pair for pair, _ in reversed(value_counts.most_common()))}


def _preserve_unmatched_records(ledger: Ledger, baseline_values: Mapping[str, str]) -> None:
    """Store records whose passage is absent under `unconverted`, to convert if it returns.

    They also supply the previous text for an edited passage's diff. `baseline` pins the values
    that they omit, which can no longer be inferred once the other records are converted.
    """
    converted_keys = set(map(_get_legacy_key, ledger.records))
    for key, records in ledger.legacy_records.items():
        if key not in converted_keys:
            baseline_id = ledger.register_scenario(baseline_values)
            unconverted = [{"baseline": baseline_id, **record} for record in records]
            file, reviewer = records[0].get("file", ""), records[0].get("by", "")
            ledger.accept_passage(key, file, [], reviewer, {"unconverted": unconverted})
