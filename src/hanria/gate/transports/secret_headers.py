"""Read the upstream's secret headers from the environment, and match their values in responses."""

import os
import re
from collections.abc import Mapping, Sequence

import httpx2

from hanria.gate.transports.headers import HEADER_NAME_PATTERN
from hanria.skill.errors import UsageError

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_MIN_SECRET_LENGTH = 8


def read_secret_headers(
    url: str, header_variables: Sequence[str], environment: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """Validate `url`, and return the header that each `NAME=VARIABLE` specifies.

    Error messages omit the URL, the variable and its value, since each may be a secret.
    """
    try:
        parsed_url = httpx2.URL(url)
    except httpx2.InvalidURL:
        parsed_url = httpx2.URL()
    if parsed_url.scheme not in ("http", "https") or not parsed_url.host or parsed_url.userinfo:
        raise UsageError("--upstream must be an http or https URL without a user or password")
    if header_variables and parsed_url.scheme == "http" and parsed_url.host not in LOOPBACK_HOSTS:
        raise UsageError("--header-from-env requires an https or loopback --upstream URL")
    secret_headers = {}
    for header_variable in header_variables:
        name, _, variable = header_variable.partition("=")
        if not HEADER_NAME_PATTERN.fullmatch(name) or not variable.isidentifier():
            raise UsageError("--header-from-env must have the form NAME=VARIABLE")
        value = environment.get(variable, "").strip()
        if not value or not (value.isascii() and value.isprintable()):
            raise UsageError(f"The variable for {name} is unset, empty, or not printable ASCII")
        secret_headers[name.lower()] = value
    return secret_headers


def compile_secret_patterns(secret_headers: dict[str, str]) -> list[re.Pattern[bytes]]:
    """Return patterns for each value, with or without its scheme, and JSON- or URL-escaped."""
    secrets = {form for value in secret_headers.values() for form in (value, value.split()[-1])}
    return [
        re.compile("".join(map(_build_character_pattern, secret)).encode())
        for secret in sorted(secrets, key=len, reverse=True)
        if len(secret) >= _MIN_SECRET_LENGTH
    ]


def _build_character_pattern(character: str) -> str:
    """Match `character` or its escapes. In nested JSON, an escape has several backslashes."""
    if character.isalnum():
        return character
    hex_code = f"(?i:{ord(character):02x})"
    return rf"(?:\\{{1,8}}u00{hex_code}|%{hex_code}|\\{{0,8}}{re.escape(character)})"
