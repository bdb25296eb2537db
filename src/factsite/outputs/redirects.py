"""`_redirects`, from the pages' aliases and the custom rules, and a refresh page for each alias."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from factsite.content.front_matter import Alias
from factsite.content.page import Page
from factsite.core.cloudflare_rules import (
    PATH_PARAMETER,
    REDIRECTS_FILE,
    REWRITE_STATUS,
    Redirect,
    encode_url,
)
from factsite.core.diagnostics import Finding
from factsite.core.urls import (
    CONTENT_DIRECTORY,
    HTML_INDEX_FILE,
    SITEMAP_FILE,
    STATIC_DIRECTORY,
    get_markdown_alternate,
    get_output_path,
)
from factsite.render.context import Context
from factsite.render.layouts import render_template
from factsite.render.page_references import create_page_reference
from factsite.render.templates import LAYOUTS_DIRECTORY

CUSTOM_REDIRECT_FILES = tuple(
    f"{directory}/{REDIRECTS_FILE}"
    for directory in (STATIC_DIRECTORY, CONTENT_DIRECTORY, LAYOUTS_DIRECTORY)
)
# Cloudflare's limits. It drops the rules that exceed them.
_MAX_STATIC_RULES, _MAX_DYNAMIC_RULES, _MAX_RULE_LENGTH = 2000, 100, 1000


class _LocatedRule(NamedTuple):
    """A redirect rule, with the source file and line that define it."""

    rule: Redirect
    file: str
    line: int

    def create_finding(self, message: str) -> Finding:
        """Return a `bad-redirect` error at the rule's source location."""
        return Finding(self.file, self.line, "bad-redirect", str(self.rule), message)


def build_redirects(context: Context) -> dict[str, bytes]:
    """Return `_redirects` and the refresh pages, and report invalid rules."""
    context.render_result.allows_past_versions = True
    pages, custom_rules = (
        context.site.find_pages_with_key("aliases"),
        list(_read_custom_rules(context)),
    )
    if not pages and not custom_rules:
        return {}
    output_sources = {**context.site.get_output_sources(), SITEMAP_FILE: "the build"}
    registry, files, located_rules = (
        _PathRegistry(output_sources),
        dict[str, bytes](),
        list[_LocatedRule](),
    )
    for page in pages:
        for alias in page.aliases:
            alias_name = f"the alias at {page.file}:{alias.line}"
            if owner := registry.reserve_url_path(alias.url_path, alias_name):
                message = f"{alias.url_path} already belongs to {owner}. Remove one of the two."
                context.report_finding(alias.line, "bad-redirect", "", message, file=page.file)
                continue
            located_rules += (
                _LocatedRule(rule, page.file, alias.line)
                for rule in _create_alias_rules(page, alias)
            )
            files.update(
                _render_refresh_pages(page, alias, context.copy_with_language(alias.language))
            )
    located_rules += custom_rules  # Last, since every rule after a dynamic rule counts as dynamic.
    context.report_findings(_find_duplicate_rules(located_rules))
    context.report_findings(
        located_rule.create_finding(error)
        for located_rule in custom_rules
        if (error := _check_rule(located_rule.rule, output_sources))
    )
    located_rules = [
        located_rule._replace(rule=_add_base_prefix(context.urls.prefix, located_rule.rule))
        for located_rule in located_rules
    ]
    context.report_findings(_check_limits(located_rules))
    context.render_result.links.extend(
        (rule.target, file, line) for rule, file, line in located_rules
    )
    return files | {
        REDIRECTS_FILE: "".join(f"{located_rule.rule}\n" for located_rule in located_rules).encode()
    }


class _PathRegistry:
    """The owner of each output path, compared case-insensitively."""

    def __init__(self, output_sources: Mapping[str, str]) -> None:
        self._owners = {path.casefold(): file for path, file in output_sources.items()}

    def reserve_url_path(self, url_path: str, owner: str) -> str | None:
        """Reserve `url_path` and its Markdown alternate for `owner`, or return their owner."""
        url_paths = filter(None, (url_path, get_markdown_alternate(url_path)))
        paths = [path.casefold() for path in map(get_output_path, url_paths)]
        existing_owner = next(filter(None, map(self._owners.get, paths)), None)
        if not existing_owner:
            self._owners |= dict.fromkeys(paths, owner)
        return existing_owner


def _create_alias_rules(page: Page, alias: Alias) -> Iterator[Redirect]:
    """Yield a rule for each form of the alias's path, since hosts match paths exactly."""
    url_path = page.translations.get(alias.language, page.url_path)
    for source in filter(None, dict.fromkeys((alias.url_path, alias.url_path.removesuffix("/")))):
        yield Redirect(quote(source), quote(url_path) + _format_fragment(alias), "301")
    if alternate_path := get_markdown_alternate(alias.url_path):
        yield Redirect(
            quote(alternate_path), quote(get_markdown_alternate(url_path) or url_path), "301"
        )


def _format_fragment(alias: Alias) -> str:
    return alias.anchor and f"#{quote(alias.anchor)}"


