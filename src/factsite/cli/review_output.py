"""Format open passages as a list grouped by file, as an interactive prompt, or as JSON."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from factsite.core.diagnostics import escape_terminal_text
from factsite.facts.loader import format_changes
from factsite.review.ledger import PassageKey, serialize_passage_key
from factsite.review.queue import QueueItem, ReviewQueue, format_word_diff

_BOLD, _FAINT = 1, 2  # ANSI SGR codes.


class ReviewFormatter:
    """Format the items of a `ReviewQueue`. Terminal output has control characters escaped."""

    def __init__(self, queue: ReviewQueue) -> None:
        self._queue, self._review = queue, queue.review

    def format_legend(self, numbers: Iterable[int]) -> list[str]:
        """Return one line describing each scenario in `numbers`, or [] if there is only one."""
        scenarios = self._queue.scenarios
        lines = [
            escape_terminal_text(
                f"Scenario {number}: {format_changes(scenarios[number]) or 'today'}"
            )
            for number in numbers
        ]
        return lines if len(scenarios) > 1 else []

    def format_page_groups(self, items: list[QueueItem]) -> Iterator[str]:
        """Yield the lines of the list, printing each file name and heading path once per group."""
        if not items:
            return
        yield from self.format_legend(range(len(self._queue.scenarios)))
        file, previous_context, previous_texts = "", "", ("", "")
        for item in items:
            passage, key = item.pending_review.passage, item.pending_review.key
            if passage.file != file:
                file, previous_context, previous_texts = passage.file, "", ("", "")
                yield f"\n{escape_terminal_text(file)}"
            if (context := _format_context(key)) != previous_context:
                yield f" § {escape_terminal_text(previous_context := context)}"
            text = (
                "(same text)"
                if previous_texts == (key.text, key.source)
                else escape_terminal_text(key.text)
            )
            previous_texts = key.text, key.source
            yield f"{item.id} :{passage.line}{self._format_scenario_numbers(item)} {text}"
            yield from (f"    {note}" for note in self._format_notes(item))
        yield ""

    def format_item(self, item: QueueItem) -> Iterator[str]:
        """Yield the lines that show `item` at the prompt, between its adjacent passages."""
        passage, key = item.pending_review.passage, item.pending_review.key
        width = min(shutil.get_terminal_size().columns, 100)
        yield escape_terminal_text(
            f"{passage.file}:{passage.line} {item.id}{self._format_scenario_numbers(item)}"
        )
        if context := _format_context(key):
            yield f"§ {escape_terminal_text(context)}"
        previous_text, next_text = self._adjacent_texts.get(key, ("", ""))
        for text, style in ((previous_text, _FAINT), (key.text, _BOLD), (next_text, _FAINT)):
            display_text = (
                escape_terminal_text(text)
                if style == _BOLD
                else textwrap.shorten(escape_terminal_text(text), 2 * width)
            )
            for line in textwrap.wrap(display_text, width - 4):
                yield f"  {'>' if style == _BOLD else ' '} \x1b[{style}m{line}\x1b[0m"
        yield from (f"  {note}" for note in self._format_notes(item))

    def serialize_item(self, item: QueueItem) -> dict[str, Any]:
        """Return the `review --format json` object for `item`."""
        key, passage, reviewed_values, contradicted_facts, _, match = item.pending_review
        scenarios = self._queue.scenarios
        values = {
            **self._review.facts.settings,
            **scenarios[min(item.pending_by_scenario, default=0)],
        }
        related_facts = (*self._review.vocabulary.find_passage_facts(passage), *reviewed_values)
        return {
            "id": item.id,
            "file": passage.file,
            "line": passage.line,
            "rule": "suspect" if contradicted_facts else "unreviewed",
            **serialize_passage_key(key),
            "facts": {path: values.get(path) for path in related_facts},
            "suspects": contradicted_facts,
            "matched": match and {"word": match.word, "name": match.name},
            "were": {path: old_value for path, old_value in reviewed_values.items() if old_value},
            "edit": _format_edit_diff(item),
            "lacks": [scenarios[number] for number in item.pending_by_scenario],
        }

    def _format_scenario_numbers(self, item: QueueItem) -> str:
        """Format the item's unreviewed scenarios, with `!` after each in which it is suspect."""
        if len(self._queue.scenarios) == 1 or item.pending_review.key.source:
            return ""
        labels = [
            f"{number}{'!' * bool(pending_review.contradicted_facts)}"
            for number, pending_review in item.pending_by_scenario.items()
        ]
        if len(labels) == len(self._queue.scenarios) and not any("!" in label for label in labels):
            return " [all]"
        return f" [{' '.join(labels) or 'hidden'}]"

    def _format_notes(self, item: QueueItem) -> Iterator[str]:
        key, _, reviewed_values, contradicted_facts, _, match = item.pending_review
        current_values, previous_key = self._review.facts.settings, item.replaced_key
        change_descriptions = [
            f"{path}: {old_value or '?'} → {current_values[path]}"
            for path, old_value in reviewed_values.items()
        ]
        notes = {
            "translates:": key.source,
            "edited:": _format_edit_diff(item),
            "moved from:": previous_key
            and previous_key.text == key.text
            and not key.source
            and _format_context(previous_key),
            "changed:": ", ".join(change_descriptions)
            if item.pending_review is item.pending_by_scenario.get(0)
            else "",
            "suspect, against": ", ".join(contradicted_facts),
            "matched:": match and match.format_description(),
        }
        return (f"{label} {escape_terminal_text(text)}" for label, text in notes.items() if text)

    @cached_property
    def _adjacent_texts(self) -> dict[PassageKey, tuple[str, str]]:
        """Map each key to the texts of the previous and next passages in its file."""
        passages = self._review.passages
        keys = sorted(
            (key for key in passages if not key.source), key=lambda key: passages[key][:2]
        )

        def get_text(index: int, key: PassageKey) -> str:
            is_same_file = (
                0 <= index < len(keys) and passages[keys[index]].file == passages[key].file
            )
            return keys[index].text if is_same_file else ""

        return {
            key: (get_text(index - 1, key), get_text(index + 1, key))
            for index, key in enumerate(keys)
        }


def _format_context(key: PassageKey) -> str:
    """Format the key's heading path, `about` and condition."""
    about = "" if key.about is None else f"(about: {', '.join(key.about) or 'nothing'})"
    headings = key.heading_path
    if headings[:1] == headings[1:2]:  # A first `# Heading` repeats the title.
        headings = headings[1:]
    return " ".join(filter(None, [" › ".join(headings), about, key.when and f"(when {key.when})"]))


def _format_edit_diff(item: QueueItem) -> str:
    key, previous_key = item.pending_review.key, item.replaced_key
    if previous_key is None:
        return ""
    return format_word_diff(previous_key.text, key.text) or format_word_diff(
        previous_key.source, key.source
    )
