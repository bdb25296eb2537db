"""List the documents that `check` reads."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
lazy import glob

from factsite.core.diagnostics import Finding, SourceError
from factsite.tracking.config import Configuration
from factsite.tracking.git import run_git

DOCUMENT_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".html", ".htm", ".txt", ".po", ".pot")
# These describe other projects, or are build inputs and test data with a document's extension.
_EXCLUDED_PATH_PATTERN = re.compile(
    r"(?:^|/)(?:(?:node_modules|site-packages|_?vendor|third[-_]?party|testdata|fixtures)/"
    r"|licenses/|tests?/(?!(?:.*/)?readme)|(?:cmakelists|[^/]*(?:requirements|constraints)[^/]*)\.txt$)"
)


def list_documents(root: Path, configuration: Configuration, paths: Sequence[Path]) -> list[str]:
    """Return the sorted documents under `paths`, or under the resolved `root` if there are none.

    A file in `paths` is always listed. Raises SourceError for a path or an `include` pattern that
    selects nothing.
    """
    files = _list_files(root)
    if configuration.include:
        documents = set()
        for pattern in configuration.include:
            if not (included_files := _select_files(files, pattern)):
                message = f"The `include` pattern `{pattern}` matches no document."
                raise SourceError(Finding(configuration.file, 1, "bad-fact", pattern, message))
            documents.update(included_files)
    else:
        documents = set(filter(_is_document, files))
    for pattern in configuration.exclude:
        regex = _compile_glob(pattern)
        documents = {file for file in documents if not regex.match(file)}
    selected_files = set()
    for path in paths or [root]:
        relative_path = _resolve_argument(root, path)
        prefix = "" if relative_path == "." else f"{relative_path}/"
        matches = [file for file in documents if file.startswith(prefix)]
        if not path.is_dir():
            selected_files.add(relative_path)
        elif matches:
            selected_files.update(matches)
        else:
            message = "This directory has no document that git and the facts file allow."
            raise SourceError(Finding(str(path), 1, "bad-source", "", message))
    return sorted(selected_files)


def _resolve_argument(root: Path, path: Path) -> str:
    if not path.exists():
        raise SourceError(Finding(str(path), 1, "bad-source", "", "This path does not exist."))
    if not path.resolve().is_relative_to(root):
        message = f"This path is outside the root {root}. Pass its project to --root."
        raise SourceError(Finding(str(path), 1, "bad-source", "", message))
    return path.resolve().relative_to(root).as_posix()


def _is_document(file: str) -> bool:
    lowercase_file = file.lower()
    has_document_name = lowercase_file.endswith((*DOCUMENT_SUFFIXES, "readme"))
    return has_document_name and not _EXCLUDED_PATH_PATTERN.search(lowercase_file)


def _select_files(files: list[str], pattern: str) -> list[str]:
    """Return the documents that `pattern` matches, and other files that it matches by name."""
    regex, selects_by_name = _compile_glob(pattern), not pattern.endswith(("*", "/"))
    return [
        file
        for file in files
        if (match := regex.match(file))
        and (_is_document(file) or (selects_by_name and match.end() == len(file)))
    ]


def _compile_glob(pattern: str) -> re.Pattern[str]:
    """Compile a glob for a path or its ancestors. A `pattern` with no `/` matches at any depth."""
    pattern = pattern.rstrip("/")
    pattern = pattern.removeprefix("./").lstrip("/") if "/" in pattern else f"**/{pattern}"
    regex = glob.translate(pattern, recursive=True, include_hidden=True).removesuffix(r"\z")
    return re.compile(rf"{regex}(?=/|\z)")


def _list_files(root: Path) -> list[str]:
    """Return the files that git doesn't ignore, or all files if `root` is not in a repository."""
    options = ("-z", "--cached", "--others", "--exclude-standard")
    # `core.fsmonitor` can name a program for git to run.
    output = run_git(root, "-c", "core.fsmonitor=false", "ls-files", *options)
    return os.fsdecode(output).split("\0")[:-1] if output else list(_walk_files(root))


def _walk_files(root: Path) -> Iterator[str]:
    for directory, subdirectories, names in root.walk():
        subdirectories[:] = [
            name for name in subdirectories if name[0] != "." or name in (".github", ".well-known")
        ]
        prefix = "" if directory == root else f"{directory.relative_to(root).as_posix()}/"
        yield from (prefix + name for name in names)
