"""The log's hash chain: encoding, parsing and validating single entries."""

from __future__ import annotations

from codecs import BOM_UTF8
from hashlib import sha256

from ..constants import MAX_BYTES, MAX_DEPTH
from ..errors import DocumentError
from ..records import Record
from ..strict_json import STRICT_DECODER, encode_canonical_json, parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .records import EntryBody

# Fits an action and an outcome of the maximum size with every character escaped.
MAX_LINE_BYTES = 16 * MAX_BYTES
_LINE_PREFIX = b'{"body":{"'
_ENTRY_KEYS = {"index", "previous", "digest", "body"}
# Budgets and approvals are read from `guard` alone, which `record.py append` can't write.
_BODY_KEY_SETS = (
    {"recorded_at", "action", "outcome"},  # A decision from `record.py append`.
    {"recorded_at", "action", "outcome", "guard"},  # A decision by a guard.
    {"recorded_at", "guard"},  # An answer to a request, a revocation or a rotation.
)


class BrokenLogError(Exception):
    """The log fails verification. `fields` are added to the JSON result, to locate the error."""

    def __init__(self, reason: str, **fields: object) -> None:
        super().__init__(reason)
        self.fields = fields


class Head(Record):
    """A position in the chain: the last entry's digest, and the number of entries."""

    digest: str
    entry_count: int


EMPTY_HEAD = Head("0" * 64, 0)


class LogEntry(Record):
    """An entry's `body`, with the chain's head before and after it."""

    previous_head: Head
    head: Head
    body: EntryBody

    @property
    def head_may_lag(self) -> bool:
        """Whether the writer skipped the fsync of the head file after this entry."""
        return self._get_guard_field("head_may_lag") is True

    @property
    def is_rotation(self) -> bool:
        """Whether this entry starts a segment that follows an archive."""
        return isinstance(self._get_guard_field("rotation"), dict)

    @property
    def is_carried(self) -> bool:
        """Whether this entry only repeats state from an earlier segment."""
        return self._get_guard_field("carried") is True

    def _get_guard_field(self, name: str) -> object:
        record = self.body.get("guard")
        return record.get(name) if isinstance(record, dict) else None


def create_entry(previous_head: Head, body: EntryBody) -> tuple[LogEntry, bytes]:
    """Return the entry that follows `previous_head`, and its line in canonical JSON."""
    body_json = encode_canonical_json(body)
    head = _compute_head(previous_head, body_json)
    chain_fields = (
        f'"digest":"{head.digest}","index":{previous_head.entry_count},'
        f'"previous":"{previous_head.digest}"'
    )
    return LogEntry(previous_head, head, body), f'{{"body":{body_json},{chain_fields}}}\n'.encode()


def _compute_head(previous_head: Head, body: str) -> Head:
    hash_input = b"hanria-skill-log-v1" + bytes.fromhex(previous_head.digest) + body.encode()
    return Head(sha256(hash_input).hexdigest(), previous_head.entry_count + 1)


def is_digest(value: object) -> bool:
    """Return whether `value` is a SHA-256 digest in lowercase hexadecimal."""
    return isinstance(value, str) and len(value) == 64 and not value.strip("0123456789abcdef")


def parse_entry(line: bytes) -> LogEntry:
    """Parse `line`. Raise BrokenLogError unless it is an entry that matches its own digest."""
    if b"\0" in line[:4] and line[:4].strip(b"\0"):
        raise BrokenLogError("is encoded as UTF-16; save the log as UTF-8")
    try:
        fields = parse_json(line, max_bytes=MAX_LINE_BYTES, max_depth=MAX_DEPTH + 4)
    except DocumentError:
        raise BrokenLogError("is not valid JSON") from None
    if not isinstance(fields, dict) or fields.keys() != _ENTRY_KEYS:
        raise BrokenLogError("must have exactly the keys body, digest, index and previous")
    index, previous, body = fields["index"], fields["previous"], fields["body"]
    if type(index) is not int or index < 0 or not is_digest(previous):
        raise BrokenLogError("has an invalid `index` or `previous`")
    if not isinstance(fields["body"], dict) or body.keys() not in _BODY_KEY_SETS:
        raise BrokenLogError("has missing or unknown keys in `body`")
    previous_head = Head(previous, index)
    entry = LogEntry(previous_head, _compute_head(previous_head, encode_canonical_json(body)), body)
    if entry.head.digest != fields["digest"]:
        raise BrokenLogError("doesn't match its digest, so it was altered")
    return entry


def is_blank(line: bytes) -> bool:
    """Return whether `line` has only whitespace, after an optional byte order mark."""
    return not line.removeprefix(BOM_UTF8).strip()


def is_partial_line(last_line: bytes) -> bool:
    """Return whether the unterminated `last_line` is an entry truncated by a crash."""
    if not last_line or not _LINE_PREFIX.startswith(last_line.rstrip(b"\0")[: len(_LINE_PREFIX)]):
        return False
    try:
        STRICT_DECODER.raw_decode(last_line.decode("latin-1"))
    except (ValueError, RecursionError):
        return True
    return False  # A complete entry must never be dropped.
