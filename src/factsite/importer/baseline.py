"""Accept what the old site already published, where the audit or the review would stop a build."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from factsite.build.builder import Builder
from factsite.build.project import Project
from factsite.build.review_runner import build_review
from factsite.core.progress import show_progress
from factsite.facts.model import FACTS_FILE
from factsite.importer.pages import ImportedPage
from factsite.importer.source_site import CHANGE_RULE, Location, SourceSite
from factsite.review.ledger import LEDGER_FILE, read_ledger_bytes
from factsite.review.queue import ReviewQueue

_REVIEWER = "import"


def find_other_spellings(
    site: SourceSite, facts_text: str, pages: Collection[ImportedPage]
) -> list[str]:
    """Return the values for `allowed_spellings`, and report the first use of each."""
    with _create_temporary_project({FACTS_FILE: facts_text.encode()}) as project:
        value_rules = project.auditor.value_rules
    spellings: set[str] = set()
    message = "This resembles the product's name or URL, so `allowed_spellings` lists it."
    for page in show_progress(pages, len(pages), "Checked the spellings in", "pages"):
        metadata = str(page.front_matter), Location(page.body.locations[0].file)
        for text, location in [metadata, *page.body.get_lines()]:
            for spelling in sorted(set(value_rules.find_misspellings(text)) - spellings):
                site.report(location, CHANGE_RULE, spelling, message)
                spellings.add(spelling)
    return sorted(spellings)


def create_initial_ledger(site: SourceSite, files: Mapping[str, bytes]) -> bytes:
    """Record the passages of `files` as true today. Unlike a page, they can't have `about: []`."""
    with _create_temporary_project(files) as project:
        review = build_review(project, Builder(project).build_sources(save=False))
        queue = ReviewQueue(review, [{}], [0], include_hidden=False)
        for item in queue.items:
            queue.accept_passage(item.pending_review.key, [0])
        passage_count, _ = queue.save_decisions(project.root, _REVIEWER)
        message = (
            f"The text of the facts and of copied files is recorded unread in {LEDGER_FILE}: "
            f"{passage_count:,} passages, by `{_REVIEWER}`."
        )
        site.report(Location(site.config_file), CHANGE_RULE, "", message)
        return read_ledger_bytes(project.root)


@contextmanager
def _create_temporary_project(files: Mapping[str, bytes]) -> Iterator[Project]:
    with TemporaryDirectory(prefix="import-") as directory:
        for file, data in files.items():
            Path(directory, file).parent.mkdir(parents=True, exist_ok=True)
            Path(directory, file).write_bytes(data)
        yield Project(Path(directory))
