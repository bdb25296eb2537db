"""Pattern-based rules that compare names, URLs, versions, licences and prices with the facts."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any
from urllib.parse import urlsplit

from factsite.audit.extract.parsed_file import BLOCK_SEPARATOR, iterate_json_scalars
from factsite.audit.rules.product import Fault, ProductRules
from factsite.facts.model import Facts
from factsite.review.phrase_matcher import build_phrase_pattern
lazy from factsite.tracking.history_rules import is_history_sentence
lazy from factsite.tracking.version_rules import OR_LATER_SUFFIX, parse_version

_VERSION = r"\d{1,4}\.\d{1,4}(?:\.\d{1,4})?+(?!\.?\d|-draft|\s?%)"
_LICENCE = (
    r"(?<![A-Za-z])(?:MIT|Apache|[AL]?GPL|BSD|MPL|ISC|EPL|SSPL|BUSL|BSL|CC0|CC[- ]BY|Unlicense)"
    r"(?=v\d|[^A-Za-z]|$)"
)
_AMOUNT = r"(?<![\d.,])(?=[\d.,]{0,12}[1-9])\d[\d,]{0,12}(?:\.\d\d)?"
_CURRENCY = "USD|EUR|GBP|JPY|dollars?|cents?|euros?|[万만]?[円元원]|美元|ドル|달러"
_MONEY = rf"[$€£¥￥₩]\s?{_AMOUNT}|{_AMOUNT}\s?(?:{_CURRENCY})"
_EMAIL_ADDRESS = re.compile(
    r"(?<![\w.+-])([\w.+-]{1,64}+)@((?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24})(?![\w:])", re.A | re.I
)
_HOST = re.compile(
    r"(https?://)?(?<![\w.@-])((?:[a-z\d-]{1,63}+\.){1,8}[a-z]{2,24}+)(?![\w@-])", re.A | re.I
)
_COMMON_TLD = re.compile("ai|app|cloud|cn|co|com|dev|io|jp|kr|net|org|xyz")
_RESERVED_DOMAIN = re.compile(r"(?:^|\.)(?:example(?:\.com|\.net|\.org)?|test|invalid|localhost)$")
_MIN_TYPO_NAME_LENGTH = 5  # In a shorter name, a one-letter typo is usually another word.


class ValueRules:
    """Find wrong values. Each rule applies only if the facts define its kind, such as `price`."""

    def __init__(
        self,
        facts: Facts,
        base_url: str,
        get_phrases: Callable[[str], list[str]],
        product_rules: Sequence[ProductRules],
    ) -> None:
        """`get_phrases(kind)` returns a phrase list from the vocabulary's `exact` section."""
        self._facts, self._get_phrases, self._product_rules = facts, get_phrases, product_rules
        self._product_name = name = facts["product.name"]
        urls = [
            base_url,
            *(value for value in facts.values.values() if re.match(r"https?://\w", value)),
        ]
        self._origins = {
            match[0].lower() for url in urls if (match := re.match(r"\w+://[^/:]+", url))
        }
        self._hosts = {urlsplit(origin).hostname for origin in self._origins}
        owners = [owner.split()[-1] for owner in get_phrases("owners")]
        self._owner_keywords = [
            name.lower(),
            *(keyword.strip("*").lower() for owner in owners for keyword in owner.split("/")),
        ]
        # check_blocks encodes every non-ASCII character as "?".
        self._lowercase_keywords = [
            keyword.encode() for keyword in (*self._owner_keywords, "@", "?") if keyword.isascii()
        ]
        self._case_sensitive_keywords = [
            keyword.encode() for keyword in (name[:2], name[-3:], name[:2].title())
        ]
        # A link to the site may contain the product name but needs no check, so it is blanked out.
        link_prefixes = (
            f"{delimiter}{base_url}/".encode() for delimiter in ("](", "<loc>", BLOCK_SEPARATOR)
        )
        self._link_replacements = [
            (prefix, prefix[:1].ljust(len(prefix))) for prefix in link_prefixes
        ]
        # A version inside such a link is also exempt: the link checker validates it.
        self._site_link = re.compile(rf"{re.escape(base_url)}/[\w./%-]*", re.ASCII)
        # Cached, because layout blocks repeat on every page.
        self._check_block_cached = lru_cache(maxsize=4096)(self._check_block)
        self._has_facts = cache(lambda key_pattern: bool(self._select_facts(key_pattern, "")))

    def check_blocks(self, text: str) -> Iterator[tuple[str, Fault]]:
        """Yield (block, error) for `text`.

        Only the few blocks that contain a keyword are checked.
        """
        ascii_text = text.encode("ascii", "replace")
        for link_prefix, blank in self._link_replacements:
            ascii_text = ascii_text.replace(link_prefix, blank)
        spans = set()
        for view, keywords in (
            (ascii_text.lower(), self._lowercase_keywords),
            (ascii_text, self._case_sensitive_keywords),
        ):
            for keyword in keywords:
                end = 0
                while (offset := view.find(keyword, end)) >= 0:
                    end = view.find(b"\f", offset) % (len(view) + 1)
                    spans.add((view.rfind(b"\f", 0, offset) + 1, end))
        for start, end in sorted(spans):
            for error in self._check_block_cached(text[start:end]):
                yield text[start:end], error

    def _check_block(self, block: str) -> tuple[Fault, ...]:
        lowercase_block = block.lower()
        errors = [
            *self._check_spellings(block),
            *self._check_trademark_sign(block),
            *(self._check_email_addresses(block) if "@" in block else ()),
        ]
        if self._product_name.lower() in lowercase_block:
            errors += (error for rules in self._product_rules for error in rules.in_block(block))
        if any(keyword in lowercase_block for keyword in self._owner_keywords):
            errors += self._check_attributes(block)
        return tuple(dict.fromkeys(errors))

    def find_misspellings(self, block: str) -> list[str]:
        """Return the variants of the product's name and hosts in `block` that would be errors."""
        return [error.culprit for error in self._check_spellings(block)]

    def _check_spellings(self, block: str) -> Iterator[Fault]:
        errors = list(self._check_product_name(block))
        if "." in block and self._product_name.lower() in block.lower():
            errors += self._check_urls(block)
        allowed_spellings = self._facts.source.data.get("allowed_spellings", ())
        return (error for error in errors if error.culprit not in allowed_spellings)

    def _check_product_name(self, block: str) -> Iterator[Fault]:
        name = self._product_name
        for match in self._misspelling_pattern.finditer(block):
            if match[0] not in (name, name.lower()):
                yield Fault(match[0], f"`{match[0]}` is not the product name. Write {name}.")

    def _check_trademark_sign(self, block: str) -> Iterator[Fault]:
        name = self._product_name
        if self._facts.values.get("legal.trademark", "registered") != "registered":
            for match in re.finditer(rf"{re.escape(name)}[*\s]{{0,3}}(?:®|[(（][Rr][)）])", block):
                yield Fault(match[0], "The trademark is not registered. Remove the sign.")

    @cached_property
    def _misspelling_pattern(self) -> re.Pattern[str]:
        """Matches the name in another case or script and, if it is uppercase, with one typo."""
        name = self._product_name
        check_typos = name.isupper() and len(name) >= _MIN_TYPO_NAME_LENGTH
        splits = [
            (re.escape(name[:index]), name[index:]) for index in range(1, len(name)) if check_typos
        ]
        transpositions = [
            prefix + re.escape(suffix[1::-1] + suffix[2:]) for prefix, suffix in splits[:-1]
        ]
        single_edits = [
            f"{prefix}(?:[A-Z]{re.escape(suffix)}|[A-Z]?{re.escape(suffix[1:])})"
            for prefix, suffix in splits
        ]
        fullwidth_name = "".join(
            chr(ord(character) + 0xFEE0) if "!" <= character <= "~" else character
            for character in name
        )
        latin_spellings = "|".join(
            [f"(?i:{'|'.join([re.escape(name), *transpositions])})", *single_edits]
        )
        other_spellings = [f"(?i:{re.escape(fullwidth_name)})", r"\.".join(map(re.escape, name))]
        return re.compile(
            # Any case is allowed inside a longer identifier, such as X-Name-Flag or NameClient.
            rf"(?<![A-Za-z\d_./@-])(?:{latin_spellings})(?![A-Za-z\d_]|\.[a-z])"
            rf"|{'|'.join(other_spellings)}"
            rf"|{build_phrase_pattern(self._get_phrases('misspellings'))}"
        )

    def _check_email_addresses(self, block: str) -> Iterator[Fault]:
        contact = self._facts.values.get("product.contact", "")
        known_addresses = {value.lower() for value in self._facts.values.values() if "@" in value}
        for match in _EMAIL_ADDRESS.finditer(block) if "@" in contact else ():
            address = match[0].lower()
            preceding_text = block[max(0, match.start() - 60) : match.start()]
            is_product_address = (
                self._product_name.lower() in address
                or match[2].lower() == contact.partition("@")[2]
            )
            if address in known_addresses or _RESERVED_DOMAIN.search(match[2].lower()):
                continue
            context = preceding_text + block[match.end() : match.end() + 30]
            if (
                is_product_address
                or contact.startswith(f"{match[1]}@")
                or self._contact_phrase_pattern.search(context)
            ):
                yield Fault(match[0], f"`{match[0]}` is not the contact address. Write {contact}.")

    @cached_property
    def _contact_phrase_pattern(self) -> re.Pattern[str]:
        return re.compile(
            build_phrase_pattern([self._product_name, "mailto", *self._get_phrases("contact")])
        )

    def _check_urls(self, block: str) -> Iterator[Fault]:
        name = self._product_name.lower()
        for match in _HOST.finditer(block):
            scheme, host = (match[1] or "").lower(), match[2].lower()
            *_, domain, top_level_domain = host.split(".")
            # Without a scheme, a dotted name is often a file or module, so be stricter.
            is_product_host = (
                name in host
                if scheme
                else name in domain and _COMMON_TLD.fullmatch(top_level_domain)
            )
            is_known = scheme + host in self._origins if scheme else host in self._hosts
            if is_product_host and not is_known and not _RESERVED_DOMAIN.search(host):
                known_origins = ", ".join(sorted(self._origins))
                message = f"`{scheme}{host}` is not a product URL. Use one of {known_origins}."
                yield Fault(scheme + match[2], message)

    def _check_attributes(self, block: str) -> Iterator[Fault]:
        """Check each version, licence and price that `block` attributes to the product."""
        has_digit = re.search(r"\d", block)  # Much faster than the patterns that need one.
        if has_digit and self._has_facts("version") and re.search(_VERSION, block):
            yield from self._check_versions(self._site_link.sub(";", block))
        if self._has_facts("licen[cs]e") and re.search(_LICENCE, block):
            for match in self._attribute_patterns["licence"].finditer(block):
                yield from self._check_licence(match["value"] or match["leading"], match[0])
        if has_digit and self._has_facts("price") and re.search(_MONEY, block):
            for match in self._attribute_patterns["price"].finditer(block):
                if self._attribute_patterns["charging"].search(
                    block[match.start() : match.end() + 12]
                ):
                    yield from self._check_price(match["value"], match[0])

    def _check_versions(self, block: str) -> Iterator[Fault]:
        """Check the product's versions in `block`, except past ones in history or as a minimum."""
        for match in self._attribute_patterns["version"].finditer(block):
            start, end = match.span("value" if match["value"] else "leading")
            number = block[start:end]
            if number.count(".") == 2 or self._attribute_patterns["versioned"].search(match[0]):
                for error in self._check_version(number, match[0]):
                    is_history = is_history_sentence(block, start, end) or OR_LATER_SUFFIX.match(
                        block, end
                    )
                    if not (is_history and self.is_past_version(number)):
                        yield error

    @cached_property
    def _attribute_patterns(self) -> dict[str, re.Pattern[str]]:
        """Patterns for a value that is linked to the name of the product or a component."""
        name, get_phrases = re.escape(self._product_name), self._get_phrases
        owner = f"(?:(?i:{name})|{build_phrase_pattern(get_phrases('owners'))})"
        version = build_phrase_pattern(get_phrases("version"))
        charging = build_phrase_pattern(get_phrases("charging"))
        # Any other Latin word between owner and value, such as another name, prevents a match.
        joiners = build_phrase_pattern(get_phrases("joiners"))
        connector = rf"(?>{joiners}|{version}|{charging}|[^A-Za-z\d.;。|/\[\]{{}}])"
        owner_prefix = f"{owner}{connector}{{0,32}}?"
        return {
            "version": re.compile(
                rf"{owner_prefix}(?P<value>{_VERSION})"
                rf"|{version} ?(?P<leading>{_VERSION}) of (?:the )?{owner}"
            ),
            "versioned": re.compile(rf"(?:{version}[^\d]{{0,6}}|(?i:{name})[ =@-]{{1,2}})\d"),
            "licence": re.compile(
                rf"{owner_prefix}(?P<value>{_LICENCE})"
                rf"|(?P<leading>{_LICENCE})[\w.-]{{0,12}}[ -]licensed {owner}"
            ),
            "price": re.compile(f"{owner_prefix}(?P<value>{_MONEY})"),
            "charging": re.compile(charging),
        }

    @cached_property
    def _foreign_paths(self) -> set[str]:
        """The tracked versions whose `names` give another subject than the product."""
        own_names = {self._product_name.lower(), "version"}
        return {
            f"track.{fact.id}"
            for fact in self._facts.tracked
            if fact.id == "version" and own_names.isdisjoint(map(str.lower, fact.names))
        }

    def _select_facts(self, key_pattern: str, text: str) -> dict[str, str]:
        """Return the facts whose last key matches `key_pattern`.

        If `text` mentions components that have such a fact, return only theirs.
        """
        paths = [
            path
            for path in self._facts.values
            if re.search(rf"(?:^|\.)(?:{key_pattern})$", path) and path not in self._foreign_paths
        ]

        def is_mentioned(owner: str) -> bool:
            name = self._facts.values.get(f"{owner}.name", owner).lower()
            return owner.startswith("components.") and name in text.lower()

        mentioned_paths = [path for path in paths if is_mentioned(path.rpartition(".")[0])]
        return {path: self._facts[path] for path in mentioned_paths or paths}

    def _check_version(self, stated_version: str, context: str = "") -> Iterator[Fault]:
        versions = self._select_facts("version", context)
        if versions and not any(
            f"{version}.".startswith(f"{stated_version}.") for version in versions.values()
        ):
            path, version = next(iter(versions.items()))
            hint = (
                f"Write `{{{{ facts.{path} }}}}`. "
                "In a code block, also add `facts` after the fence's language."
            )
            yield Fault(stated_version, f"The version is {version}, not {stated_version}. {hint}")

    def is_past_version(self, stated_version: str) -> bool:
        """Return whether `stated_version` is no later than a version in the facts."""
        versions = self._select_facts("version", "").values() if is_version(stated_version) else ()
        return any(parse_version(stated_version) <= parse_version(version) for version in versions)

    def _check_licence(self, stated_licence: str, context: str = "") -> Iterator[Fault]:
        licences = dict.fromkeys(self._select_facts("licen[cs]e", context).values())
        families = [re.findall("[A-Za-z]+", licence)[:1] for licence in licences]
        if licences and re.findall("[A-Za-z]+", stated_licence)[:1] not in families:
            description = f"The licence is {' or '.join(licences)}, not {stated_licence}."
            yield Fault(stated_licence, f"{description} Correct one of the two.")

    def _check_price(self, stated_price: str, context: str) -> Iterator[Fault]:
        """Accept an amount that occurs in a price fact, a sibling fact, or the price's claim."""
        facts, prices = self._facts, self._select_facts("price", context)
        owner_prefixes = tuple(path.removesuffix("price") for path in prices)
        price_texts = [
            value
            for path, value in facts.settings.items()
            if path.startswith(owner_prefixes)
            and (path in prices or re.fullmatch(f"{_MONEY}.*|{_AMOUNT}", value))
        ]
        price_texts += [
            facts.fill_placeholders(claim.get_message().text)
            for claim in facts.claims.values()
            if claim.fact in prices
        ]
        if prices and not _parse_amounts(stated_price) <= _parse_amounts(" ".join(price_texts)):
            expected_prices = " or ".join(dict.fromkeys(prices.values()))
            description = f"`{stated_price}` is not the price. It is {expected_prices}."
            yield Fault(stated_price, f"{description} Correct one of the two.")

    def check_document(self, document: Any) -> Iterator[Fault]:
        """Check each JSON object whose `name` or `title` contains the product name."""
        for parent, key, value in iterate_json_scalars(document):
            if self._product_name in f"{parent.get('name')} {parent.get('title')}":
                yield from self.check_field(key, str(value))

    def check_field(self, key: str, value: str) -> Iterator[Fault]:
        """Compare a `version`, `softwareVersion` or `license` field with the facts."""
        if key in ("version", "softwareVersion"):
            yield from self._check_version(value)
        elif key == "license":
            licence_match = re.search(_LICENCE, value)
            yield from self._check_licence(
                licence_match[0] if licence_match else value.strip().partition("\n")[0][:60]
            )


def _parse_amounts(text: str) -> set[float]:
    return {float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*(?:\.\d+)?", text)}


def is_version(text: str) -> bool:
    """Return whether `text` is a version number that the rules check."""
    return bool(re.fullmatch(_VERSION, text))
