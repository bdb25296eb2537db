"""Merge source messages into a catalog, preserving headers, comments and line wrapping."""

import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from babel.messages.catalog import Catalog
from babel.messages.pofile import normalize, write_po

from factsite.core.filesystem import lock_for_update, write_file
from factsite.facts.model import Facts, Message
from factsite.i18n.catalogs import get_catalog_path, read_catalog
from factsite.i18n.po import CatalogEntry, parse_po

type MessageKey = tuple[str, str]  # msgctxt and msgid.
_HEADER_KEY = ("", "")
_LINE_WIDTH = 100
_MARKUP_COMMENT = "#. Keep each {{ placeholder }}, link, `code` and **emphasis**, in any order."
_COMMENT_ORDER = {"#.": 1, "#:": 2, "#,": 3, "#|": 4}  # Translator comments sort first.


class Coverage(NamedTuple):
    """A catalog's message count and its untranslated entries."""

    file: str
    total: int
    untranslated: list[tuple[int, str, str]]  # Line, "fuzzy" or "missing", and msgid.


class ImportedTranslation(NamedTuple):
    """A translation from outside the catalog."""

    text: str
    fuzzy_reason: str  # Why it is only a suggestion. Empty if it can be published.


def update_catalog(
    root: Path,
    facts: Facts,
    language: str,
    messages: Iterable[Message],
    imported: Mapping[MessageKey, ImportedTranslation] = frozendict(),
) -> Coverage:
    """Merge `messages` into the catalog of `language`. An unchanged catalog is not rewritten.

    `imported` fills the entries that have no translation, and never replaces one.
    """
    with lock_for_update(root, get_catalog_path(language)):
        return _merge_messages(root, facts, language, messages, imported)


def _merge_messages(
    root: Path,
    facts: Facts,
    language: str,
    messages: Iterable[Message],
    imported: Mapping[MessageKey, ImportedTranslation],
) -> Coverage:
    file, stored_entries = get_catalog_path(language), read_catalog(root, language)
    references: dict[MessageKey, list[str]] = {}
    # References omit line numbers, which would change with every unrelated edit above them.
    for context, text, source in dict.fromkeys(message[:3] for message in messages):
        references.setdefault((context, text), []).append(source)
    entries_by_key = {
        entry.key: entry
        for entry in sorted(stored_entries, key=lambda entry: not entry.obsolete)
        if entry.body
    }
    header = _declare_utf8_charset(
        entries_by_key.pop(_HEADER_KEY)
        if _HEADER_KEY in entries_by_key
        else _create_header(facts, language)
    )
    removed_entries = {
        key: entry
        for key, entry in entries_by_key.items()
        if key not in references and _is_translated(entry)
    }
    translation_memory = _TranslationMemory(entries_by_key.values(), removed_entries)
    merged_entries = [
        header,
        *(
            _update_references(
                _fill_entry(
                    _unmark_obsolete(entries_by_key[key])
                    if key in entries_by_key
                    else translation_memory.create_entry(key, is_imported=key in imported),
                    imported.get(key),
                ),
                references[key],
            )
            for key in references
        ),
        *(
            _mark_obsolete(entry)
            for key, entry in removed_entries.items()
            if key not in translation_memory.reused_keys
        ),
        *(entry for entry in stored_entries if not entry.body),
    ]
    if sorted(map(str, merged_entries)) != sorted(map(str, stored_entries)):
        text = "\n\n".join(map(str, merged_entries)) + "\n"
        write_file(root, file, text.encode())
        stored_entries = parse_po(text, file)
    untranslated = [
        (entry.line, "fuzzy" if entry.translation else "missing", entry.key[1])
        for entry in stored_entries
        if entry.key in references and not entry.obsolete and (entry.fuzzy or not entry.translation)
    ]
    return Coverage(file, len(references), untranslated)


