"""The loaded facts, claims and translatable messages."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from factsite.core.diagnostics import format_suggestion
from factsite.core.placeholders import FACT_PLACEHOLDER
from factsite.core.yaml_loader import YamlFile
from factsite.extension import Extension
from factsite.facts.conditions import (
    ELSE,
    Condition,
    ConditionError,
    is_conditional,
    parse_alternatives,
    parse_condition,
)
from factsite.facts.schema import BUILD_KEYS, FactsSchema
from factsite.facts.traversal import iterate_conditional_values, iterate_leaves, join_key_path
from factsite.tracking.lock import History
from factsite.tracking.model import TrackedFact

FACTS_FILE = "data/facts.yaml"
EVERYWHERE = "everywhere"
_NON_FACT_KEYS = ("claims", "surfaces", *BUILD_KEYS)


class Language(NamedTuple):
    """An entry under `languages`."""

    code: str  # Used in URL paths and under locales/.
    name: str
    tag: str  # BCP 47, for `lang` and `hreflang`.


class Message(NamedTuple):
    """The unit of translation: source-language text with unresolved placeholders."""

    context: str
    text: str
    file: str
    line: int


class TextVariant(NamedTuple):
    """One alternative of a prose fact or claim sentence, whether or not it is selected."""

    path: str  # The dotted path of the prose fact, or of the fact that the claim states.
    message: Message
    condition: Condition  # Selects this variant.
    claim: str = ""  # The claim id, if this is a claim's sentence.
    values: tuple[str, ...] = ()  # The fact values that select the sentence, or `else`.


class CoherenceRule(NamedTuple):
    """An entry under `coherence`: if `when` matches, `require` must match too."""

    when: Condition
    require: Condition
    because: str


def split_claim_values(key: str) -> tuple[str, ...]:
    """Split a key of a claim's `text` on `, `, so that `$1,000` stays one value."""
    return tuple(value.strip() for value in key.split(", "))


@dataclass(frozen=True)
class Claim:
    """A statement of one fact, with a sentence for each of its values."""

    id: str
    fact: str  # A dotted path.
    value: str  # The fact's current value.
    evidence: str
    surfaces: tuple[str, ...]  # URL paths, such as /developers/.
    everywhere: bool  # Also required on every page and in every Markdown output.
    sentences: dict[str, Message]  # By fact value. For free text, `else` is the default.

    def get_message(self, value: str | None = None) -> Message:
        """Return the sentence for `value`, by default the current value."""
        return self.sentences.get(value or self.value) or self.sentences[ELSE]


