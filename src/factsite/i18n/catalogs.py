"""Load the gettext catalogs, and look up translations of messages and claims."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import decode_text, read_bytes
from factsite.core.placeholders import FACT_PLACEHOLDER
from factsite.facts.history import HistoryEntry
from factsite.facts.model import Facts, Message
from factsite.i18n.po import CatalogEntry, parse_po
from factsite.tracking.lock import TRACK_PREFIX

_MIN_COPY_COUNT = 3  # Fewer copies of a msgid may be names or commands that need no translation.
# Maps (msgctxt, msgid) to (msgstr, line).
type TranslationTable = dict[tuple[str, str], tuple[str, int]]


class Translation(NamedTuple):
    """Translated text and its location in a catalog."""

    text: str
    file: str
    line: int


def get_catalog_path(language: str) -> str:
    """Return the path of the PO file for `language`, relative to the project root."""
    return f"locales/{language}/LC_MESSAGES/messages.po"


def read_catalog(root: Path, language: str) -> list[CatalogEntry]:
    """Return all entries of the catalog for `language`, or none if the file does not exist."""
    file = get_catalog_path(language)
    return parse_po(decode_text(_read_optional_file(root, file), file), file)


def _read_optional_file(root: Path, file: str) -> bytes:
    """Return the contents of `file`, or empty bytes if it does not exist."""
    return read_bytes(root, file) if (root / file).exists() else b""


def parse_translations(data: bytes, file: str) -> TranslationTable:
    """Parse a PO file's `data`, omitting fuzzy, empty and obsolete entries."""
    return {
        entry.key: (entry.translation, entry.line)
        for entry in parse_po(decode_text(data, file), file)
        if entry.key[1] and entry.translation and not (entry.fuzzy or entry.obsolete)
    }


@dataclass(frozen=True)
class Catalogs:
    """The completed translations of all languages."""

    facts: Facts
    entries: dict[tuple[str, str, str], Translation]  # By language, msgctxt and msgid.

    def find_translation(self, language: str, message: Message) -> Translation | None:
        """Return the translation of `message` into `language`, or None."""
        return self.entries.get((language, message.context, message.text))

    def render_claim_sentence(self, claim: str, language: str, value: str | None = None) -> str:
        """Return the sentence of `claim` in `language` for `value`, by default the current one."""
        message = self.facts.claims[claim].get_message(value)
        return self.facts.fill_placeholders(
            (self.find_translation(language, message) or message).text
        )

    def render_history_entry(self, entry: HistoryEntry, language: str) -> str:
        """Return the date of `entry` and its sentence in `language`, or else its fact and value."""
        if not entry.message:
            return f"{entry.date}: {entry.fact.removeprefix(TRACK_PREFIX)} = {entry.value}"
        text = (self.find_translation(language, entry.message) or entry.message).text
        text = FACT_PLACEHOLDER.sub(lambda match: entry.values.get(match[1], match[0]), text)
        return " ".join(f"{entry.date}: {self.facts.fill_placeholders(text)}".split())

    @cached_property
    def untranslated_claims(self) -> dict[tuple[str, str], list[Message]]:
        """The missing sentences by language and claim id.

        A claim needs a sentence for every value, so that changing a fact needs no translator.
        """
        messages: dict[tuple[str, str], list[Message]] = {}
        for language in self.facts.translated_languages:
            for variant in self.facts.text_variants:
                if variant.claim and self.find_translation(language, variant.message) is None:
                    messages.setdefault((language, variant.claim), []).append(variant.message)
        return messages

    def has_claim_sentence(self, claim: str, language: str, value: str | None = None) -> bool:
        """Return whether `render_claim_sentence` gives text in `language`, and not the fallback."""
        message = self.facts.claims[claim].get_message(value)
        return message not in self.untranslated_claims.get((language, claim), ())

    def check_claim_translations(self) -> Iterator[Finding]:
        """Warn of each catalog whose translations are mostly copies of their source."""
        for language in self.facts.translated_languages:
            yield from self._check_copied_translations(language)

    def _check_copied_translations(self, language: str) -> Iterator[Finding]:
        """Warn if most translations equal their msgid, as when a tool prefills the catalog."""
        source, target = (
            self.facts.languages[code] for code in (self.facts.source_language, language)
        )
        if source.tag.partition("-")[0] == target.tag.partition("-")[0]:
            return  # Regional variants of one language share most sentences.
        translations = {key: entry for key, entry in self.entries.items() if key[0] == language}
        copies = [entry for key, entry in translations.items() if entry.text == key[2]]
        if len(copies) >= _MIN_COPY_COUNT and len(copies) * 2 > len(translations):
            description = (
                f"{len(copies):,} of this catalog's {len(translations):,} translations are copies "
                f"of their source, so {source.name} is published as {target.name}. "
                "Translate or empty them."
            )
            first_copy = copies[0]
            yield Finding(
                first_copy.file,
                first_copy.line,
                "copied-translation",
                first_copy.text,
                description,
                True,
            )


def load_catalogs(
    root: Path, facts: Facts, parse: Callable[[bytes, str], TranslationTable] = parse_translations
) -> Catalogs:
    """Load every catalog with `parse`. Raises SourceError with the errors of all of them."""
    entries, findings = {}, []
    for language in facts.translated_languages:
        file = get_catalog_path(language)
        try:
            for key, (text, line) in parse(_read_optional_file(root.resolve(), file), file).items():
                entries[language, *key] = Translation(text, file, line)
        except SourceError as error:
            findings += error.findings
    if findings:
        raise SourceError(*findings)
    return Catalogs(facts, entries)
