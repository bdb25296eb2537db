"""Compare the text of two output directories, sentence by sentence."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser

from factsite.build.publish import OUTPUT_MARKER_FILE, read_output_marker
from factsite.core.urls import HTML_INDEX_FILE, MARKDOWN_INDEX_FILE, SEARCH_INDEX_DIRECTORY

_BLOCK_SELECTOR = (
    "title, desc, text, h1, h2, h3, h4, h5, h6, p, li, dt, dd, td, th, pre, div, summary"
)
_BLOCK_SEPARATOR = "\x1e"
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
type _Replacement = tuple[tuple[str, ...], tuple[str, ...]]  # Old sentences, new sentences.


class TextChange(NamedTuple):
    """A replacement of sentences, and the URL paths at which it occurs."""

    before: list[str]
    after: list[str]
    url_paths: list[str]


class OutputDiff(NamedTuple):
    """How one output differs from another. The last three fields are URL paths."""

    text_changes: list[TextChange]  # Sorted by descending number of URL paths.
    added: list[str]
    removed: list[str]
    changed_binaries: list[str]


def compare_outputs(old_directory: Path, new_directory: Path) -> OutputDiff:
    """Return the differences between two output directories."""
    old_files, new_files = _list_surfaces(old_directory), _list_surfaces(new_directory)
    url_paths_by_replacement: dict[_Replacement, dict[str, None]] = {}
    changed_binaries = []
    for url_path, path in new_files.items():
        if url_path not in old_files:
            continue
        old_data, new_data = ((root / path).read_bytes() for root in (old_directory, new_directory))
        if old_data == new_data:
            continue
        try:
            old_sentences = _extract_sentences(path, old_data.decode())
            new_sentences = _extract_sentences(path, new_data.decode())
        except ValueError:
            changed_binaries.append(url_path)
            continue
        for replacement in _find_replacements(old_sentences, new_sentences):
            url_paths_by_replacement.setdefault(replacement, {})[url_path] = None
    text_changes = [
        TextChange(list(before), list(after), list(url_paths))
        for (before, after), url_paths in url_paths_by_replacement.items()
    ]
    return OutputDiff(
        sorted(text_changes, key=lambda change: -len(change.url_paths)),
        sorted(new_files.keys() - old_files.keys()),
        sorted(old_files.keys() - new_files.keys()),
        changed_binaries,
    )


def _list_surfaces(directory: Path) -> dict[str, str]:
    """Map URL paths to output paths, omitting Markdown alternates and the search index."""
    _, paths = read_output_marker(directory) or ("", set())
    paths = {path for path in paths if not path.startswith(SEARCH_INDEX_DIRECTORY)}
    paths -= {
        path.removesuffix(HTML_INDEX_FILE) + MARKDOWN_INDEX_FILE
        for path in paths
        if path.endswith(HTML_INDEX_FILE)
    }
    paths.discard(OUTPUT_MARKER_FILE)
    return dict(sorted((f"/{path.removesuffix(HTML_INDEX_FILE)}", path) for path in paths))


def _find_replacements(old: list[str], new: list[str]) -> Iterator[_Replacement]:
    """Diff two lists of sentences.

    Runs of equal length are split into single sentences, so that a claim's change is grouped with
    the same change on other pages, whatever surrounds it there.
    """
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    for tag, old_start, old_end, new_start, new_end in opcodes:
        if tag == "equal":
            continue
        old_run, new_run = old[old_start:old_end], new[new_start:new_end]
        if len(old_run) == len(new_run):
            for old_sentence, new_sentence in zip(old_run, new_run, strict=True):
                yield (old_sentence,), (new_sentence,)
        else:
            yield tuple(old_run), tuple(new_run)


def _extract_sentences(path: str, text: str) -> list[str]:
    if path.endswith((".html", ".svg")):
        blocks = _extract_html_blocks(text)
    elif path.endswith(".json"):
        blocks = list(_extract_json_blocks(json.loads(text), ""))
    else:
        blocks = [line.replace("**", "").lstrip("->*# ") for line in text.split("\n")]
    sentences = (*_SENTENCE_END.split(" ".join(block.split())) for block in blocks)
    return list(filter(None, map(str.strip, sentences)))


def _extract_html_blocks(markup: str) -> list[str]:
    tree = LexborHTMLParser(markup)
    tree.strip_tags(["script", "style"])
    for node in tree.css(_BLOCK_SELECTOR):
        node.insert_before(_BLOCK_SEPARATOR)
        node.insert_after(_BLOCK_SEPARATOR)
    descriptions = [
        node.attributes.get("content") or "" for node in tree.css("meta[name=description]")
    ]
    return [*descriptions, *(tree.root.text() if tree.root else "").split(_BLOCK_SEPARATOR)]


def _extract_json_blocks(value: Any, key_path: str) -> Iterator[str]:
    """Yield each sentence as it is, and each other scalar prefixed with its key path."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _extract_json_blocks(child, f"{key_path}.{key}" if key_path else key)
    elif isinstance(value, list):
        for child in value:
            yield from _extract_json_blocks(child, key_path)
    elif isinstance(value, str) and value.endswith((".", "。")):
        yield value
    else:
        yield f"{key_path}: {value}"
