"""Read the members of a zip or tar archive, with limits on their count and size."""

import io
from collections.abc import Iterator
lazy import gzip
lazy import tarfile
lazy import zipfile
lazy import zlib

from factsite.audit.extract.parsed_file import PROGRAM_KIND, get_file_kind
from factsite.core.diagnostics import Finding, SourceError

ARCHIVE_SUFFIXES = (".zip", ".tar.gz", ".tgz")
MEMBER_SEPARATOR = "!"  # Separates the archive path from the member path.
MAX_MEMBERS = 2000
MAX_UNPACKED_BYTES = 32 * 2**20


def unpack_documents(path: str, data: bytes) -> list[tuple[str, bytes]]:
    """Return (`archive!member`, content) for each document in the archive, skipping source code.

    Raise SourceError if the archive is corrupt or exceeds `MAX_MEMBERS` or `MAX_UNPACKED_BYTES`.
    """
    try:
        files = list(_read_zip_members(data) if path.endswith(".zip") else _read_tar_members(data))
    except (
        zipfile.BadZipFile,
        tarfile.TarError,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        message = f"This archive can't be audited: {error}. Replace it."
        raise SourceError(Finding(path, 1, "bad-archive", "", message)) from None
    documents = (
        (name, content)
        for name, content in files
        if get_file_kind(name) not in (None, PROGRAM_KIND)
    )
    return [(f"{path}{MEMBER_SEPARATOR}{name}", content) for name, content in documents]


def _check_limits(member_count: int, unpacked_bytes: int) -> None:
    if member_count > MAX_MEMBERS or unpacked_bytes > MAX_UNPACKED_BYTES:
        raise ValueError(f"the limit is {MAX_MEMBERS:,} files and {MAX_UNPACKED_BYTES >> 20} MiB")


def _read_zip_members(data: bytes) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        _check_limits(len(members), sum(member.file_size for member in members))
        for member in members:
            with archive.open(member) as stream:
                yield member.filename, stream.read(member.file_size)


def _read_tar_members(data: bytes) -> Iterator[tuple[str, bytes]]:
    tar_data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
    unpacked_bytes = 0
    _check_limits(0, len(tar_data))
    with tarfile.open(fileobj=io.BytesIO(tar_data), mode="r:") as archive:
        for member_count, member in enumerate(archive, start=1):
            _check_limits(member_count, unpacked_bytes := unpacked_bytes + member.size)
            if member.isfile() and (stream := archive.extractfile(member)):
                yield member.name, stream.read()