@dataclass(frozen=True)
class Facts:
    """The facts file for one scenario, with every condition resolved."""

    source: YamlFile  # The file, with its conditions unresolved.
    data: dict[str, Any]  # The publishable keys, including those added by extensions.
    facts_schema: FactsSchema
    extensions: tuple[Extension, ...]
    tracked: tuple[TrackedFact, ...] = ()  # The entries under `track`. `source` has their values.
    history: History = frozendict()  # The dated values of every tracked or claimed fact.

    def __getitem__(self, path: str) -> str:
        """Return the fact at the dotted `path`, with its placeholders filled."""
        return self.fill_placeholders(self.values[path])

    def fill_placeholders(self, text: str) -> str:
        """Replace each `{{ facts.x }}` in plain `text`, leaving unknown paths unchanged."""

        def get_value(match: re.Match[str]) -> str:
            return self.values.get(match[1], match[0])

        # Two passes, because a prose fact may contain placeholders for plain facts.
        return FACT_PLACEHOLDER.sub(get_value, FACT_PLACEHOLDER.sub(get_value, text))

    def parse_condition(self, text: str) -> Condition:
        """Parse `text`. Raises ConditionError for invalid syntax, or an unknown fact or value."""
        condition = parse_condition(text)
        for path, values, _ in condition.comparisons:
            for value in values:
                if error_message := self.check_value(path, value):
                    raise ConditionError(error_message)
        return condition

    def matches_condition(self, condition: Condition) -> bool:
        """Evaluate `condition` on these facts."""
        return condition.matches_values(self.settings)

    def check_value(self, path: str, value: str) -> str:
        """Return an error message if the fact at `path` can't be `value`, else an empty string."""
        if path not in self.settings:
            return self.describe_unsettable_path(path)
        if value not in self.choices.get(path, [value]):
            return f"`{path}` can't be `{value}`. Use one of: {', '.join(self.choices[path])}."
        return ""

    def describe_unknown_path(self, path: str) -> str:
        """Return the error message for a `path` that names no fact."""
        hint = format_suggestion(path, self.values) or f" Use a key from {FACTS_FILE}."
        return f"There is no fact `{path}`.{hint}"

    def describe_unsettable_path(self, path: str) -> str:
        """Return the error message for a `path` that is not a key of `settings`."""
        if path in self.values:
            return f"`{path}` is prose or is computed. Name a plain fact, such as a status."
        return self.describe_unknown_path(path)

    @cached_property
    def values(self) -> dict[str, str]:
        """Every fact by dotted path, with placeholders unresolved."""
        facts = {key: subtree for key, subtree in self.data.items() if key not in _NON_FACT_KEYS}
        return {join_key_path(key_path): text for key_path, text in iterate_leaves(facts)}

    @cached_property
    def settings(self) -> dict[str, str]:
        """The plain facts by dotted path: those usable in claims, conditions and scenarios."""
        return {
            join_key_path(key_path): raw_value.strip()
            for key_path, _, raw_value in self._raw_entries
            if isinstance(raw_value, str)
            and key_path[0] not in _NON_FACT_KEYS
            and self.facts_schema.get_subschema(key_path).get("title") != "prose"
        }

    @cached_property
    def choices(self) -> dict[str, list[str]]:
        """The allowed values of each enumerated fact, by dotted path."""
        subschemas = {
            path: self.facts_schema.get_subschema(tuple(path.split("."))) for path in self.settings
        }
        return {
            path: subschema["enum"] for path, subschema in subschemas.items() if "enum" in subschema
        }

    @cached_property
    def prose(self) -> dict[str, Message]:
        """The selected message of each prose fact, by dotted path."""
        return {
            variant.path: variant.message
            for variant in self.text_variants
            if not variant.claim and self.matches_condition(variant.condition)
        }

    @cached_property
    def text_variants(self) -> list[TextVariant]:
        """Every variant of prose and claim text. All must be reviewed and translated in advance."""
        return list(self._iterate_text_variants())

    @cached_property
    def placeholder_names(self) -> frozenset[str]:
        """The placeholder names that are defined in at least one scenario."""
        raw_data = self.source.data
        paths = (
            join_key_path(key_path)
            for key_path, _, _ in self._raw_entries
            if key_path[0] not in _NON_FACT_KEYS
        )
        return frozenset(
            [f"facts.{path}" for path in (*paths, *self.values)]
            + [f"claims.{claim}" for claim in raw_data["claims"]]
            + [f"status.{component}" for component in raw_data["components"]]
            + ["site.url"]
        )

    @property
    def schema(self) -> dict[str, Any]:
        """The self-contained JSON Schema of `data`."""
        full_schema = self.facts_schema.schema
        properties = {
            key: subschema
            for key, subschema in full_schema["properties"].items()
            if key not in BUILD_KEYS
        }
        return full_schema | {"properties": properties}

    @cached_property
    def scenarios(self) -> list[dict[str, str]]:
        """The change sets under `rehearse`, except duplicate, applied or incoherent ones."""
        scenarios: list[dict[str, str]] = []
        for entry in self.source.data.get("rehearse", []):
            changes = {path: value for path, value in entry.items() if self.settings[path] != value}
            if changes and changes not in scenarios and not self.find_violated_rules(changes):
                scenarios.append(changes)
        return scenarios

    def find_violated_rules(self, changes: Mapping[str, str]) -> list[CoherenceRule]:
        """Return the `coherence` rules that the facts would violate after `changes`."""
        values = {**self.settings, **changes}
        rules = (
            CoherenceRule(
                parse_condition(rule["when"]),
                parse_condition(rule["require"]),
                rule["because"].strip(),
            )
            for rule in self.source.data.get("coherence", [])
        )
        return [
            rule
            for rule in rules
            if rule.when.matches_values(values) and not rule.require.matches_values(values)
        ]

    def has_explicit_sentence(self, path: str, value: str) -> bool:
        """Return whether a claim of the fact at `path` lists `value`, and so skips its `else`."""
        return any(
            variant.path == path and value in variant.values for variant in self.text_variants
        )

    @property
    def unpublished_paths(self) -> list[str]:
        """The facts that an extension omits from the manifest in this scenario."""
        return [*extension.unpublished(self.values) for extension in self.extensions]

    @property
    def also_audit(self) -> list[str]:
        """The paths outside the site that the audit also reads."""
        return list(self.source.data.get("also_audit", []))

    @cached_property
    def languages(self) -> dict[str, Language]:
        """The languages by code, source language first."""
        return {code: Language(code, **fields) for code, fields in self.data["languages"].items()}

    @cached_property
    def source_language(self) -> str:
        """The code of the language that the sources are written in."""
        return next(iter(self.languages))

    @property
    def translated_languages(self) -> list[str]:
        """The codes of all languages but the source language."""
        return list(self.languages)[1:]

    @cached_property
    def claims(self) -> dict[str, Claim]:
        """The claims by id, with the sentences that these facts select."""
        sentences: dict[str, dict[str, Message]] = {}
        for variant in self.text_variants:
            if variant.claim and self.matches_condition(variant.condition):
                sentences.setdefault(variant.claim, {}).update(
                    dict.fromkeys(variant.values, variant.message)
                )
        return {
            claim_id: self._build_claim(claim_id, sentences[claim_id])
            for claim_id in self.data["claims"]
        }

    @cached_property
    def _raw_entries(self) -> list[tuple[Any, Condition, Any]]:
        return list(iterate_conditional_values(self.source.data))

    def _iterate_text_variants(self) -> Iterator[TextVariant]:
        for key_path, entry_condition, raw_value in self._raw_entries:
            match key_path:
                case ("claims", claim, "text", key):
                    path = self.source.data["claims"][claim]["fact"]
                    context, values = f"claim {claim} = {key}", split_claim_values(key)
                case _ if (
                    is_conditional(raw_value)
                    or self.facts_schema.get_subschema(key_path).get("title") == "prose"
                ):
                    path, claim, values = join_key_path(key_path), "", ()
                    context = f"fact {path}"
                case _:
                    continue
            for variant_key, condition, text in parse_alternatives(raw_value):
                message = Message(
                    context, text.strip(), FACTS_FILE, self.source.get_line(*key_path, variant_key)
                )
                yield TextVariant(path, message, entry_condition & condition, claim, values)

    def _build_claim(self, claim_id: str, sentences: dict[str, Message]) -> Claim:
        entry = self.data["claims"][claim_id]
        surface_names = entry.get("surfaces", [])
        url_paths = (
            url_path.replace("{language}", code)
            for surface in surface_names
            if surface != EVERYWHERE
            for url_path in self.data["surfaces"].get(surface, [surface])
            for code in (self.translated_languages if "{language}" in url_path else [""])
        )
        return Claim(
            id=claim_id,
            fact=entry["fact"],
            value=self.settings[entry["fact"]],
            evidence=entry["evidence"],
            surfaces=tuple(dict.fromkeys(url_paths)),
            everywhere=EVERYWHERE in surface_names,
            sentences=sentences,
        )
