"""A project: the facts of one scenario, and the inputs that all of its pages share."""

from datetime import date
from functools import cached_property
from pathlib import Path

from factsite.audit.auditor import Auditor
from factsite.build.cache import Cache
from factsite.build.cache_file import CacheFile
from factsite.content.source_files import SourceFiles
from factsite.core.urls import UrlBuilder
from factsite.facts.loader import load_facts
from factsite.facts.model import FACTS_FILE, Facts
from factsite.i18n.catalogs import Catalogs, TranslationTable, load_catalogs, parse_translations
from factsite.review.vocabulary import Vocabulary

# Together with the facts, these affect how every source is loaded or audited.
_SHARED_DIRECTORIES = ("schemas", "data/vocabulary")
# Every input of a `Project`, except the sources of tracked facts.
PROJECT_PATHS = (FACTS_FILE, "data/facts.lock", "locales", *_SHARED_DIRECTORIES)


class Project:
    """The site under `root`. The cache, catalogs, vocabulary and auditor load on first use.

    `facts` overrides the facts file, and `cache` overrides the site's cache file. `today` is the
    date for fact changes that facts.lock has not recorded.
    """

    def __init__(
        self,
        root: Path,
        base_url: str | None = None,
        facts: Facts | None = None,
        cache: Cache | None = None,
        *,
        today: date | None = None,
    ) -> None:
        self.root = root.resolve()
        self.facts = facts or load_facts(self.root, today=today)
        self.urls = UrlBuilder(base_url or self.facts["product.url"])
        self._cache = cache or Cache(CacheFile(self.root))

    @cached_property
    def cache(self) -> Cache:
        """The cached results that are valid for the current shared inputs."""
        self._cache.load_entries(self.compute_shared_fingerprint())
        return self._cache

    def compute_shared_fingerprint(self) -> object:
        """Return a value that changes whenever an input shared by all sources changes."""
        sources, facts = SourceFiles(self.root), self.facts
        fingerprints = list(map(sources.get_directory_fingerprint, _SHARED_DIRECTORIES))
        return self.urls.base, facts.source, facts.data, facts.tracked, facts.history, fingerprints

    def save_cache(self) -> None:
        """Write the cache file, unless a shared input changed during the build."""
        self.cache.save_file(self.compute_shared_fingerprint())

    @cached_property
    def catalogs(self) -> Catalogs:
        """The finished translations of every language."""

        def parse_catalog(data: bytes, file: str) -> TranslationTable:
            return self.cache.get_cached_result(file, data, lambda: parse_translations(data, file))

        return load_catalogs(self.root, self.facts, parse_catalog)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The terms by which the review recognizes a passage's subject."""
        return Vocabulary.load_files(self.root, self.facts)

    @cached_property
    def auditor(self) -> Auditor:
        """The auditor of output built for these facts and this base URL."""
        return Auditor(self.facts, self.catalogs, self.urls.base, self.vocabulary)
