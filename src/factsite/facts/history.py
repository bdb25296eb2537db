"""A site's fact history: load and save its lock, and list what the site publishes from it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from factsite.facts.conditions import ELSE
from factsite.facts.model import FACTS_FILE, Facts, Message
from factsite.tracking.lock import (
    TRACK_PREFIX,
    CurrentValue,
    FactsLock,
    History,
    append_record,
    get_previous_values,
)
from factsite.tracking.model import Kind, TrackedFact


class HistoryEntry(NamedTuple):
    """One record of the lock, with the sentence that states it."""

    date: date
    fact: str
    value: str
    is_first: bool  # The fact's first record, which is not a change.
    claim: str  # Empty if no claim has a sentence for `value`.
    message: Message | None
    values: dict[str, str]  # Every recorded fact's value on `date`, for the placeholders.


def load_history(root: Path, facts: Facts, today: date | None) -> Facts:
    """Return `facts` with the lock's history, plus unrecorded changes dated `today`."""
    files = {TRACK_PREFIX + fact.id: fact.file for fact in facts.tracked}
    claimed_paths = (claim["fact"] for claim in facts.source.data["claims"].values())
    values = {
        path: CurrentValue(facts.settings[path], files.get(path, FACTS_FILE))
        for path in (*claimed_paths, *files)
    }
    first_date = date.fromisoformat(facts.settings["updated"])
    history = FactsLock(root, FACTS_FILE).compute_history(values, today, first_date)
    return _attach_history(facts, history)


def save_history(root: Path, facts: Facts) -> None:
    """Append the current values of `facts` to the lock under `root`."""
    FactsLock(root, FACTS_FILE).save_history(facts.history)


def simulate_history(facts: Facts, history: History, today: date | None) -> Facts:
    """Return a scenario's `facts` with `history`, as if its changes were made `today`."""
    change_date = today or datetime.now(UTC).date()
    return _attach_history(
        facts,
        {
            path: append_record(records, facts.settings[path], change_date)
            for path, records in history.items()
        },
    )


def _attach_history(facts: Facts, history: History) -> Facts:
    """Set `facts.history`, and raise `updated` to the date of the last record."""
    dates = (records[-1].date.isoformat() for records in history.values())
    updated = max([facts.data["updated"], *dates])
    return replace(facts, history=history, data=facts.data | {"updated": updated})


def list_tracked_facts(facts: Facts) -> list[TrackedFact]:
    """Return the facts that `stale-value` checks: `track` entries and claimed free text."""
    tracked_facts = {
        TRACK_PREFIX + fact.id: fact._replace(value=facts.settings[TRACK_PREFIX + fact.id])
        for fact in facts.tracked
    }
    for path in facts.history:
        if path not in tracked_facts and path not in facts.choices:
            tracked_facts[path] = _create_claimed_fact(facts, path)
    return [
        fact.add_previous(
            value
            for value in get_previous_values(facts.history.get(path, ()))
            # Skip a value that has its own claim sentence: the ledger review covers it.
            if path.startswith(TRACK_PREFIX) or not facts.has_explicit_sentence(path, value)
        )
        for path, fact in tracked_facts.items()
    ]


def _create_claimed_fact(facts: Facts, path: str) -> TrackedFact:
    """Create a TrackedFact for `path`, named by the product, any component and the last key."""
    owner_path, _, key = path.rpartition(".")
    owner_names = [facts["product.name"]]
    if path.startswith("components.") and f"{owner_path}.name" in facts.values:
        owner_names[:0] = [facts[f"{owner_path}.name"], owner_path.rpartition(".")[2]]
    kind = Kind.VERSION if key == "version" else Kind.VALUE
    names = tuple(owner_names if kind == Kind.VERSION else [*owner_names, key.replace("_", " ")])
    return TrackedFact(path, facts.settings[path], kind, (), names, FACTS_FILE)


def get_published_history(facts: Facts) -> History:
    """Return the history without the facts whose claims or values the site withholds."""
    paths = {claim.fact for claim in facts.claims.values()}
    paths.update(TRACK_PREFIX + fact.id for fact in facts.tracked)
    paths -= set(facts.unpublished_paths)
    return {path: records for path, records in facts.history.items() if path in paths}


def list_history_entries(facts: Facts) -> list[HistoryEntry]:
    """Return one entry for each published record and claim of its fact, newest first."""
    entries = [*_create_entries(facts, path) for path in get_published_history(facts)]
    return sorted(entries, key=lambda entry: entry.date, reverse=True)


def _create_entries(facts: Facts, path: str) -> Iterator[HistoryEntry]:
    claim_ids = [claim.id for claim in facts.claims.values() if claim.fact == path]
    for index, (value, record_date) in reversed(list(enumerate(facts.history[path]))):
        entry = HistoryEntry(record_date, path, value, index == 0, "", None, {})
        values = _get_values_on(facts.history, record_date) | {path: value} if claim_ids else {}
        claim_entries = [
            entry._replace(claim=claim_id, message=message, values=values)
            for claim_id in claim_ids
            if (message := _select_message(facts, claim_id, value, values))
        ]
        yield from claim_entries or [entry]


def _get_values_on(history: History, day: date) -> dict[str, str]:
    """Return each fact's last value recorded by `day`, or its first value if that is later."""
    return {
        path: next((record for record in reversed(records) if record.date <= day), records[0]).value
        for path, records in history.items()
    }


def _select_message(
    facts: Facts, claim_id: str, value: str, values: dict[str, str]
) -> Message | None:
    """Return the sentence of `claim_id` for `value`, with its conditions evaluated on `values`."""
    settings = facts.settings | values
    messages = {
        key: variant.message
        for variant in facts.text_variants
        if variant.claim == claim_id and variant.condition.matches_values(settings)
        for key in variant.values
    }
    return messages.get(value) or messages.get(ELSE)
