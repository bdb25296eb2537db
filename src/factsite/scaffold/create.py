"""Write a new site's sources into a directory."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import yaml

from factsite.content.source_files import SOURCE_PATHS, iterate_files
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import defer_signals, lock_directory
from factsite.extension import load_installed_extensions
from factsite.facts.model import FACTS_FILE
from factsite.review.ledger import LEDGER_FILE
from factsite.tracking.lock import LOCK_NAME

_BLANK_SITE_DIRECTORY = Path(__file__).resolve().with_name("blank")
_BLANK_ONLY_PATHS = (".github", "requirements.txt")
_STAGING_DIRECTORY = ".hanria-site.staging"
_LOCK_FILE = f"data/{LOCK_NAME}"
_GIT_FILES = {
    ".gitignore": b"/.cache/\n/dist/\n/.dist.*\n",
    # A union merge avoids conflicts between branches that accept passages or change facts.
    ".gitattributes": f"{LEDGER_FILE} merge=union\n{_LOCK_FILE} merge=union\n".encode(),
}


def create_site(directory: Path, *, blank: bool) -> None:
    """Create the blank site in `directory` or, unless `blank`, a copy of an extension's site."""
    extensions = () if blank else load_installed_extensions().values()
    source_directory = next(
        (extension.sources for extension in extensions if extension.sources), _BLANK_SITE_DIRECTORY
    )
    paths = (
        (*SOURCE_PATHS, *_BLANK_ONLY_PATHS)
        if source_directory == _BLANK_SITE_DIRECTORY
        else SOURCE_PATHS
    )
    files = {
        file: (source_directory / file).read_bytes()
        for path in paths
        for file in iterate_files(source_directory, path)
        if file != _LOCK_FILE  # A new site has no history.
    }
    # The files under `also_audit` are outside the site, so they aren't copied.
    files[FACTS_FILE] = _remove_yaml_key(files[FACTS_FILE].decode(), "also_audit").encode()
    write_new_site(directory, files)


def check_directory_is_empty(directory: Path) -> None:
    """Raise SourceError if `directory` exists, unless it is a directory with at most `.git`."""
    if directory.exists() and (
        not directory.is_dir()
        or {path.name for path in directory.iterdir()} - {".git", _STAGING_DIRECTORY}
    ):
        message = "This is not an empty directory. Name a new or empty one."
        raise SourceError(Finding(str(directory), 1, "bad-output", "", message))


def write_new_site(directory: Path, files: dict[str, bytes]) -> None:
    """Write `files` and `_GIT_FILES` to a new or empty `directory`. Clean up on failure."""
    created_paths = [path for path in (directory, *directory.parents) if not os.path.lexists(path)]
    try:
        check_directory_is_empty(directory)
        directory.mkdir(parents=True, exist_ok=True)
        with lock_directory(directory):
            _write_site(directory, files | _GIT_FILES)
    except OSError as error:
        for path in created_paths:
            with suppress(OSError):
                path.rmdir()
        message = f"The site can't be written to this directory: {error.strerror}."
        raise SourceError(Finding(str(directory), 1, "bad-output", "", message)) from None


def _write_site(directory: Path, files: dict[str, bytes]) -> None:
    """Stage `files` first, so that a failure leaves no partial site to block the next attempt.

    `directory` itself isn't replaced, since it may contain `.git` or be the working directory.
    """
    check_directory_is_empty(directory)  # Another process may have written before the lock.
    staging_directory = directory / _STAGING_DIRECTORY
    shutil.rmtree(staging_directory, ignore_errors=True)
    with defer_signals():
        staging_directory.mkdir()
        try:
            for file, data in files.items():
                (staging_directory / file).parent.mkdir(parents=True, exist_ok=True)
                (staging_directory / file).write_bytes(data)
            for path in list(staging_directory.iterdir()):
                path.rename(directory / path.name)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def _remove_yaml_key(text: str, name: str) -> str:
    """Remove the top-level list `name` and the comment above it, and keep all other lines."""
    lines = text.split("\n")
    document = yaml.compose(text, yaml.CBaseLoader)
    for key, value in document.value if document else ():
        if key.value == name:
            start_index = key.start_mark.line
            end_index = (value if value.flow_style else value.value[-1]).end_mark.line
            while start_index and lines[start_index - 1].startswith("#"):
                start_index -= 1
            del lines[
                start_index - (start_index > 0 and not lines[start_index - 1]) : end_index + 1
            ]
    return "\n".join(lines)