def _render_refresh_pages(
    page: Page, alias: Alias, context: Context
) -> Iterator[tuple[str, bytes]]:
    """Yield the fallback files for hosts that ignore `_redirects`."""
    reference, alternate_path = (
        create_page_reference(page, context),
        get_markdown_alternate(alias.url_path),
    )
    variables = {
        "page": reference,
        "fragment": _format_fragment(alias),
        "twin": get_markdown_alternate(reference.address),
    }
    if alternate_path or alias.url_path.endswith((".html", ".htm")):
        html = render_template("moved.html", context, **variables)
        yield get_output_path(alias.url_path), html.encode()
    if alternate_path or alias.url_path.endswith((".md", ".txt")):
        markdown = render_template("moved.md", context, **variables)
        yield get_output_path(alternate_path or alias.url_path), markdown.encode()


def _read_custom_rules(context: Context) -> Iterator[_LocatedRule]:
    for file in CUSTOM_REDIRECT_FILES:
        text = context.text(file) if context.site.has_file(file) else ""
        for line_number, line in enumerate(map(str.strip, text.split("\n")), start=1):
            if rule := Redirect.parse_line(line):
                rule = Redirect(encode_url(rule.source), encode_url(rule.target), rule.status)
                yield _LocatedRule(rule, file, line_number)
            elif line and not line.startswith("#"):
                message = (
                    "Cloudflare would ignore this line. Write `/from /to`, and then optionally "
                    "301, 302, 303, 307, 308 or 200."
                )
                context.report_finding(line_number, "bad-redirect", line, message, file=file)


def _find_duplicate_rules(rules: list[_LocatedRule]) -> Iterator[Finding]:
    first_by_source: dict[str, _LocatedRule] = {}
    for located_rule in rules:
        if (
            first_rule := first_by_source.setdefault(located_rule.rule.source, located_rule)
        ) is not located_rule:
            location = f"{first_rule.file}:{first_rule.line}"
            yield located_rule.create_finding(
                f"{location} already redirects this path. Remove one of the two."
            )


def _check_rule(rule: Redirect, output_sources: Mapping[str, str]) -> str:
    """Return an error message for `rule`, or an empty string. The audit checks static targets."""
    source, target, status = rule
    if "?" in source or "#" in source or source.count("*") > 1:
        return "A rule can match only a path, with one `*` at most. Correct it."
    if status == REWRITE_STATUS and not target.startswith("/"):
        return "The target of a 200 rule must be a path on this site. Use 301 or 302."
    if target.startswith("http://"):
        return "Cloudflare drops a rule whose target is an http URL. Use https."
    if source.endswith(("/", "/*")) and re.fullmatch(r"(?:/.*)?/index(?:\.html)?", target):
        return "Cloudflare drops this rule as a loop. End the target at its last `/`."
    parameter_names = {*PATH_PARAMETER.findall(source), *(["splat"] if "*" in source else [])}
    if (
        undefined_names := set(PATH_PARAMETER.findall(target)) - parameter_names
        if rule.is_dynamic
        else ()
    ):
        return (
            f"The source pattern {source} does not define `:{min(undefined_names)}`. "
            "Correct the name."
        )
    for path in _find_candidate_paths(source, output_sources):
        for url_path in (f"/{path}", f"/{path}".removesuffix(HTML_INDEX_FILE)):
            if rule.resolve_target(url_path) is not None:
                message = (
                    f"This rule would hide {url_path}, which {output_sources[path]} publishes."
                )
                return f"{message} Remove one of the two."
    if (
        target.startswith("/")
        and PATH_PARAMETER.search(target)
        and not _find_candidate_paths(target, output_sources)
    ):
        return f"Nothing is published at any path that matches {target}. Correct it."
    return ""


def _find_candidate_paths(pattern: str, output_sources: Mapping[str, str]) -> list[str]:
    """Return the output paths that start with the literal prefix of `pattern`."""
    literal_prefix, *remainder = PATH_PARAMETER.split(
        pattern.replace("*", ":splat").partition("?")[0]
    )
    if not remainder:
        return (
            [path] if (path := get_output_path(unquote(literal_prefix))) in output_sources else []
        )
    literal_prefix = unquote(literal_prefix)[1:]
    return [path for path in output_sources if path.startswith(literal_prefix)]


def _add_base_prefix(prefix: str, rule: Redirect) -> Redirect:
    """Add the base URL's path `prefix` to `rule`, unless its source already starts with it."""
    if rule.source.startswith(f"{prefix}/"):
        return rule
    is_internal = rule.target.startswith("/") and not rule.target.startswith("//")
    return Redirect(prefix + rule.source, prefix * is_internal + rule.target, rule.status)


def _check_limits(rules: list[_LocatedRule]) -> Iterator[Finding]:
    for located_rule in rules:
        if len(str(located_rule.rule)) > _MAX_RULE_LENGTH:
            yield located_rule.create_finding(
                f"Cloudflare accepts {_MAX_RULE_LENGTH:,} characters in a rule. Shorten it."
            )
    static_count = next(
        (index for index, located_rule in enumerate(rules) if located_rule.rule.is_dynamic),
        len(rules),
    )
    if static_count > _MAX_STATIC_RULES:
        message = (
            f"Cloudflare accepts {_MAX_STATIC_RULES:,} static rules, and an alias needs three."
        )
        yield rules[_MAX_STATIC_RULES].create_finding(f"{message} Replace some with a pattern.")
    if len(rules) - static_count > _MAX_DYNAMIC_RULES:
        message = f"Cloudflare accepts {_MAX_DYNAMIC_RULES} rules from the first `*` or `:name` on."
        yield rules[static_count + _MAX_DYNAMIC_RULES].create_finding(
            f"{message} Put the static rules first."
        )
