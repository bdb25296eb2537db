"""Check that required files exist and state the claims that are required of them."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from factsite.audit.extract.archives import MEMBER_SEPARATOR
from factsite.audit.rules.claims import ClaimSentenceIndex
from factsite.audit.rules.links import get_html_page_path
from factsite.audit.rules.product import ProductRules
from factsite.audit.scan import Scan
from factsite.core.diagnostics import Finding
from factsite.core.urls import HTML_INDEX_FILE, MARKDOWN_INDEX_FILE, get_output_path
from factsite.facts.model import FACTS_FILE, Facts
from factsite.manifest import get_manifest_url_path


class RequiredClaims:
    """The claims that each output file must state, from the facts and the product rules."""

    def __init__(
        self, facts: Facts, sentences: ClaimSentenceIndex, product_rules: Sequence[ProductRules]
    ) -> None:
        self._sentences, self._product_rules = sentences, product_rules
        self.manifest_path = get_manifest_url_path(facts)[1:]
        self._global_claims = tuple(claim.id for claim in facts.claims.values() if claim.everywhere)
        # Output path -> ids of the claims that list it.
        self.claims_by_file: dict[str, list[str]] = {}
        for claim in facts.claims.values():
            for url_path in claim.surfaces:
                self.claims_by_file.setdefault(get_output_path(url_path), []).append(claim.id)
        # The same mapping for machine-readable files: the manifest and extensions' summaries.
        self.claims_by_generated_file = {self.manifest_path: list(facts.claims)}
        for rules in product_rules:
            for path, text in rules.summaries().items():
                self.claims_by_generated_file[path] = [
                    sentence.claim for sentence in sentences.find_sentences(text)
                ]

    def get_member_source(self, member: str) -> str | None:
        """Return the output path whose claims the archive `member` must repeat, or None."""
        return next(
            filter(None, (rules.original_of(member) for rules in self._product_rules)), None
        )

    def get_required_claims(self, path: str) -> tuple[str, ...]:
        """Return the ids of the claims that the file at `path` must state."""
        is_document = (
            self.get_member_source(path)
            if MEMBER_SEPARATOR in path
            else path.endswith((".html", ".md"))
        )
        global_claims = self._global_claims if is_document else ()
        listed_claims = (
            self.claims_by_file.get(path)
            or self.claims_by_file.get(get_html_page_path(path))
            or self.claims_by_generated_file.get(path)
        )
        return (
            tuple(dict.fromkeys([*listed_claims, *global_claims]))
            if listed_claims
            else global_claims
        )

    def collect_findings(
        self, files: Mapping[str, Scan], absent: Collection[str]
    ) -> Iterator[Finding]:
        """Yield a finding for each missing file or claim. Paths in `absent` are not required."""
        yield from (
            finding for finding in self._find_missing_files(files) if finding.file not in absent
        )
        for path, scan in files.items():
            if path != self.manifest_path:  # compare_manifest has already checked it.
                for claim in self.find_missing_claims(path, files):
                    if claim not in scan.altered_claims:
                        yield self._build_missing_claim_finding(path, claim, files)

    def find_missing_claims(self, path: str, files: Mapping[str, Scan]) -> list[str]:
        """Return the required claims that `path` omits, and those that it states too few times.

        A page and its Markdown alternate must have equal counts, and so must an archive member and
        its source.
        """
        scan, page = files[path], files.get(get_html_page_path(path), files[path])
        missing_claims = [
            claim
            for claim in self.get_required_claims(path)
            if (claim, page.language) not in scan.claims
        ]
        if page is not scan:
            expected_claims = page.claims
        elif path.endswith(HTML_INDEX_FILE) and (
            markdown_alternate := files.get(
                path.removesuffix(HTML_INDEX_FILE) + MARKDOWN_INDEX_FILE
            )
        ):
            expected_claims = markdown_alternate.sentences
        elif MEMBER_SEPARATOR in path and (source_path := self.get_member_source(path)):
            expected_claims = files.get(source_path, scan).sentences
        else:
            return missing_claims
        if expected_claims != scan.sentences:
            missing_claims += [
                claim for claim, _ in Counter(expected_claims) - Counter(scan.sentences)
            ]
        return list(dict.fromkeys(missing_claims))

    def _build_missing_claim_finding(
        self, path: str, claim: str, files: Mapping[str, Scan]
    ) -> Finding:
        scan, language = files[path], files.get(get_html_page_path(path), files[path]).language
        description = f"The required claim `{claim}` is missing in language `{language}`."
        if claim not in self.get_required_claims(path) or (claim, language) in scan.claims:
            description = (
                f"The claim `{claim}` occurs fewer times than in this file's other format."
            )
        hint = f"Put `{{{{ claims.{claim} }}}}` in its source or layout, and build again."
        message = f"{description} {hint}"
        return Finding(
            path, 1, "missing-claim", self._sentences.get_current_sentence(claim, language), message
        )

    def _find_missing_files(self, files: Mapping[str, Scan]) -> Iterator[Finding]:
        claims_by_alternate = {
            path.removesuffix(HTML_INDEX_FILE) + MARKDOWN_INDEX_FILE: self.claims_by_file[path]
            for path in self.claims_by_file
            if path in files
        }
        required_files = {
            **self.claims_by_file,
            **{
                path: claims_by_alternate[path]
                for path in claims_by_alternate
                if get_html_page_path(path) in files
            },
            **self.claims_by_generated_file,
        }
        for path, claims in required_files.items():
            if path not in files:
                hint = f"Create it, or remove it from `surfaces` in {FACTS_FILE}."
                if path not in self.claims_by_file:
                    hint = "Build the site again."
                message = f"This file must state `{claims[0]}`, but doesn't exist. {hint}"
                yield Finding(path, 1, "missing-claim", "", message)
