"""HANRIA's audit rules: the skill's distribution, the service's routes and example expiries."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from typing import override
from urllib.parse import urlsplit

from factsite.audit.extract.archives import MEMBER_SEPARATOR
from factsite.audit.extract.parsed_file import BLOCK_SEPARATOR, ParsedFile, iterate_json_scalars
from factsite.audit.rules.product import Fault, ProductRules
from factsite.core.diagnostics import Finding
from hanria.service.descriptors import openapi
from hanria.service.descriptors.cards import MCP_CARD
from hanria.skill.policy.timestamps import parse_rfc3339
from hanria.website.service_facts import extract_service_facts

_DISTRIBUTION_FACT = "components.skill.distribution"
_SKILL_FILE = "SKILL.md"
_ARCHIVE_DIRECTORIES = ("skill/", ".well-known/agent-skills/")
_DISCOVERY_INDEX = ".well-known/agent-skills/index.json"
_FRONT_MATTER_FIELD_PATTERN = re.compile(r"(?m)^ *(version|license): *[\"']?([^\"'\n]+)")


class SkillRules(ProductRules):
    """The skill is offered only from this site, and only while `distribution` is `download`."""

    @property
    def _is_withheld(self) -> bool:
        return self.facts[_DISTRIBUTION_FACT] == "withheld"

    @override
    def in_block(self, block: str) -> Iterator[Fault]:
        site_urls = (self.base_url, self.facts["product.url"])
        for command, package in find_install_commands(block, self.facts["product.name"].lower()):
            if self._is_withheld:
                yield Fault(package, f"`{command}` installs a package that is withheld. Remove it.")
            elif "skills add" not in command or package.rstrip("/") not in site_urls:
                hint = f"Use `npx skills add {site_urls[0]}`, or link to the archive."
                yield Fault(package, f"`{command}` would install someone else's package. {hint}")
        for location in {url.partition("//")[2] for url in site_urls} if self._is_withheld else ():
            for archive_url in re.findall(
                rf"{re.escape(location)}/[\w./-]*\.(?:zip|tar\.gz)\b", block
            ):
                yield Fault(archive_url, "The skill's package is withheld. Remove its URL.")

    @override
    def in_folder(self, paths: Collection[str]) -> Iterator[Finding]:
        archives = [path.partition(MEMBER_SEPARATOR)[0] for path in paths if self.original_of(path)]
        if self._is_withheld:
            for path in dict.fromkeys(
                [*archives, *([_DISCOVERY_INDEX] if _DISCOVERY_INDEX in paths else [])]
            ):
                message = f"{_DISTRIBUTION_FACT} is withheld, but this offers the skill. Remove it."
                yield Finding(path, 1, "wrong-value", "", message)
            return
        for directory in _ARCHIVE_DIRECTORIES:
            if not any(path.startswith(directory) for path in archives):
                message = (
                    f"{_DISTRIBUTION_FACT} is download, but no archive here contains {_SKILL_FILE}."
                )
                yield Finding(directory, 1, "wrong-value", "", f"{message} Build the site again.")

    @override
    def fields(self, path: str, contents: ParsedFile) -> list[tuple[str, str]]:
        if path.endswith(_SKILL_FILE) and contents.source.startswith("---"):
            return _FRONT_MATTER_FIELD_PATTERN.findall(contents.source.partition("\n---")[0])
        if MEMBER_SEPARATOR in path and path.endswith("LICENSE"):
            return [("license", contents.source)]
        return []

    @override
    def original_of(self, member: str) -> str | None:
        is_copy = MEMBER_SEPARATOR in member and member.endswith(_SKILL_FILE)
        return f"skill/{_SKILL_FILE}" if is_copy else None


_INSTALLERS_PATTERN = (
    r"pip[\d.]*|pipx|uv|poetry|pdm|pipenv|pixi|conda|(?:micro)?mamba|npm|pnpm|yarn|bun|deno|cargo|go"
    r"|gem|composer|dotnet|brew|port|apt(?:-get)?|dnf|yum|apk|snap|flatpak|winget|choco|scoop|helm"
    r"|plugin|extensions?|clawhub"
)
_INSTALL_COMMAND_PATTERN = re.compile(
    r"(?<![A-Za-z\d_-])(?:"
    rf"(?:npx (?:-y )?)?skills(?:@\w+)? +add"
    rf"|(?:{_INSTALLERS_PATTERN})(?: +(?:-[\w-]{{1,40}}|tool|global|pip)){{0,6}}"
    r" +(?:install|add|i|get|require)|(?:docker|podman) +(?:pull|run)|pacman +-S\w*"
    r"|(?P<runner>npx|uvx|bunx|pipx +run|pnpm +dlx)"
    r")(?= )(?=(?P<arguments>[ -~]{0,300}))"
)
_PIPED_INSTALL_PATTERN = re.compile(
    r"(?<![\w-])(?:curl|wget) ([^|\n]{1,300}+)\| *(?:sudo )?(?:ba|z)?sh\b"
)
_COMMAND_END_PATTERN = re.compile(
    r"[`;&|#)]|[,.:] | (?:and|then|to|before|after|with|for|in|from|so|or|if|is|first) "
)
_NON_PACKAGE_OPTIONS = ("-r", "-c", "-e", "-v", "-t", "--target", "--name", "--python", "--path")
_LOCAL_SOURCE_PATTERN = re.compile(r"[./~$]|(?:git\+)?file:|[^:]*\.whl(?:\[|$)|\w+=[^=]")


def find_install_commands(text: str, name: str) -> Iterator[tuple[str, str]]:
    """Yield each command in `text` that installs a package named like `name`, and that package."""
    text = text.replace("\\\n", " ")
    for match in _INSTALL_COMMAND_PATTERN.finditer(text):
        arguments = _COMMAND_END_PATTERN.split(match["arguments"] + " ", maxsplit=1)[0].split()
        for index, raw_argument in enumerate(arguments):
            argument = raw_argument.strip("\"'<>*")
            if argument.startswith("-") or (index and arguments[index - 1] in _NON_PACKAGE_OPTIONS):
                continue
            if name in argument.lower() and not _LOCAL_SOURCE_PATTERN.match(argument):
                yield " ".join([*match[0].split(), *arguments[: index + 1]]), argument
            if match["runner"]:  # The remaining arguments belong to the program that it runs.
                break
    for match in _PIPED_INSTALL_PATTERN.finditer(text) if "|" in text else ():
        for argument in match[1].split():
            if name in argument.lower():
                yield match[0], argument.strip("\"'")


_EXPIRY_MARGIN = timedelta(days=30)
_EXPIRY_KEY = "not_valid_after"
_EXPIRY_PATTERN = re.compile(
    _EXPIRY_KEY + r"\W{1,16}?(\d{4}-\d\d-\d\d)([Tt][\d:.]{8,20}(?:[Zz]|[+-]\d\d:\d\d))?"
)
_EXPIRY_MESSAGE = (
    f"This example mandate has expired, or will within {_EXPIRY_MARGIN.days} days, and then denies "
    "everything. Write `{{ facts.examples.expiry }}` as its expiry, and keep that far off."
)
# Timestamps are clamped to this range, which `datetime` can represent.
_MIN_TIMESTAMP, _MAX_TIMESTAMP = 86_400 * 365, 86_400 * 365 * 7000


class ExampleRules(ProductRules):
    """No published example mandate is near its expiry, after which it denies everything."""

    @override
    def in_file(self, path: str, contents: ParsedFile) -> Iterator[Fault]:
        if _EXPIRY_KEY not in contents.source and _EXPIRY_KEY not in contents.words:
            return
        fields = (*iterate_json_scalars(document) for document in contents.documents)
        texts = [
            contents.words,
            *(f"{key}: {value}" for _, key, value in fields if key == _EXPIRY_KEY),
        ]
        for day, time in _EXPIRY_PATTERN.findall(" ".join(texts).replace(BLOCK_SEPARATOR, " ")):
            if (timestamp := parse_rfc3339(day + (time or "T00:00:00Z"))) is not None:
                expiry = datetime.fromtimestamp(
                    min(max(timestamp, _MIN_TIMESTAMP), _MAX_TIMESTAMP), UTC
                )
                yield Fault(
                    day + time, _EXPIRY_MESSAGE, "expired-example", (expiry - _EXPIRY_MARGIN).date()
                )


_CARD_PATHS = (".well-known/agent-card.json", MCP_CARD, "openapi.json")
_ROUTES = (openapi.CHECK_PATH, openapi.MCP_PATH, openapi.A2A_PATH)
_CHECK_STATUS_FACT = "components.check.status"


class ServiceRules(ProductRules):
    """Text names only routes that exist, and cards are published only for a released check."""

    @override
    def in_block(self, block: str) -> Iterator[Fault]:
        host = urlsplit(self.facts["components.check.url"]).hostname or ""
        for path in re.findall(rf"{re.escape(host)}(/v\d+/[\w./-]*[\w/-])", block):
            if not path.startswith(_ROUTES):
                message = f"The hosted check has no `{path}`. Use one of {', '.join(_ROUTES)}."
                yield Fault(host + path, message)

    @override
    def in_folder(self, paths: Collection[str]) -> Iterator[Finding]:
        for path in _CARD_PATHS if self.facts[_CHECK_STATUS_FACT] != "released" else ():
            if path in paths:
                message = (
                    f"{_CHECK_STATUS_FACT} is not released, but this advertises it. Remove it."
                )
                yield Finding(path, 1, "wrong-value", "", message)

    @override
    def summaries(self) -> dict[str, str]:
        is_released = self.facts[_CHECK_STATUS_FACT] == "released"
        return (
            dict.fromkeys(_CARD_PATHS, openapi.format_overview(extract_service_facts(self.facts)))
            if is_released
            else {}
        )


PRODUCT_RULES = (SkillRules, ServiceRules, ExampleRules)