class _TranslationMemory:
    """Suggest translations for new messages from the catalog's existing entries."""

    def __init__(
        self, entries: Iterable[CatalogEntry], removed_entries: dict[MessageKey, CatalogEntry]
    ) -> None:
        self._removed_by_text = {
            key[1]: entry for key, entry in removed_entries.items() if entry.translation
        }
        self._by_text = {
            entry.key[1]: entry for entry in entries if entry.translation
        } | self._removed_by_text
        self.reused_keys: set[MessageKey] = set()

    def create_entry(self, key: MessageKey, *, is_imported: bool) -> CatalogEntry:
        """Create the entry for `key`. Unless `is_imported`, it may get a fuzzy suggestion."""
        context, text = key
        matched_entry = (
            None if is_imported else self._by_text.get(text) or self._find_similar_entry(text)
        )
        strings = {"msgctxt": context} if context else {}
        strings |= {"msgid": text, "msgstr": matched_entry.translation if matched_entry else ""}
        comments = []
        if matched_entry:
            self.reused_keys.add(matched_entry.key)
            comments = _unmark_obsolete(matched_entry).comments
            # A renamed claim keeps its translation. Other text may depend on its context.
            is_renamed_claim = matched_entry.key[1] == text and all(
                msgctxt.startswith("claim ") for msgctxt in (context, matched_entry.key[0])
            )
            if not is_renamed_claim and not matched_entry.fuzzy:
                previous_msgid_lines = _format_strings({"msgid": matched_entry.key[1]}).split("\n")
                comments = [comment for comment in comments if not comment.startswith(("#,", "#|"))]
                comments += ["#, fuzzy", *(f"#| {line}" for line in previous_msgid_lines)]
        return CatalogEntry(comments, strings, _format_strings(strings))

    def _find_similar_entry(self, text: str) -> CatalogEntry | None:
        """Find a removed entry similar to `text`. Comparing tokens is faster than characters."""
        entries_by_tokens = {
            tuple(msgid.split()): entry for msgid, entry in self._removed_by_text.items()
        }
        close_matches = get_close_matches(tuple(text.split()), entries_by_tokens, n=1, cutoff=0.5)
        return entries_by_tokens[tuple(close_matches[0])] if close_matches else None


def _fill_entry(entry: CatalogEntry, imported: ImportedTranslation | None) -> CatalogEntry:
    if imported is None or _is_translated(entry):
        return entry
    comments = [comment for comment in entry.comments if not comment.startswith(("#,", "#|"))]
    if imported.fuzzy_reason:
        comments = [f"# Imported as fuzzy: {imported.fuzzy_reason}.", *comments, "#, fuzzy"]
    strings = entry.strings | {"msgstr": imported.text}
    return CatalogEntry(comments, strings, _format_strings(strings))


def _is_translated(entry: CatalogEntry) -> bool:
    return any(text for keyword, text in entry.strings.items() if keyword.startswith("msgstr"))


def _format_strings(strings: dict[str, str]) -> str:
    return "\n".join(f"{key} {normalize(text, width=_LINE_WIDTH)}" for key, text in strings.items())


def _update_references(entry: CatalogEntry, references: list[str]) -> CatalogEntry:
    """Return `entry` with `references`. Comments that are already correct keep their wrapping."""
    comments = [
        comment for comment in entry.comments if entry.fuzzy or not comment.startswith("#|")
    ]
    stored_references = " ".join(comment[2:] for comment in comments if comment.startswith("#:"))
    if set(re.sub("[\u2068\u2069]", "", stored_references).split()) != set(
        " ".join(references).split()
    ):
        comments = [comment for comment in comments if not comment.startswith(("#:", "#."))]
        comments += [_MARKUP_COMMENT] if re.search(r"\{\{|\]\(|[`*]", entry.key[1]) else []
        comments += [f"#: {' '.join(reference.split())}" for reference in references]
        comments.sort(key=lambda comment: _COMMENT_ORDER.get(comment[:2], 0))
    return replace(entry, comments=comments)


def _mark_obsolete(entry: CatalogEntry) -> CatalogEntry:
    if entry.obsolete:
        return entry
    retained_comments = (
        comment for comment in entry.comments if not comment.startswith(("#:", "#."))
    )
    comments = [re.sub(r"^#\|", "#~|", comment) for comment in retained_comments]
    return replace(entry, comments=comments, body=re.sub("(?m)^", "#~ ", entry.body), obsolete=True)


def _unmark_obsolete(entry: CatalogEntry) -> CatalogEntry:
    if not entry.obsolete:
        return entry
    comments = [re.sub(r"^#~\|", "#|", comment) for comment in entry.comments]
    return CatalogEntry(comments, entry.strings, re.sub(r"(?m)^\s*#~ ?", "", entry.body))


def _declare_utf8_charset(header: CatalogEntry) -> CatalogEntry:
    """Set the header's charset to UTF-8, the only encoding that catalogs are read in."""
    fields = re.sub(r"(?i)charset=(?!utf-8)\S+", "charset=UTF-8", header.strings["msgstr"])
    if fields == header.strings["msgstr"]:
        return header
    return replace(header, body=_format_strings(header.strings | {"msgstr": fields}))


def _create_header(facts: Facts, language: str) -> CatalogEntry:
    # Use the facts' date instead of the clock, so that the output is reproducible.
    timestamp = datetime.fromisoformat(facts["updated"]).replace(tzinfo=UTC)
    catalog = Catalog(
        locale=facts.languages[language].tag.replace("-", "_"),
        project=facts["product.name"],
        version="site",
        msgid_bugs_address=facts.values.get("product.contact", "none"),
        header_comment=f"# {facts.languages[language].name}",
        last_translator="none",
        language_team="none",
        creation_date=timestamp,
        revision_date=timestamp,
        fuzzy=False,
    )
    buffer = io.BytesIO()
    write_po(buffer, catalog, width=_LINE_WIDTH)
    return parse_po(buffer.getvalue().decode(), get_catalog_path(language))[0]
