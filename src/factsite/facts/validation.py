"""Semantic checks of the facts file. Each yields (key path, message) pairs."""

from collections.abc import Iterator
from typing import Any

from factsite.core.diagnostics import format_suggestion
from factsite.core.placeholders import FACT_PLACEHOLDER
from factsite.core.yaml_loader import KeyPath
from factsite.facts.conditions import (
    ELSE,
    WHEN,
    ConditionError,
    parse_alternatives,
    parse_condition,
)
from factsite.facts.model import EVERYWHERE, Facts, split_claim_values
from factsite.facts.traversal import (
    iterate_leaves,
    iterate_raw_conditions,
    join_key_path,
    resolve_conditions,
)

type _Errors = Iterator[tuple[KeyPath, str]]


def check_condition_syntax(tree: Any) -> _Errors:
    """Check the syntax of every condition. This must pass before conditions are resolved."""
    for key_path, raw_value in iterate_raw_conditions(tree):
        try:
            parse_condition(raw_value) if isinstance(raw_value, str) else parse_alternatives(
                raw_value
            )
        except ConditionError as error:
            yield key_path, str(error)


def check_conditions(facts: Facts) -> _Errors:
    """Check the paths and values in conditions, `coherence` rules and `rehearse` entries."""
    for key_path in _find_conditional_plain_facts(facts):
        hint = 'Give it one value, or make it `{"$ref": "#/$defs/prose"}` in the schema.'
        yield key_path, f"Only prose can depend on a fact. {hint}"
    texts: dict[KeyPath, str] = {}
    for key_path, raw_value in iterate_raw_conditions(facts.source.data):
        if isinstance(raw_value, str):
            texts[key_path] = raw_value
        else:
            texts |= {(*key_path, key): key.removeprefix(WHEN) for key in raw_value if key != ELSE}
    for index, rule in enumerate(facts.source.data.get("coherence", [])):
        texts |= {("coherence", index, key): rule[key] for key in (WHEN, "require")}
    for key_path, text in texts.items():
        try:
            facts.parse_condition(text)
        except ConditionError as error:
            yield key_path, str(error)
    for index, changes in enumerate(facts.source.data.get("rehearse", [])):
        for path, value in changes.items():
            if error_message := facts.check_value(path, value):
                yield ("rehearse", index, path), error_message


def _find_conditional_plain_facts(facts: Facts) -> Iterator[KeyPath]:
    for key_path, raw_value in iterate_raw_conditions(facts.source.data):
        is_prose = (
            key_path[0] == "claims"
            or facts.facts_schema.get_subschema(key_path).get("title") == "prose"
        )
        if not isinstance(raw_value, str) and not is_prose:
            yield key_path


def check_coherence(facts: Facts) -> _Errors:
    """Report each violated `coherence` rule, at the first fact that it requires."""
    for when, required, reason in facts.find_violated_rules({}):
        message = f"{reason} While `{when}`, the facts need `{required}`."
        yield tuple(required.facts[0].split(".")), f"{message} Change one of the two."


def check_claims(facts: Facts) -> _Errors:
    """Check each claim's sentences and surfaces, and that every enumerated fact has a claim."""
    raw_data = facts.source.data
    claims, surface_groups = (
        resolve_conditions(raw_data["claims"], None),
        [*facts.data["surfaces"], EVERYWHERE],
    )
    for claim_id, claim in claims.items():
        for key_path, message in _check_claim_sentences(facts, claim_id, claim):
            yield ("claims", claim_id, *key_path), message
        for surface in claim.get("surfaces", []):
            if surface not in surface_groups and not surface.startswith("/"):
                hint = (
                    format_suggestion(surface, surface_groups) or " Give a group's name or a path."
                )
                message = f"There are no surfaces named `{surface}`.{hint}"
                yield ("claims", claim_id, "surfaces"), message
        yield from _check_free_text_value(facts, claim)
    claimed_paths = {claim["fact"] for claim in claims.values()}
    if claimed_paths <= facts.settings.keys():  # Otherwise a typo in `fact` is reported twice.
        for path in facts.choices.keys() - claimed_paths:
            yield tuple(path.split(".")), f"No claim states `{path}`. Add one under `claims`."


def _check_free_text_value(facts: Facts, claim: dict[str, Any]) -> _Errors:
    """Reject blank and wrong-case values, which would select `else`, as in `It costs Free.`"""
    path, listed_values = (
        claim["fact"],
        [option for key in claim["text"] for option in split_claim_values(key)],
    )
    value = facts.settings.get(path)
    if value is None or path in facts.choices or value in listed_values:
        return
    key_path = tuple(path.split("."))
    if not value.strip():
        yield key_path, f"`{path}` is blank, and a claim states it. Give it a value."
    for listed_value in listed_values:
        if listed_value.casefold() == value.strip().casefold():
            yield (
                key_path,
                f"`{path}` is `{value}`, but its claim has `{listed_value}`. "
                "Use the same spelling.",
            )


def _check_claim_sentences(facts: Facts, claim_id: str, claim: dict[str, Any]) -> _Errors:
    path, key_by_value = claim["fact"], dict[str, str]()  # A key may list several values.
    for key in claim["text"]:
        for value in split_claim_values(key):
            if key_by_value.setdefault(value, key) != key:
                yield ("text", key), f"`{claim_id}` has two sentences for `{value}`. Keep one."
    if path not in facts.settings:
        if not any(
            join_key_path(key_path) == path for key_path in _find_conditional_plain_facts(facts)
        ):
            yield ("fact",), facts.describe_unsettable_path(path)
    elif path in facts.choices:
        unknown_values = [value for value in key_by_value if value not in facts.choices[path]]
        missing_values = [value for value in facts.choices[path] if value not in key_by_value]
        for value in unknown_values:
            hint = format_suggestion(value, missing_values) or " Remove the sentence."
            yield ("text", key_by_value[value]), f"`{path}` can't be `{value}`.{hint}"
        for value in missing_values:
            if not format_suggestion(value, unknown_values):
                yield ("text",), f"`{claim_id}` has no sentence for `{value}`. Write one."
    elif ELSE not in key_by_value:
        hint = f"Add an `else` sentence, which can quote `{{{{ facts.{path} }}}}`."
        yield ("text",), f"`{path}` can be any text, so `{claim_id}` must cover any value. {hint}"


def check_placeholders(facts: Facts) -> _Errors:
    """Check that each placeholder in a fact is well formed and names an existing plain fact."""
    prose_paths = {variant.path for variant in facts.text_variants if not variant.claim}
    for key_path, text in iterate_leaves(facts.source.data):
        if "{{" not in text:
            continue
        for path in FACT_PLACEHOLDER.findall(text):
            if f"facts.{path}" not in facts.placeholder_names:
                yield key_path, facts.describe_unknown_path(path)
            elif path in prose_paths:
                yield (
                    key_path,
                    f"`{path}` is prose, which another fact can't reference. Copy its text.",
                )
        if "{{" in FACT_PLACEHOLDER.sub("", text):
            yield key_path, "This placeholder is not of the form `{{ facts.a.b }}`. Correct it."
    absent_paths = {
        name.removeprefix("facts.") for name in facts.placeholder_names
    } - facts.values.keys()
    for key_path, text in iterate_leaves(facts.data):
        for path in absent_paths.intersection(FACT_PLACEHOLDER.findall(text)):
            hint = f"Give `{join_key_path(key_path[:-1])}` the same `when`."
            yield key_path, f"`{path}` doesn't exist with these facts. {hint}"
