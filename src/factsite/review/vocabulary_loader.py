"""Load the subjects that prose can refer to, and each language's phrases for them.

Each component and each other claimed fact is a subject by default. Files in data/vocabulary/ can
add subjects and phrases.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from factsite.core.diagnostics import SourceError, format_suggestion
from factsite.core.filesystem import read_text
from factsite.core.schema_validation import Schema
from factsite.core.yaml_loader import KeyPath, YamlFile, load_yaml
from factsite.facts.model import Facts
from factsite.review.phrase_matcher import PhraseMatcher, StemMatcher

_VOCABULARY_DIRECTORY = "data/vocabulary"
PRODUCT, STATUS, RELEASED = "product", "status", "released"
_RULE_ID = "bad-vocabulary"
_STRING_SCHEMA = {"type": "string"}
_STRING_ARRAY_SCHEMA = {"type": "array", "items": _STRING_SCHEMA}
_PHRASE_LISTS_SCHEMA = {"type": "object", "additionalProperties": _STRING_SCHEMA}


def _build_object_schema(required: list[str], **properties: object) -> dict[str, Any]:
    base_schema = {"type": "object", "additionalProperties": False}
    return {**base_schema, "required": required, "properties": properties}


_RULE_SCHEMA = _build_object_schema(
    ["fact"],
    fact=_STRING_SCHEMA,
    says=_STRING_SCHEMA,
    denies=_STRING_SCHEMA,
    when=_STRING_SCHEMA,
    unless=_STRING_SCHEMA,
)
_SUBJECT_SCHEMA = _build_object_schema(
    [],
    facts=_STRING_ARRAY_SCHEMA,
    beside=_STRING_ARRAY_SCHEMA,
    suspect={"type": "array", "items": _RULE_SCHEMA},
)
_SUBJECTS_FILE_SCHEMA = {"type": "object", "additionalProperties": _SUBJECT_SCHEMA}
_VALUE_PHRASE_KINDS = ("owners", "joiners", "version", "charging", "contact", "misspellings")
_LANGUAGE_FILE_SCHEMA = _build_object_schema(
    [],
    names=_PHRASE_LISTS_SCHEMA,
    hints=_PHRASE_LISTS_SCHEMA,
    unrelated=_STRING_SCHEMA,
    says=_PHRASE_LISTS_SCHEMA,
    exact=_build_object_schema([], **dict.fromkeys(_VALUE_PHRASE_KINDS, _STRING_SCHEMA)),
)


class ContradictionRule(NamedTuple):
    """A condition under which a clause appears to contradict `fact`."""

    fact: str
    says: str = ""  # Matches a phrase from this `says` list in a clause without negation.
    denies: str = ""  # Matches a phrase from this `says` list in a negated clause.
    when: str = ""  # If set, the rule applies only when the fact has this value.
    unless: str = ""  # If set, the rule does not apply when the fact has this value.


class Subject(NamedTuple):
    """A topic that prose can mention, with the facts that such prose depends on."""

    facts: list[str]
    contradiction_rules: list[ContradictionRule]
    beside: list[str]  # Hints count only near one of these subjects; if empty, near any.
    is_generic: bool = False  # True if phrases such as "coming soon" name no specific component.


class LanguageVocabulary:
    """One language's phrases, merged from `files`. Each matcher is built on first use."""

    def __init__(self, *files: dict[str, Any]) -> None:
        self._files = files

    def get_phrase_lists(self, section: str) -> dict[str, str]:
        """Return label -> comma-separated phrases for `section`, merged across the files."""
        merged_lists: dict[str, str] = {}
        for file in self._files:
            for label, phrases in file.get(section, {}).items():
                merged_lists[label] = f"{merged_lists.get(label, '')},{phrases}"
        return merged_lists

    @cached_property
    def names(self) -> PhraseMatcher:
        """Phrases that identify a subject on their own, labelled by subject."""
        return PhraseMatcher(self.get_phrase_lists("names"))

    @cached_property
    def stemmed_names(self) -> StemMatcher:
        """The default names, which also match by stem and in any word order."""
        return StemMatcher(self.get_phrase_lists("stemmed_names"))

    @cached_property
    def hints(self) -> PhraseMatcher:
        """Phrases that identify a subject only in the context of another, labelled by subject."""
        return PhraseMatcher(self.get_phrase_lists("hints"))

    @cached_property
    def unrelated(self) -> PhraseMatcher:
        """Phrases that use a subject's name in another sense, and are removed before matching."""
        return PhraseMatcher(
            {"unrelated": ",".join(file.get("unrelated", "") for file in self._files)}
        )

    @cached_property
    def says(self) -> PhraseMatcher:
        """Phrases that make an assertion, labelled by its kind, such as `available` or `not`."""
        return PhraseMatcher(self.get_phrase_lists("says"))


def list_claimed_facts(facts: Facts, prefix: str = "") -> list[str]:
    """Return the paths that start with `prefix` and have a claim, without duplicates."""
    paths = (claim["fact"] for claim in facts.source.data["claims"].values())
    return [path for path in dict.fromkeys(paths) if path.startswith(prefix)]


def get_all_components(facts: Facts) -> dict[str, Any]:
    """Return every component, including those that exist only in another scenario."""
    return dict(facts.source.data["components"])


