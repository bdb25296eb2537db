"""`_defaults.yaml`: front matter defaults for the pages in and below a content directory."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from factsite.content.source_files import SourceFiles
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.yaml_loader import KeyPath, YamlFile, load_yaml

DEFAULTS_NAMES = ("_defaults.yaml", "_defaults.yml")
_PER_PAGE_KEYS = ("title", "aliases", "date", "updated", "feed_id", "next")


@dataclass(frozen=True)
class _MergedFrontMatter(YamlFile):
    """Front matter with inherited keys, whose findings point to the file that sets them."""

    origins: dict[str | int, YamlFile]  # The defaults file that sets each inherited key.

    def create_finding(self, key_path: KeyPath, rule: str, message: str) -> Finding:
        """Create a finding at the line of `key_path`, in the page or in a defaults file."""
        if key_path and (origin := self.origins.get(key_path[0])):
            return origin.create_finding(key_path, rule, message)
        return super().create_finding(key_path, rule, message)


class DirectoryDefaults:
    """The defaults files among `files`, each parsed on first use."""

    def __init__(self, sources: SourceFiles, files: Iterable[str]) -> None:
        self._sources = sources
        self._files = sorted(
            (file for file in files if file.rpartition("/")[2] in DEFAULTS_NAMES), key=len
        )
        self._results: dict[str, tuple[list[YamlFile], bytes]] = {}

    def load_for_page(self, file: str) -> tuple[list[YamlFile], bytes]:
        """Return the defaults above `file`, outermost first, and their concatenated digests.

        Raises SourceError if one of them is invalid.
        """
        directory = file[: file.rfind("/") + 1]
        if directory not in self._results:
            files = [
                name for name in self._files if directory.startswith(f"{posixpath.dirname(name)}/")
            ]
            digests = b"".join(map(self._sources.load_file, files))
            self._results[directory] = list(map(self._parse_file, files)), digests
        return self._results[directory]

    def _parse_file(self, file: str) -> YamlFile:
        source = load_yaml(self._sources.read_text(file), file)
        if not isinstance(source.data, dict):
            message = "This file must be a mapping of front matter keys, such as `about: []`."
            raise SourceError(source.create_finding((), "bad-front-matter", message))
        for key in _PER_PAGE_KEYS:
            if key in source.data:
                message = f"`{key}` can't have a default. Set it in each page's front matter."
                raise SourceError(source.create_finding((key,), "bad-front-matter", message))
        return source


def apply_defaults(front_matter: YamlFile, defaults: Sequence[YamlFile]) -> YamlFile:
    """Add each key that `front_matter` doesn't set, from the last of `defaults` that has it."""
    if not defaults or not isinstance(front_matter.data, dict):
        return front_matter
    origins = {
        key: source for source in defaults for key in source.data if key not in front_matter.data
    }
    data = front_matter.data | {key: source.data[key] for key, source in origins.items()}
    return _MergedFrontMatter(front_matter.file, data, front_matter.lines, origins)
