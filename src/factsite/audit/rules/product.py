"""The base class for product-specific audit rules. An extension lists subclasses under `rules`."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import NamedTuple

from factsite.audit.extract.parsed_file import ParsedFile
from factsite.core.diagnostics import Finding
from factsite.facts.model import Facts


class Fault(NamedTuple):
    """An error that a rule found. The auditor adds the file and line to make a `Finding`."""

    culprit: str  # The matched text, which is searched for to find the line number.
    message: str  # What is wrong, followed by how to fix it.
    rule: str = "wrong-value"  # The rule id of the resulting finding.
    since: date | None = None  # The first date on which it is reported; None means always.


class ProductRules:
    """Hooks that the auditor calls; each reports nothing until a subclass overrides it.

    `in_block`, `in_file` and `fields` are cached per file, so their results must depend only on
    their arguments, `self.facts` and `self.base_url`. For a date-dependent error, set
    `Fault.since`.
    """

    def __init__(self, facts: Facts, base_url: str) -> None:
        self.facts, self.base_url = facts, base_url

    def in_block(self, block: str) -> Iterable[Fault]:
        """Return the errors in `block`: a paragraph, line or URL containing the product name."""
        return ()

    def in_file(self, path: str, contents: ParsedFile) -> Iterable[Fault]:
        """Return the errors in the file at `path`. Called for each text file and archive member."""
        return ()

    def in_folder(self, paths: Collection[str]) -> Iterable[Finding]:
        """Return findings about the set of output files, such as one that must not be published.

        `paths` are relative to the output directory. An archive member is `archive!member`.
        """
        return ()

    def fields(self, path: str, contents: ParsedFile) -> Iterable[tuple[str, str]]:
        """Return (key, value) pairs from the file, which are compared with the facts.

        The keys that are checked are `version`, `softwareVersion` and `license`.
        """
        return ()

    def summaries(self) -> Mapping[str, str]:
        """Map each required output path to a text; the file must state every claim in that text."""
        return {}

    def original_of(self, member: str) -> str | None:
        """Return the output path whose claims the archive `member` must repeat, or None."""
        return None
