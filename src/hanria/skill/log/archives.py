"""The files of a rotated log.

A log consists of segments: its archives, oldest first, and then the live file. One hash chain runs
through all of them. Each segment but the first starts with a rotation entry, which names the
archive before it.
"""

from __future__ import annotations

import os
import re

from . import paths, reader
from .chain import BrokenLogError, LogEntry

# An archive name is a prefix of the chain's first digest, then the index of its first entry.
_ARCHIVE_NAME_PATTERN = re.compile(r"([0-9a-f]{8})-\d{12}\.jsonl")


def get_archive_directory(segment_path: str) -> str:
    """Return the directory with the archives of the log that `segment_path` belongs to."""
    directory, name = os.path.split(os.path.abspath(segment_path))
    if directory.endswith(paths.ARCHIVE_SUFFIX) and _ARCHIVE_NAME_PATTERN.fullmatch(name):
        return directory
    return segment_path + paths.ARCHIVE_SUFFIX


def build_archive_name(first_entry: LogEntry) -> str:
    """Return the archive name of the segment that starts with `first_entry`."""
    chain_id = (get_previous_archive_name(first_entry) or first_entry.head.digest)[:8]
    return f"{chain_id}-{first_entry.previous_head.entry_count:012}.jsonl"


def get_previous_archive_name(first_entry: LogEntry) -> str | None:
    """Return the archive that `first_entry` names, or None if it starts the chain."""
    if not first_entry.is_rotation:
        return None
    name = str(first_entry.body["guard"]["rotation"].get("archive"))
    if not _ARCHIVE_NAME_PATTERN.fullmatch(name):
        index = first_entry.previous_head.entry_count
        raise BrokenLogError(f"entry {index} has an invalid archive name", at=index)
    return name


def list_archives(segment_path: str, first_entry: LogEntry, min_index: int = 0) -> list[str]:
    """Return the paths of the archives before `first_entry`, oldest first.

    The list starts with the archive that has entry `min_index`, or with the oldest one left.
    Raise BrokenLogError if an archive is missing although an older one exists.
    """
    directory = get_archive_directory(segment_path)
    archive_paths: list[str] = []
    while (index := first_entry.previous_head.entry_count) > min_index:
        if not (name := get_previous_archive_name(first_entry)):
            break
        path = os.path.join(directory, name)
        if not os.path.exists(path):
            if _has_older_archive(directory, name):
                reason = f"archive {path} is missing, although an older one exists"
                raise BrokenLogError(reason, at=int(name[9:21]))
            break
        with open(path, "rb") as file:
            entry = reader.read_first_entry(file)
        if not entry or entry.previous_head.entry_count >= index:
            raise BrokenLogError(f"archive {path} has no entry before entry {index}", at=index)
        archive_paths.append(path)
        first_entry = entry
    return archive_paths[::-1]


def _has_older_archive(directory: str, name: str) -> bool:
    names = os.listdir(directory) if os.path.isdir(directory) else []
    return any(
        _ARCHIVE_NAME_PATTERN.fullmatch(candidate)
        and candidate[:8] == name[:8]
        and candidate < name
        for candidate in names
    )