def read_subjects(root: Path, facts: Facts) -> dict[str, Subject]:
    """Return the subjects in subjects.yaml, plus the default subjects from `facts`."""
    source = _read_vocabulary_file(root, "subjects", _SUBJECTS_FILE_SCHEMA)
    subjects = {}
    for name, entry in source.data.items():
        paths = []
        for pattern in entry.get("facts", []):
            matching_paths = [path for path in facts.settings if fnmatchcase(path, pattern)]
            _require_known_names(
                source, (name, "facts"), matching_paths or [pattern], facts.settings
            )
            paths += matching_paths
        rules = [ContradictionRule(**rule) for rule in entry.get("suspect", [])]
        _require_known_names(
            source, (name, "suspect"), [rule.fact for rule in rules], facts.settings
        )
        subjects[name] = Subject(paths, rules, entry.get("beside", []))
    _add_default_subjects(subjects, facts)
    for name, entry in source.data.items():
        _require_known_names(source, (name, "beside"), entry.get("beside", []), subjects)
    return subjects


def _add_default_subjects(subjects: dict[str, Subject], facts: Facts) -> None:
    """Extend `subjects` so that every status and claimed fact belongs to one."""
    assigned_paths = {path for subject in subjects.values() for path in subject.facts}
    status_paths = []
    for name in get_all_components(facts):
        subject, prefix = subjects.setdefault(name, Subject([], [], [])), f"components.{name}."
        status_paths.append(status_path := prefix + STATUS)
        subject.facts.extend(
            [status_path, *(set(list_claimed_facts(facts, prefix)) - assigned_paths)]
        )
        subject.contradiction_rules.append(
            ContradictionRule(prefix + "price", says="paid", when="free")
        )
        subject.contradiction_rules.append(
            ContradictionRule(prefix + "price", says="free", unless="free")
        )
        if RELEASED in facts.choices.get(status_path, ()):
            subject.contradiction_rules.append(
                ContradictionRule(status_path, says="available", unless=RELEASED)
            )
            subject.contradiction_rules.append(
                ContradictionRule(status_path, says="gone", when=RELEASED)
            )
            subject.contradiction_rules.append(
                ContradictionRule(status_path, denies="unreleased", when=RELEASED)
            )
    subjects.setdefault(STATUS, Subject(status_paths, [], [PRODUCT], is_generic=True))
    subjects.setdefault(PRODUCT, Subject(list_claimed_facts(facts, "product."), [], []))
    for path in list_claimed_facts(facts):
        if path not in assigned_paths and not path.startswith("components."):
            subjects[path] = Subject([path], [], [])


def read_language_vocabularies(
    root: Path, facts: Facts, subjects: Iterable[str]
) -> dict[str, LanguageVocabulary]:
    """Return each language's vocabulary. The source language's includes built-in phrases."""
    files = {
        code: _read_vocabulary_file(root, code, _LANGUAGE_FILE_SCHEMA) for code in facts.languages
    }
    for source in files.values():
        for section in ("names", "hints"):
            for name in source.data.get(section, {}):
                _require_known_names(source, (section, name), [name], subjects)
    vocabularies = {code: LanguageVocabulary(source.data) for code, source in files.items()}
    site_phrases = files[facts.source_language].data
    english = load_yaml(Path(__file__).with_name("english.yaml").read_text("utf-8"), "english.yaml")
    vocabularies[facts.source_language] = LanguageVocabulary(
        english.data, site_phrases, _build_default_phrases(facts, subjects, site_phrases)
    )
    return vocabularies


def _build_default_phrases(
    facts: Facts, subjects: Iterable[str], site_phrases: dict[str, Any]
) -> dict[str, Any]:
    """Return a vocabulary with the default names of the subjects that have no `names` entry."""
    names = {
        subject: ",".join(get_default_names(facts, subject))
        for subject in subjects
        if subject not in {*site_phrases.get("names", {}), STATUS, PRODUCT}
    }
    owners = [get_default_names(facts, key)[0] for key in get_all_components(facts)]
    site_owners = site_phrases.get("exact", {}).get("owners")
    return {
        "names": names | {PRODUCT: facts["product.name"].lower()},
        # A fact with one allowed value can't change, so a wider match would only add reviews.
        "stemmed_names": {
            subject: text
            for subject, text in names.items()
            if len(facts.choices.get(subject, ())) != 1
        },
        "exact": {"owners": "" if site_owners else ",".join(owners)},
    }


def get_default_names(facts: Facts, subject: str) -> list[str]:
    """Return the lowercase component name of `subject`, if any, then its last path segment."""
    names = [subject.rpartition(".")[2].replace("_", " ")]
    if subject in facts.source.data["components"]:
        name = facts.values.get(f"components.{subject}.name", subject)
        names.insert(0, facts.fill_placeholders(name).lower())
    return list(dict.fromkeys(names))


def _read_vocabulary_file(root: Path, name: str, schema: dict[str, Any]) -> YamlFile:
    file = f"{_VOCABULARY_DIRECTORY}/{name}.yaml"
    if not (root / file).exists():
        return YamlFile(file, {}, {(): 1})
    source = load_yaml(read_text(root, file), file)
    Schema(schema).validate_file(source, _RULE_ID)
    return source


def _require_known_names(
    source: YamlFile, key_path: KeyPath, names: Iterable[str], known_names: Iterable[str]
) -> None:
    for name in names:
        if name not in known_names:
            hint = format_suggestion(name, known_names) or " Correct it or remove it."
            raise SourceError(
                source.create_finding(
                    key_path, _RULE_ID, f"`{name}` is not a known fact or subject.{hint}"
                )
            )
