"""Distinguish secrets from placeholders, references and public values."""

from __future__ import annotations

import re

WORD_PATTERN = r"[A-Za-z][a-z]{0,14}(?:ities|ations?|ments?)?"
# Words joined by punctuation, or a version number. Neither is a secret in natural-language text.
PROSE_PATTERN = rf"{WORD_PATTERN}(?:[-/.]{WORD_PATTERN}){{1,8}}|v?\d+(?:\.\d+)+"

_PLACEHOLDER_PATTERNS = (
    # A variable or a template placeholder. The default in `${NAME:-default}` is a literal.
    r"\$[A-Z][A-Z0-9_]*|\$(?:[a-z]+_)*(?:pass|secret|token|key|pw)[a-z_]*|\$(?i:env):\w+|\$\d",
    r"[$#]?\{[A-Za-z_][\w.\[\]'\"]*(?::?[-?=]?|:\?.*|:-\$.*)\}|\$\(.*|\$?\{\{.*|<%.*",
    r"\$?\{\w+\}:\$?\{\w+\}|<\w+>:<\w+>",
    r"%[A-Z_][A-Z0-9_]*%|%s|%\(\w+\)s|%env\(.*|(?:process|import\.meta)\.env\.\w+|os\.environ.*",
    # A path in a secret store or in the file system.
    r"(?:op|vault|keyring|keychain|secrets?|secretref|ssm|sm|awssm|gcpsm|env|file):(?://)?[\w/].*",
    r"(?:ref\+\w+://|arn:aws[\w-]*:(?:secretsmanager|ssm|kms):|@Microsoft\.KeyVault\().*",
    r"(?:projects/[\w-]+/(?:locations/[\w-]+/)?secrets|secret/data|kv/data)/[\w./#-]+",
    r"https://[\w-]+\.vault\.azure\.net/[\w/-]+|(?:/home|/Users|[A-Z]:\\Users)[/\\].*",
    r"(?:~|\.\.?)?(?:/\.?[a-z][a-z0-9._-]*)+/?",
    # A literal placeholder, or a common non-secret value.
    r"<[A-Za-z _-]+>?|[*.]*|[xX]{3,}|(?i:\[?(?:masked|redacted)\]?|none|null|nil|undefined|true"
    r"|bearer|false|yes|no|required|expired|include|omit|same-origin|n/a|your[_-][a-z_-]+|password|basic)",
)
# A complete variable reference or template expression that contains no string literal.
_REFERENCE_PATTERN = (
    r"(?:\$?\{\{[^{}'\"]{1,256}\}\}|[$#]?\{[A-Za-z_][\w.]{0,128}(?::-\$\w{1,128})?\}"
    r"|\$[A-Z][A-Z0-9_]{0,128}|\$\([^()]{1,256}\)|%[A-Z_][A-Z0-9_]{0,128}%|<%[^%'\"]{1,256}%>)"
)
# A value whose only secret parts are references: bare, after an auth scheme, or as cookie values.
_REFERENCE_VALUE_PATTERN = (
    rf"(?:(?i:bearer|basic|token|bot|api-?key) +)?{_REFERENCE_PATTERN}"
    rf"|(?:[\w.-]{{1,64}}={_REFERENCE_PATTERN}(?:; ?)?){{1,16}}"
)
_ANY_PLACEHOLDER_PATTERN = (
    rf"\s*(?:{'|'.join(_PLACEHOLDER_PATTERNS)}|(?:{_REFERENCE_VALUE_PATTERN})\s*)"
)
# Random-looking public values: a blockchain address, a receipt's signature, a scheme's name.
_PUBLIC_VALUE_PATTERN = (
    r"0x[0-9a-fA-F]{40}|[\w-]{85}[AQgw]|<\|\w+\|>|(?i:oauth2|sha256|ed25519|[ehr]s256|erc-?\d+"
    r"|base64(?:url)?|client.credentials|authorization.code|service.account)"
)


def is_secret(value: str, name_class: str) -> bool:
    """Return whether the literal `value` is a credential under a name of `name_class`."""
    return (name_class == SECRET_NAME_CLASS or is_random_text(value)) and not re.fullmatch(
        _ANY_PLACEHOLDER_PATTERN, value
    )


def is_random_text(value: str) -> bool:
    """Return whether `value` looks generated, unlike a word, a ticker, a date or a phrase."""
    if (
        re.search(r"[\s(]", value)
        or not value.isascii()
        or re.fullmatch(_PUBLIC_VALUE_PATTERN, value)
    ):
        return False
    if re.search(r"\d", value):
        return len(value) >= (6 if re.search("[A-Za-z]", value) else 12)
    return len(value) >= 12 and not re.fullmatch(f"{WORD_PATTERN}|[A-Z]{{1,15}}", value)


SECRET_NAME_CLASS = "secret"  # Name class: any literal value is a credential.
AMBIGUOUS_NAME_CLASS = "ambiguous"  # Name class: only a random-looking value is a credential.

# Only a name's suffix is classified: `db_password` is a secret, and `password_policy` is not.
_KEY_KINDS = "api access secret private priv signing encryption master account subscription auth"
_SECRET_SUFFIXES = (
    *("password", "passwd", "passphrase", "passcode", "secret", "credential", "cookie"),
    *("authorization", "authorisation", "mnemonic", "seedphrase", "recoveryphrase"),
    *(f"{kind}key" for kind in f"{_KEY_KINDS} ssh session client hmac wallet".split()),
    *(f"{kind}token" for kind in f"{_KEY_KINDS} refresh bearer session security".split()),
)
_AMBIGUOUS_TERMS = {"auth", "oauth", "pass", "creds", "sig", "signature", "sas", "jwt", "bearer"}
_NON_SECRET_TERMS = {
    "page",
    "next",
    "continuation",
    "pagination",
    "sync",
    "idempotency",
    "boarding",
}
# Trailing terms that are ignored when a name is classified.
_QUALIFIERS = {"value", "hash", "confirm", "confirmation", "header", "string", "data", "jar", "b"}
_QUALIFIERS |= {"base", "hex", "pem", "prod", "live", "test", "dev"}
_MAX_NAME_LENGTH = 64


def split_identifier(name: str) -> list[str]:
    """Split a name such as `dbPassword` or `DB_PASSWORD` into lowercase terms."""
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[-_MAX_NAME_LENGTH:])
    return " ".join(parts).lower().split()


def classify_name(name: str) -> str | None:
    """Return `SECRET_NAME_CLASS`, `AMBIGUOUS_NAME_CLASS`, or None if `name` suggests no secret."""
    terms = split_identifier(name)
    while terms and terms[-1] in _QUALIFIERS:
        terms.pop()
    if not terms:
        return None
    joined_terms = "".join(terms)
    if terms[-1] == "pwd" or joined_terms.removesuffix("s").endswith(_SECRET_SUFFIXES):
        return SECRET_NAME_CLASS
    is_ambiguous = terms[-1] in _AMBIGUOUS_TERMS or joined_terms.endswith("token")
    return (
        AMBIGUOUS_NAME_CLASS if is_ambiguous and _NON_SECRET_TERMS.isdisjoint(terms[-2:]) else None
    )
