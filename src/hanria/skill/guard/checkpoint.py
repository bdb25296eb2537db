"""The small state that every decision needs, derived from the log up to some entry.

It is one checksummed row, so it is either valid as a whole or rebuilt. A checkpoint that is behind
the log is brought up to date by applying the later entries.
"""

from __future__ import annotations

import json

from ..log.chain import EMPTY_HEAD, Head
from ..strict_json import encode_canonical_json
from .database import StaleStateError, compute_checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..log.records import GuardRecord
    from .database import Database

APPROVAL_TTL_SECONDS = 15 * 60


class Checkpoint:
    """The state after the entry `head`, whose line ends at byte `end_offset` of the log."""

    def __init__(self) -> None:
        self.head, self.end_offset = EMPTY_HEAD, 0
        self.log_id = ""  # The digest of the first entry.
        self.clock = 0.0  # The latest timestamp so far. No charge is dated before it.
        self.charge_counts: dict[str, int] = {}  # Rows in `charges`, by total key.
        # (timestamp, log offset) of each unused answer, by call HMAC.
        self.answers: dict[str, tuple[float, int]] = {}
        self.min_answer_timestamp = 0.0  # A lower bound of the timestamps in `answers`.
        self.request_event_count = 0
        self.may_have_closed_requests = True  # Whether `pending_requests` needs reconciling.
        self.first_offsets: dict[str, int] = {}  # First log offset, by mandate digest.
        # (log offset, timestamp) of each entry that is dated later than all entries after it.
        self.timestamp_maxima: list[tuple[int, float]] = []
        self.signed_digests: dict[str, str] = {}  # Latest signed mandate digest, by mandate id.
        self.inactive_statuses: dict[str, str] = {}  # "revoked" or "replaced", by mandate digest.
        # Log offsets of the entries that have tool definitions, by server key.
        self.definition_offsets: dict[str, list[int]] = {}

    @classmethod
    def load(cls, database: Database) -> Checkpoint:
        """Read the saved checkpoint. Raise StaleStateError if it is missing or invalid."""
        checkpoint = cls()
        for data, checksum in database.query("SELECT data, checksum FROM checkpoint"):
            if checksum == checkpoint._compute_checksum(data):
                vars(checkpoint).update(json.loads(data))
                checkpoint.head = Head(*checkpoint.head)
                return checkpoint
        raise StaleStateError

    def save(self, database: Database) -> None:
        """Write the checkpoint in the open transaction."""
        data = encode_canonical_json(vars(self))
        sql = "REPLACE INTO checkpoint VALUES (0, ?, ?)"
        database.execute(sql, data, self._compute_checksum(data))

    def _compute_checksum(self, data: str) -> bytes:
        # Include the attribute names, so that adding or renaming an attribute causes a rebuild.
        return compute_checksum(*vars(self), data)

    def apply_record(self, record: GuardRecord, timestamp: float, offset: int) -> None:
        """Update the state with the `guard` field of the entry at byte `offset`."""
        self.clock = max(self.clock, timestamp)
        self._update_mandates(record)
        self._update_answers(record, timestamp, offset)
        if definitions := record.get("definitions"):
            self.definition_offsets.setdefault(definitions["server_key"], []).append(offset)
        self.first_offsets.setdefault(record["mandate_digest"], offset)
        while self.timestamp_maxima and self.timestamp_maxima[-1][1] <= timestamp:
            self.timestamp_maxima.pop()
        self.timestamp_maxima.append((offset, timestamp))

    def get_latest_timestamp(self, digest: str) -> float | None:
        """Return the latest timestamp logged since the first entry of the mandate `digest`.

        Earlier entries are excluded so that a renewal recovers from a clock that was far ahead.
        """
        first_offset = self.first_offsets.get(digest, self.end_offset)
        return next(
            (timestamp for offset, timestamp in self.timestamp_maxima if offset >= first_offset),
            None,
        )

    def _update_answers(self, record: GuardRecord, timestamp: float, offset: int) -> None:
        # Expired answers are removed, so that setting the clock back does not revive them.
        if self.answers and timestamp >= self.min_answer_timestamp + APPROVAL_TTL_SECONDS:
            self.answers = {
                call_hmac: answer
                for call_hmac, answer in self.answers.items()
                if timestamp < answer[0] + APPROVAL_TTL_SECONDS
            }
            self.min_answer_timestamp = min(
                (answer[0] for answer in self.answers.values()), default=timestamp
            )
        if "answer" in record:
            self.answers[record["answer"]["call"]] = timestamp, offset
            self.min_answer_timestamp = min(self.min_answer_timestamp, timestamp)
        elif "request" in record and record["request"]["step"] in ("opened", "used"):
            self.answers.pop(record["request"]["call"], None)

    def _update_mandates(self, record: GuardRecord) -> None:
        digest = record["mandate_digest"]
        if "revoked" in record:
            self.inactive_statuses[digest] = "revoked"
        elif "signed_by" in record:
            previous_digest = self.signed_digests.get(record["mandate_id"], digest)
            if previous_digest != digest:
                self.inactive_statuses.setdefault(previous_digest, "replaced")
            self.signed_digests[record["mandate_id"]] = digest
