"""Leave a page out of a language in which a claim that it states is untranslated.

Which claims a page states is known only by rendering it, and other pages link to its versions. So
this renders the affected pages once before the build. A site with complete catalogs skips it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import override

from factsite.content.page import Page
from factsite.core.diagnostics import Finding, SourceError, format_command
from factsite.core.placeholders import PLACEHOLDER
from factsite.i18n.catalogs import Catalogs, get_catalog_path
from factsite.render.context import Context
from factsite.render.site import Site
lazy from factsite.content.document import EACH_LANGUAGE
lazy from factsite.render.page import render_page

type _ClaimUses = set[tuple[str, str]]  # Language code and claim id.
_MAX_LISTED_CLAIMS = 3


@dataclass(frozen=True)
class _RecordingCatalogs(Catalogs):
    uses: _ClaimUses = field(default_factory=set)

    @override
    def render_claim_sentence(self, claim: str, language: str, value: str | None = None) -> str:
        """Record the use of `claim`, and return its sentence."""
        self.uses.add((language, claim))
        return super().render_claim_sentence(claim, language, value)


def omit_untranslated_versions(site: Site) -> tuple[Site, list[Finding]]:
    """Return `site` without the page versions that would state an untranslated claim.

    Each omission is a warning. A version that must exist stays, and its claims are errors.
    """
    findings: list[Finding] = []
    if site.catalogs.untranslated_claims:
        # Front matter first, since other pages render it in their links and lists.
        for find_uses in (_find_front_matter_claims, _find_rendered_claims):
            pages = {
                file: _omit_versions(site, page, find_uses(site, page), findings)
                for file, page in site.page_index.pages.items()
            }
            site = replace(site, page_index=replace(site.page_index, pages=pages))
    return site, list(dict.fromkeys(findings))


def _find_front_matter_claims(_site: Site, page: Page) -> _ClaimUses:
    texts = (message.text for variants in page.text_variants.values() for message, _ in variants)
    return {
        (language, name.removeprefix("claims."))
        for name in PLACEHOLDER.findall(" ".join(texts))
        for language in page.translations
    }


def _find_rendered_claims(site: Site, page: Page) -> _ClaimUses:
    languages = {language for language, _ in site.catalogs.untranslated_claims}
    catalogs = _RecordingCatalogs(site.facts, site.catalogs.entries)
    with suppress(SourceError):  # The build reports it.
        if languages & page.translations.keys() or EACH_LANGUAGE in site.sources.read_text(
            page.file
        ):
            render_page(page, Context.create_root(replace(site, catalogs=catalogs), page.file))
    return catalogs.uses


def _omit_versions(site: Site, page: Page, uses: _ClaimUses, findings: list[Finding]) -> Page:
    missing_uses = sorted(uses & site.catalogs.untranslated_claims.keys())
    for language in dict.fromkeys(language for language, _ in missing_uses):
        claims = [claim for code, claim in missing_uses if code == language]
        url_path = page.translations.get(language)
        # Without a version of its own, the language comes from `::: each-language`.
        if not url_path or any(url_path in claim.surfaces for claim in site.facts.claims.values()):
            findings += _report_missing_claims(site.catalogs, language, claims)
            continue
        findings.append(_create_omission_warning(page, language, claims))
        page = replace(
            page,
            translations={
                code: path for code, path in page.translations.items() if code != language
            },
            aliases=tuple(alias for alias in page.aliases if alias.language != language),
            fingerprint=page.fingerprint + language.encode(),
        )
    return page


def _report_missing_claims(
    catalogs: Catalogs, language: str, claims: list[str]
) -> Iterator[Finding]:
    for claim in claims:
        for message in catalogs.untranslated_claims[language, claim]:
            description = (
                f"The translation of {message.context} is missing or fuzzy in "
                f"{get_catalog_path(language)}, and a required page states it. "
                f"Run `{format_command('translate')}`, then translate it there."
            )
            yield Finding(*message[2:], "missing-translation", message.text, description)


def _create_omission_warning(page: Page, language: str, claims: list[str]) -> Finding:
    names = ", ".join(f"`{claim}`" for claim in claims[:_MAX_LISTED_CLAIMS])
    if len(claims) > _MAX_LISTED_CLAIMS:
        names += f" and {len(claims) - _MAX_LISTED_CLAIMS} more"
    message = (
        f"This page is left out of `{language}`, since its claims {names} are missing or fuzzy in "
        f"{get_catalog_path(language)}. Run `{format_command('translate')}`, then translate them."
    )
    finding = page.front_matter.create_finding(("translate",), "omitted-translation", message)
    return finding._replace(warning=True)
