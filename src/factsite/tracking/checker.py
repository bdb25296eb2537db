"""Check a repository's documents for stale values, and fix the unambiguous ones."""

import os
from collections.abc import Iterable
from pathlib import Path

from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import decode_text, lock_for_update, read_bytes, write_file
from factsite.tracking.baseline import Baseline
from factsite.tracking.document import Document
from factsite.tracking.history_rules import is_history_file
from factsite.tracking.matcher import Matcher
from factsite.tracking.model import StaleValue, TrackedFact


class Checker:
    """Accumulates the results of `check_file` for the documents under the resolved `root`."""

    def __init__(
        self,
        root: Path,
        facts: Iterable[TrackedFact],
        baseline: Baseline,
        report_unused_exemptions: bool,
    ) -> None:
        self._report_unused_exemptions = report_unused_exemptions
        self._root, self._matcher, self._baseline = root, Matcher(facts), baseline
        self._verified_directories: set[str] = set()
        self.stale_values: list[StaleValue] = []  # Including those in the baseline.
        self.findings: list[Finding] = []  # Unreadable documents and unused exemptions.
        self.checked_files: set[str] = set()
        self.fixed_count = 0

    def check_file(self, file: str, should_fix: bool = False) -> None:
        """Check `file`. With `should_fix`, first rewrite its new, unambiguous stale values."""
        path = f"{self._root}/{file}"
        # A symlink's target is checked under its own name, and git lists deleted files.
        if is_history_file(file) or os.path.islink(path) or not os.path.lexists(path):
            return
        try:
            data = read_bytes(self._root, file, verified_directories=self._verified_directories)
            document = _create_document(file, data)
            stale_values = self._matcher.find_stale_values(document)
            if should_fix and (fixed_data := self._fix_file(file, data, stale_values)):
                document = _create_document(file, fixed_data)
                stale_values = self._matcher.find_stale_values(document)
        except SourceError as error:
            self.findings += (finding._replace(file=file) for finding in error.findings)
            return
        self.checked_files.add(file)
        self.stale_values += stale_values
        if self._report_unused_exemptions:
            self.findings += document.find_unused_exemptions()

    def _fix_file(self, file: str, data: bytes, stale_values: list[StaleValue]) -> bytes | None:
        """Replace `file`, whose content is `data`. Return its new content, or None if unchanged."""
        parts, offset, text = [], 0, data.decode() if stale_values else ""
        for stale_value in self._baseline.select_new(stale_values):
            if stale_value.replacement and stale_value.offset >= offset:
                parts += [text[offset : stale_value.offset], stale_value.replacement]
                offset = stale_value.offset + len(stale_value.text)
        if not parts:
            return None
        fixed_data = "".join([*parts, text[offset:]]).encode()
        with lock_for_update(self._root, file) as path:
            if path.read_bytes() != data:
                message = "This file changed during the check, and was not fixed. Run it again."
                raise SourceError(Finding(file, 1, "bad-source", "", message))
            write_file(self._root, file, fixed_data)
        self.fixed_count += len(parts) // 2
        return fixed_data


def _create_document(file: str, data: bytes) -> Document:
    """Decode `data` with every offset preserved: the BOM stays, and CRLF becomes a space and LF."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = decode_text(data, file)  # Raises SourceError with the invalid line's number.
    if "\0" in text:
        message = "This file has NUL bytes, so it is binary or UTF-16. Save it as UTF-8."
        raise SourceError(Finding(file, 1, "bad-source", "", message))
    return Document(file, text.replace("\r\n", " \n").replace("\r", "\n"))
