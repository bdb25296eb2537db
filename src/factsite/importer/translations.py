"""Fill a catalog from a directory of translated pages that parallels the site's content."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from factsite.build.builder import Builder
from factsite.build.pipeline import collect_source_findings
from factsite.build.project import Project
from factsite.content.page import Page, extract_body
from factsite.core.diagnostics import Finding
from factsite.core.filesystem import read_text, write_file
from factsite.core.urls import is_markdown
from factsite.i18n.catalog_update import ImportedTranslation, MessageKey
from factsite.i18n.catalogs import Catalogs, Translation
from factsite.importer.alignment import (
    AlignedPair,
    TextBlock,
    align_blocks,
    extract_text_blocks,
)
from factsite.importer.front_matter import FRONT_MATTER
from factsite.importer.pages import ImportedPage
from factsite.importer.settings import load_directory_site
from factsite.importer.site_import import convert_pages
from factsite.importer.source_site import NOT_IMPORTED_RULE, Location, create_source_error
from factsite.importer.translation_checks import (
    copy_source_links,
    estimate_length_ratio,
    find_mismatch,
    is_untranslated_copy,
)

_TRANSLATE_LIST_PATTERN = re.compile(r"(?m)^(translate: *\[[^\]\n]*[^\]\s]) *\]")
_CANDIDATE_FILE = "imported translation"  # The `Finding.file` of an imported translation.


class TranslationImport(NamedTuple):
    """The translations that were found, and the report."""

    translations: dict[MessageKey, ImportedTranslation]
    marked_files: list[str]  # The pages whose `translate` key was added or extended.
    findings: list[Finding]


def import_translations(root: Path, language: str, directory: Path) -> TranslationImport:
    """Align the pages in `directory` with the site's, and mark those pages for translation."""
    project = Project(root)
    page_index = Builder(project).site.page_index
    findings: list[Finding] = []
    pages: list[Page] = []
    pairs: list[AlignedPair] = []
    for translated_page in _load_translated_pages(project, language, directory):
        page = page_index.find_page(translated_page.url_path)
        if page:
            pages.append(page)
            pairs += _align_page(page, read_text(project.root, page.file), translated_page)
        else:
            message = f"The site has no page at {translated_page.url_path}."
            file = str(directory / translated_page.source_path)
            findings.append(Finding(file, 1, NOT_IMPORTED_RULE, "", message, warning=True))
    if not pages:
        message = (
            "No page here has the same path as one in content/. Name the language's directory."
        )
        raise create_source_error(Location(str(directory)), message)
    marked_files = []
    for page in (page for page in pages if language not in page.translations):
        if _add_page_language(project.root, page, language):
            marked_files.append(page.file)
        else:
            message = f"This page has a translation. Add `{language}` to `translate` to import it."
            finding = page.front_matter.create_finding(("translate",), NOT_IMPORTED_RULE, message)
            findings.append(finding._replace(warning=True))
    translations = _select_translations(pairs)
    _mark_invalid_translations_fuzzy(Project(root), language, translations)
    return TranslationImport(translations, marked_files, findings)


def _load_translated_pages(project: Project, language: str, directory: Path) -> list[ImportedPage]:
    """Convert the pages as `import` does. If any are named like `a.ja.md`, only those are used."""
    if not directory.is_dir():
        raise create_source_error(Location(str(directory)), "There is no such directory.")
    site = load_directory_site(directory.resolve())
    site.url = project.facts["product.url"]
    files = {path: file for path, file in site.list_files().items() if is_markdown(path)}
    suffix = f".{language}.md"
    suffixed_files = {
        f"{path.removesuffix(suffix)}.md": file
        for path, file in files.items()
        if path.endswith(suffix)
    }
    return convert_pages(site, suffixed_files or files)


def _align_page(page: Page, text: str, translated_page: ImportedPage) -> Iterator[AlignedPair]:
    sources = extract_text_blocks(extract_body(text))
    targets = extract_text_blocks(translated_page.body.text)
    values = {"title": translated_page.headings.title} | translated_page.front_matter
    for key, variants in page.text_variants.items():
        if values.get(key) and len(variants) == 1:
            source = TextBlock((), "", key, variants[0][0].text)
            yield AlignedPair(source, source._replace(text=values[key]), True)
    yield from align_blocks(sources, targets)


def _select_translations(pairs: list[AlignedPair]) -> dict[MessageKey, ImportedTranslation]:
    """Choose one translation for each message: prefer non-fuzzy, then the most frequent."""
    pairs = [
        pair
        for pair in pairs
        if pair.target.text and not is_untranslated_copy(pair.source.text, pair.target.text)
    ]
    length_ratio = estimate_length_ratio((pair.source.text, pair.target.text) for pair in pairs)
    candidates: dict[MessageKey, Counter[ImportedTranslation]] = {}
    for source, target, is_certain in pairs:
        text = copy_source_links(source.text, target.text)
        reason = "the blocks around it differ from the source's"
        if is_certain:
            reason = find_mismatch(source.text, text, length_ratio)
        counts = candidates.setdefault((source.context, source.text), Counter())
        counts[ImportedTranslation(text, reason)] += 1
    return {
        key: max(counts, key=lambda candidate: (not candidate.fuzzy_reason, counts[candidate]))
        for key, counts in candidates.items()
    }


def _mark_invalid_translations_fuzzy(
    project: Project, language: str, translations: dict[MessageKey, ImportedTranslation]
) -> None:
    """Render with `translations` in memory, and make fuzzy those that the build would reject."""
    keys = list(translations)
    entries = {
        (language, *key): Translation(translations[key].text, _CANDIDATE_FILE, index)
        for index, key in enumerate(keys)
    }
    project.catalogs = Catalogs(project.facts, project.catalogs.entries | entries)
    results = Builder(project).build_sources(save=False)
    for finding in collect_source_findings(results):
        if finding.file == _CANDIDATE_FILE and finding.rule == "bad-translation":
            key, reason = keys[finding.line], "its links, code or emphasis differ from the source's"
            translations[key] = translations[key]._replace(fuzzy_reason=reason)


def _add_page_language(root: Path, page: Page, language: str) -> bool:
    """Add `language` to the page's `translate` key. Returns False if that needs a manual edit."""
    text = read_text(root, page.file)
    front_matter = FRONT_MATTER.match(text)
    if page["translate"] is not None:
        if not (front_matter and (languages := _TRANSLATE_LIST_PATTERN.search(front_matter[0]))):
            return False
        text = f"{text[: languages.end(1)]}, {language}]{text[languages.end() :]}"
    elif front_matter and not front_matter[1].lstrip().startswith("{"):
        offset = front_matter.end(1)
        text = f"{text[:offset]}translate: [{language}]\n{text[offset:]}"
    elif extract_body(text) == text:
        text = f"---\ntranslate: [{language}]\n---\n\n{text}"
    else:
        return False
    original_bytes = (root / page.file).read_bytes()
    write_file(
        root, page.file, text.replace("\n", "\r\n" if b"\r\n" in original_bytes else "\n").encode()
    )
    return True
