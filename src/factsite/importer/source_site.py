"""The site to import: its files, its settings, and the report of what was not imported."""

import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from factsite.content.source_files import is_ignored_name
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.filesystem import resolve_project_path
from factsite.core.urls import create_slug
from factsite.core.yaml_loader import YamlFile

NOT_IMPORTED_RULE, CHANGE_RULE = "not-imported", "import-change"
MKDOCS, VITEPRESS, PLAIN = "mkdocs", "vitepress", "plain"


class Location(NamedTuple):
    """A line of a source file. The path is relative to `SourceSite.root`."""

    file: str
    line: int = 1


@dataclass
class SourceSite:
    """The settings of the site to import. All paths are POSIX paths relative to `root`."""

    root: Path  # No file outside this directory is read.
    config_file: str  # `mkdocs.yml`, `.vitepress`, or the directory of Markdown.
    docs_directory: str
    name: str  # Empty until the home page's title supplies it.
    generator: str = PLAIN
    url: str = ""
    summary: str = ""
    language: str = "en"
    repository_url: str = ""
    has_html_urls: bool = False  # `a.md` was published at `/a.html`.
    config: YamlFile | None = None  # The parsed mkdocs.yml.
    redirects: dict[str, str] = field(default_factory=dict)
    theme: dict[str, str] = field(default_factory=dict)
    features: dict[str, dict[str, Any]] = field(default_factory=dict)  # Extensions and plugins.
    variables: dict[str, Any] = field(default_factory=dict)  # For the `macros` plugin.
    create_slug: Callable[[str], str] = create_slug
    is_excluded: Callable[[str], bool] = lambda _path: False
    findings: list[Finding] = field(default_factory=list)

    def report(self, location: Location, rule: str, text: str, message: str) -> None:
        """Add a warning to the import report."""
        self.findings.append(Finding(*location, rule, text, message, warning=True))

    def list_files(self) -> dict[str, str]:
        """Map each published file's path in the docs directory to its path in `root`."""
        files = {
            posixpath.relpath(file, self.docs_directory): file
            for file in self._iterate_files(self.docs_directory, ())
        }
        files = {path: file for path, file in files.items() if not self.is_excluded(path)}
        if self.generator == VITEPRESS:  # It publishes the files of `public/` at the root.
            directory = join_path(self.get_config_directory(), "public")
            files = {path: file for path, file in files.items() if not path.startswith("public/")}
            for file in self._iterate_files(directory, ()):
                files[posixpath.relpath(file, directory)] = file
        return files

    def get_config_directory(self) -> str:
        """Return the directory that the settings' relative paths start from."""
        return posixpath.dirname(self.config_file) or "."

    def _iterate_files(self, directory: str, ancestors: tuple[Path, ...]) -> Iterator[str]:
        real_path = resolve_project_path(self.root, directory)
        if real_path is None or real_path in ancestors:
            message = "This symlink points outside the repository, or forms a loop."
            self.report(Location(directory), NOT_IMPORTED_RULE, "", message)
            return
        for entry in sorted(real_path.iterdir()) if real_path.is_dir() else ():
            if not is_ignored_name(entry.name):
                file = join_path(directory, entry.name)
                if entry.is_dir():
                    yield from self._iterate_files(file, (*ancestors, real_path))
                else:
                    yield file


def join_path(*parts: str) -> str:
    """Join and normalize POSIX path `parts`."""
    return posixpath.normpath(posixpath.join(*parts))


def find_source_root(directory: Path) -> Path:
    """Return the git work tree that contains `directory`, or else `directory` itself."""
    candidates = (directory, *directory.parents)
    return next((path for path in candidates if os.path.lexists(path / ".git")), directory)


def create_source_error(location: Location, message: str) -> SourceError:
    """Create the error that stops an import."""
    return SourceError(Finding(*location, "bad-import", "", message))
