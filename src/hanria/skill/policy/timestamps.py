"""RFC 3339 parsing and expiry checks."""

from __future__ import annotations

import re
import time
from datetime import datetime, timezone

_RFC_3339_PATTERN = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)[Tt](\d\d):(\d\d):(\d\d(?:\.\d+)?)(?:[Zz]|([+-])(\d\d):(\d\d))", re.ASCII
)


def parse_rfc3339(text: str) -> float | None:
    """Return the Unix timestamp of `text`, or None unless it is an RFC 3339 date and time.

    `datetime.fromisoformat` accepts a different grammar in each Python version, and no leap second.
    """
    match = _RFC_3339_PATTERN.fullmatch(text)
    if not match:
        return None
    *fields, seconds, sign, offset_hours, offset_minutes = match.groups("00")
    if seconds[:2] > "60" or offset_hours > "23" or offset_minutes > "59":
        return None
    year, month, day, hour, minute = map(int, fields)
    try:
        minute_start = datetime(year, month, day, hour, minute, tzinfo=timezone.utc)
    except ValueError:
        return None
    offset_seconds = (int(offset_hours) * 60 + int(offset_minutes)) * (-60 if sign == "-" else 60)
    return minute_start.timestamp() - offset_seconds + float(seconds)


def has_passed(timestamp: float | None, now: datetime | None) -> bool:
    """Return whether `timestamp` is at or before `now`, which defaults to the current time."""
    if now is not None and now.utcoffset() is None:
        raise ValueError("`now` needs a time zone")
    return timestamp is not None and (now.timestamp() if now else time.time()) >= timestamp
