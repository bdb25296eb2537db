"""Derive a facts file from a repository's package manifests and their git history."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from factsite.core.filesystem import read_text
from factsite.tracking.git import run_git
from factsite.tracking.model import Kind
from factsite.tracking.names import split_words
from factsite.tracking.sources import Source, extract_value, parse_data

MANIFEST_FILES = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "setup.cfg", "setup.py")
MAX_REVISIONS = 1000  # The number of commits that are read per source file.
MAX_PREVIOUS_VALUES = 30
# The first version that is not an upper bound or an exclusion.
_LOWER_BOUND_PATTERN = r"(?:^|>=?|~=?|\^|==)\s*v?(\d+(?:\.\d+)*)"
_VERSION_ASSIGNMENT = r"""^(?:__version__|VERSION)\b[^=\n]*=\s*["']([^"']+)"""
_LICENSE_NAMES = ("license", "licence")


class _Candidate(NamedTuple):
    id: str
    kind: Kind
    source: Source
    names: tuple[str, ...]


def generate_facts_file(root: Path) -> tuple[str, list[str]]:
    """Return the text of a facts file for the resolved `root`, and the ids of its facts.

    Raises ValueError if a manifest can't be parsed.
    """
    entries: dict[str, str] = {}
    for candidate in _list_candidates(root):
        if candidate.id not in entries and (value := _read_value(root, candidate.source)):
            previous = _find_previous_values(root, candidate, value)
            entries[candidate.id] = _format_entry(candidate, previous)
    header = "# The facts that `hanria-site check` compares with the documentation.\ntrack:\n"
    return header + "".join(entries.values()), list(entries)


def list_limitations(root: Path, fact_ids: list[str]) -> Iterator[str]:
    """Yield a sentence for each reason that the facts file with `fact_ids` is incomplete."""
    if "version" not in fact_ids:
        yield (
            "No manifest has a published version. To track one, add under `track`: "
            "`version: {kind: version, value: VERSION, names: [NAME]}`."
        )
    if run_git(root, "rev-parse", "--is-shallow-repository") != b"false\n":
        yield (
            "The git history is shallow or absent, so `previous` may lack values. "
            "Add them, or run `init` in a full clone."
        )


def _read_value(root: Path, source: Source) -> str:
    if not (root / source.file).is_file():
        return ""
    return _extract_or_empty(source, read_text(root, source.file))


def _extract_or_empty(source: Source, text: str) -> str:
    try:
        return extract_value(source, text)
    except ValueError:
        return ""


def _list_candidates(root: Path) -> Iterator[_Candidate]:
    """Yield the possible sources of each fact, preferred ones first."""
    for file in MANIFEST_FILES[:3]:
        if (root / file).is_file():
            parse_data(file, read_text(root, file))  # Raise now: `_read_value` hides parse errors.

    def list_package_facts(file: str, table: str, *version_sources: Source) -> Iterator[_Candidate]:
        name = _read_value(root, Source(file, f"{table}name")) or root.name
        is_private = _read_value(root, Source(file, f"{table}private")) == "true"
        for source in () if is_private else (Source(file, f"{table}version"), *version_sources):
            yield _Candidate("version", Kind.VERSION, source, (name,))
        for key in ("license", "license.text"):
            yield _Candidate("license", Kind.VALUE, Source(file, table + key), _LICENSE_NAMES)

    def create_minimum(fact_id: str, file: str, key: str, *names: str) -> _Candidate:
        return _Candidate(fact_id, Kind.MINIMUM, Source(file, key, _LOWER_BOUND_PATTERN), names)

    yield from list_package_facts("pyproject.toml", "project.", *_list_version_modules(root))
    yield from list_package_facts("pyproject.toml", "tool.poetry.")
    for key in ("project.requires-python", "tool.poetry.dependencies.python"):
        yield create_minimum("python", "pyproject.toml", key, "Python")
    yield from _list_setuptools_candidates(root)
    yield from list_package_facts("package.json", "")
    yield create_minimum("node", "package.json", "engines.node", "Node.js", "Node")
    # A virtual workspace's main crate usually has the repository's name.
    for file in ("Cargo.toml", f"{root.name}/Cargo.toml", f"crates/{root.name}/Cargo.toml"):
        for table in ("package.", "workspace.package."):
            yield from list_package_facts(file, table)
            yield create_minimum("rust", file, f"{table}rust-version", "Rust", "rustc", "MSRV")
    go_source = Source("go.mod", pattern=r"^go (\d+\.\d+)")
    yield _Candidate("go", Kind.MINIMUM, go_source, ("Go", "Golang"))


def _list_setuptools_candidates(root: Path) -> Iterator[_Candidate]:
    """Yield the literal settings of setup.cfg and setup.py, which is read and never run."""
    for file, quote in (("setup.cfg", ""), ("setup.py", "[\"']")):
        assignment = rf"\s*=\s*{quote}"
        name = _read_value(root, Source(file, pattern=rf"\bname{assignment}([\w.-]+)")) or root.name
        version_source = Source(file, pattern=rf"\bversion{assignment}(\d[\w.]*)")
        for source in (version_source, *_list_module_sources(name.lower().replace("-", "_"))):
            if (root / file).is_file():
                yield _Candidate("version", Kind.VERSION, source, (name,))
        python_source = Source(file, pattern=rf"\bpython_requires{assignment}>=\s*(\d[\d.]*\d)")
        yield _Candidate("python", Kind.MINIMUM, python_source, ("Python",))


def _list_module_sources(module_path: str) -> Iterator[Source]:
    for path in (module_path, f"src/{module_path}"):
        for file in (f"{path}/__init__.py", f"{path}.py"):
            yield Source(file, pattern=_VERSION_ASSIGNMENT)


def _list_version_modules(root: Path) -> Iterator[Source]:
    """Yield the Python modules that may define a dynamic version."""
    if file := _read_value(root, Source("pyproject.toml", "tool.hatch.version.path")):
        yield Source(file, pattern=_VERSION_ASSIGNMENT)
    attribute = _read_value(root, Source("pyproject.toml", "tool.setuptools.dynamic.version.attr"))
    name = _read_value(root, Source("pyproject.toml", "project.name")).lower().replace("-", "_")
    if module := attribute.rpartition(".")[0].replace(".", "/") or name:
        yield from _list_module_sources(module)


def _find_previous_values(root: Path, candidate: _Candidate, value: str) -> list[str]:
    """Return the fact's earlier committed values, newest first."""
    values: dict[str, None] = {}
    for text in _read_revisions(root, candidate.source.file):
        previous = _extract_or_empty(candidate.source, text)
        # "MIT/Apache-2.0" and "MIT" are both still true of "MIT OR Apache-2.0".
        is_still_true = candidate.id == "license" and {*split_words(previous)} <= {
            *split_words(value)
        }
        if previous not in ("", value) and not is_still_true:
            values[previous] = None
        if len(values) == MAX_PREVIOUS_VALUES:
            break
    return list(values)


def _read_revisions(root: Path, file: str) -> Iterator[str]:
    """Yield the committed contents of `file` on the first-parent history, newest first."""
    options = ("--first-parent", f"--max-count={MAX_REVISIONS}", "HEAD")
    commits = (run_git(root, "rev-list", *options, "--", f":(literal){file}") or b"").split()
    requests = "".join(f"{commit.decode()}:./{file}\n" for commit in commits).encode()
    output = run_git(root, "cat-file", "--batch", stdin=requests) or b""
    header_pattern, offset = re.compile(rb"(?:\w+ blob (\d+)|.*)\n"), 0
    while header := header_pattern.match(output, offset):
        offset = header.end()
        if header[1]:
            yield output[offset : offset + int(header[1])].decode("utf-8-sig", errors="replace")
            offset += int(header[1]) + 1


def _format_entry(candidate: _Candidate, previous: list[str]) -> str:
    source = {key: text for key, text in candidate.source._asdict().items() if text}
    source_text = yaml.safe_dump(source, default_flow_style=True, sort_keys=False, width=1000)
    fields = {
        "kind": candidate.kind,
        "source": source_text.strip(),
        "names": json.dumps(candidate.names, ensure_ascii=False),
    } | ({"previous": json.dumps(previous, ensure_ascii=False)} if previous else {})
    return f"  {candidate.id}:\n" + "".join(f"    {key}: {text}\n" for key, text in fields.items())
