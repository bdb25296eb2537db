"""Detect which facts a passage mentions, and which it appears to contradict."""

import html
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Self

from factsite.core.placeholders import PLACEHOLDER
from factsite.facts.model import Facts
from factsite.facts.passage import Passage
from factsite.review.phrase_matcher import normalize_text, split_phrases
from factsite.review.previous_values import PreviousValueMatch, compile_value_pattern
from factsite.review.text_filter import CJK, is_reviewable_text
from factsite.review.vocabulary_loader import (
    PRODUCT,
    LanguageVocabulary,
    Subject,
    get_all_components,
    get_default_names,
    list_claimed_facts,
    read_language_vocabularies,
    read_subjects,
)

PRODUCT_NAME_PATH = "product.name"
# A line of a console session with no option, comment or string, which could state a value.
_PLAIN_COMMAND = re.compile(r"""\$(?: [^\s#"'-][^\s#"']*+)++""")
_CLAUSE_END = re.compile(r"(?<=[.!?;])\s|(?<=[。、])|,(?= (?:but|while|so)\b|[^\x00-\x7f])")


class Vocabulary:
    """The site's subjects, and the phrases that refer to them in each language."""

    def __init__(
        self, facts: Facts, subjects: dict[str, Subject], languages: dict[str, LanguageVocabulary]
    ):
        self.facts = facts
        self.subjects = subjects
        self.claimed_facts = frozenset(list_claimed_facts(facts))
        # The facts whose values a review record stores.
        self.watched_facts = self.claimed_facts.union(
            facts.choices, *(subject.facts for subject in subjects.values())
        )
        self._specific_subjects = {
            name: subject for name, subject in subjects.items() if not subject.is_generic
        }
        self._languages = languages
        self._source_vocabulary = languages[facts.source_language]
        self._components = frozenset(get_all_components(facts))
        # Cached, because headings and passages repeat.
        self._find_names_cached = lru_cache(maxsize=4096)(self._find_names)

    @classmethod
    def load_files(cls, root: Path, facts: Facts) -> Self:
        """Load `data/vocabulary/` under `root`. Raise SourceError if a file is invalid."""
        subjects = read_subjects(root.resolve(), facts)
        return cls(facts, subjects, read_language_vocabularies(root.resolve(), facts, subjects))

    def get_value_phrases(self, kind: str) -> list[str]:
        """Return the phrases listed under `exact.<kind>` in all languages, for `ValueRules`."""
        return split_phrases(
            ",".join(
                vocabulary.get_phrase_lists("exact").get(kind, "")
                for vocabulary in self._languages.values()
            )
        )

    def select_reviewable_passages(self, passages: Iterable[Passage]) -> list[Passage]:
        """Return the passages that need a review record, with `mentioned_facts` set for caching.

        Without `about`, every passage needs one, so its facts are computed later, on demand.
        """
        selected = []
        for passage in passages:
            if passage.about is None or (passage.source and passage.about):
                if is_reviewable_text(passage.text, self.facts):
                    selected.append(passage)
            elif self._can_mention_subject(passage) and is_reviewable_text(
                passage.text, self.facts
            ):
                mentioned_facts = self.find_passage_facts(passage)
                if mentioned_facts or passage.claim or passage.about:
                    selected.append(passage._replace(mentioned_facts=mentioned_facts))
        return selected

    def _can_mention_subject(self, passage: Passage) -> bool:
        """Prefilter `passage`. False guarantees that it depends on no watched fact."""
        _, _, language, text, about, heading_path, when, source, claim, _ = passage
        if not self.watched_facts:
            return bool(about or claim)
        if about or when or source or claim or "{{" in text or "&" in text:
            return True
        if language != self.facts.source_language or self._source_vocabulary.names.can_match_text(
            text
        ):
            return True
        if self._source_vocabulary.stemmed_names.find_labels(text):
            return True
        return any(self._find_names_cached(heading, language)[0] for heading in heading_path)

    def find_passage_facts(self, passage: Passage) -> tuple[str, ...]:
        """Return the facts that the passage's text, headings, `about` or condition refer to."""
        if passage.mentioned_facts is not None:
            return passage.mentioned_facts
        return self._collect_passage_facts(passage, self.subjects)

    def find_reopening_facts(self, passage: Passage) -> tuple[str, ...]:
        """Return `find_passage_facts`, but with `about: []` only facts whose subject it names."""
        if passage.about != () or len(self._specific_subjects) == len(self.subjects):
            return self.find_passage_facts(passage)
        subjects = {} if _PLAIN_COMMAND.fullmatch(passage.text) else self._specific_subjects
        return self._collect_passage_facts(passage, subjects)

    def _collect_passage_facts(
        self, passage: Passage, subjects: Mapping[str, Subject]
    ) -> tuple[str, ...]:
        context_subjects = {*(passage.about or ())}.union(*self._find_heading_subjects(passage))
        paths = set(passage.when.facts)
        for text in filter(None, (passage.text, passage.source)):
            for subject in (
                self._find_subjects(text, passage.language, context_subjects) | context_subjects
            ):
                paths.update(subjects[subject].facts if subject in subjects else ())
            paths.update(self._find_placeholder_facts(text))
        if claim := self.facts.source.data["claims"].get(passage.claim):
            paths.discard(claim["fact"])  # A claim sentence is written for one value of its fact.
        return tuple(sorted(paths & self.watched_facts))

    def find_mentioned_facts(self, text: str) -> tuple[str, ...]:
        """Return the facts that `text` refers to, without any surrounding context."""
        return self.find_passage_facts(Passage("", 1, self.facts.source_language, text))

    def has_value_terms(self, text: str, paths: Collection[str]) -> bool:
        """Return whether `text` has a term, such as "free", for a value of a fact in `paths`."""
        plain_text = self._find_names_cached(text, "")[1]
        hinted_subjects, assertion_labels = (
            self._source_vocabulary.hints.find_labels(plain_text),
            self._find_assertion_labels(plain_text, ""),
        )
        subjects = [
            subject
            for subject in self.subjects.values()
            if not set(paths).isdisjoint(subject.facts)
        ]
        rules = (
            rule
            for subject in subjects
            for rule in subject.contradiction_rules
            if rule.fact in paths
        )
        return any(
            self.subjects[subject_name] in subjects for subject_name in hinted_subjects
        ) or any((rule.says or rule.denies) in assertion_labels for rule in rules)

    def find_previous_value(
        self, passage: Passage, path: str, previous: str, current: str
    ) -> PreviousValueMatch | None:
        """Return a word in `passage` for the value `previous`, if it names the fact's subject."""
        text_subjects, text = self._find_names_cached(passage.text, passage.language)
        pattern = compile_value_pattern(*map(self._get_value_texts, (previous, current)))
        if not (match := pattern and pattern.search(text)):
            return None
        context_subjects = self._find_heading_subjects(passage)[::-1]
        for names in (text_subjects, *context_subjects, passage.about or ()):
            for name in sorted(names):
                if name in self._specific_subjects and path in self.subjects[name].facts:
                    subject_name = get_default_names(self.facts, name)[0]
                    return PreviousValueMatch(path, match[0], subject_name, names is text_subjects)
        return None

    def _get_value_texts(self, value: str) -> tuple[str, ...]:
        """Return `value` and, if it is a status, its label."""
        return value, self.facts.values.get(f"statuses.{value}", value)

    def find_mentioned_components(self, text: str) -> frozenset[str]:
        """Return the keys of the components that `text` mentions."""
        return self._find_names_cached(text, "")[0] & self._components

    def get_subject_facts(self, about: tuple[str, ...] | None) -> frozenset[str]:
        """Return the facts on which passages of a page with this `about` implicitly depend."""
        if about is None or PRODUCT in about:
            return self.claimed_facts
        prefixes = tuple(f"components.{subject}." for subject in about)
        return frozenset(path for path in self.claimed_facts if path.startswith(prefixes))

    def find_contradicted_facts(
        self, passage: Passage, values: Mapping[str, str]
    ) -> tuple[str, ...]:
        """Return the facts that `passage` appears to contradict when the facts have `values`."""
        contradicted_facts = set(self._find_dropped_negation(passage))
        # A clause that mentions no component, such as "It is released", refers to the last one
        # mentioned.
        enclosing_subjects = [set(passage.about or ()), *self._find_heading_subjects(passage)]
        topic = next(
            (subjects for subjects in reversed(enclosing_subjects) if subjects & self._components),
            set(),
        )
        for clause in _CLAUSE_END.split(_convert_to_plain_text(passage.text)):
            clause_subjects = self._find_subjects(clause, passage.language, set())
            contradicted_facts.update(
                self._find_misplaced_statuses(clause, topic & self._components)
            )
            if clause_subjects & self._components:
                topic = clause_subjects & self._components
            elif len(topic & self._components) == 1:
                clause_subjects = self._find_subjects(clause, passage.language, topic) | topic
            assertion_labels = self._find_assertion_labels(clause, passage.language)
            if "doubt" not in assertion_labels and not clause.endswith("?"):
                contradicted_facts.update(
                    self._apply_contradiction_rules(clause_subjects, assertion_labels, values)
                )
            for component in clause_subjects & self._components:
                contradicted_facts.update(self._find_wrong_status_label(clause, component, values))
        if passage.source:  # The source's review covers contradictions that both texts share.
            source = passage._replace(text=passage.source, language="", source="")
            contradicted_facts -= set(self.find_contradicted_facts(source, values)) - set(
                self._find_dropped_negation(passage)
            )
        return tuple(sorted(contradicted_facts))

    def _apply_contradiction_rules(
        self, subjects: set[str], assertion_labels: set[str], values: Mapping[str, str]
    ) -> Iterator[str]:
        for subject in subjects & self.subjects.keys() if assertion_labels else ():
            for rule in self.subjects[subject].contradiction_rules:
                value = values.get(rule.fact)
                applies = value not in (None, rule.unless) and rule.when in ("", value)
                if (
                    applies
                    and (rule.denies if "not" in assertion_labels else rule.says)
                    in assertion_labels
                ):
                    yield rule.fact

    def _find_misplaced_statuses(self, clause: str, topic: set[str]) -> Iterator[str]:
        """Yield the status path of a component described with another's status placeholder."""
        placeholder_components = {
            placeholder.removeprefix("status.")
            for placeholder in PLACEHOLDER.findall(clause)
            if placeholder.startswith("status.")
        }
        if placeholder_components:
            remainder = re.sub(r"\{\{\s*status\.[^{}]*\}\}", "", clause)
            subject_components = self.find_mentioned_components(remainder) or topic
            yield from (
                f"components.{component}.status"
                for component in subject_components
                if not subject_components & placeholder_components
            )

    def _find_wrong_status_label(
        self, clause: str, component: str, values: Mapping[str, str]
    ) -> Iterator[str]:
        """Yield the status path if `clause` ends in another status's label, as a badge does."""
        path, final_segment = (
            f"components.{component}.status",
            re.split("[:·]", clause)[-1].strip(" .").lower(),
        )
        for status in self.facts.choices.get(path, ()):
            label = self.facts.values.get(f"statuses.{status}", status).lower()
            if final_segment in (status, label) and status != values.get(path):
                yield path

    def _find_dropped_negation(self, passage: Passage) -> Iterator[str]:
        """Yield the fact of a negated claim whose translation has no negation."""
        vocabulary = self._languages.get(passage.language)
        if (
            passage.claim
            and passage.source
            and vocabulary
            and "not" in vocabulary.get_phrase_lists("says")
        ):
            is_source_negated = "not" in self._find_assertion_labels(passage.source, "")
            if is_source_negated and "not" not in self._find_assertion_labels(
                _convert_to_plain_text(passage.text), passage.language
            ):
                yield self.facts.source.data["claims"][passage.claim]["fact"]

    def _find_assertion_labels(self, text: str, language: str) -> set[str]:
        """Return the labels of the `says` lists that match `text`."""
        return {
            label
            for vocabulary in self._select_vocabularies(text, language)
            for label in vocabulary.says.find_labels(text)
        }

    def _select_vocabularies(self, text: str, language: str) -> list[LanguageVocabulary]:
        """Return the source language's and `language`'s vocabularies, or all for CJK `text`."""
        if not text.isascii() and re.search(CJK, text):
            return list(self._languages.values())
        vocabulary = self._languages.get(language, self._source_vocabulary)
        return (
            [vocabulary]
            if vocabulary is self._source_vocabulary
            else [self._source_vocabulary, vocabulary]
        )

    def _find_heading_subjects(self, passage: Passage) -> list[set[str]]:
        return [
            set(self._find_names_cached(heading, passage.language)[0])
            for heading in passage.heading_path
        ]

    def _find_names(self, text: str, language: str) -> tuple[frozenset[str], str]:
        """Return the subjects named in `text`, and `text` without markup or `unrelated` phrases."""
        subjects = set()
        for placeholder in PLACEHOLDER.findall(text):
            key = placeholder.partition(".")[2]
            subjects.add(PRODUCT if key == PRODUCT_NAME_PATH else self._find_path_component(key))
        subjects.add(self._find_path_component(text) if " " not in text and "." in text else "")
        text = _convert_to_plain_text(PLACEHOLDER.sub(self._replace_placeholder, text))
        vocabularies = self._select_vocabularies(text, language)
        for vocabulary in vocabularies:
            text = vocabulary.unrelated.remove_phrases(text)
        subjects |= self._source_vocabulary.stemmed_names.find_labels(text)
        return frozenset(
            subjects.union(*(vocabulary.names.find_labels(text) for vocabulary in vocabularies))
            - {""}
        ), text

    def _find_path_component(self, path: str) -> str:
        """Return the component key in a path such as `components.app.name`, or ""."""
        return next((segment for segment in path.split(".")[:2] if segment in self._components), "")

    def _find_subjects(self, text: str, language: str, context_subjects: set[str]) -> set[str]:
        """Return the subjects that `text` names, or matches by `hints` in a permitted context."""
        names, text = self._find_names_cached(text, language)
        subjects = set(names)
        if context := subjects & self._components or subjects | context_subjects:
            for vocabulary in self._select_vocabularies(text, language):
                for subject in vocabulary.hints.find_labels(text):
                    if context.intersection(self.subjects[subject].beside or context):
                        subjects.add(subject)
        return subjects

    def _replace_placeholder(self, placeholder: re.Match[str]) -> str:
        return (
            self.facts[PRODUCT_NAME_PATH].lower()
            if placeholder[1] == f"facts.{PRODUCT_NAME_PATH}"
            else "~"
        )

    def _find_placeholder_facts(self, text: str) -> Iterator[str]:
        """Yield the fact behind each placeholder, since adjacent text may depend on its value."""
        claims = self.facts.source.data["claims"]
        for placeholder in PLACEHOLDER.findall(text):
            namespace, _, key = placeholder.partition(".")
            yield claims[key]["fact"] if namespace == "claims" and key in claims else key


def _convert_to_plain_text(text: str) -> str:
    return normalize_text(html.unescape(text).replace("*", "").replace("`", ""))
