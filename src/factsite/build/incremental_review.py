"""Review a large ledger file by file, so that an edit does not parse every record again.

A passage's status depends only on the scenarios and on the records with its key. So the passages
and records of one file can be reviewed, and the result cached, if no other file has their keys.
"""

import zlib
from collections import Counter
from functools import partial
from itertools import chain
from typing import NamedTuple

from factsite.build.cache import BuildResult, LazyPickle, pack_value
from factsite.build.project import Project
from factsite.content.source_files import compute_digest
from factsite.core.diagnostics import SourceError
from factsite.facts.passage import Passage
from factsite.review.ledger import Ledger, split_ledger_by_file
from factsite.review.status import DifferenceCache, Review

_MIN_LEDGER_BYTES = 2**21  # A smaller ledger is reviewed whole in about 0.1 s.
_EXTRA_FILES = "/"  # The partition of the `also_audit` passages. No source has this name.


class _Summary(NamedTuple):
    """The review status of some passages, according to some ledger lines."""

    key_hashes: list[int]  # Of passages and records. A collision only merges two partitions.
    is_reviewed: bool  # For today's facts.
    backlog_count: int
    needs_whole_ledger: bool  # The lines include first-format records or a scenario.


def count_backlog_incrementally(
    project: Project,
    build_results: dict[str, BuildResult],
    extra_passages: list[Passage],
    ledger_bytes: bytes,
) -> int | None:
    """Return the scenarios' backlog count, or None if the caller must review the whole ledger.

    That is the case if there is any finding, since passage ids and ledger line numbers depend on
    the whole. The conversion of first-format records does too.
    """
    if len(ledger_bytes) < _MIN_LEDGER_BYTES:
        return None
    scenario_lines, lines_by_file = split_ledger_by_file(ledger_bytes)
    passages_by_file = {source: result.passages for source, result in build_results.items()}
    passages_by_file[_EXTRA_FILES] = pack_value(extra_passages)
    no_passages = pack_value(list[Passage]())
    partitions = {
        file: (passages_by_file.get(file, no_passages), lines_by_file.get(file, b""))
        for file in passages_by_file | lines_by_file
    }
    try:
        reviewer = _PartitionReviewer(project, scenario_lines)
        summaries = {
            file: reviewer.get_cached_summary(file, *partition)
            for file, partition in partitions.items()
        }
        shared_partitions = []
        for file in _find_overlapping_files(summaries):
            del summaries[file]
            shared_partitions.append(partitions[file])
        results = [*summaries.values(), reviewer.summarize_partitions(*shared_partitions)]
    except SourceError:
        return None
    if all(result.is_reviewed and not result.needs_whole_ledger for result in results):
        return sum(result.backlog_count for result in results)
    return None


def _find_overlapping_files(summaries: dict[str, _Summary]) -> list[str]:
    """Return the files that have a key in common with another file."""
    counts = Counter(chain.from_iterable(summary.key_hashes for summary in summaries.values()))
    shared_hashes = {key_hash for key_hash, count in counts.items() if count > 1}
    return [
        file
        for file, summary in summaries.items()
        if not shared_hashes.isdisjoint(summary.key_hashes)
    ]


class _PartitionReviewer:
    """Reviews partitions of one ledger. Each is a source's passages, and the lines of its file."""

    def __init__(self, project: Project, scenario_lines: bytes) -> None:
        self._project, self._scenario_digest = project, compute_digest(scenario_lines)
        self._scenarios = Ledger.parse_bytes(scenario_lines).scenarios
        self._difference_cache: DifferenceCache = {}

    def get_cached_summary(
        self, file: str, passages: LazyPickle[list[Passage]], lines: bytes
    ) -> _Summary:
        inputs = self._scenario_digest + passages.data + lines
        summarize = partial(self.summarize_partitions, (passages, lines))
        return self._project.cache.get_cached_result(f"review {file}", inputs, summarize)

    def summarize_partitions(
        self, *partitions: tuple[LazyPickle[list[Passage]], bytes]
    ) -> _Summary:
        ledger = Ledger.parse_bytes(b"".join([lines for _, lines in partitions]))
        needs_whole_ledger = bool(ledger.legacy_records or ledger.scenarios)
        ledger.scenarios, ledger.legacy_records = self._scenarios, {}
        passages = [*packed_passages.value for packed_passages, _ in partitions]
        review = Review(ledger, self._project.vocabulary, passages, self._difference_cache)
        keys = review.passages.keys() | ledger.records
        return _Summary(
            key_hashes=list({zlib.crc32(repr(key).encode()) for key in keys}),
            is_reviewed=not any(review.find_unreviewed_keys({})),
            backlog_count=review.count_scenario_backlog(),
            needs_whole_ledger=needs_whole_ledger,
        )
